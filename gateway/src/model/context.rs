//! Context values, readable as of a place in the stream.

use std::sync::Arc;

use foldhash::HashMap;

use super::{Event, Key, StreamPlace, Text, Time, Value};

/// The values of all contexts.
///
/// Rules run one after another over the same slice of time, so a value keeps each change until
/// the slice is done.
#[derive(Clone, Debug, Default)]
pub struct Contexts {
    by_name: HashMap<Text, HashMap<Key, Slot>>,
    /// The values that have changes.
    changing: Vec<(Text, Key)>,
}

#[derive(Clone, Debug)]
struct Slot {
    settled: Value,
    changes: Vec<(StreamPlace, Value)>,
    /// The latest time for which it was set, changed or not.
    set_at: Time,
    announcement: Option<Arc<Event>>,
}

impl Slot {
    fn at(&self, place: StreamPlace) -> &Value {
        let before = self.changes.partition_point(|(changed, _)| *changed <= place);
        self.changes[..before].last().map_or(&self.settled, |(_, value)| value)
    }
}

impl Contexts {
    /// The value after every change up to a place. `key` is null for a context without one.
    pub fn get(&self, name: &str, key: &Value, place: StreamPlace) -> Value {
        let slot = self.by_name.get(name).and_then(|slots| slots.get(&Key::new(key)));
        slot.map(|slot| slot.at(place).clone()).unwrap_or_default()
    }

    /// Sets a value, and returns the one before if that is a change. Unless it comes `in_order`,
    /// it gives way to a value for a later time.
    pub fn set(
        &mut self,
        name: &Text,
        key: &Key,
        value: Value,
        place: StreamPlace,
        in_order: bool,
    ) -> Option<Value> {
        let unset = || Slot {
            settled: Value::Null,
            changes: Vec::new(),
            set_at: Time::MIN,
            announcement: None,
        };
        let slot =
            self.by_name.entry(name.clone()).or_default().entry(key.clone()).or_insert_with(unset);
        if !in_order && place.time < slot.set_at {
            return None;
        }
        slot.set_at = slot.set_at.max(place.time);
        let previous = Some(slot.at(place).clone()).filter(|previous| *previous != value)?;
        if slot.changes.is_empty() {
            self.changing.push((name.clone(), key.clone()));
        }
        slot.changes
            .insert(slot.changes.partition_point(|(changed, _)| *changed <= place), (place, value));
        Some(previous)
    }

    /// Keeps the event that announced a value's latest change.
    pub fn announce(&mut self, name: &str, key: &Key, event: Arc<Event>) {
        if let Some(slot) = self.by_name.get_mut(name).and_then(|slots| slots.get_mut(key)) {
            slot.announcement = Some(event);
        }
    }

    /// The latest `context.*` event of each value, in no order.
    pub fn announcements(&self) -> impl Iterator<Item = &Arc<Event>> {
        self.by_name
            .values()
            .flat_map(HashMap::values)
            .filter_map(|slot| slot.announcement.as_ref())
    }

    /// If a context has more than `limit` values, forgets the eighth that was set longest ago.
    pub fn trim(&mut self, name: &str, limit: usize) -> bool {
        let Some(slots) = self.by_name.get_mut(name).filter(|slots| slots.len() > limit) else {
            return false;
        };
        let mut ages: Vec<_> = slots.iter().map(|(key, slot)| (slot.set_at, key.clone())).collect();
        ages.sort_unstable_by(|(left, left_key), (right, right_key)| {
            (left, left_key.as_bytes()).cmp(&(right, right_key.as_bytes()))
        });
        for (_, key) in &ages[..ages.len() - limit + limit / 8] {
            slots.remove(key);
        }
        true
    }

    /// Nobody will read as of a time up to `through` again.
    pub fn settle(&mut self, through: Time) {
        self.changing.retain(|(name, key)| {
            let Some(slot) = self.by_name.get_mut(name).and_then(|slots| slots.get_mut(key)) else {
                return false;
            };
            let passed = slot.changes.partition_point(|(place, _)| place.time <= through);
            if let Some((_, value)) = slot.changes.drain(..passed).next_back() {
                slot.settled = value;
            }
            slot.changes.shrink_to_fit();
            !slot.changes.is_empty()
        });
    }
}

/// Answers a plugin's questions about contexts during one call, and keeps the answers, so that the
/// call can be repeated when the contexts have moved on.
#[derive(Debug, Default)]
pub struct ContextReader {
    contexts: Option<Arc<Contexts>>,
    answers: Vec<Value>,
    asked: usize,
}

impl ContextReader {
    /// Reads the contexts as they are.
    pub fn new(contexts: &Arc<Contexts>) -> Self {
        Self { contexts: Some(contexts.clone()), ..Self::default() }
    }

    /// Gives the answers of an earlier call again.
    pub fn repeating(answers: Vec<Value>) -> Self {
        Self { answers, ..Self::default() }
    }

    /// The value of a context as of a place.
    pub fn read(&mut self, name: &str, key: &Value, place: StreamPlace) -> Value {
        self.answers.extend(self.contexts.as_ref().map(|contexts| contexts.get(name, key, place)));
        self.asked += 1;
        self.answers.get(self.asked - 1).cloned().unwrap_or_default()
    }

    /// The answers that it gave.
    pub fn into_answers(self) -> Vec<Value> {
        self.answers
    }
}
