//! Turns a lease request into calls of the two scripts, and their replies into an answer.
//!
//! Workers of different releases share keys, so a change to a key's name or content needs a new
//! [`FORMAT_VERSION`], and a way for usage under the old one to count.

use std::sync::LazyLock;

use redis::{Script, ScriptInvocation};
use xxhash_rust::xxh3::xxh3_128;

use crate::engine::{Claims, Grants, LeaseAnswer, LeaseRequest};
use crate::limiter::{BucketGrant, BucketRequest, DailyLimit, QuotaClaim, QuotaShare, Unit, Usage};
use crate::store::safe_name;

const FORMAT_VERSION: u32 = 1;
/// Bounds a script's run time, since Redis serves nobody else meanwhile.
const KEYS_PER_CALL: usize = 1024;

static THROTTLE: LazyLock<Script> =
    LazyLock::new(|| Script::new(concat!(include_str!("workers.lua"), include_str!("throttle.lua"))));
static QUOTA: LazyLock<Script> =
    LazyLock::new(|| Script::new(concat!(include_str!("workers.lua"), include_str!("quota.lua"))));

/// What all of a processor's keys begin with. The braces put them in one slot of a cluster.
pub fn key_prefix(request: &LeaseRequest) -> String {
    let kind = match request.claims {
        Claims::Rate(_) => "throttle",
        Claims::Quota { .. } => "quota",
    };
    format!("logweir:{FORMAT_VERSION}:{{{kind}:{}}}", safe_name(&request.name))
}

/// The script calls for a request. There is always one, since even an empty call registers the worker.
pub fn calls(request: &LeaseRequest, worker: u64) -> Vec<ScriptInvocation<'static>> {
    let prefix = key_prefix(request);
    let start = |script: &'static Script| {
        let mut call = script.key(format!("{prefix}:workers"));
        call.arg(format!("{worker:016x}")).arg(request.is_last);
        call
    };
    // A group's values come from the logs, so only their hash goes into a key.
    let key = |part: &str, name: &[u8]| format!("{prefix}:{part}:{:032x}", xxh3_128(name));
    match &request.claims {
        Claims::Rate(draws) => chunks(draws)
            .map(|draws| {
                let mut call = start(&THROTTLE);
                for &(
                    ref name,
                    BucketRequest { unit, burst, per_second, amount, mirror, is_mirror_binding },
                ) in draws
                {
                    call.key(key(if unit == Unit::Events { "events" } else { "bytes" }, name));
                    call.arg((burst, per_second, amount, mirror, is_mirror_binding));
                }
                call
            })
            .collect(),
        Claims::Quota { day, claims } => chunks(claims)
            .map(|claims| {
                let (mut call, pair) = (start(&QUOTA), |usage: Usage| (usage.events, usage.bytes));
                call.arg(request.holder);
                for &(ref name, QuotaClaim { limit, spent, ahead, is_exhausted, last_share }) in claims {
                    let unit = if limit.enforce == Unit::Events { 1 } else { 2 };
                    let last = last_share.unwrap_or_default();
                    call.key(key(&day.to_string(), name));
                    call.arg((unit, limit.limit, pair(spent), ahead, is_exhausted));
                    call.arg((last_share.is_some(), pair(last.own), pair(last.others)));
                }
                call
            })
            .collect(),
    }
}

/// The claims for each call. No claims give one empty chunk.
fn chunks<T>(claims: &[T]) -> impl Iterator<Item = &[T]> {
    claims.chunks(KEYS_PER_CALL).chain(claims.is_empty().then_some(claims))
}

/// Each reply is the number of workers, then some numbers for each claim.
pub fn answer(request: &LeaseRequest, replies: &[Vec<f64>]) -> LeaseAnswer {
    let workers = replies.iter().filter_map(|reply| reply.first()).fold(1, |_, &workers| workers as u64);
    let numbers: Vec<f64> = replies.iter().flat_map(|reply| reply.iter().skip(1)).copied().collect();
    let grants = match request.claims {
        Claims::Rate(_) => {
            let drawn = |&[amount, level]: &[f64; 2]| BucketGrant { amount: amount as u64, level };
            Grants::Rate(numbers.as_chunks().0.iter().map(drawn).collect())
        }
        Claims::Quota { day, .. } => {
            let rows = numbers.as_chunks().0.iter().map(|row: &[f64; 7]| row.map(|number| number as u64));
            let has_lost_data = rows.clone().any(|[.., has_lost_data]| has_lost_data == 1);
            Grants::Quota { day, shares: rows.map(share).collect(), has_lost_data }
        }
    };
    LeaseAnswer { holder: request.holder, workers, grants }
}

fn share([events, bytes, other_events, other_bytes, closed_unit, limit, _]: [u64; 7]) -> QuotaShare {
    let enforce = if closed_unit == 1 { Unit::Events } else { Unit::Bytes };
    QuotaShare {
        own: Usage { events, bytes },
        others: Usage { events: other_events, bytes: other_bytes },
        exhausted_limit: (closed_unit > 0).then_some(DailyLimit { enforce, limit }),
    }
}
