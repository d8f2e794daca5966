//! Times as devices and people write them.

mod spelled;

use jiff::Timestamp;
use jiff::fmt::temporal::Pieces;
use jiff::tz::TimeZone;
use weir_expr::Number;

use crate::model::{Time, Value};
pub use spelled::DateOrder;

/// Reads RFC 3339 and its everyday spellings, or an epoch number.
///
/// A time that names no zone is in `zone`. Of the two in a repeated hour it is the one `near`er
/// to that time, or else the first.
#[inline]
pub fn read_time(value: &Value, zone: &TimeZone, near: Option<Time>) -> Result<Time, String> {
    let time = match value {
        Value::Number(number) => epoch(*number),
        Value::Text(text) => Number::parse(text.trim())
            .map_or_else(|| read_written(text.trim(), None, zone, near), epoch),
        Value::Time(time) => Some(*time),
        _ => None,
    };
    time.ok_or_else(|| {
        let shown: String = value.to_string().chars().take(40).collect();
        format!("{shown:?} is not a time; write RFC 3339, as in 2026-01-05T08:00:00Z, or an epoch number")
    })
}

/// The unit is told by size: no two units give times within centuries of each other.
#[inline]
fn epoch(number: Number) -> Option<Time> {
    let nanos_each: i64 = match number.as_f64() {
        ..1e11 => 1_000_000_000,
        ..1e14 => 1_000_000,
        ..1e17 => 1_000,
        _ => 1,
    };
    let micros = match number.as_integer() {
        Some(whole) if nanos_each == 1 => whole / 1_000,
        Some(whole) => whole * i128::from(nanos_each / 1_000),
        None => (number.as_f64() * (nanos_each as f64 / 1e3)).round() as i128,
    };
    let calendar = Timestamp::MIN.as_microsecond()..=Timestamp::MAX.as_microsecond();
    i64::try_from(micros).ok().filter(|micros| calendar.contains(micros)).map(Time::from_micros)
}

/// Reads a time that is no number, likewise. A date such as `01/02/2026` needs its `order`, even
/// where only one fits: a device whose times were read from the 13th on would fail on the 1st.
pub fn read_written(
    text: &str,
    order: Option<DateOrder>,
    zone: &TimeZone,
    near: Option<Time>,
) -> Option<Time> {
    let (tidied, respelt);
    let pieces = match Pieces::parse(text) {
        Ok(pieces) => pieces,
        Err(_) => {
            tidied = tidy(text);
            match Pieces::parse(&tidied) {
                Ok(pieces) => pieces,
                Err(_) => {
                    respelt = spelled::respell(text, order)?;
                    Pieces::parse(&respelt).ok()?
                }
            }
        }
    };
    let local = pieces.date().to_datetime(pieces.time().unwrap_or_default());
    if let Some(offset) = pieces.to_numeric_offset() {
        return offset.to_timestamp(local).ok().map(Time::from);
    }
    let either = pieces.to_time_zone().ok()?.as_ref().unwrap_or(zone).to_ambiguous_timestamp(local);
    // In a skipped hour both of these are the time an hour later.
    let (first, second) = (Time::from(either.compatible().ok()?), Time::from(either.later().ok()?));
    Some(if near.is_some_and(|near| (second - near).abs() < (first - near).abs()) {
        second
    } else {
        first
    })
}

/// Respells a space before the zone, `UTC`, slashes in the date, and the `Z+0100` that
/// `mosquitto_sub` writes after a local time.
fn tidy(text: &str) -> String {
    let utc = text
        .strip_suffix("UTC")
        .or_else(|| text.strip_suffix("GMT"))
        .map(|time| format!("{}Z", time.trim_end()));
    let text = utc.as_deref().unwrap_or(text).replacen('/', "-", 2);
    [(" +", "+"), (" -", "-"), (" Z", "Z"), ("Z+", "+"), ("Z-", "-")]
        .iter()
        .fold(text, |text, (odd, plain)| text.replace(odd, plain))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str, near: Option<&str>) -> Result<String, String> {
        let near = near.map(|near| near.parse::<Timestamp>().unwrap().into());
        read_time(&text.into(), &TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap(), near)
            .map(|time| time.to_string())
    }

    #[test]
    fn one_moment_has_many_spellings() {
        for text in [
            "2026-01-05T00:00:01.5Z",
            "2026-01-05t00:00:01,500000999z",
            "2026-01-05 01:00:01.5",
            "2026/01/05 01:00:01.5",
            "2026-01-05T01:00:01.5+0100",
            "2026-01-04 19:00:01.5 -05:00",
            "2026-01-05 00:00:01.5 UTC",
            "2026-01-05T01:00:01.500000Z+0100",
            "2026.1.5 1:00:01.5",
            "5 Jan 2026 1:00:01.5",
            "05-JAN-26 01:00:01,5",
            "January 5th, 2026 at 1:00:01.5 AM",
            "Sun, 04 Jan 2026 7:00:01.5pm -0500",
            "Mon Jan  5 00:00:01.5 UTC 2026",
            "Mon Jan 05 2026 01:00:01.5 GMT+0100 (Central European Standard Time)",
            "2026-01-05 12:00:01.5 a.m. GMT",
            "2026年1月5日 9:00:01.5 UTC+9",
            "1767571201.5",
            " 1767571201500 ",
            "1767571201500000",
            "1767571201500000999",
        ] {
            assert_eq!(read(text, None).unwrap(), "2026-01-05T00:00:01.5Z", "{text}");
        }
    }

    #[test]
    fn a_time_in_the_repeated_hour_is_the_one_nearer_its_arrival() {
        assert_eq!(
            read("2026-10-25 02:30", Some("2026-10-25T00:30:01Z")).unwrap(),
            "2026-10-25T00:30:00Z"
        );
        assert_eq!(
            read("2026-10-25 02:30", Some("2026-10-25T01:30:01Z")).unwrap(),
            "2026-10-25T01:30:00Z"
        );
    }

    #[test]
    fn a_date_whose_order_is_a_guess_is_refused() {
        for text in [
            "01/05/2026 08:00",
            "13/05/2026",
            "2026-01-05 08:00 EST",
            "5 Jan 2026 13:00 PM",
            "soon",
            "2026-02-30T00:00:00Z",
            "1e300",
            "08:00",
        ] {
            assert!(read(text, None).unwrap_err().contains("is not a time"), "{text}");
        }
    }
}
