//! JSON numbers, compared digit by digit so that nothing is rounded.

use std::borrow::Cow;
use std::cmp::Ordering;

/// The value `sign × 0.digits × 10^exponent`.
#[derive(Debug)]
pub struct Number<'a> {
    sign: i8,
    exponent: i128,
    /// From the first digit that is not zero to the last. The point may stand among them.
    digits: Cow<'a, [u8]>,
}

impl<'a> Number<'a> {
    /// `None` unless all of the text is one JSON number.
    pub fn read(text: &'a [u8]) -> Option<Self> {
        let (sign, unsigned) = text.strip_prefix(b"-").map_or((1, text), |rest| (-1, rest));
        let whole = count_digits(unsigned)?;
        if whole > 1 && unsigned[0] == b'0' {
            return None;
        }
        let length = match &unsigned[whole..] {
            [b'.', fraction @ ..] => whole + 1 + count_digits(fraction)?,
            _ => whole,
        };
        let (digits, rest) = unsigned.split_at(length);
        let written_exponent = match rest {
            [] => 0,
            [b'e' | b'E', b'-', exponent @ ..] => -read_exponent(exponent)?,
            [b'e' | b'E', b'+', exponent @ ..] | [b'e' | b'E', exponent @ ..] => read_exponent(exponent)?,
            _ => return None,
        };
        let nonzero = |digit: &u8| *digit > b'0';
        let Some((first, last)) = digits.iter().position(nonzero).zip(digits.iter().rposition(nonzero))
        else {
            return Some(Self { sign: 0, exponent: 0, digits: Cow::Borrowed(&[]) });
        };
        let shift = whole as i128 - first as i128 + i128::from(first > whole);
        let exponent = written_exponent.saturating_add(shift);
        Some(Self { sign, exponent, digits: digits[first..=last].into() })
    }

    pub fn into_owned(self) -> Number<'static> {
        Number { sign: self.sign, exponent: self.exponent, digits: self.digits.into_owned().into() }
    }

    fn digits(&self) -> impl Iterator<Item = &u8> {
        self.digits.iter().filter(|&&digit| digit != b'.')
    }
}

/// How many digits the text begins with, if any.
fn count_digits(text: &[u8]) -> Option<usize> {
    Some(text.iter().take_while(|byte| byte.is_ascii_digit()).count()).filter(|&count| count > 0)
}

fn read_exponent(text: &[u8]) -> Option<i128> {
    let append = |sum: i128, digit: &u8| sum.saturating_mul(10).saturating_add(i128::from(digit - b'0'));
    (count_digits(text)? == text.len()).then(|| text.iter().fold(0, append))
}

impl Ord for Number<'_> {
    fn cmp(&self, other: &Self) -> Ordering {
        self.sign.cmp(&other.sign).then_with(|| {
            let size = self.exponent.cmp(&other.exponent).then_with(|| self.digits().cmp(other.digits()));
            if self.sign < 0 { size.reverse() } else { size }
        })
    }
}

impl PartialOrd for Number<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Number<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Number<'_> {}
