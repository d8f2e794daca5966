//! What mappings remember of earlier messages. It is kept by hash, so that long topics and values
//! cost no more than short ones.

use xxhash_rust::xxh3::xxh3_128_with_seed;

use crate::config::Source;
use crate::model::{Duration, Key, Recent, Text, Time, Value};

/// For how many topics `changed`, and for how many things `distinct`, is sure to know the last.
const LAST_VALUES: usize = 100_000;

/// How many values `remember` is sure to keep, and the bytes of each: 20 MB at most.
const NOTES: usize = 10_000;
const MAX_NOTE: usize = 1_024;

/// A hash of some parts, in their order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Digest([u8; 16]);

impl Digest {
    /// The start of all that one entry of `[sources]` remembers.
    pub fn of(source: &Source) -> Self {
        Self::default().and(source.name.as_bytes())
    }

    pub fn and(self, part: &[u8]) -> Self {
        let before = u128::from_le_bytes(self.0);
        Self((xxh3_128_with_seed(part, before as u64) ^ before.rotate_left(64)).to_le_bytes())
    }

    /// A number is the same as the text that spells it.
    pub fn and_value(self, value: &Value) -> Self {
        match value {
            Value::List(_) | Value::Map(_) => self.and(Key::new(value).as_bytes()),
            plain => self.and(plain.to_text().unwrap_or_default().as_bytes()),
        }
    }
}

/// The memory of all sources.
#[derive(Debug)]
pub(super) struct Memory {
    last_values: Recent<Digest, Digest>,
    last_events: Recent<Digest, (Digest, Time)>,
    notes: Recent<Digest, Key>,
}

impl Memory {
    pub fn new() -> Self {
        Self {
            last_values: Recent::new(LAST_VALUES),
            last_events: Recent::new(LAST_VALUES),
            notes: Recent::new(NOTES),
        }
    }

    /// For `changed`. A message that lacks the value says nothing about it.
    pub fn differs(&mut self, slot: Digest, value: &Value) -> bool {
        let digest = Digest::default().and_value(value);
        !value.is_null() && self.last_values.insert(slot, digest).is_some_and(|last| last != digest)
    }

    /// For `distinct`: whether the last event about a thing said the same, at most `span` ago.
    pub fn is_repeat(&self, thing: Digest, said: Digest, now: Time, span: Duration) -> bool {
        self.last_events.get(&thing).is_some_and(|(last, at)| *last == said && now - *at <= span)
    }

    /// Notes an event that is made.
    pub fn made(&mut self, thing: Digest, said: Digest, now: Time) {
        self.last_events.insert(thing, (said, now));
    }

    /// Notes a state of which the rules are not told. Whatever follows it is news to them.
    pub fn missed(&mut self, thing: Digest) {
        self.last_events.remove(&thing);
    }

    pub fn remember(&mut self, source: &Source, name: &Text, value: &Value) -> Result<(), String> {
        let packed = Key::new(value);
        let len = packed.as_bytes().len();
        if len > MAX_NOTE {
            return Err(format!("it has {len} bytes to remember, and the limit is {MAX_NOTE}"));
        }
        self.notes.insert(Digest::of(source).and(name.as_bytes()), packed);
        Ok(())
    }

    pub fn recall(&self, source: &Source, name: &Text) -> Option<Value> {
        self.notes.get(&Digest::of(source).and(name.as_bytes())).map(Key::value)
    }
}
