//! Context values, readable as of a place in the stream.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::{Duration, Event, Key, StreamPlace, Text, Time, Value};

/// The values of all contexts.
///
/// Rules run one after another over the same slice of time, so a value keeps each change until
/// the slice is done, and longer if late events may ask for it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Contexts {
    by_name: HashMap<Text, Context>,
    /// Every change that is kept, by the time after which it need not be, and its place.
    changes: BTreeMap<(Time, StreamPlace), Vec<(Text, Key)>>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(from = "HashMap<Key, Slot>")]
struct Context {
    slots: HashMap<Key, Slot>,
    /// How many of them are set.
    kept: usize,
    /// How long its changes are kept for late events.
    past: Duration,
}

/// Only its values are saved. The rest follows from them and from the configuration.
impl Serialize for Context {
    fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        self.slots.serialize(out)
    }
}

impl From<HashMap<Key, Slot>> for Context {
    fn from(slots: HashMap<Key, Slot>) -> Self {
        let kept = slots.values().filter(|slot| slot.set.is_some()).count();
        Self { slots, kept, past: Duration::ZERO }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Slot {
    settled: Value,
    changes: VecDeque<(StreamPlace, Value)>,
    /// Its latest setting, a change or not. None once it is forgotten.
    set: Option<Setting>,
    announcement: Option<Arc<Event>>,
}

/// Who gives a context a value, and on what grounds.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Setting {
    /// The rule.
    pub rule: Text,
    /// The place of its report.
    pub place: StreamPlace,
    /// The time of the latest event behind that, which for a deadline is earlier.
    pub evidence: Time,
}

impl Setting {
    /// A rule may take back at a late event what it said at a deadline after that event.
    fn gives_way_to(&self, earlier: &Self) -> bool {
        self.place.time < earlier.place.time
            && (self.rule != earlier.rule || self.evidence < earlier.evidence)
    }
}

impl Slot {
    fn at(&self, place: StreamPlace) -> &Value {
        let last = self.changes_up_to(place).checked_sub(1);
        last.map_or(&self.settled, |last| &self.changes[last].1)
    }

    fn changes_up_to(&self, place: StreamPlace) -> usize {
        self.changes.partition_point(|(changed, _)| *changed <= place)
    }

    fn change(&mut self, place: StreamPlace, value: Value) {
        self.changes.insert(self.changes_up_to(place), (place, value));
    }
}

impl Contexts {
    /// Keeps the changes of these contexts, and of no other, for `past`.
    pub fn keep_past<'a>(&mut self, names: impl Iterator<Item = &'a Text>, past: Duration) {
        self.by_name.values_mut().for_each(|context| context.past = Duration::ZERO);
        names.for_each(|name| self.by_name.entry(name.clone()).or_default().past = past);
    }

    /// The value after every change up to a place. `key` is null for a context without one.
    pub fn get(&self, name: &str, key: &Value, place: StreamPlace) -> Value {
        let slot = self.by_name.get(name).and_then(|context| context.slots.get(&Key::new(key)));
        slot.map(|slot| slot.at(place).clone()).unwrap_or_default()
    }

    /// Sets a value, and returns the one before if that is a change. Unless it comes `in_order`,
    /// it gives way to a newer one.
    pub fn set(
        &mut self,
        name: &Text,
        key: &Key,
        value: Value,
        mut setting: Setting,
        in_order: bool,
    ) -> Option<Value> {
        let context = self.by_name.entry(name.clone()).or_default();
        let slot = context.slots.entry(key.clone()).or_default();
        match &slot.set {
            Some(earlier) if !in_order && setting.gives_way_to(earlier) => return None,
            Some(earlier) if !in_order => setting.place = setting.place.max(earlier.place),
            Some(_) => {}
            None => context.kept += 1,
        }
        let place = setting.place;
        slot.set = Some(slot.set.take().filter(|earlier| earlier.place > place).unwrap_or(setting));
        let previous = Some(slot.at(place).clone()).filter(|previous| *previous != value)?;
        slot.change(place, value);
        self.changes
            .entry((place.time + context.past, place))
            .or_default()
            .push((name.clone(), key.clone()));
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
        let set = context
            .slots
            .iter_mut()
            .filter_map(|(key, slot)| Some((slot.set.as_ref()?.place, key, slot)));
        let mut kept: Vec<_> = set.collect();
        kept.sort_unstable_by_key(|(place, ..)| *place);
        context.kept = limit - limit / 8;
        kept.truncate(kept.len() - context.kept);
        let mut forgotten = Vec::new();
        let changes = self.changes.entry((place.time + context.past, place)).or_default();
        for (_, key, slot) in kept {
            slot.set = None;
            forgotten.extend(slot.announcement.take());
            slot.change(place, Value::Null);
            changes.push((name.clone(), key.clone()));
        }
        Some(forgotten)
    }

    /// Time has moved to `through`. Lets go of the changes that nobody can ask for any more.
    pub fn settle(&mut self, through: Time) {
        while let Some(due) = self.changes.first_entry().filter(|due| due.key().0 <= through) {
            let ((_, place), changed) = due.remove_entry();
            for (name, key) in changed {
                let Some(Context { slots, .. }) = self.by_name.get_mut(&name) else { continue };
                let Some(slot) = slots.get_mut(&key) else { continue };
                if let Some((_, value)) =
                    slot.changes.drain(..slot.changes_up_to(place)).next_back()
                {
                    slot.settled = value;
                }
                if slot.changes.is_empty() {
                    slot.changes.shrink_to_fit();
                    slot.set.is_none().then(|| slots.remove(&key));
                }
            }
        }
    }
}

/// Answers a plugin's questions about contexts during one call, and keeps the answers, so that the
/// call can be repeated when the contexts have moved on.
#[derive(Debug, Default)]
pub struct ContextReader {
    /// None when it repeats. Nothing is read as of before the place.
    contexts: Option<(Arc<Contexts>, StreamPlace)>,
    answers: Vec<Value>,
    asked: usize,
}

impl ContextReader {
    /// Reads the contexts as of `present` or later. A plugin keeps a state that is up to date, so
    /// a late event must not show it the values of the past.
    pub fn new(contexts: &Arc<Contexts>, present: StreamPlace) -> Self {
        Self { contexts: Some((contexts.clone(), present)), ..Self::default() }
    }

    /// Whether the call has been made before.
    pub fn repeats(&self) -> bool {
        self.contexts.is_none()
    }

    /// Gives the answers of an earlier call again.
    pub fn repeating(answers: Vec<Value>) -> Self {
        Self { answers, ..Self::default() }
    }

    /// The value of a context as of a place.
    pub fn read(&mut self, name: &str, key: &Value, place: StreamPlace) -> Value {
        let read = |(contexts, present): &(Arc<Contexts>, StreamPlace)| {
            contexts.get(name, key, place.max(*present))
        };
        self.answers.extend(self.contexts.as_ref().map(read));
        self.asked += 1;
        self.answers.get(self.asked - 1).cloned().unwrap_or_default()
    }

    /// The answers that it gave.
    pub fn into_answers(self) -> Vec<Value> {
        self.answers
    }
}
