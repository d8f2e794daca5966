//! Which window would have held how many of the late events.

use std::collections::VecDeque;
use std::sync::LazyLock;

use serde::Serialize;

use crate::model::{Duration, Time};

/// How many windows are named.
const MOST_NAMED: usize = 5;

static ROUND: LazyLock<Vec<Duration>> = LazyLock::new(|| {
    let millis = [10, 20, 50, 100, 200, 500].map(Duration::from_millis);
    let seconds = [1, 2, 5, 10, 30, 60, 120, 300, 600, 1_800, 3_600, 7_200, 21_600, 86_400];
    millis.into_iter().chain(seconds.map(Duration::from_secs)).collect()
});

#[derive(Default)]
pub struct Lateness {
    /// The clock when each late event came that has not been put out yet. That is later than the
    /// event's own arrival time where a file is not in order of arrival.
    clocks: VecDeque<Time>,
    /// The number of delays that each round window is the least to hold.
    counts: Vec<u64>,
    longest: Duration,
    arrived: u64,
}

/// A window, and how many of the late events would have been on time under it.
#[derive(Clone, Copy, Serialize)]
pub struct Held {
    #[serde(rename = "window_ms", serialize_with = "millis")]
    pub window: Duration,
    pub held: u64,
}

impl Lateness {
    /// By the time of `clock`, `late` events in all have been late.
    #[inline]
    pub fn arrived(&mut self, late: u64, clock: impl FnOnce() -> Option<Time>) {
        if late > self.arrived {
            let new = late - std::mem::replace(&mut self.arrived, late);
            self.clocks.extend(std::iter::repeat_n(clock(), new as usize).flatten());
        }
    }

    /// The next of them had this time.
    pub fn add(&mut self, time: Time) {
        let Some(delay) = self.clocks.pop_front().map(|clock| clock - time) else { return };
        self.longest = self.longest.max(delay);
        self.counts.resize(ROUND.len() + 1, 0);
        self.counts[ROUND.partition_point(|window| *window < delay)] += 1;
    }

    /// A few round windows that each hold more than the one before, and the least that holds all.
    pub fn windows(&self) -> Vec<Held> {
        let (all, mut held) = (self.counts.iter().sum(), 0);
        let mut windows = Vec::new();
        for (window, count) in ROUND.iter().zip(&self.counts).filter(|(_, count)| **count > 0) {
            held += count;
            windows.extend((held < all).then_some(Held { window: *window, held }));
        }
        while windows.len() >= MOST_NAMED {
            let gain =
                |at: &usize| windows[*at].held - at.checked_sub(1).map_or(0, |at| windows[at].held);
            let least = (0..windows.len()).min_by_key(gain).unwrap_or_default();
            windows.remove(least);
        }
        let window = Duration::from_millis(self.longest.micros().saturating_add(999) / 1_000);
        windows.extend((all > 0).then_some(Held { window, held: all }));
        windows
    }
}

fn millis<S: serde::Serializer>(window: &Duration, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_i64(window.micros() / 1_000)
}
