//! A stored file that begins with a line that gives its format's version, and ends in a checksum.

use xxhash_rust::xxh3::xxh3_64;

pub enum Refusal {
    Newer(u64),
    Damaged,
}

pub fn append_checksum(mut bytes: Vec<u8>) -> Vec<u8> {
    bytes.extend(xxh3_64(&bytes).to_be_bytes());
    bytes
}

/// What lies between the first line and the checksum. The version is read first, since a newer format may
/// have another checksum.
pub fn content<'a>(bytes: &'a [u8], heading: &str, version: u64) -> Result<&'a [u8], Refusal> {
    let whole = || {
        let is_whole = |(content, checksum): &(&[u8], &[u8; 8])| xxh3_64(content).to_be_bytes() == **checksum;
        let (mut rest, _) = bytes.split_last_chunk().filter(is_whole)?;
        take_line(&mut rest).map(|_| rest)
    };
    match take_line(&mut &*bytes).and_then(|line| line.strip_prefix(heading)?.parse::<u64>().ok()) {
        Some(found) if found == version => whole().ok_or(Refusal::Damaged),
        Some(newer) if newer > version => Err(Refusal::Newer(newer)),
        _ => Err(Refusal::Damaged),
    }
}

pub fn take_line<'a>(bytes: &mut &'a [u8]) -> Option<&'a str> {
    let line = bytes.split_off(..=memchr::memchr(b'\n', bytes)?)?;
    str::from_utf8(line).ok().map(str::trim_end)
}
