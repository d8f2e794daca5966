//! What a plugin's clocks show and its dice give. Both follow from the step of the stream alone, so
//! they are the same in a replay, and after a restart.

use std::time::Duration;

use weir_expr::pack::{self, Packed};
use weir_expr::{Field, Fields};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::model::{Batch, Message, Time};

pub struct Moment {
    /// So that two rules do not draw the same numbers.
    name: u64,
    time: Time,
    /// A late event takes the wall clock back, and not the monotonic one.
    latest: Time,
    seed: u64,
    drawn: u64,
}

impl Moment {
    /// Until its first input, a plugin's clock stands at 1970.
    pub fn new(name: &str) -> Self {
        let name = xxh3_64(name.as_bytes());
        Self { name, time: Time::EPOCH, latest: Time::EPOCH, seed: name, drawn: 0 }
    }

    /// Moves to the one input of a batch, or else to its deadline.
    pub fn enter(&mut self, batch: &Batch) {
        let Some(entry) = batch.entries.first() else { return self.move_to(batch.through, &[]) };
        // The rest of an event tells of its arrival, which is another in a replay.
        let data = pack::value_bytes(&Packed(batch.at(entry.event)).field(Field::Data));
        self.move_to(entry.place.time, &[batch.at(entry.key), &data]);
    }

    /// Moves to the arrival of a message.
    pub fn receive(&mut self, message: &Message) {
        self.move_to(message.received, &[message.topic.as_bytes(), &message.payload]);
    }

    pub fn wall(&self) -> Duration {
        Duration::from_micros(self.time.micros().try_into().unwrap_or(0))
    }

    /// Never 0, at which Go's runtime gives up.
    pub fn monotonic_nanos(&self) -> u64 {
        self.latest.micros().unsigned_abs().saturating_mul(1_000).max(1)
    }

    pub fn draw(&mut self) -> u64 {
        self.drawn += 1;
        xxh3_64_with_seed(&self.drawn.to_le_bytes(), self.seed)
    }

    fn move_to(&mut self, time: Time, parts: &[&[u8]]) {
        let seed = xxh3_64_with_seed(&time.micros().to_le_bytes(), self.name);
        self.seed = parts.iter().fold(seed, |seed, part| xxh3_64_with_seed(part, seed));
        (self.time, self.latest, self.drawn) = (time, self.latest.max(time), 0);
    }
}
