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
            if moment(*local, site) <= time {
                *local = *local + self.every;
            }
            moment(*local, site)
        } else {
            self.multiple_after(time)
        };
        let start = match self.over {
            Some(over) if is_days(over) => {
                moment(midnight.unwrap_or_else(|| site.local(end)) - over, site)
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

/// When the wall clock first reads `local`. A time that it skips falls later by as much.
fn moment(local: Time, site: &dyn Site) -> Time {
    let [earlier, later] =
        [local - Duration::DAY, local + Duration::DAY].map(|near| local - site.utc_offset(near));
    let reads = |time| site.local(time) == local;
    if earlier != later && !reads(earlier) && reads(later) { later } else { earlier }
}
