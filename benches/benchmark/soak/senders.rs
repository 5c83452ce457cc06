//! Senders that come, stall, and go, at times in the middle of a message.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::ops::Range;
use std::sync::atomic::Ordering;
use std::time::Duration;

use rmpv::Value;
use socket2::SockRef;

use super::roll::Roll;
use super::{Scene, pause};
use crate::harness::Result;
use crate::requests::post;

/// Sends one message, and waits for its answer if the protocol has one.
type Sender = fn(&mut BufReader<TcpStream>, &Roll) -> Result;

const PATIENCE: Option<Duration> = Some(Duration::from_secs(10));

pub fn visit(port: u16, send: Sender, scene: &Scene) {
    let stay = || -> Result {
        let socket = TcpStream::connect(("127.0.0.1", port))?;
        socket.set_read_timeout(PATIENCE)?;
        socket.set_write_timeout(PATIENCE)?;
        // Half of them leave with a reset.
        SockRef::from(&socket).set_linger(fastrand::bool().then_some(Duration::ZERO))?;
        let mut socket = BufReader::new(socket);
        for _ in 0..fastrand::u32(..50) {
            send(&mut socket, &scene.roll)?;
            pause(0..40);
        }
        Ok(())
    };
    while !scene.is_ending.load(Ordering::Relaxed) {
        // Whatever failed was not acknowledged, so nothing is owed for it.
        let _ = stay();
        pause(10..300);
    }
}

pub fn http(socket: &mut BufReader<TcpStream>, roll: &Roll) -> Result {
    let ids = some_ids(roll);
    let body: String =
        ids.clone().map(|id| format!("{{\"id\":{id},\"service\":\"{}\"}}\n", service())).collect();
    write_fitfully(socket.get_mut(), &post(body.as_bytes()))?;
    let mut status = String::new();
    socket.read_line(&mut status)?;
    if !status.starts_with("HTTP/1.1 200") {
        return Err(status.into());
    }
    roll.acknowledge(ids);
    super::receivers::read_rest_of_http_message(socket).map(drop)
}

pub fn forward(socket: &mut BufReader<TcpStream>, roll: &Roll) -> Result {
    let ids = some_ids(roll);
    let map = |pairs: &[(&str, Value)]| {
        Value::Map(pairs.iter().map(|(key, value)| (Value::from(*key), value.clone())).collect())
    };
    let entry =
        |id: u64| Value::Array(vec![1.into(), map(&[("id", id.into()), ("service", service().into())])]);
    let chunk = Value::from(ids.start.to_string());
    let parts = vec!["soak".into(), ids.clone().map(entry).collect(), map(&[("chunk", chunk.clone())])];
    let mut message = Vec::new();
    rmpv::encode::write_value(&mut message, &Value::Array(parts))?;
    write_fitfully(socket.get_mut(), &message)?;
    if rmpv::decode::read_value(socket)?["ack"] == chunk {
        roll.acknowledge(ids);
    }
    Ok(())
}

/// Lines with no number, each in a group never seen before.
pub fn tcp(socket: &mut BufReader<TcpStream>, _: &Roll) -> Result {
    let line = |_| format!("{{\"service\":\"{}\",\"trace\":\"{:x}\"}}\n", service(), fastrand::u64(..));
    write_fitfully(socket.get_mut(), (0..fastrand::u32(1..500)).map(line).collect::<String>().as_bytes())
}

fn some_ids(roll: &Roll) -> Range<u64> {
    roll.new_ids(fastrand::u64(1..200))
}

fn service() -> String {
    format!("service-{}", fastrand::u8(..20))
}

fn write_fitfully(socket: &mut TcpStream, message: &[u8]) -> Result {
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
