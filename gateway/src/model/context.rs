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
    by_name: HashMap<Text, Context>,
    /// The values that have changes.
    changing: Vec<(Text, Key)>,
}

#[derive(Clone, Debug, Default)]
struct Context {
    slots: HashMap<Key, Slot>,
    /// How many of them are set.
    kept: usize,
}

#[derive(Clone, Debug, Default)]
struct Slot {
    settled: Value,
    changes: Vec<(StreamPlace, Value)>,
    /// The latest time for which it was set, changed or not. None once it is forgotten.
    set_at: Option<Time>,
    announcement: Option<Arc<Event>>,
}

impl Slot {
    fn at(&self, place: StreamPlace) -> &Value {
        self.changes[..self.changes_up_to(place)].last().map_or(&self.settled, |(_, value)| value)
    }

    fn changes_up_to(&self, place: StreamPlace) -> usize {
        self.changes.partition_point(|(changed, _)| *changed <= place)
    }

    /// Adds a change, and says whether it is the only one.
    fn change(&mut self, place: StreamPlace, value: Value) -> bool {
        self.changes.insert(self.changes_up_to(place), (place, value));
        self.changes.len() == 1
    }
}

impl Contexts {
    /// The value after every change up to a place. `key` is null for a context without one.
    pub fn get(&self, name: &str, key: &Value, place: StreamPlace) -> Value {
        let slot = self.by_name.get(name).and_then(|context| context.slots.get(&Key::new(key)));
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
        let context = self.by_name.entry(name.clone()).or_default();
        let slot = context.slots.entry(key.clone()).or_default();
        if !in_order && Some(place.time) < slot.set_at {
            return None;
        }
        context.kept += usize::from(slot.set_at.is_none());
        slot.set_at = slot.set_at.max(Some(place.time));
        let previous = Some(slot.at(place).clone()).filter(|previous| *previous != value)?;
        if slot.change(place, value) {
            self.changing.push((name.clone(), key.clone()));
        }
        Some(previous)
    }

    /// Keeps the event that announced a value's latest change.
    pub fn announce(&mut self, name: &str, key: &Key, event: Arc<Event>) {
        if let Some(slot) =
            self.by_name.get_mut(name).and_then(|context| context.slots.get_mut(key))
        {
            slot.announcement = Some(event);
        }
    }

    /// The latest `context.*` event of each value, in no order.
    pub fn announcements(&self) -> impl Iterator<Item = &Arc<Event>> {
        let slots = self.by_name.values().flat_map(|context| context.slots.values());
        slots.filter_map(|slot| slot.announcement.as_ref())
    }

    /// If a context has more than `limit` values, forgets as of `place` the eighth that was set
    /// longest ago, and returns the events that announced them.
    pub fn trim(
        &mut self,
        name: &Text,
        limit: usize,
        place: StreamPlace,
    ) -> Option<Vec<Arc<Event>>> {
        let context = self.by_name.get_mut(name).filter(|context| context.kept > limit)?;
        let mut kept: Vec<_> =
            context.slots.iter_mut().filter(|(_, slot)| slot.set_at.is_some()).collect();
        kept.sort_unstable_by(|left, right| {
            (left.1.set_at, left.0.as_bytes()).cmp(&(right.1.set_at, right.0.as_bytes()))
        });
        context.kept = limit - limit / 8;
        kept.truncate(kept.len() - context.kept);
        let mut forgotten = Vec::new();
        for (key, slot) in kept {
            slot.set_at = None;
            forgotten.extend(slot.announcement.take());
            if slot.change(place, Value::Null) {
                self.changing.push((name.clone(), key.clone()));
            }
        }
        Some(forgotten)
    }

    /// Nobody will read as of a time up to `through` again.
    pub fn settle(&mut self, through: Time) {
        self.changing.retain(|(name, key)| {
            let Some(Context { slots, .. }) = self.by_name.get_mut(name) else { return false };
            let Some(slot) = slots.get_mut(key) else { return false };
            let passed = slot.changes_up_to(StreamPlace::deadline(through));
            if let Some((_, value)) = slot.changes.drain(..passed).next_back() {
                slot.settled = value;
            }
            slot.changes.shrink_to_fit();
            let changing = !slot.changes.is_empty();
            if !changing && slot.set_at.is_none() {
                slots.remove(key);
            }
            changing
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
