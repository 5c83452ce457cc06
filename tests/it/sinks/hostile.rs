//! Senders, the real binary, and a receiver that does everything wrong at random. Whatever is
//! acknowledged must arrive or be in the dead-letter file, and the totals must say so.
//!
//! `LOGWEIR_TEST_SEED` picks the receiver's limits and its run of faults.

use std::collections::BTreeSet;
use std::io::Write;
use std::sync::Arc;
use std::thread::{self, sleep};
use std::time::Duration;

use fastrand::Rng;
use parking_lot::Mutex;

use super::receiver::Protocol::{Forward, Http, Tcp};
use super::receiver::Reaction::{Refuse, Reset, Take, TakeAndReset};
use super::receiver::{Protocol, Receiver};
use crate::harness::{Sandbox, seed};
use crate::network::protocol::PROTOCOLS;
use crate::network::{numbers, start};

const SENDERS: usize = 6;
const REQUESTS_EACH: usize = 25;
const EVENTS_EACH: usize = 40;
const EVENTS: usize = SENDERS * REQUESTS_EACH * EVENTS_EACH;

/// It never takes the event `poison`.
fn hostile(protocol: Protocol, poison: u64, mut rng: Rng) -> Arc<Receiver> {
    let (most_events, most_bytes, rng) = (rng.usize(20..100), rng.usize(1000..5000), Mutex::new(rng));
    // On TCP each line is an arrival, so faults are that much rarer.
    let odds = if protocol == Tcp { 4000 } else { 40 };
    Receiver::start(protocol, move |arrival| {
        let (roll, status, pause) = {
            let mut rng = rng.lock();
            (
                rng.u32(..odds),
                rng.choice([301, 400, 401, 403, 404, 408, 422, 429, 500, 502, 503]),
                rng.u64(..300),
            )
        };
        match roll {
            _ if arrival.numbers.contains(&poison) => return Reset,
            _ if protocol == Http && (arrival.numbers.len() > most_events || arrival.bytes > most_bytes) => {
                return Refuse(413);
            }
            0 => return Reset,
            1 => return TakeAndReset,
            // A TCP receiver that closes in good order has, by the only rule there is, taken what it read.
            2..6 if protocol != Tcp => return Refuse(status.unwrap()),
            6 => sleep(Duration::from_millis(pause)),
            7..14 => sleep(Duration::from_millis(pause / 30)),
            _ => {}
        }
        Take
    })
}

fn survive(protocol: Protocol, keys: &str) {
    let mut rng = Rng::with_seed(seed());
    let (sandbox, poison) = (Sandbox::new(), rng.u64(..EVENTS as u64));
    let receiver = hostile(protocol, poison, rng);
    let sources = "sources: [{type: http, address: '127.0.0.1:0'}, {type: forward, address: '127.0.0.1:0'}]";
    let worker = start(
        &sandbox,
        &format!("{sources}\nsinks: [{}]", receiver.sink(&format!("dead_letter: rejected, {keys}"))),
    );
    thread::scope(|scope| {
        for (place, source) in PROTOCOLS.into_iter().cycle().take(SENDERS).enumerate() {
            let mut sender = worker.connect(source.name());
            scope.spawn(move || {
                for first in
                    (place * REQUESTS_EACH..).take(REQUESTS_EACH).map(|request| request * EVENTS_EACH)
                {
                    sender.write_all(&source.request(first..first + EVENTS_EACH)).unwrap();
                    assert!(source.is_acknowledged(&mut sender));
                }
            });
        }
    });
    let run = worker.terminate().exited(1);

    let (arrived, rejected) = (BTreeSet::from_iter(receiver.taken()), numbers(&sandbox.read("rejected")));
    let missing: Vec<_> =
        (0..EVENTS as u64).filter(|n| !arrived.contains(n) && !rejected.contains(n)).collect();
    assert!(missing.is_empty() && rejected.contains(&poison), "{missing:?} are missing: {}", run.stderr);
    // Only HTTP can reject sound events, with its 400 and 422.
    assert!(protocol == Http || rejected == [poison], "{rejected:?}");
    let [received, dropped, undelivered, dead_lettered] =
        ["received", "dropped", "undelivered", "dead_lettered"].map(|figure| run.count(figure) as usize);
    assert_eq!((received, dropped, undelivered), (2 * EVENTS, EVENTS, dead_lettered));
    assert_eq!(dead_lettered, rejected.len());
}

#[test]
fn http_in_order() {
    survive(Http, "");
}

#[test]
fn http_with_auto_concurrency() {
    survive(Http, "concurrency: auto");
}

#[test]
fn forward() {
    survive(Forward, "max_request_events: 50");
}

#[test]
fn tcp() {
    survive(Tcp, "");
}
