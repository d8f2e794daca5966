//! What mappings remember of earlier messages. It is kept by hash, so that long topics and values
//! cost no more than short ones.

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_128_with_seed};

use crate::config::Source;
use crate::model::plugin::saving;
use crate::model::{Duration, Key, Message, Recent, Text, Time, Value};

/// For how many topics `changed`, and for how many things `distinct`, is sure to know the last.
const LAST_VALUES: usize = 100_000;

/// How many values `remember` is sure to keep, and the bytes of each: 20 MB at most.
const NOTES: usize = 10_000;
const MAX_NOTE: usize = 1_024;

/// A hash of some parts, in their order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Digest(#[serde(with = "saving::blob")] [u8; 16]);

impl Digest {
    /// The start of all that one entry of `[sources]` remembers.
    pub fn of(source: &Source) -> Self {
        Self::default().and(source.name.as_bytes())
    }

    /// What tells an event from all but its duplicates.
    pub fn of_event(source: &Text, id: &Text) -> Self {
        Self(xxh3_128_with_seed(id.as_bytes(), xxh3_64(source.as_bytes())).to_le_bytes())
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

/// A retained message that recalled nothing. A broker replays in any order, so what it lacked may
/// be next.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Premature {
    /// The name and ordinal of its mapping.
    pub mapping: (Text, usize),
    pub message: Message,
}

/// The memory of all sources.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Memory {
    last_values: Recent<Digest, Digest>,
    last_events: Recent<Digest, (Digest, Time)>,
    notes: Recent<Digest, Key>,
    /// By the name of the note that each lacked.
    premature: Recent<Digest, Premature>,
    /// Those whose note has just come.
    #[serde(skip)]
    ripe: Vec<Premature>,
}

impl Memory {
    pub fn new() -> Self {
        Self {
            last_values: Recent::new(LAST_VALUES),
            last_events: Recent::new(LAST_VALUES),
            notes: Recent::new(NOTES),
            premature: Recent::new(NOTES),
            ripe: Vec::new(),
        }
    }

    pub fn restore(&mut self, saved: Self) {
        self.last_values.restore(saved.last_values);
        self.last_events.restore(saved.last_events);
        self.notes.restore(saved.notes);
        self.premature.restore(saved.premature);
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
        let name = Digest::of(source).and(name.as_bytes());
        self.notes.insert(name, packed);
        self.ripe.extend(self.premature.remove(&name));
        Ok(())
    }

    /// The note of this name. Without one, a retained message that makes events is kept for it,
    /// until a newer one comes.
    pub fn recall(&mut self, source: &Source, name: &Text, message: &Message) -> Option<Value> {
        let name = Digest::of(source).and(name.as_bytes());
        let note = self.notes.get(&name).map(Key::value);
        if note.is_none() {
            self.premature.remove(&name);
            let is_small = message.topic.len() + message.payload.len() <= MAX_NOTE;
            if message.retained && source.retained && is_small {
                // A copy, since the payload may be a part of a far larger buffer.
                let payload = Bytes::copy_from_slice(&message.payload);
                let (mapping, message) =
                    ((source.name.clone(), source.ordinal), Message { payload, ..message.clone() });
                self.premature.insert(name, Premature { mapping, message });
            }
        }
        note
    }

    /// The messages that are now to be read again.
    pub fn take_ripe(&mut self) -> Vec<Premature> {
        std::mem::take(&mut self.ripe)
    }
}
