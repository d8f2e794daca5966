//! Over which times a rule can vouch that something did not happen.

use serde::{Deserialize, Serialize};
use weir_sdk::{Duration, Time};

#[derive(Default, PartialEq, Serialize, Deserialize)]
pub struct Watch {
    started: Option<Time>,
    /// The newest event of a `not` that was let go at a limit.
    lost: Option<Time>,
    /// The outages that a match can still overlap.
    gaps: Vec<(Time, Time)>,
}

/// How far back a rule has seen, and still knows, everything.
#[derive(Clone, Copy)]
pub struct Sight(Time);

impl Sight {
    pub fn saw(self, since: Time) -> bool {
        self.0 <= since
    }
}

impl Watch {
    pub fn start(&mut self, now: Time) {
        self.started = Some(now);
    }

    pub fn lose(&mut self, witness: Option<Time>) {
        self.lost = self.lost.max(witness);
    }

    /// Whether an event that would have counted against a match from this time on may be gone.
    pub fn has_lost(&self, since: Time) -> bool {
        self.lost >= Some(since)
    }

    pub fn note_gap(&mut self, gap: (Time, Time), horizon: Time) {
        self.gaps.retain(|(_, end)| *end >= horizon);
        self.gaps.push(gap);
    }

    pub fn had_gap(&self, (from, to): (Time, Time)) -> bool {
        self.gaps.iter().any(|(start, end)| *start < to && from < *end)
    }

    /// `horizon` is the time before which events have expired.
    pub fn sight(&self, horizon: Time) -> Sight {
        let whole = self.lost.map_or(Time::MIN, |lost| lost + Duration::TICK);
        Sight(self.started.unwrap_or(Time::MAX).max(whole).max(horizon))
    }
}
