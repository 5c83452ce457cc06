//! Parses the timestamp that an event carries.

use jiff::fmt::strtime::BrokenDownTime;
use jiff::fmt::temporal::DateTimeParser;
use jiff::tz::Offset;
use jiff::{Timestamp, ToSpan};

/// Nanoseconds since 1970. `pattern` is tried first, and `now` supplies a year that it lacks.
#[inline]
pub fn read_time(text: &[u8], pattern: Option<&str>, now: Timestamp) -> Option<i64> {
    let text = text.trim_ascii();
    let nanos = match pattern.and_then(|pattern| by_pattern(text, pattern, now)) {
        Some(time) => time.as_nanosecond(),
        None if text.get(4) == Some(&b'-') => iso(text)?.as_nanosecond(),
        None => epoch(str::from_utf8(text).ok()?).or_else(|| by_convention(text, now))?,
    };
    nanos.try_into().ok()
}

/// RFC 3339, and the same with a space, a comma, or no offset.
#[inline]
fn iso(text: &[u8]) -> Option<Timestamp> {
    static PARSER: DateTimeParser = DateTimeParser::new();
    let pieces = PARSER.parse_pieces(text).ok()?;
    let offset = pieces.to_numeric_offset().unwrap_or(Offset::UTC);
    offset.to_timestamp(pieces.date().to_datetime(pieces.time()?)).ok()
}

/// Parses the timestamps of syslog and of access logs.
fn by_convention(text: &[u8], now: Timestamp) -> Option<i128> {
    let patterns: &[&str] = match text.first()? {
        b'0'..=b'9' => &["%d/%b/%Y:%H:%M:%S%.f %z"],
        _ => &["%b %e %H:%M:%S%.f", "%b %e %Y %H:%M:%S%.f"],
    };
    Some(patterns.iter().find_map(|pattern| by_pattern(text, pattern, now))?.as_nanosecond())
}

/// The size of the number gives its unit: 10¹¹ is the year 5138 in seconds, and 1973 in milliseconds.
fn epoch(text: &str) -> Option<i128> {
    if text.contains(['e', 'E']) {
        let number = text.parse::<f64>().ok().filter(|number| (0.0..1e19).contains(number))?;
        return epoch(&number.to_string());
    }
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let whole: u64 = whole.parse().ok()?;
    let mut unit: i128 = match whole {
        0..100_000_000_000 => 1_000_000_000,
        100_000_000_000..100_000_000_000_000 => 1_000_000,
        100_000_000_000_000..100_000_000_000_000_000 => 1_000,
        _ => 1,
    };
    fraction.chars().try_fold(i128::from(whole) * unit, |nanos, digit| {
        unit /= 10;
        Some(nanos + i128::from(digit.to_digit(10)?) * unit)
    })
}

fn by_pattern(text: &[u8], pattern: &str, now: Timestamp) -> Option<Timestamp> {
    let mut parts = BrokenDownTime::parse(pattern, text).ok()?;
    if parts.offset().is_none() {
        parts.set_offset(Some(Offset::UTC));
    }
    if parts.year().is_some() || parts.timestamp().is_some() {
        return parts.to_timestamp().ok();
    }
    latest_such_time(parts, now)
}

/// Completes a time that has no year, or no date, as the latest one that is not in the future.
fn latest_such_time(mut parts: BrokenDownTime, now: Timestamp) -> Option<Timestamp> {
    let limit = now.checked_add(crate::fixed_limits::CLOCK_SKEW).ok()?;
    let today = parts.offset()?.to_datetime(limit).date();
    let has_date = parts.month().is_some() || parts.day_of_year().is_some();
    // Eight years back always holds a 29 February.
    (0..=8).find_map(|back: i16| {
        if has_date {
            parts.set_year(Some(today.year() - back)).ok()?;
        } else {
            let day = today.checked_sub(back.days()).ok()?;
            parts.set_year(Some(day.year())).ok()?;
            parts.set_month(Some(day.month())).ok()?;
            parts.set_day(Some(day.day())).ok()?;
        }
        parts.to_timestamp().ok().filter(|&time| time <= limit)
    })
}

#[cfg(test)]
mod tests {
    //! Which spellings of a time are read, and as what.

    use super::*;

    fn read(text: &str, pattern: Option<&str>) -> Option<String> {
        let nanos = read_time(text.as_bytes(), pattern, "2026-01-20T00:00:00Z".parse().unwrap())?;
        Some(Timestamp::from_nanosecond(nanos.into()).unwrap().to_string())
    }

    #[test]
    fn spellings_of_one_instant_agree() {
        for text in [
            "2026-01-15T12:00:00.123Z",
            "2026-01-15t12:00:00.123000000z",
            "2026-01-15T21:00:00.123+09:00",
            "2026-01-15T07:00:00.123-0500",
            "2026-01-15 12:00:00,123",
            " 2026-01-15T12:00:00.123 ",
            "15/Jan/2026:13:00:00.123 +0100",
            "Jan 15 12:00:00.123",
            "Jan 15 2026 12:00:00.123",
            "1768478400.123",
            "1.768478400123e9",
            "1768478400123",
            "1768478400123000",
            "1768478400123000000",
        ] {
            assert_eq!(read(text, None).as_deref(), Some("2026-01-15T12:00:00.123Z"), "{text}");
        }
    }

    #[test]
    fn what_is_no_time_is_not_read() {
        for text in
            ["", "soon", "-5", "1.2.3", "1e400", "2026-01-15", "2026-13-01T00:00:00Z", "9999-01-01T00:00:00Z"]
        {
            assert_eq!(read(text, None), None, "{text}");
        }
    }

    #[test]
    fn a_pattern_reads_the_rest() {
        for (text, pattern, expected) in [
            ("15/Jan/2026:13:00:00 +0100", "%d/%b/%Y:%H:%M:%S %z", "2026-01-15T12:00:00Z"),
            ("20260115120000", "%Y%m%d%H%M%S", "2026-01-15T12:00:00Z"),
            ("Jan  5 12:00:00", "%b %e %H:%M:%S", "2026-01-05T12:00:00Z"),
            ("Dec 31 12:00:00", "%b %e %H:%M:%S", "2025-12-31T12:00:00Z"),
            ("Feb 29 12:00:00", "%b %e %H:%M:%S", "2024-02-29T12:00:00Z"),
            ("12:00:00", "%H:%M:%S", "2026-01-19T12:00:00Z"),
            ("2026-01-15T12:00:00Z", "%d.%m.%Y %H:%M", "2026-01-15T12:00:00Z"),
        ] {
            assert_eq!(read(text, Some(pattern)).as_deref(), Some(expected), "{text}");
        }
    }
}
