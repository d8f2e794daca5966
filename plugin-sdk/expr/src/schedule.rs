//! Schedules: times of the week on a wall clock, such as `Mon-Fri 08:00-18:00`.

use std::ops::Range;
use std::str::FromStr;

use crate::{Duration, Time, Value, unknown};

const DAY: i64 = Duration::DAY.micros();
const WEEK: i64 = 7 * DAY;
const NAMES: [&str; 7] =
    ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];

/// A reading of the wall clock: a time with the site's offset from UTC added.
pub(crate) fn into_week(local: Time) -> i64 {
    // 1970 began on a Thursday.
    (local.micros().rem_euclid(WEEK) + 3 * DAY) % WEEK
}

/// Some days of the week: `Mon-Fri`, `Sat,Sun`, or none written for all.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Days([bool; 7]);

impl Days {
    /// Whether a reading of the wall clock falls on one of the days.
    pub fn contains(self, local: Time) -> bool {
        self.0[(into_week(local) / DAY) as usize]
    }

    /// Splits `Mon-Fri 07:30` into its days and what follows them.
    pub fn split(text: &str) -> Result<(Self, &str), String> {
        let (days, rest) =
            text.split_at(text.find(|c: char| c.is_ascii_digit()).unwrap_or(text.len()));
        Ok((days.parse()?, rest.trim()))
    }
}

impl FromStr for Days {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let day = |name: &str| {
            let name = name.trim();
            let spelt = |full: &&str| {
                name.len() >= 3
                    && full.get(..name.len()).is_some_and(|start| start.eq_ignore_ascii_case(name))
            };
            NAMES
                .iter()
                .position(spelt)
                .ok_or_else(|| unknown("day", name, NAMES.map(|full| &full[..3])))
        };
        if text.trim().is_empty() {
            return Ok(Self([true; 7]));
        }
        let mut days = [false; 7];
        for part in text.split(',') {
            let (first, last) = part.split_once(['-', '–']).unwrap_or((part, part));
            let (first, last) = (day(first)?, day(last)?);
            (0..=(last + 7 - first) % 7).for_each(|step| days[(first + step) % 7] = true);
        }
        Ok(Self(days))
    }
}

/// A time on the clock face, from `00:00` to `24:00`, with or without seconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct TimeOfDay(pub Duration);

impl FromStr for TimeOfDay {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        // `8:3` could be a slip for either 08:03 or 08:30.
        let number = |(index, part): (usize, &str)| {
            let plain = part.bytes().all(|byte| byte.is_ascii_digit());
            part.parse().ok().filter(|_| plain && (index == 0 || part.len() == 2))
        };
        let parts: Option<Vec<i64>> = text.trim().split(':').enumerate().map(number).collect();
        match parts.as_deref() {
            Some(&[hour @ ..24, minute @ ..60]) | Some(&[hour @ 24, minute @ 0]) => {
                Ok(hour * 3600 + minute * 60)
            }
            Some(&[hour @ ..24, minute @ ..60, second @ ..60]) => {
                Ok(hour * 3600 + minute * 60 + second)
            }
            _ => Err(format!(
                "{:?} is not a time of day; write one like 08:00 or 22:30",
                text.trim()
            )),
        }
        .map(|seconds| Self(Duration::from_secs(seconds)))
    }
}

/// Spans of the week. An end is exclusive, and a span past midnight belongs to the day it starts on.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Schedule {
    /// Microseconds from Monday 00:00. A span may run on past the week's end.
    spans: Vec<Range<i64>>,
}

impl Schedule {
    /// Reads one schedule or a list of them.
    pub fn from_value(value: &Value) -> Result<Self, String> {
        let mut schedule = Self::default();
        for item in value.as_list().unwrap_or(std::slice::from_ref(value)) {
            let text = item.as_str().ok_or(
                "a schedule is text such as \"Mon-Fri 08:00-18:00\", or a list of such texts",
            )?;
            schedule.spans.extend(text.parse::<Self>()?.spans);
        }
        Ok(schedule)
    }

    /// Whether a reading of the wall clock lies in the schedule.
    pub fn contains(&self, local: Time) -> bool {
        let now = into_week(local);
        self.spans.iter().any(|span| span.contains(&now) || span.contains(&(now + WEEK)))
    }

    /// The next reading of the wall clock after `local` at which a span starts or ends.
    pub fn next_edge(&self, local: Time) -> Option<Time> {
        let now = into_week(local);
        let waits = self
            .spans
            .iter()
            .flat_map(|span| [span.start, span.end])
            .map(|edge| (edge - now - 1).rem_euclid(WEEK) + 1);
        waits.min().map(|wait| local + Duration::from_micros(wait))
    }
}

impl FromStr for Schedule {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let wrong = || {
            format!(
                "{text:?} is not a schedule; write one like \"22:00-06:00\", \"Mon-Fri 08:00-18:00\" or \"Sat,Sun\""
            )
        };
        let (days, hours) = Days::split(text)?;
        let (start, end) = match hours.split_once(['-', '–']) {
            Some((start, end)) => {
                (start.parse::<TimeOfDay>()?.0.micros(), end.parse::<TimeOfDay>()?.0.micros())
            }
            None if hours.is_empty() && !text.trim().is_empty() => (0, DAY),
            None => return Err(wrong()),
        };
        let end = if end > start { end } else { end + DAY };
        let spans = (0..7)
            .filter(|day| days.0[*day as usize])
            .map(|day| day * DAY + start..day * DAY + end);
        Ok(Self { spans: spans.collect() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(day: i64, hour: i64) -> Time {
        const MONDAY: i64 = 1_767_571_200;
        Time::from_secs(MONDAY + day * 86_400 + hour * 3_600)
    }

    #[test]
    fn a_span_past_midnight_belongs_to_the_day_it_starts_on() {
        let schedule: Schedule = "Sun 22:00-06:00".parse().unwrap();
        let inside = [at(6, 5), at(6, 22), at(7, 5), at(7, 6), at(7, 22)]
            .map(|time| schedule.contains(time));
        assert_eq!(inside, [false, true, true, false, false]);
        assert_eq!(schedule.next_edge(at(6, 22)), Some(at(7, 6)));
    }

    #[test]
    fn a_range_of_days_may_cross_the_weekend() {
        let schedule: Schedule = "fri-Monday".parse().unwrap();
        assert_eq!(
            [0, 1, 3, 4, 6].map(|day| schedule.contains(at(day, 12))),
            [true, false, false, true, true]
        );
    }

    #[test]
    fn what_is_no_schedule_is_named() {
        for (text, word) in [
            ("Mun", "Mon"),
            ("25:00-26:00", "25:00"),
            ("08:00", "not a schedule"),
            ("", "not a schedule"),
        ] {
            assert!(text.parse::<Schedule>().unwrap_err().contains(word), "{text}");
        }
    }
}
