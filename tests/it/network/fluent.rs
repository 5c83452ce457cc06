//! Both ends of the Forward protocol, on another MessagePack library than logweir's own code.

use std::io::{Read, Write};
use std::ops::Range;

use rmpv::Value;

pub const SECONDS: u32 = 1_772_442_000;

pub fn array(items: impl IntoIterator<Item = Value>) -> Value {
    Value::Array(items.into_iter().collect())
}

pub fn map<'a>(pairs: impl IntoIterator<Item = (&'a str, Value)>) -> Value {
    Value::Map(pairs.into_iter().map(|(key, value)| (key.into(), value)).collect())
}

pub fn event_time(nanos: u32) -> Value {
    Value::Ext(0, [SECONDS.to_be_bytes(), nanos.to_be_bytes()].concat())
}

pub fn record(service: &str, n: usize) -> Value {
    map([("service", service.into()), ("n", n.into())])
}

pub fn entries(service: &str, numbers: Range<usize>) -> Vec<Value> {
    numbers.map(|n| array([event_time(0), record(service, n)])).collect()
}

pub fn encode(values: &[Value]) -> Vec<u8> {
    let mut bytes = Vec::new();
    values.iter().for_each(|value| rmpv::encode::write_value(&mut bytes, value).unwrap());
    bytes
}

/// A message of these parts.
pub fn message<const N: usize>(parts: [Value; N]) -> Vec<u8> {
    encode(&[array(parts)])
}

/// A message in Forward mode that asks for an ack.
pub fn chunk(id: &str, entries: Vec<Value>) -> Vec<u8> {
    message(["app".into(), entries.into(), map([("chunk", id.into())])])
}

#[track_caller]
pub fn read(stream: &mut impl Read) -> Value {
    rmpv::decode::read_value(stream).unwrap()
}

#[track_caller]
pub fn expect_ack(stream: &mut impl Read, id: &str) {
    assert_eq!(read(stream), map([("ack", id.into())]));
}

/// Sends a chunk, and waits for its ack.
#[track_caller]
pub fn deliver(stream: &mut (impl Read + Write), id: &str, entries: Vec<Value>) {
    stream.write_all(&chunk(id, entries)).unwrap();
    expect_ack(stream, id);
}

pub fn acknowledge(stream: &mut impl Write, message: &Value) {
    stream.write_all(&encode(&[map([("ack", message[2]["chunk"].clone())])])).unwrap();
}

/// Takes this many entries, each with its tag, and acknowledges the messages that ask for it.
#[track_caller]
pub fn receive(stream: &mut (impl Read + Write), count: usize) -> Vec<(String, Value)> {
    let mut received = Vec::new();
    while received.len() < count {
        let message = read(stream);
        let (tag, entries) = (message[0].as_str().unwrap(), message[1].as_array().unwrap());
        assert_eq!(message[2]["size"], entries.len().into());
        received.extend(entries.iter().map(|entry| (tag.to_owned(), entry.clone())));
        if !message[2]["chunk"].is_nil() {
            acknowledge(stream, &message);
        }
    }
    received
}
