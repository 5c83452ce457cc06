//! Events as a request's body.

use crate::config::{Encoding, RequestSize};
use crate::sink::events::Events;
use crate::sink::transport::{Message, encode_lines, unique_key};
use crate::wire::json::{Walker, write_object};

/// The message's one key is its `Idempotency-Key`.
pub fn encode(encoding: Encoding, events: &Events, limit: RequestSize) -> Message {
    let message = match encoding {
        Encoding::Ndjson => encode_lines(events, limit),
        Encoding::JsonArray => encode_array(events, limit),
    };
    Message { keys: vec![format!("{:032x}", unique_key()).into()], ..message }
}

pub fn content_type(encoding: Encoding) -> &'static str {
    match encoding {
        Encoding::Ndjson => "application/x-ndjson",
        Encoding::JsonArray => "application/json",
    }
}

fn encode_array(events: &Events, limit: RequestSize) -> Message {
    let (mut bytes, mut count, mut walker) = (Vec::new(), 0, Walker::default());
    for event in events.iter().take(limit.events) {
        let before = bytes.len();
        bytes.push(if count == 0 { b'[' } else { b',' });
        write_object(&mut bytes, event.line(), event.is_json(), &mut walker);
        if count > 0 && bytes.len() >= limit.bytes {
            bytes.truncate(before);
            break;
        }
        count += 1;
    }
    bytes.push(b']');
    Message { events: count, bytes: bytes.into(), ..Message::default() }
}
