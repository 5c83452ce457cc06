//! Turns a lease request into calls of the scripts, and their replies into an answer.

use std::sync::LazyLock;

use redis::{Script, ScriptInvocation};

use super::keys;
use crate::engine::{Claims, Grants, LeaseAnswer, LeaseRequest, LostState};
use crate::limiter::{
    BucketGrant, BucketRequest, BucketStamp, Period, QuotaClaim, QuotaLimit, QuotaShare, Unit, Usage,
};

/// Bounds a script's run time, since Redis serves nobody else meanwhile.
pub const KEYS_PER_CALL: usize = 1024;
/// How many numbers the quota script gives for each claim.
const SHARE_NUMBERS: usize = 7;

static THROTTLE: LazyLock<Script> = LazyLock::new(|| leasing_script(include_str!("throttle.lua")));
static QUOTA: LazyLock<Script> = LazyLock::new(|| leasing_script(include_str!("quota.lua")));
static WARNINGS: LazyLock<Script> = LazyLock::new(|| leasing_script(include_str!("warnings.lua")));

fn leasing_script(body: &str) -> Script {
    Script::new(&[include_str!("common.lua"), include_str!("workers.lua"), body].concat())
}

/// The script calls for a request. There is always one, since even an empty call registers the worker.
pub fn calls(request: &LeaseRequest, worker: u64) -> Vec<ScriptInvocation<'static>> {
    let prefix = keys::prefix(request);
    let start = |script: &'static Script| {
        let mut call = script.key(keys::workers(&prefix));
        call.arg(format!("{worker:016x}")).arg(request.is_last);
        call
    };
    match &request.claims {
        Claims::Rate(draws) => chunks(draws)
            .map(|draws| {
                let mut call = start(&THROTTLE);
                for (name, draw) in draws {
                    let BucketRequest { unit, burst, per_second, amount, mirror, is_mirror_binding, .. } =
                        *draw;
                    call.key(keys::bucket(&prefix, unit, name));
                    call.arg((burst, per_second, amount, mirror, is_mirror_binding, draw.workers));
                    call.arg((draw.stamp.kept_until, draw.stamp.lost_at));
                }
                call
            })
            .collect(),
        Claims::Quota(claims) => {
            // Counted from each write, so a key outlasts its period whatever the store's clock shows.
            let kept_seconds = 2 * claims.period.length().as_secs();
            let (is_extension, inherits) = (claims.period != Period::Day, claims.inherited_day().is_some());
            let shares = chunks(&claims.shares).map(|shares| {
                let (mut call, pair) = (start(&QUOTA), |usage: Usage| (usage.events, usage.bytes));
                call.arg((request.holder, kept_seconds, is_extension, inherits));
                for &(ref name, QuotaClaim { limit, spent, ahead, is_exhausted, last_share }) in shares {
                    let unit = if limit.enforce == Unit::Events { 1 } else { 2 };
                    let last = last_share.unwrap_or_default();
                    call.key(keys::accounts(&prefix, claims, name));
                    call.arg((unit, limit.limit, pair(spent), ahead, is_exhausted));
                    call.arg((pair(last.own), pair(last.others)));
                }
                call
            });
            let warnings = claims.warnings.chunks(KEYS_PER_CALL).map(|warnings| {
                let mut call = start(&WARNINGS);
                call.arg(kept_seconds);
                for (name, percent) in warnings {
                    call.key(keys::warnings(&prefix, claims, name)).arg(percent.millionths());
                }
                call
            });
            shares.chain(warnings).collect()
        }
    }
}

/// The claims for each call. No claims give one empty chunk.
fn chunks<T>(claims: &[T]) -> impl Iterator<Item = &[T]> {
    claims.chunks(KEYS_PER_CALL).chain(claims.is_empty().then_some(claims))
}

/// Each reply is the number of workers, whether this one was absent from them, then some numbers for each claim.
pub fn answer(request: &LeaseRequest, replies: &[Vec<f64>]) -> LeaseAnswer {
    let workers = replies.iter().filter_map(|reply| reply.first()).fold(1, |_, &workers| workers as u64);
    let was_absent = replies.iter().any(|reply| reply.get(1) == Some(&1.0));
    let mut lost = LostState { was_absent, ..LostState::default() };
    let numbers: Vec<f64> = replies.iter().flat_map(|reply| reply.iter().skip(2)).copied().collect();
    let grants = match request.claims {
        Claims::Rate(_) => {
            let rows = numbers.as_chunks::<5>().0;
            let drawn = |&[amount, level, kept_until, lost_at, _]: &[f64; 5]| BucketGrant {
                amount: amount as u64,
                level,
                stamp: BucketStamp { kept_until, lost_at },
            };
            lost.has_lost_keys = rows.iter().any(|[.., is_lost]| *is_lost == 1.0);
            Grants::Rate(rows.iter().map(drawn).collect())
        }
        Claims::Quota(ref claims) => {
            let numbers: Vec<_> = numbers.into_iter().map(|number| number as u64).collect();
            let (rows, warnings) = numbers.split_at(numbers.len().min(claims.shares.len() * SHARE_NUMBERS));
            let rows = rows.as_chunks::<SHARE_NUMBERS>().0;
            lost.partitions = rows.iter().map(|[.., is_lost]| *is_lost == 1).collect();
            lost.has_lost_keys = lost.partitions.contains(&true)
                || warnings.iter().rev().take(claims.repeated_warnings).any(|&is_first| is_first == 1);
            Grants::Quota {
                number: claims.number,
                shares: rows.iter().map(share).collect(),
                is_first_warning: warnings.iter().map(|&is_first| is_first == 1).collect(),
            }
        }
    };
    LeaseAnswer { holder: request.holder, workers, grants, lost }
}

fn share(
    &[events, bytes, other_events, other_bytes, closed_unit, limit, _]: &[u64; SHARE_NUMBERS],
) -> QuotaShare {
    QuotaShare {
        own: Usage { events, bytes },
        others: Usage { events: other_events, bytes: other_bytes },
        exhausted_limit: exhausted_limit(closed_unit, limit),
    }
}

/// Reads an account's `closed` pair.
pub fn exhausted_limit(unit: u64, limit: u64) -> Option<QuotaLimit> {
    (unit > 0).then_some(QuotaLimit { enforce: if unit == 1 { Unit::Events } else { Unit::Bytes }, limit })
}
