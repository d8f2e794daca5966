//! Three ways to sum up past delays. They use only arithmetic that is the same on every processor.

use std::collections::BTreeMap;
use std::f64::consts::LN_2;

use serde::{Deserialize, Serialize};

use super::scaled;
use crate::model::{Duration, Time};

/// The longest of some delays, fading.
#[derive(Debug)]
pub struct Peak {
    pub micros: f64,
    /// In how many rounds it halves.
    half_life: f64,
}

impl Peak {
    pub fn new(level: Duration, half_life: f64) -> Self {
        Self { micros: level.micros() as f64, half_life }
    }

    pub fn level(&self) -> Duration {
        Duration::from_micros(self.micros as i64)
    }

    pub fn raise(&mut self, delay: Duration) {
        self.micros = self.micros.max(delay.micros() as f64);
    }

    pub fn fade(&mut self, rounds: f64) {
        // Below a microsecond it is nothing, and tiny numbers are slow.
        let faded = self.micros / (1.0 + LN_2 * rounds / self.half_life);
        self.micros = if faded < 1.0 { 0.0 } else { faded };
    }
}

/// Steers a lag by the events that it misses, whatever the distribution of their delays.
///
/// A miss is paid for with credit, of which a round earns a third, or else by a lag at least 1.5
/// times as long, which takes over two rounds to fade. So in the long run a round has less than
/// one miss. Credit lets strays pass that would otherwise make every event wait.
#[derive(Debug)]
pub struct Tracker {
    lag: Peak,
    credit: f64,
    raised: Time,
}

/// The state of a [`Tracker`].
#[derive(Serialize, Deserialize)]
pub struct SavedTracker {
    lag: f64,
    credit: f64,
    raised: Time,
}

impl Default for Tracker {
    fn default() -> Self {
        let lag = Peak::new(Duration::ZERO, 4.0);
        Self { lag, credit: Self::MOST_CREDIT / 2.0, raised: Time::MIN }
    }
}

impl Tracker {
    /// Neither a long calm nor one bad hour is to count for ever.
    const MOST_CREDIT: f64 = 16.0;

    pub fn save(&self) -> SavedTracker {
        SavedTracker { lag: self.lag.micros, credit: self.credit, raised: self.raised }
    }

    pub fn restore(&mut self, SavedTracker { lag, credit, raised }: SavedTracker) {
        (self.lag.micros, self.credit, self.raised) = (lag, credit, raised);
    }

    pub fn lag(&self) -> Duration {
        self.lag.level()
    }

    pub fn fade(&mut self, rounds: f64) {
        self.credit = (self.credit + rounds / 3.0).min(Self::MOST_CREDIT);
        if self.credit >= 0.0 {
            self.lag.fade(rounds);
        }
    }

    pub fn miss(&mut self, delay: Duration, now: Time) {
        // An event that was on its way when the lag last rose says nothing of the new one. It is
        // borrowed for, and the lag stays until that is paid.
        if self.credit >= 1.0 || now - delay <= self.raised {
            self.credit = (self.credit - 1.0).max(-Self::MOST_CREDIT);
        } else {
            let doubled = scaled(self.lag(), 2.0).max(scaled(delay, 1.0 / 16.0));
            self.lag.raise(doubled.min(scaled(delay, 1.5)));
            self.raised = now;
        }
    }
}

/// A delay for each of some streams, which lapses unless it is renewed.
#[derive(Debug)]
pub struct Claims {
    pub until: BTreeMap<(Duration, u64), Time>,
    most: usize,
}

impl Claims {
    /// Keeps the `most` greatest.
    pub fn new(most: usize) -> Self {
        Self { until: BTreeMap::new(), most }
    }

    pub fn greatest(&self) -> Duration {
        self.until.last_key_value().map_or(Duration::ZERO, |((delay, _), _)| *delay)
    }

    pub fn withdraw(&mut self, stream: u64, delay: Duration) {
        self.until.remove(&(delay, stream));
    }

    /// Makes a stream's claim, and lets those of others lapse.
    pub fn renew(&mut self, stream: u64, delay: Duration, until: Time, now: Time) {
        if delay > Duration::ZERO && until >= now {
            self.until.insert((delay, stream), until);
        }
        while let Some(lapsed) = self.until.last_entry().filter(|claim| *claim.get() < now) {
            lapsed.remove();
        }
        if self.until.len() > self.most {
            self.until.pop_first();
        }
    }
}
