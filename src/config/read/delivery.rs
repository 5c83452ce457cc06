//! Reads the keys that say how a sink delivers.

use super::{Node, Result};
use crate::config::{Concurrency, Delivery, RequestSize, SinkKind, WhenDown};
use crate::fixed_limits::{MESSAGE_BYTES, SINK_CONCURRENCY};

/// Of every sink that uses the network.
pub const NETWORK_KEYS: &[&str] =
    &["tls", "proxy", "concurrency", "max_request_bytes", "max_request_events", "dead_letter"];
const WHEN_DOWN: &[(&str, WhenDown)] = &[("wait", WhenDown::Wait), ("drop", WhenDown::Drop)];

pub fn read(node: &Node, kind: &SinkKind) -> Result<Delivery> {
    let default = Delivery::default();
    let default_concurrency = match kind {
        // Their requests share one connection, so they stay in order however many are in flight.
        SinkKind::Tcp(_) | SinkKind::Forward(_) => Concurrency::Auto,
        _ => default.concurrency,
    };
    let bytes = node.optional("max_request_bytes", |node| node.size(1..=MESSAGE_BYTES as u64))?;
    let events = node.optional("max_request_events", |node| node.count(1..=u32::MAX.into()))?;
    Ok(Delivery {
        when_down: node.optional("when_down", |node| node.choice(WHEN_DOWN))?.unwrap_or(default.when_down),
        concurrency: node.optional("concurrency", concurrency)?.unwrap_or(default_concurrency),
        max_request: RequestSize {
            bytes: bytes.map_or(default.max_request.bytes, |bytes| bytes as usize),
            events: events.map_or(default.max_request.events, |events| events as usize),
        },
        dead_letter: node.optional("dead_letter", Node::named_file)?,
    })
}

fn concurrency(node: &Node) -> Result<Concurrency> {
    let fixed = || node.count(1..=SINK_CONCURRENCY as u64).map(|count| Concurrency::Fixed(count as usize));
    (node.choice(&[("auto", Concurrency::Auto)]).or_else(|_| fixed()))
        .map_err(|_| node.error(format!("give `auto`, or a whole number from 1 to {SINK_CONCURRENCY}")))
}
