//! Emergency overrides as text, for the file and for Redis: a heading with the version, a checksum, and JSON.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::json;
use xxhash_rust::xxh3::xxh3_64;

use crate::control::{Record, Records};

const HEADING: &str = "logweir emergency overrides, format ";
const FORMAT_VERSION: u64 = 1;

#[derive(Clone, Copy, Debug, thiserror::Error)]
pub enum FormatError {
    #[error(
        "is from a newer logweir (format {0}; this one reads {FORMAT_VERSION}) and was left as it is. Upgrade this worker"
    )]
    Newer(u64),
    #[error("is damaged and was left as it is. Restore it, or remove it and lose what only it holds")]
    Damaged,
}

#[derive(Deserialize)]
struct Content {
    clock_offset: i64,
    forgotten_up_to: i64,
    overrides: Vec<Arc<Record>>,
}

/// `clock_offset` is how far the records' clock is ahead of this machine's, in milliseconds.
pub fn encode(records: &Records, clock_offset: i64) -> String {
    let overrides: Vec<_> = records.iter().collect();
    let content = json!({"clock_offset": clock_offset, "forgotten_up_to": records.forgotten_up_to, "overrides": overrides});
    let content = format!("{content}\n");
    format!("{HEADING}{FORMAT_VERSION}\n{}\n{content}", checksum(&content))
}

/// Also returns the clock's offset.
pub fn decode(bytes: &[u8]) -> Result<(Records, i64), FormatError> {
    let text = String::from_utf8_lossy(bytes);
    let (heading, rest) = text.split_once('\n').unwrap_or((&text, ""));
    match heading.strip_prefix(HEADING).and_then(|version| version.parse().ok()) {
        Some(FORMAT_VERSION) => {}
        Some(newer) if newer > FORMAT_VERSION => return Err(FormatError::Newer(newer)),
        _ => return Err(FormatError::Damaged),
    }
    let whole = rest.split_once('\n').filter(|(sum, content)| *sum == checksum(content));
    let content: Content =
        whole.and_then(|(_, content)| serde_json::from_str(content).ok()).ok_or(FormatError::Damaged)?;
    Ok((Records::new(content.overrides, content.forgotten_up_to), content.clock_offset))
}

pub fn checksum(text: &str) -> String {
    format!("{:016x}", xxh3_64(text.as_bytes()))
}
