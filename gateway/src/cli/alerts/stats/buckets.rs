//! Cuts a span of time into a few buckets that start at round times of the site's clock.

use jiff::ToSpan;
use jiff::civil::{self, DateTime};
use jiff::tz::TimeZone;

use crate::model::{Duration, Time};

/// The days of a month fit, and so does the chart on a screen.
const MOST: usize = 32;

const MINUTE: i64 = 60;
const HOUR: i64 = 60 * MINUTE;

/// The length of a bucket.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Step {
    /// Time that passes, so the hour that the clocks repeat is there twice.
    Seconds(i64),
    /// Hours of the clock, of which a day has 24 however long it is.
    Hours(i64),
    Week,
    Months(i64),
}

/// With how the heading names each, and how the start of a bucket is written.
const STEPS: [(Step, &str, &str); 19] = [
    (Step::Seconds(1), "second", "%F %T"),
    (Step::Seconds(5), "5 seconds", "%F %T"),
    (Step::Seconds(15), "15 seconds", "%F %T"),
    (Step::Seconds(MINUTE), "minute", "%F %R"),
    (Step::Seconds(2 * MINUTE), "2 minutes", "%F %R"),
    (Step::Seconds(5 * MINUTE), "5 minutes", "%F %R"),
    (Step::Seconds(15 * MINUTE), "15 minutes", "%F %R"),
    (Step::Seconds(30 * MINUTE), "30 minutes", "%F %R"),
    (Step::Seconds(HOUR), "hour", "%F %R"),
    (Step::Hours(3), "3 hours", "%F %R"),
    (Step::Hours(6), "6 hours", "%F %R"),
    (Step::Hours(24), "day", "%F %a"),
    (Step::Week, "week", "%F %a"),
    (Step::Months(1), "month", "%Y-%m"),
    (Step::Months(3), "quarter", "%Y-%m"),
    (Step::Months(12), "year", "%Y"),
    (Step::Months(120), "decade", "%Y"),
    (Step::Months(1_200), "century", "%Y"),
    (Step::Months(12_000), "millennium", "%Y"),
];

pub struct Buckets {
    /// Where each starts. It lasts until the next.
    pub starts: Vec<Time>,
    /// How long each is, in words.
    pub name: &'static str,
    /// How to write a start.
    pub format: &'static str,
}

impl Buckets {
    /// The shortest buckets of which a few hold both these times.
    pub fn over(first: Time, last: Time, zone: &TimeZone) -> Self {
        let fitting = STEPS.into_iter().find_map(|(step, name, format)| {
            let starts = step.starts(first, last, zone).ok()?;
            (starts.len() <= MOST).then_some(Self { starts, name, format })
        });
        // The span reaches an end of the calendar.
        fitting.unwrap_or_else(|| Self { starts: vec![first], name: "span", format: "%F" })
    }
}

impl Step {
    /// The starts of the buckets, up to one too many.
    fn starts(self, first: Time, last: Time, zone: &TimeZone) -> Result<Vec<Time>, jiff::Error> {
        let local = zone.to_datetime(first.timestamp());
        let floor = self.floor(local)?;
        let start = |n: i64| -> Result<Time, jiff::Error> {
            let span = match self {
                Self::Seconds(length) => {
                    let past =
                        Duration::from_micros(local.duration_since(floor).as_micros() as i64);
                    return Ok(first - past + Duration::from_secs(n * length));
                }
                Self::Hours(length) => (n * length).hours(),
                Self::Week => n.weeks(),
                Self::Months(length) => jiff::Span::new().try_months(n * length)?,
            };
            Ok(zone.to_timestamp(floor.checked_add(span)?)?.into())
        };
        let later = (1..=MOST as i64).map_while(|n| start(n).ok().filter(|&start| start <= last));
        let mut starts: Vec<_> = [start(0)?.min(first)].into_iter().chain(later).collect();
        // A day that the calendar skipped starts with the next.
        if starts.len() <= MOST {
            starts.dedup();
        }
        Ok(starts)
    }

    /// The start of the bucket that holds a time.
    fn floor(self, time: DateTime) -> Result<DateTime, jiff::Error> {
        let midnight = DateTime::from(time.date());
        let within_day = |length: i64| {
            let seconds = time.duration_since(midnight).as_secs();
            midnight.checked_add((seconds - seconds % length).seconds())
        };
        match self {
            Self::Seconds(length) => within_day(length),
            Self::Hours(length) => within_day(length * HOUR),
            Self::Week => midnight.checked_sub(time.weekday().to_monday_zero_offset().days()),
            Self::Months(length) => {
                let months = i64::from(time.year()) * 12 + i64::from(time.month()) - 1;
                let months = months - months.rem_euclid(length);
                let (year, month) = (months.div_euclid(12), months.rem_euclid(12) + 1);
                civil::Date::new(year as i16, month as i8, 1).map(DateTime::from)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn over(first: &str, last: &str, zone: &str) -> (&'static str, Vec<String>) {
        let time = |text: &str| Time::from(text.parse::<jiff::Timestamp>().unwrap());
        let zone = TimeZone::get(zone).unwrap();
        let Buckets { starts, name, format } = Buckets::over(time(first), time(last), &zone);
        let local = |start: &Time| start.timestamp().to_zoned_datetime(zone.clone());
        (name, starts.iter().map(|start| local(start).strftime(format).to_string()).collect())
    }

    #[test]
    fn buckets_suit_the_span_and_start_at_round_local_times() {
        for (last, name, first, count) in [
            ("2026-01-07T08:07:03Z", "second", "2026-01-07 13:52:03", 1),
            ("2026-01-07T10:07:03Z", "5 minutes", "2026-01-07 13:50", 25),
            ("2026-01-08T08:07:03Z", "hour", "2026-01-07 13:00", 25),
            ("2026-01-14T08:07:03Z", "6 hours", "2026-01-07 12:00", 29),
            ("2026-02-06T08:07:03Z", "day", "2026-01-07 Wed", 31),
            ("2026-04-07T08:07:03Z", "week", "2026-01-05 Mon", 14),
            ("2027-02-07T08:07:03Z", "month", "2026-01", 14),
            ("9999-01-01T00:00:00Z", "millennium", "2000", 8),
        ] {
            let (found, starts) = over("2026-01-07T08:07:03Z", last, "Asia/Kathmandu");
            assert_eq!((found, &*starts[0], starts.len()), (name, first, count));
        }
    }

    #[test]
    fn a_repeated_hour_has_two_buckets_and_its_day_one() {
        let (_, hours) = over("2026-10-24T22:00:00Z", "2026-10-25T22:59:00Z", "Europe/Rome");
        assert_eq!((hours.len(), &*hours[2], &*hours[3]), (25, "2026-10-25 02:00", &*hours[2]));
        let (_, days) = over("2026-10-15T12:00:00Z", "2026-10-26T23:00:00Z", "Europe/Rome");
        assert_eq!((days.len(), &*days[12]), (13, "2026-10-27 Tue"));
    }

    #[test]
    fn all_of_time_is_one_bucket() {
        assert_eq!(Buckets::over(Time::MIN, Time::MAX, &TimeZone::UTC).starts, [Time::MIN]);
    }
}
