//! What the `adaptive` mode has learned, as it is saved.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::estimates::SavedTracker;
use super::{Adaptive, Stream};
use crate::model::{Duration, Recent, Time};

/// Each field is that of the same name in [`Adaptive`].
#[derive(Serialize, Deserialize)]
pub struct SavedAdaptive {
    streams: Recent<u64, Stream>,
    expected: Vec<(Time, u64)>,
    last_arrival: Option<Time>,
    newcomers: f64,
    longest: f64,
    needed: SavedTracker,
    of_all: BTreeMap<(Duration, u64), Time>,
    of_irregular: BTreeMap<(Duration, u64), Time>,
}

impl Adaptive {
    pub fn save(&self) -> SavedAdaptive {
        SavedAdaptive {
            streams: self.streams.clone(),
            expected: self.expected.iter().copied().collect(),
            last_arrival: self.last_arrival,
            newcomers: self.newcomers.micros,
            longest: self.longest.micros,
            needed: self.needed.save(),
            of_all: self.of_all.until.clone(),
            of_irregular: self.of_irregular.until.clone(),
        }
    }

    pub fn restore(&mut self, saved: SavedAdaptive) {
        self.streams.restore(saved.streams);
        self.expected = saved.expected.into_iter().collect();
        self.last_arrival = saved.last_arrival;
        (self.newcomers.micros, self.longest.micros) = (saved.newcomers, saved.longest);
        self.needed.restore(saved.needed);
        (self.of_all.until, self.of_irregular.until) = (saved.of_all, saved.of_irregular);
        self.decide();
    }
}
