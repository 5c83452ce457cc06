//! Figures in few characters.

use bytesize::ByteSize;
use indicatif::HumanCount;

/// Whole up to 99,999, and then with three or four digits.
pub fn count(number: f64) -> String {
    match [(1e12, "T"), (1e9, "G"), (1e6, "M")].into_iter().find(|(unit, _)| number >= unit * 0.9995) {
        Some((unit, suffix)) => format!("{:.1}{suffix}", number / unit),
        None if number >= 99_999.5 => format!("{:.0}k", number / 1e3),
        None => whole(number),
    }
}

pub fn whole(number: f64) -> String {
    HumanCount(number.round() as u64).to_string()
}

pub fn rate(per_second: f64) -> String {
    match per_second {
        0.05..9.95 => format!("{per_second:.1}/s").replace(".0/", "/"),
        _ => format!("{}/s", count(per_second)),
    }
}

pub fn bytes(bytes: f64) -> String {
    ByteSize(bytes as u64).display().si().to_string().replace(".0 ", " ")
}

pub fn amount(number: f64, is_bytes: bool) -> String {
    if is_bytes { bytes(number) } else { count(number) }
}

/// Never rounds to none or to all.
pub fn percent(share: f64) -> String {
    match share * 100.0 {
        percent if percent > 0.0 && percent < 1.0 => "<1%".into(),
        percent if percent > 99.0 && percent < 100.0 => "99%".into(),
        percent => format!("{percent:.0}%"),
    }
}

/// In its two largest units.
pub fn span(seconds: f64) -> String {
    let seconds = seconds.round() as u64;
    let (large, small) = match seconds {
        0..60 => return format!("{seconds}s"),
        60..3600 => ((seconds / 60, 'm'), (seconds % 60, 's')),
        3600..86_400 => ((seconds / 3600, 'h'), (seconds / 60 % 60, 'm')),
        _ => ((seconds / 86_400, 'd'), (seconds / 3600 % 24, 'h')),
    };
    let text = |(number, unit): (u64, char)| format!("{number}{unit}");
    if small.0 == 0 { text(large) } else { format!("{} {}", text(large), text(small)) }
}

pub fn countdown(seconds: f64) -> String {
    let seconds = seconds.ceil() as u64;
    format!("{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60)
}

/// Such as `3 workers`, or `2 of 3 workers`.
pub fn workers(some: usize, all: usize) -> String {
    let noun = if all == 1 { "worker" } else { "workers" };
    if some == all { format!("{all} {noun}") } else { format!("{some} of {all} {noun}") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_round_at_their_edges() {
        assert_eq!(
            [0.0, 99_999.0, 99_999.6, 999_600.0, 2.5e9].map(count),
            ["0", "99,999", "100k", "1.0M", "2.5G"]
        );
        assert_eq!([-0.0, 0.2, 3.0, 9.97, 1234.5].map(rate), ["0/s", "0.2/s", "3/s", "10/s", "1,235/s"]);
        assert_eq!([0.0, 0.001, 0.5, 0.999, 1.0].map(percent), ["0%", "<1%", "50%", "99%", "100%"]);
        assert_eq!([-3.0, 59.6, 61.0, 7260.0, 90_000.0].map(span), ["0s", "1m", "1m 1s", "2h 1m", "1d 1h"]);
        assert_eq!([-1.0, 7199.2].map(countdown), ["0:00:00", "2:00:00"]);
    }
}
