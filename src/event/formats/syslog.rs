//! Reads syslog, as it is sent and as rsyslog writes it to files.
//!
//! ```text
//! RFC 5424:  <PRI>1 timestamp hostname appname procid msgid [data]… message
//! RFC 3164:  <PRI>timestamp hostname appname[procid]: message
//! ```
//!
//! Senders of the second form leave out almost any part, and files have no `<PRI>`.

use super::cursor::{LineCursor, is_digits, unless_dash};
use super::fixed_fields;
use crate::event::{Format, Value};

pub const NAMES: [&str; 9] = [
    "timestamp",
    "hostname",
    "appname",
    "procid",
    "msgid",
    "message",
    "severity",
    "severity_code",
    "facility",
];

const SEVERITIES: [&str; 8] = ["emerg", "alert", "crit", "err", "warning", "notice", "info", "debug"];
const FACILITIES: [&str; 24] = [
    "kern", "user", "mail", "daemon", "auth", "syslog", "lpr", "news", "uucp", "cron", "authpriv", "ftp",
    "ntp", "audit", "alert", "clockd", "local0", "local1", "local2", "local3", "local4", "local5", "local6",
    "local7",
];
const MONTHS: [[u8; 3]; 12] = [
    *b"Jan", *b"Feb", *b"Mar", *b"Apr", *b"May", *b"Jun", *b"Jul", *b"Aug", *b"Sep", *b"Oct", *b"Nov",
    *b"Dec",
];
/// The longest name that RFC 5424 allows a program. It bounds the search for one with spaces in it.
const APPNAME_BYTES: usize = 48;

/// The first six of [`NAMES`].
type Body<'a> = [Option<Value<'a>>; 6];

pub fn format() -> Format {
    fixed_fields::format("syslog", NAMES, split)
}

fn split(line: &[u8]) -> Option<[Option<Value<'_>>; NAMES.len()]> {
    let mut rest = LineCursor(line);
    let priority = rest.attempt(priority);
    let [timestamp, hostname, appname, procid, msgid, message] =
        priority.and_then(|_| rfc5424(rest)).unwrap_or_else(|| rfc3164(rest));
    if priority.is_none() && timestamp.is_none() {
        return None;
    }
    let severity = priority.map(|code| Value::Text(SEVERITIES[code % 8].as_bytes()));
    let severity_code = priority.map(|code| Value::Number(&b"01234567"[code % 8..][..1]));
    let facility = priority.map(|code| Value::Text(FACILITIES[code / 8].as_bytes()));
    Some([timestamp, hostname, appname, procid, msgid, message, severity, severity_code, facility])
}

fn priority(rest: &mut LineCursor) -> Option<usize> {
    *rest = rest.after(b"<")?;
    let digits = rest.until(b'>').filter(|digits| digits.len() <= 3 && is_digits(digits))?;
    let code = digits.iter().fold(0, |code, digit| code * 10 + usize::from(digit - b'0'));
    (code < FACILITIES.len() * 8).then_some(code)
}

fn rfc5424(rest: LineCursor<'_>) -> Option<Body<'_>> {
    let mut rest = rest.after(b"1 ")?;
    let timestamp = unless_dash(rest.word().filter(|word| *word == b"-" || is_rfc3339(word))?);
    let [hostname, appname, procid, msgid] = [(); 4].map(|()| rest.word().and_then(unless_dash));
    if rest.0 == b"-" || rest.0.starts_with(b"- ") {
        rest.skip(b"-");
    } else {
        while let Some(after) = after_structured_data(rest) {
            rest = after;
        }
    }
    rest.skip(b" ");
    rest.skip("\u{feff}".as_bytes());
    Some([timestamp, hostname, appname, procid, msgid, Some(Value::Text(rest.0))])
}

/// What follows one `[id name="value"…]`.
fn after_structured_data(start: LineCursor<'_>) -> Option<LineCursor<'_>> {
    let mut rest = start.after(b"[")?;
    loop {
        rest.0 = &rest.0[memchr::memchr2(b']', b'"', rest.0)?..];
        if rest.skip(b"]") {
            return Some(rest);
        }
        rest.quoted()?;
    }
}

fn rfc3164(mut rest: LineCursor<'_>) -> Body<'_> {
    rest.0 = rest.0.trim_ascii_start();
    let timestamp = rest.attempt(timestamp);
    // A program that writes to its own machine gives no host, and its tag comes first.
    let is_host = |word: &&[u8]| !word.ends_with(b":") && !word.contains(&b'[');
    let hostname = timestamp.and_then(|_| rest.attempt(|rest| rest.word().filter(is_host)));
    let (appname, procid) = rest.attempt(tag).unzip();
    [timestamp, hostname, appname, procid.flatten(), None, Some(rest.0)].map(|text| text.map(Value::Text))
}

/// RFC 3339, or `Jan  5 12:00:00`, which may have a year before the hour.
fn timestamp<'a>(rest: &mut LineCursor<'a>) -> Option<&'a [u8]> {
    let start = rest.0;
    let first = rest.word()?;
    if is_rfc3339(first) {
        return Some(first);
    }
    MONTHS.iter().find(|month| *month == first)?;
    rest.word().filter(|day| day.len() <= 2 && is_digits(day))?;
    rest.attempt(|rest| rest.word().filter(|year| year.len() == 4 && is_digits(year)));
    rest.word().filter(|time| matches!(time, [b'0'..=b'2', _, b':', _, _, b':', _, _, ..]))?;
    let written = start[..start.len() - rest.0.len()].trim_ascii_end();
    Some(written.strip_suffix(b":").unwrap_or(written))
}

fn is_rfc3339(word: &[u8]) -> bool {
    matches!(word, [_, _, _, _, b'-', _, _, b'-', _, _, b'T', ..]) && is_digits(&word[..4])
}

/// `name:` or `name[procid]:`.
fn tag<'a>(rest: &mut LineCursor<'a>) -> Option<(&'a [u8], Option<&'a [u8]>)> {
    let (name, after) = rest.0.split_at(memchr::memchr2(b':', b'[', rest.0).filter(|&end| end > 0)?);
    let space = name.iter().position(|&byte| byte == b' ');
    // `syslogd 1.4.1: restart.` has its version at the start of the message.
    if let Some(space) = space
        && name[space + 1..].contains(&b'.')
        && name[space + 1..].split(|&byte| byte == b'.').all(is_digits)
    {
        rest.0 = &rest.0[space + 1..];
        return Some((&name[..space], None));
    }
    rest.0 = after;
    let procid = rest.attempt(|rest| if rest.skip(b"[") { rest.until(b']') } else { None });
    let has_colon = rest.skip(b":");
    rest.skip(b" ");
    let is_tag = match space {
        None => has_colon || procid.is_some(),
        // As in `Google Chrome[402]:`. Without the pid and the colon, the words belong to the message.
        Some(_) => has_colon && procid.is_some_and(is_digits) && name.len() <= APPNAME_BYTES,
    };
    is_tag.then_some((name, procid))
}
