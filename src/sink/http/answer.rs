//! What each answer of an HTTP receiver means for the events.

use std::time::Duration;

use hyper::HeaderMap;
use hyper::header::RETRY_AFTER;
use hyper::http::response::Parts;
use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;

use crate::sink::transport::{Failure, FailureKind};

const EXCERPT_CHARS: usize = 200;

/// `body` gives the answer's text, without secrets.
pub fn interpret(head: &Parts, body: impl FnOnce() -> String) -> Result<(), Failure> {
    let retry_after = retry_after(&head.headers, Timestamp::now());
    let (kind, advice) = match head.status.as_u16() {
        200..300 => return Ok(()),
        300..400 => {
            (FailureKind::Misconfigured, "; redirects are not followed, so set `url` to the new place")
        }
        401 => (
            FailureKind::Misconfigured,
            "; the key or token in `headers` or `url` is probably wrong or expired",
        ),
        403 => (FailureKind::Misconfigured, "; the key or token is probably wrong, or may not write there"),
        404 | 405 => (FailureKind::Misconfigured, "; the path in `url` is probably wrong"),
        407 => (FailureKind::Misconfigured, "; check the user and password in `proxy`"),
        408 => (FailureKind::Unavailable, ""),
        413 => (FailureKind::TooLarge, ""),
        429 | 503 => (FailureKind::Overloaded, ""),
        400..500 => (FailureKind::Rejected, ""),
        500 if retry_after.is_none() => (FailureKind::InternalError, ""),
        502 | 504 if retry_after.is_none() => (FailureKind::GatewayError, ""),
        _ => (FailureKind::Unavailable, ""),
    };
    // On one line, so that a receiver cannot forge another on stderr.
    let body = body();
    let words = body.split_whitespace().flat_map(|word| [" ", word]).skip(1);
    let excerpt = words.flat_map(str::chars).take(EXCERPT_CHARS).collect();
    Err(Failure { kind, cause: format!("it answered {}{advice}", head.status), excerpt, retry_after })
}

/// The header holds seconds, or a date.
fn retry_after(headers: &HeaderMap, now: Timestamp) -> Option<Duration> {
    let text = headers.get(RETRY_AFTER)?.to_str().ok()?.trim();
    let until_date = || now.duration_until(DateTimeParser::new().parse_timestamp(text).ok()?).try_into().ok();
    text.parse().map(Duration::from_secs).ok().or_else(until_date)
}

#[cfg(test)]
mod tests {
    use hyper::header::HeaderValue;

    use super::*;

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        let now = "2026-01-15T12:00:00Z".parse().unwrap();
        let cases = [
            ("7", Some(7)),
            ("Thu, 15 Jan 2026 12:01:30 GMT", Some(90)),
            ("Thu, 15 Jan 2026 11:00:00 GMT", None),
            ("soon", None),
        ];
        for (text, seconds) in cases {
            let headers = HeaderMap::from_iter([(RETRY_AFTER, HeaderValue::from_static(text))]);
            assert_eq!(retry_after(&headers, now), seconds.map(Duration::from_secs), "{text}");
        }
    }
}
