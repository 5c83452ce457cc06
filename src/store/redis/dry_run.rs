//! Answers lease requests for a dry run, which changes nothing in Redis and does not join the fleet.
//!
//! A bucket or an account is read once. Later claims carry the last answer with them, as they do for a store
//! that has lost its data, so they are answered from that.

use std::sync::LazyLock;

use redis::{Script, ScriptInvocation};

use super::keys;
use super::scripts::{KEYS_PER_CALL, exhausted_limit};
use crate::engine::{Claims, Grants, LeaseAnswer, LeaseRequest};
use crate::limiter::{BucketGrant, BucketRequest, QuotaAccount, QuotaClaim, QuotaShare, Usage};

/// A cell that is due must not be missed for the last digit of a sum.
const ROUNDING: f64 = 1e-9;

static READ: LazyLock<Script> =
    LazyLock::new(|| Script::new(concat!(include_str!("common.lua"), include_str!("dry_run.lua"))));

/// The calls that read what is not yet known. A request with no claims asks whether the store is up.
pub fn calls(request: &LeaseRequest) -> Vec<ScriptInvocation<'static>> {
    let prefix = keys::prefix(request);
    let (has_claims, reads): (_, Vec<(Vec<String>, String)>) = match &request.claims {
        Claims::Rate(draws) => {
            let unknown = draws.iter().filter(|(_, draw)| draw.is_first);
            let reads =
                unknown.map(|(name, draw)| (vec![keys::bucket(&prefix, draw.unit, name)], "bucket".into()));
            (!draws.is_empty(), reads.collect())
        }
        Claims::Quota(claims) => {
            let kind = if claims.inherited_day().is_some() { "inheriting" } else { "account" };
            let unknown = claims.shares.iter().filter(|(_, claim)| claim.last_share.is_none());
            let accounts = unknown.map(|(name, _)| (keys::accounts(&prefix, claims, name), kind.into()));
            let warnings = (claims.warnings.iter()).map(|(name, percent)| {
                (vec![keys::warnings(&prefix, claims, name)], percent.millionths().to_string())
            });
            (!claims.shares.is_empty(), accounts.chain(warnings).collect())
        }
    };
    let call = |reads: &[(Vec<String>, String)]| {
        let mut call = READ.prepare_invoke();
        reads.iter().for_each(|(keys, kind)| _ = call.key(keys).arg(kind));
        call
    };
    let probe = (reads.is_empty() && !has_claims).then_some(&reads[..]);
    reads.chunks(KEYS_PER_CALL).chain(probe).map(call).collect()
}

pub fn answer(request: &LeaseRequest, replies: &[Vec<f64>]) -> LeaseAnswer {
    let mut rows = replies.iter().flat_map(|reply| reply.as_chunks::<4>().0).copied();
    let mut next_row = || rows.next().unwrap_or_default();
    let holder = request.holder;
    let grants = match &request.claims {
        Claims::Rate(draws) => Grants::Rate(
            draws.iter().map(|(_, draw)| take(draw, draw.is_first.then(&mut next_row))).collect(),
        ),
        Claims::Quota(claims) => {
            let grant = |(_, claim): &(_, QuotaClaim)| {
                let share = claim.last_share.unwrap_or_else(|| stored_share(next_row()));
                QuotaAccount { holder, share }.grant(holder, *claim)
            };
            let shares = claims.shares.iter().map(grant).collect();
            let is_first_warning = claims.warnings.iter().map(|_| next_row()[0] == 0.0).collect();
            Grants::Quota { number: claims.number, shares, is_first_warning }
        }
    };
    LeaseAnswer::new(holder, 1, grants)
}

fn take(draw: &BucketRequest, stored: Option<[f64; 4]>) -> BucketGrant {
    let level = match stored {
        Some([1.0, _, level, age]) => draw.mirror.min(level + age * draw.per_second),
        _ => draw.mirror,
    };
    let taken = (level + ROUNDING).floor().min(draw.amount as f64);
    BucketGrant { amount: taken as u64, level: (level - taken).min(draw.burst as f64), stamp: draw.stamp }
}

fn stored_share(row: [f64; 4]) -> QuotaShare {
    let [events, bytes, closed_unit, limit] = row.map(|number| number as u64);
    let (others, exhausted_limit) = (Usage { events, bytes }, exhausted_limit(closed_unit, limit));
    QuotaShare { own: Usage::default(), others, exhausted_limit }
}
