//! Senders that connect, stall and disconnect, sometimes in the middle of a message.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::ops::Range;
use std::sync::atomic::Ordering;
use std::time::Duration;

use serde_json::{Value, json};
use socket2::SockRef;

use super::tracker::DeliveryTracker;
use super::{SoakState, pause};
use crate::harness::Result;
use crate::requests::{msgpack, post};

/// Sends one message, and waits for its answer if the protocol has one.
type SendFn = fn(&mut BufReader<TcpStream>, &DeliveryTracker) -> Result;

const TIMEOUT: Option<Duration> = Some(Duration::from_secs(10));

pub fn run(port: u16, send: SendFn, state: &SoakState) {
    let connect_and_send = || -> Result {
        let socket = TcpStream::connect(("127.0.0.1", port))?;
        socket.set_read_timeout(TIMEOUT)?;
        socket.set_write_timeout(TIMEOUT)?;
        // Half of them leave with a reset.
        SockRef::from(&socket).set_linger(fastrand::bool().then_some(Duration::ZERO))?;
        let mut socket = BufReader::new(socket);
        for _ in 0..fastrand::u32(..50) {
            send(&mut socket, &state.tracker)?;
            pause(0..40);
        }
        Ok(())
    };
    while !state.is_draining.load(Ordering::Relaxed) {
        // A failed request was not acknowledged, so its events need not arrive.
        let _ = connect_and_send();
        pause(10..300);
    }
}

pub fn http(socket: &mut BufReader<TcpStream>, tracker: &DeliveryTracker) -> Result {
    let ids = some_ids(tracker);
    let body: String =
        ids.clone().map(|id| format!("{{\"id\":{id},\"service\":\"{}\"}}\n", service())).collect();
    write_with_faults(socket.get_mut(), &post(body.as_bytes()))?;
    let mut status = String::new();
    socket.read_line(&mut status)?;
    if !status.starts_with("HTTP/1.1 200") {
        return Err(status.into());
    }
    tracker.acknowledge(ids);
    super::receivers::read_rest_of_http_message(socket).map(drop)
}

pub fn forward(socket: &mut BufReader<TcpStream>, tracker: &DeliveryTracker) -> Result {
    let ids = some_ids(tracker);
    let entries: Value = ids.clone().map(|id| json!([1, {"id": id, "service": service()}])).collect();
    let chunk = ids.start.to_string();
    write_with_faults(socket.get_mut(), &msgpack(json!(["soak", entries, {"chunk": chunk}])))?;
    if rmpv::decode::read_value(socket)?["ack"].as_str() == Some(&chunk) {
        tracker.acknowledge(ids);
    }
    Ok(())
}

/// Lines with no number, each in a group never seen before.
pub fn tcp(socket: &mut BufReader<TcpStream>, _: &DeliveryTracker) -> Result {
    let line = |_| format!("{{\"service\":\"{}\",\"trace\":\"{:x}\"}}\n", service(), fastrand::u64(..));
    write_with_faults(socket.get_mut(), (0..fastrand::u32(1..500)).map(line).collect::<String>().as_bytes())
}

fn some_ids(tracker: &DeliveryTracker) -> Range<u64> {
    tracker.new_ids(fastrand::u64(1..200))
}

fn service() -> String {
    format!("service-{}", fastrand::u8(..20))
}

fn write_with_faults(socket: &mut TcpStream, message: &[u8]) -> Result {
    let (first, rest) = message.split_at(fastrand::usize(..message.len()));
    socket.set_nodelay(true)?;
    socket.write_all(first)?;
    match fastrand::u8(..100) {
        0 => return Err("gave up".into()),
        1 => pause(100..3000),
        _ => {}
    }
    Ok(socket.write_all(rest)?)
}
