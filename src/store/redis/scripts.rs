//! Turns a lease request into calls of the two scripts, and their replies into an answer.
//!
//! Workers of different releases share keys, so a change to a key's name or content needs a new
//! [`FORMAT_VERSION`], and a way for usage under the old one to count.

use std::sync::LazyLock;

use redis::{Script, ScriptInvocation};
use xxhash_rust::xxh3::xxh3_128;

use crate::engine::{Claims, Grants, LeaseAnswer, LeaseRequest};
use crate::limiter::{Claim, DailyLimit, Draw, Drawn, Share, Unit, Usage};
use crate::store::plain_name;

const FORMAT_VERSION: u32 = 1;
/// Redis serves nobody else while a script runs.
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
    format!("logweir:{FORMAT_VERSION}:{{{kind}:{}}}", plain_name(&request.name))
}

/// At least one, since even a request with no claims tells the store of the worker.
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
        Claims::Rate(draws) => in_calls(
            draws,
            || start(&THROTTLE),
            |call, (name, draw)| {
                let Draw { unit, burst, per_second, amount, mirror, is_mirror_binding } = *draw;
                call.key(key(if unit == Unit::Events { "events" } else { "bytes" }, name));
                call.arg((burst, per_second, amount, mirror, is_mirror_binding));
            },
        ),
        Claims::Quota { day, claims } => {
            let empty = || {
                let mut call = start(&QUOTA);
                call.arg(request.holder);
                call
            };
            in_calls(claims, empty, |call, (name, claim)| {
                let Claim { limit: DailyLimit { enforce, limit }, spent, ahead, is_closed, last_share } =
                    *claim;
                let (pair, last) =
                    (|usage: Usage| (usage.events, usage.bytes), last_share.unwrap_or_default());
                call.key(key(&day.to_string(), name));
                call.arg((if enforce == Unit::Events { 1 } else { 2 }, limit, pair(spent), ahead, is_closed));
                call.arg((last_share.is_some(), pair(last.own), pair(last.others)));
            })
        }
    }
}

fn in_calls<T>(
    claims: &[T],
    empty: impl Fn() -> ScriptInvocation<'static>,
    add: impl Fn(&mut ScriptInvocation, &T),
) -> Vec<ScriptInvocation<'static>> {
    let call = |claims: &[T]| {
        let mut call = empty();
        claims.iter().for_each(|claim| add(&mut call, claim));
        call
    };
    if claims.is_empty() { vec![empty()] } else { claims.chunks(KEYS_PER_CALL).map(call).collect() }
}

/// Each reply is the number of workers, then some numbers for each claim.
pub fn answer(request: &LeaseRequest, replies: &[Vec<f64>]) -> LeaseAnswer {
    let workers = replies.iter().filter_map(|reply| reply.first()).fold(1, |_, &workers| workers as u64);
    let numbers: Vec<f64> = replies.iter().flat_map(|reply| reply.iter().skip(1)).copied().collect();
    let grants = match request.claims {
        Claims::Rate(_) => {
            let drawn = |&[amount, level]: &[f64; 2]| Drawn { amount: amount as u64, level };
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

fn share([events, bytes, other_events, other_bytes, closed_unit, limit, _]: [u64; 7]) -> Share {
    let enforce = if closed_unit == 1 { Unit::Events } else { Unit::Bytes };
    Share {
        own: Usage { events, bytes },
        others: Usage { events: other_events, bytes: other_bytes },
        closed_under: (closed_unit > 0).then_some(DailyLimit { enforce, limit }),
    }
}
