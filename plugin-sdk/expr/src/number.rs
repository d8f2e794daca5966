//! Numbers that keep every digit of a 64-bit integer.

use std::cmp::Ordering;
use std::fmt;

/// A finite number. Each has one form, so `20` and `20.0` are equal in every way.
#[derive(Clone, Copy, PartialEq)]
pub struct Number(Form);

#[derive(Clone, Copy, PartialEq)]
enum Form {
    Signed(i64),
    /// Above `i64::MAX`.
    Unsigned(u64),
    /// With a fraction, or beyond 64 bits.
    Float(f64),
}

impl Number {
    /// The number, unless it is infinite or not a number.
    #[inline]
    pub fn from_f64(value: f64) -> Option<Self> {
        const BEYOND_SIGNED: f64 = 9_223_372_036_854_775_808.0;
        let whole = value as i64;
        Some(Self(if whole as f64 == value && value < BEYOND_SIGNED {
            Form::Signed(whole)
        } else if (BEYOND_SIGNED..2.0 * BEYOND_SIGNED).contains(&value) {
            Form::Unsigned(value as u64)
        } else if value.is_finite() {
            Form::Float(value)
        } else {
            return None;
        }))
    }

    /// The integer, if it fits in 64 bits, signed or not.
    pub fn from_integer(value: i128) -> Option<Self> {
        i64::try_from(value).map(Self::from).or_else(|_| u64::try_from(value).map(Self::from)).ok()
    }

    /// Reads a decimal literal with an optional sign.
    pub fn parse(text: &str) -> Option<Self> {
        let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
        if unsigned.is_empty() || literal_len(unsigned) != unsigned.len() {
            return None;
        }
        text.parse()
            .ok()
            .and_then(Self::from_integer)
            .or_else(|| Self::from_f64(text.parse().ok()?))
    }

    /// The nearest float.
    pub fn as_f64(self) -> f64 {
        match self.0 {
            Form::Signed(value) => value as f64,
            Form::Unsigned(value) => value as f64,
            Form::Float(value) => value,
        }
    }

    /// The exact value, if it is an integer of 64 bits.
    pub fn as_integer(self) -> Option<i128> {
        match self.0 {
            Form::Signed(value) => Some(value.into()),
            Form::Unsigned(value) => Some(value.into()),
            Form::Float(_) => None,
        }
    }
}

/// The length of the unsigned decimal literal that `text` starts with.
pub(crate) fn literal_len(text: &str) -> usize {
    let bytes = text.as_bytes();
    let digits =
        |from: usize| bytes.iter().skip(from).take_while(|byte| byte.is_ascii_digit()).count();
    let mut len = digits(0);
    if len == 0 {
        return 0;
    }
    if bytes.get(len) == Some(&b'.') && digits(len + 1) > 0 {
        len += 1 + digits(len + 1);
    }
    if matches!(bytes.get(len), Some(b'e' | b'E')) {
        let exponent = len + 1 + usize::from(matches!(bytes.get(len + 1), Some(b'+' | b'-')));
        if digits(exponent) > 0 {
            len = exponent + digits(exponent);
        }
    }
    len
}

impl From<i64> for Number {
    #[inline]
    fn from(value: i64) -> Self {
        Self(Form::Signed(value))
    }
}

impl From<u64> for Number {
    fn from(value: u64) -> Self {
        Self(i64::try_from(value).map_or(Form::Unsigned(value), Form::Signed))
    }
}

impl Eq for Number {}

impl Ord for Number {
    fn cmp(&self, other: &Self) -> Ordering {
        match (self.as_integer(), other.as_integer()) {
            (Some(left), Some(right)) => left.cmp(&right),
            // An integer can round to a float only where that float lies beyond 64 bits.
            (left, right) => {
                self.as_f64().total_cmp(&other.as_f64()).then(right.is_some().cmp(&left.is_some()))
            }
        }
    }
}

impl PartialOrd for Number {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Form::Signed(value) => write!(f, "{value}"),
            Form::Unsigned(value) => write!(f, "{value}"),
            Form::Float(value) if (1e-7..1e21).contains(&value.abs()) => write!(f, "{value}"),
            Form::Float(value) => write!(f, "{value:e}"),
        }
    }
}

impl fmt::Debug for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_whole_float_is_the_integer() {
        assert_eq!(Number::from_f64(20.0), Some(Number::from(20_i64)));
        assert_eq!(Number::from_f64(-0.0), Some(Number::from(0_i64)));
        assert_eq!(Number::from_f64(2f64.powi(63)), Some(Number::from(1_u64 << 63)));
        assert_eq!(Number::from_f64(f64::NAN), None);
    }

    #[test]
    fn large_integers_keep_every_digit_and_their_order() {
        let parse = |text| Number::parse(text).unwrap();
        assert_eq!(parse("18446744073709551615").to_string(), "18446744073709551615");
        assert!(parse("9007199254740993") > parse("9007199254740992"));
        assert!(parse("18446744073709551615") < parse("18446744073709551616.0"));
    }

    #[test]
    fn only_a_decimal_literal_spells_a_number() {
        for text in ["", "-", "nan", "inf", "0x10", " 1", "1 ", "1,5", ".5", "1e", "1e999"] {
            assert_eq!(Number::parse(text), None, "{text}");
        }
        assert_eq!(Number::parse("+007.50e1"), Some(Number::from(75_i64)));
    }
}
