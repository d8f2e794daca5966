//! Times as people type them after `--since` and `--until`.

use std::ops::Range;
use std::str::FromStr;

use jiff::fmt::temporal::Pieces;
use jiff::{Timestamp, ZonedDateTime, civil};

use crate::model::{Duration, Time};

/// A day or a moment, which may need the clock and the site's time zone to be placed.
#[derive(Clone, Copy, Debug)]
pub enum When {
    Ago(Duration),
    Today,
    Yesterday,
    Day(civil::Date),
    TodayAt(civil::Time),
    YesterdayAt(civil::Time),
    Local(civil::DateTime),
    Exactly(Timestamp),
}

impl When {
    /// The times that it covers: a whole day, or one moment.
    pub fn span(self, now: &ZonedDateTime) -> Result<Range<Time>, jiff::Error> {
        let local = |time: civil::DateTime| now.time_zone().to_timestamp(time).map(Time::from);
        let day = |day: civil::Date| Ok(local(day.into())?..local(day.tomorrow()?.into())?);
        let moment = match self {
            Self::Today => return day(now.date()),
            Self::Yesterday => return day(now.date().yesterday()?),
            Self::Day(date) => return day(date),
            Self::Ago(duration) => Time::from(now.timestamp()) - duration,
            Self::TodayAt(time) => local(now.date().to_datetime(time))?,
            Self::YesterdayAt(time) => local(now.date().yesterday()?.to_datetime(time))?,
            Self::Local(time) => local(time)?,
            Self::Exactly(time) => time.into(),
        };
        Ok(moment..moment + Duration::TICK)
    }
}

impl FromStr for When {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim().to_ascii_lowercase();
        let named = match &*text {
            "now" => Some(Self::Ago(Duration::ZERO)),
            "today" => Some(Self::Today),
            "yesterday" => Some(Self::Yesterday),
            _ => None,
        };
        let ago = || text.trim_end_matches(" ago").parse().ok().map(Duration::abs).map(Self::Ago);
        let exactly = || text.parse().ok().map(Self::Exactly);
        let dated = || {
            let pieces = Pieces::parse(&text).ok()?;
            let local = |time| Self::Local(pieces.date().to_datetime(time));
            Some(pieces.time().map_or(Self::Day(pieces.date()), local))
        };
        // Without the colon, a bare `12` would pass for noon.
        let time_of_day = || {
            let (at, text): (fn(_) -> _, _) = match text.split_once(' ') {
                Some(("yesterday", time)) => (Self::YesterdayAt, time),
                Some(("today", time)) => (Self::TodayAt, time),
                _ => (Self::TodayAt, &*text),
            };
            let is_plain = text.contains(':') && !text.contains(['+', '-']);
            format!("{text:0>5}").parse().ok().filter(|_| is_plain).map(at)
        };
        named.or_else(ago).or_else(exactly).or_else(dated).or_else(time_of_day).ok_or(
            "write a duration (2h), today, yesterday, a date (2026-01-05) or a time (08:30, \
             \"2026-01-05 08:30\", 2026-01-05T07:30:00Z)",
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn span(text: &str) -> Range<Time> {
        let rome = jiff::tz::TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap();
        let now = "2026-03-30T10:00:00Z".parse::<Timestamp>().unwrap().to_zoned_datetime(rome);
        text.parse::<When>().unwrap().span(&now).unwrap()
    }

    #[test]
    fn a_time_without_an_offset_is_the_sites() {
        for (text, start) in [
            ("2h", "2026-03-30T08:00:00Z"),
            ("-2h", "2026-03-30T08:00:00Z"),
            ("1h30m ago", "2026-03-30T08:30:00Z"),
            ("Today", "2026-03-29T22:00:00Z"),
            ("8:30", "2026-03-30T06:30:00Z"),
            ("yesterday 1:30", "2026-03-29T00:30:00Z"),
            ("2026-01-05", "2026-01-04T23:00:00Z"),
            ("2026-01-05 08:30", "2026-01-05T07:30:00Z"),
            ("2026-01-05T08:30:00Z", "2026-01-05T08:30:00Z"),
            ("2026-01-05T08:30:00-05:00", "2026-01-05T13:30:00Z"),
        ] {
            assert_eq!(span(text).start.to_string(), start, "{text}");
        }
    }

    #[test]
    fn a_day_lasts_until_the_next_even_when_the_clocks_change() {
        let yesterday = span("yesterday");
        assert_eq!((yesterday.end - yesterday.start).to_string(), "23h");
    }

    #[test]
    fn what_could_mean_anything_is_refused() {
        for text in ["", "12", "soon", "05/01/2026", "2026-13-01", "25:00", "08:30+01:00"] {
            assert!(text.parse::<When>().is_err(), "{text}");
        }
    }
}
