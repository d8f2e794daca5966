//! Whether events come at a steady pace, and if so when the next is to happen.

use serde::{Deserialize, Serialize};

use crate::model::{Duration, Time};

/// How many gaps in a row must keep the beat. Random ones seldom do so, and then with much jitter.
const PROOF: i64 = 3;

/// Over how many gaps the period and the jitter are averaged.
const MEMORY: i64 = 16;

/// The rhythm of a series of event times. Lengths are in microseconds.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Pace {
    last: Time,
    #[serde(deserialize_with = "not_negative")]
    period: i64,
    /// The mean distance of a gap from the period.
    #[serde(deserialize_with = "not_negative")]
    jitter: i64,
    #[serde(deserialize_with = "not_negative")]
    beats: i64,
    /// The last gap missed the beat. One is forgiven, since a message may be lost.
    stumbled: bool,
}

fn not_negative<'de, D: serde::Deserializer<'de>>(input: D) -> Result<i64, D::Error> {
    i64::deserialize(input).map(|number| number.max(0))
}

impl Pace {
    pub fn new(first: Time) -> Self {
        Self { last: first, period: 0, jitter: 0, beats: 0, stumbled: false }
    }

    /// The greatest time so far.
    pub fn last(&self) -> Time {
        self.last
    }

    pub fn period(&self) -> Duration {
        Duration::from_micros(self.period)
    }

    /// Whether an event of this time would be the next beat.
    pub fn is_next(&self, time: Time) -> bool {
        (time - self.last - self.period()).abs().micros() < self.period / 2
    }

    /// Takes the time of an event, and says whether it is the latest.
    pub fn step(&mut self, time: Time) -> bool {
        let gap = (time - self.last).micros();
        if gap <= 0 {
            return false;
        }
        if self.is_next(time) {
            let error = gap - self.period;
            self.beats = self.beats.min(MEMORY - 1) + 1;
            self.period += error / (self.beats + 1);
            self.jitter += (error.abs() - self.jitter) / self.beats;
            self.stumbled = false;
        } else if self.beats >= PROOF && !self.stumbled {
            self.stumbled = true;
        } else {
            *self = Self { period: gap, ..Self::new(time) };
        }
        self.last = time;
        true
    }

    /// If the pace is steady, how long before its beat the next event may happen. Timers have long
    /// tails, so this is many times the jitter. It also has a small part of the events' `delay`,
    /// which costs next to nothing beside that, for a timer that has been too exact to show its tail.
    pub fn lead(&self, delay: Duration) -> Option<Duration> {
        (self.beats >= PROOF && self.jitter < self.period / 8).then(|| {
            Duration::from_micros(
                (8 * self.jitter).saturating_add(delay.micros() / 32).min(self.period / 2),
            )
        })
    }
}
