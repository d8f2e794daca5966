//! The periods of a window with `every`. Whole days go by the site's wall clock.

use weir_sdk::expr::Site;
use weir_sdk::{Duration, Time};

/// The most by which daylight saving moves a clock.
const CLOCK_CHANGE: Duration = Duration::from_secs(2 * 3_600);

#[derive(Clone, Copy)]
pub struct Periods {
    pub every: Duration,
    /// None if events do not leave with time.
    pub over: Option<Duration>,
}

/// The times from `start` up to, and without, `end`.
#[derive(Clone, Copy)]
pub struct Period {
    pub start: Time,
    pub end: Time,
}

impl Periods {
    /// The first period to end after a time.
    pub fn after(self, time: Time, site: &dyn Site) -> Period {
        let mut midnight = None;
        let end = if is_days(self.every) {
            let local = midnight.insert(self.multiple_after(site.local(time)));
            // A clock that was put back across midnight reads a day that has already ended.
            if site.moment(*local) <= time {
                *local = *local + self.every;
            }
            site.moment(*local)
        } else {
            self.multiple_after(time)
        };
        let start = match self.over {
            Some(over) if is_days(over) => {
                site.moment(midnight.unwrap_or_else(|| site.local(end)) - over)
            }
            Some(over) => end - over,
            None => Time::MIN,
        };
        Period { start, end }
    }

    /// A time up to which an event is sure to stay, once it is in a period. None if for ever.
    pub fn stays_until(self, time: Time) -> Option<Time> {
        self.over.map(|over| time + if is_days(over) { over - CLOCK_CHANGE } else { over })
    }

    /// How far back a period can reach.
    pub fn reach(self) -> Option<Duration> {
        self.over.map(|over| if is_days(over) { over + CLOCK_CHANGE } else { over })
    }

    fn multiple_after(self, time: Time) -> Time {
        time - Duration::from_micros(time.micros().rem_euclid(self.every.micros())) + self.every
    }
}

fn is_days(duration: Duration) -> bool {
    duration.micros() % Duration::DAY.micros() == 0
}
