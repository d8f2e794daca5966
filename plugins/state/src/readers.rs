//! Which keys a change of context can matter to.
//!
//! `when` comes out as it did last time unless something that it then read has changed. So judging
//! the readers of the one value that changed is as good as judging every key.

use std::collections::{BTreeSet, VecDeque};

use serde::{Deserialize, Serialize};
use weir_sdk::{Key, Time, Value};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

/// The times of so many changes are kept, for late events to be set against.
const RECENT_CHANGES: usize = 1_024;

/// A hash of a context's name and key. If two collide, some keys are judged without need.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Label(u64);

impl Label {
    /// The time of day, which has moved on at every change.
    pub const CLOCK: Self = Self(0);

    pub fn of(name: &str, key: &Value) -> Self {
        Self(xxh3_64_with_seed(Key::new(key).as_bytes(), xxh3_64(name.as_bytes())))
    }
}

/// What one key read when it was last judged.
#[derive(Default, PartialEq, Serialize, Deserialize)]
pub struct Subscription {
    key: Vec<u8>,
    labels: Vec<Label>,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
pub struct Readers {
    /// Each label with each packed key that read it.
    index: BTreeSet<(Label, Vec<u8>)>,
    recent: VecDeque<(Label, Time)>,
}

impl Readers {
    /// Notes that a key now reads these labels, and no others.
    pub fn subscribe(&mut self, key: &[u8], subscription: &mut Subscription, labels: Vec<Label>) {
        if subscription.labels != labels {
            self.cancel(subscription);
            self.index.extend(labels.iter().map(|label| (*label, key.to_vec())));
            *subscription = Subscription { key: key.to_vec(), labels };
        }
    }

    pub fn cancel(&mut self, Subscription { key, labels }: &Subscription) {
        for label in labels {
            self.index.remove(&(*label, key.clone()));
        }
    }

    /// Notes a change, and returns the keys to judge again in their order as text.
    pub fn change(&mut self, label: Label, time: Time) -> Vec<Key> {
        if self.recent.len() == RECENT_CHANGES {
            self.recent.pop_front();
        }
        self.recent.push_back((label, time));
        let mut keys: Vec<_> = self.of(label).chain(self.of(Label::CLOCK)).collect();
        keys.sort_unstable();
        keys.dedup();
        keys
    }

    /// When one of these last changed, as far as that is remembered.
    pub fn last_change(&self, labels: &[Label]) -> Time {
        let changes = self.recent.iter().filter(|(label, _)| labels.contains(label));
        changes.map(|(_, time)| *time).max().unwrap_or(Time::MIN)
    }

    fn of(&self, label: Label) -> impl Iterator<Item = Key> {
        let entries = self.index.range((label, Vec::new())..);
        entries.take_while(move |(read, _)| *read == label).map(|(_, key)| Key::from_bytes(key))
    }
}
