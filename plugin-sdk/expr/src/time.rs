//! Times and durations, kept to the microsecond.

use std::fmt;
use std::ops::{Add, Neg, Sub};
use std::str::FromStr;

const SECOND: i64 = 1_000_000;
const UNITS: [(&str, i64); 6] = [
    ("d", 86_400 * SECOND),
    ("h", 3_600 * SECOND),
    ("m", 60 * SECOND),
    ("s", SECOND),
    ("ms", 1_000),
    ("us", 1),
];

/// A moment, in microseconds since 1970 UTC. Arithmetic saturates.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time(i64);

/// A signed span of time, in microseconds. Arithmetic saturates.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Duration(i64);

impl Time {
    /// Before every other time.
    pub const MIN: Self = Self(i64::MIN);
    /// After every other time.
    pub const MAX: Self = Self(i64::MAX);
    /// The start of 1970.
    pub const EPOCH: Self = Self(0);

    /// The time this many microseconds after the epoch.
    pub const fn from_micros(micros: i64) -> Self {
        Self(micros)
    }

    /// The time this many seconds after the epoch.
    pub const fn from_secs(secs: i64) -> Self {
        Self(secs.saturating_mul(SECOND))
    }

    /// Microseconds since the epoch.
    pub const fn micros(self) -> i64 {
        self.0
    }

    /// The same moment for calendar work, held to the years that a calendar has.
    pub fn timestamp(self) -> jiff::Timestamp {
        let bound = if self.0 < 0 { jiff::Timestamp::MIN } else { jiff::Timestamp::MAX };
        jiff::Timestamp::from_microsecond(self.0).unwrap_or(bound)
    }
}

impl From<jiff::Timestamp> for Time {
    fn from(timestamp: jiff::Timestamp) -> Self {
        Self(timestamp.as_microsecond())
    }
}

impl Duration {
    /// No time at all.
    pub const ZERO: Self = Self(0);
    /// The least step from one time to the next.
    pub const TICK: Self = Self(1);
    /// Twenty-four hours.
    pub const DAY: Self = Self::from_secs(86_400);

    /// This many microseconds.
    pub const fn from_micros(micros: i64) -> Self {
        Self(micros)
    }

    /// This many milliseconds.
    pub const fn from_millis(millis: i64) -> Self {
        Self(millis.saturating_mul(1_000))
    }

    /// This many seconds.
    pub const fn from_secs(secs: i64) -> Self {
        Self(secs.saturating_mul(SECOND))
    }

    /// The length in microseconds.
    pub const fn micros(self) -> i64 {
        self.0
    }

    /// The length in seconds.
    pub fn secs(self) -> f64 {
        self.0 as f64 / SECOND as f64
    }

    /// The length without its sign.
    pub const fn abs(self) -> Self {
        Self(self.0.saturating_abs())
    }

    /// The nearest duration to so many microseconds, if there is one.
    pub fn rounded(micros: f64) -> Option<Self> {
        (micros.abs() < i64::MAX as f64).then(|| Self(micros.round() as i64))
    }
}

impl FromStr for Duration {
    type Err = String;

    /// Reads `500ms`, `1h30m`, `1.5s` or `-30s`.
    fn from_str(text: &str) -> Result<Self, String> {
        let wrong =
            || format!("{text:?} is not a duration; write one like 500ms, 5s, 2m, 1h30m or 7d");
        let trimmed = text.trim();
        let mut rest = trimmed.strip_prefix(['-', '+']).unwrap_or(trimmed);
        let mut total = Self::ZERO;
        loop {
            let digits = rest.find(|c: char| !c.is_ascii_digit() && c != '.').ok_or_else(wrong)?;
            let count: f64 = rest[..digits].parse().map_err(|_| wrong())?;
            rest = rest[digits..].trim_start();
            let (unit, after) =
                rest.split_at(rest.find(|c: char| !c.is_alphabetic()).unwrap_or(rest.len()));
            let unit = if unit == "µs" { "us" } else { unit };
            let (_, micros) = UNITS.iter().find(|(name, _)| *name == unit).ok_or_else(wrong)?;
            total = Self::rounded(count * *micros as f64)
                .and_then(|part| total.0.checked_add(part.0).map(Self))
                .ok_or_else(|| format!("{text:?} is too long a duration"))?;
            rest = after.trim_start();
            if rest.is_empty() {
                return Ok(if trimmed.starts_with('-') { -total } else { total });
            }
        }
    }
}

/// Writes the form that `FromStr` reads: `1h30m`, `2s500ms`.
impl fmt::Display for Duration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0 <= 0 {
            f.write_str(if self.0 == 0 { "0s" } else { "-" })?;
        }
        let mut rest = self.abs().0;
        for (name, micros) in UNITS {
            if rest >= micros {
                write!(f, "{}{name}", rest / micros)?;
                rest %= micros;
            }
        }
        Ok(())
    }
}

/// Writes RFC 3339 in UTC.
impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.timestamp())
    }
}

impl fmt::Debug for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl fmt::Debug for Duration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

macro_rules! saturating {
    ($($left:ident $op:ident::$method:ident $right:ident = $output:ident by $with:ident;)*) => {$(
        impl $op<$right> for $left {
            type Output = $output;

            #[inline]
            fn $method(self, other: $right) -> $output {
                $output(self.0.$with(other.0))
            }
        }
    )*};
}

saturating! {
    Time Add::add Duration = Time by saturating_add;
    Time Sub::sub Duration = Time by saturating_sub;
    Time Sub::sub Time = Duration by saturating_sub;
    Duration Add::add Duration = Duration by saturating_add;
    Duration Sub::sub Duration = Duration by saturating_sub;
}

impl Neg for Duration {
    type Output = Self;

    fn neg(self) -> Self {
        Self(self.0.saturating_neg())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_read_as_people_write_them() {
        for (text, millis) in [
            ("500ms", 500),
            ("1h30m", 5_400_000),
            ("1.5s", 1_500),
            ("-30s", -30_000),
            ("+1m 5 s", 65_000),
        ] {
            assert_eq!(text.parse(), Ok(Duration::from_millis(millis)), "{text}");
        }
        for text in ["", "5", "s", "5 parsecs", "1h30", "1..2s", "99999999999999999999d"] {
            assert!(text.parse::<Duration>().is_err(), "{text}");
        }
    }

    #[test]
    fn parts_that_add_up_to_too_much_are_refused() {
        assert!("106751991d".parse::<Duration>().is_ok());
        assert!("106751991d 5h".parse::<Duration>().unwrap_err().contains("too long"));
    }

    #[test]
    fn a_duration_is_written_so_that_it_reads_back() {
        for text in ["0s", "2s500ms", "-1h30m", "7d", "1us"] {
            assert_eq!(text.parse::<Duration>().unwrap().to_string(), text);
        }
    }

    #[test]
    fn a_time_beyond_the_calendar_is_still_written() {
        assert_eq!(
            Time::from_micros(1_767_571_205_000_001).to_string(),
            "2026-01-05T00:00:05.000001Z"
        );
        assert!((Time::MAX + Duration::DAY).to_string().starts_with("9999-"));
    }
}
