//! The time by which ages are counted: the journal's, without the leaps of a wrong clock.

use serde::{Deserialize, Serialize};

use crate::model::{Duration, Time};

/// A longer step is more likely a wrong clock than a gateway that was switched off.
const LEAP: Duration = Duration::from_secs(31 * 86_400);

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Calendar {
    now: Time,
    /// The last leap: the time that it would have been without any, and the time that it led to.
    leap: Option<(Time, Time)>,
}

impl Calendar {
    pub fn new(now: Time) -> Self {
        Self { now, leap: None }
    }

    pub fn advance(&mut self, now: Time) {
        let believed = self.leap.map_or(self.now, |(from, to)| from + (self.now - to));
        if now - self.now > LEAP {
            self.leap = Some((believed, now));
        }
        // The clock was put right.
        self.leap.take_if(|(from, _)| now - *from <= LEAP);
        self.now = now;
    }

    /// The time before which all is older than this. A leap makes nothing older.
    pub fn cutoff(&self, age: Duration) -> Time {
        match (self.now - age, self.leap) {
            (cutoff, Some((from, to))) if cutoff < to => cutoff - (to - from),
            (cutoff, _) => cutoff,
        }
    }
}
