//! When a clock ticks, on the wall clock of the site.

use weir_sdk::expr::{Days, Schedule, Site, Text, TimeOfDay};
use weir_sdk::{Duration, Host, SettingError, Settings, Time, Value};

const DAY: i64 = Duration::DAY.micros();

/// Ten ticks a second are near a million outputs a day. No use is served by more.
const SHORTEST: Duration = Duration::from_millis(100);

pub enum Timing {
    At(Vec<(Days, TimeOfDay)>),
    Every(Duration),
    Schedule(Schedule),
}

impl Timing {
    pub fn new(settings: &Settings) -> Result<Self, SettingError> {
        match (
            settings.optional("at")?,
            settings.optional("every")?,
            settings.optional("schedule")?,
        ) {
            (Some(times), None, None) => at(times).map_err(|why| SettingError::new("at", why)),
            (None, Some(period), None) if period >= SHORTEST => Ok(Self::Every(period)),
            (None, Some(_), None) => Err(SettingError::new(
                "every",
                format!(
                    "`every` must be at least {SHORTEST}: a shorter period would flood the gateway"
                ),
            )),
            (None, None, Some(spans)) => {
                schedule(&spans).map_err(|why| SettingError::new("schedule", why))
            }
            _ => Err(SettingError::new(
                "",
                "a clock takes exactly one of `at`, `every` and `schedule`",
            )),
        }
    }

    /// Whether a time lies in the schedule, if this is one.
    pub fn active(&self, time: Time, site: &dyn Site) -> Option<bool> {
        let Self::Schedule(schedule) = self else { return None };
        Some(schedule.contains(site.local(time)))
    }

    /// The first tick at or after `from`. For a schedule, the first time at which it may change.
    pub fn next(&self, from: Time, host: &dyn Host) -> Option<Time> {
        // A time that is skipped late on one day can fall on the next, so yesterday counts too.
        let yesterday = host.local(from).micros().div_euclid(DAY) - 1;
        let midnight = |day: i64| Time::from_micros(day.saturating_mul(DAY));
        let to_come = |local: Time| Some(host.moment(local)).filter(|time| *time >= from);
        match self {
            Self::At(times) => {
                let next = |(days, time): &(Days, TimeOfDay)| {
                    let week = (yesterday..yesterday + 9).map(midnight);
                    week.filter(|day| days.contains(*day)).find_map(|day| to_come(day + time.0))
                };
                times.iter().filter_map(next).min()
            }
            Self::Every(period) if period.micros() % DAY == 0 => {
                let days = period.micros() / DAY;
                let first = round_up(yesterday, days)?;
                (0..3).find_map(|step| to_come(midnight(first + step * days)))
            }
            Self::Every(period) => round_up(from.micros(), period.micros()).map(Time::from_micros),
            Self::Schedule(schedule) => {
                let before = from - Duration::TICK;
                let offset = host.utc_offset(before);
                let edge = schedule.next_edge(before + offset).map(|edge| edge - offset);
                edge.into_iter().chain(host.next_offset_change(before)).min()
            }
        }
    }
}

fn at(times: Vec<Text>) -> Result<Timing, String> {
    if times.is_empty() {
        return Err("`at` is empty, so the rule could never report".to_owned());
    }
    let read = |text: &Text| match Days::split(text)? {
        (_, "") => Err(format!("{text:?} has no time of day; write one like \"Mon-Fri 07:30\"")),
        (days, time) => Ok((days, time.parse()?)),
    };
    times.iter().map(read).collect::<Result<_, _>>().map(Timing::At)
}

fn schedule(spans: &Value) -> Result<Timing, String> {
    let schedule = Schedule::from_value(spans)?;
    if schedule == Schedule::default() {
        return Err("`schedule` is empty, so it could never be active".to_owned());
    }
    Ok(Timing::Schedule(schedule))
}

fn round_up(number: i64, step: i64) -> Option<i64> {
    number.checked_add((step - number.rem_euclid(step)) % step)
}
