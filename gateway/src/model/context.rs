//! Context values, readable as of a place in the stream.

mod reader;

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use foldhash::HashMap;
pub use reader::ContextReader;
use serde::{Deserialize, Serialize};

use super::plugin::size;
use super::{Duration, Event, Key, StreamPlace, Text, Time, Value};

/// The most bytes that the values of one context take, with the events that announced them.
const MOST_BYTES: usize = 256 << 20;

/// The most values of one context that are null. Each tag that has ever left a site leaves one, and
/// to forget it changes nothing that a rule can read.
const MOST_NULLS: usize = 10_000;

/// The most that the changes of all contexts take. Past it, late events read newer values.
const MOST_PAST_BYTES: usize = 64 << 20;

/// What a change takes beside its key and value, with the slot that it may keep alive.
const CHANGE_BYTES: usize = 600;

/// The values of all contexts.
///
/// Rules run one after another over the same slice of time, so a value keeps each change until
/// the slice is done, and longer if late events may ask for it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Contexts {
    by_name: HashMap<Text, Context>,
    /// Every change that is kept, by the time after which it need not be, and its place.
    changes: BTreeMap<(Time, StreamPlace), Vec<(Text, Key)>>,
    /// What those take.
    #[serde(skip)]
    past_bytes: usize,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(from = "HashMap<Key, Slot>")]
struct Context {
    slots: HashMap<Key, Slot>,
    /// How many of them are set.
    kept: usize,
    tally: Tally,
    /// How long its changes are kept for late events.
    past: Duration,
}

/// Of the values that are set, or of one of them.
#[derive(Clone, Copy, Debug, Default)]
struct Tally {
    bytes: usize,
    nulls: usize,
}

/// What a context has let go to keep within its limits.
pub struct Trimmed {
    /// The events that announced those values.
    pub forgotten: Vec<Arc<Event>>,
    /// Whether any of them was not null.
    pub is_loss: bool,
}

/// Only its values are saved. The rest follows from them and from the configuration.
impl Serialize for Context {
    fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        self.slots.serialize(out)
    }
}

impl From<HashMap<Key, Slot>> for Context {
    fn from(mut slots: HashMap<Key, Slot>) -> Self {
        let kept = slots.values().filter(|slot| slot.set.is_some()).count();
        let mut tally = Tally::default();
        slots.iter_mut().for_each(|(key, slot)| slot.measure(key, &mut tally));
        Self { slots, kept, tally, past: Duration::ZERO }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Slot {
    settled: Value,
    changes: VecDeque<(StreamPlace, Value)>,
    /// Its latest setting, a change or not. None once it is forgotten.
    set: Option<Setting>,
    announcement: Option<Arc<Event>>,
    #[serde(skip)]
    tally: Tally,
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

    /// Brings its tally up to date, and with it that of its context.
    fn measure(&mut self, key: &Key, total: &mut Tally) {
        let latest = self.changes.back().map_or(&self.settled, |(_, value)| value);
        let bytes = self.set.as_ref().map_or(0, |_| {
            let announcement = self.announcement.as_deref().map_or(0, size::of_event);
            size_of::<Self>() + key.as_bytes().len() + size::of_value(latest) + announcement
        });
        let nulls = usize::from(self.set.is_some() && latest.is_null());
        let old = std::mem::replace(&mut self.tally, Tally { bytes, nulls });
        total.bytes = total.bytes + bytes - old.bytes;
        total.nulls = total.nulls + nulls - old.nulls;
    }
}

fn size_of_change(key: &Key, value: &Value) -> usize {
    CHANGE_BYTES + 2 * key.as_bytes().len() + size::of_value(value)
}

impl Contexts {
    /// Keeps the changes of these contexts, and of no other, for `past`.
    pub fn keep_past<'a>(&mut self, names: impl Iterator<Item = &'a Text>, past: Duration) {
        self.by_name.values_mut().for_each(|context| context.past = Duration::ZERO);
        names.for_each(|name| self.by_name.entry(name.clone()).or_default().past = past);
    }

    /// Those that were saved, made ready to go on.
    pub fn restored(mut self) -> Self {
        let slots = self.by_name.values().flat_map(|context| &context.slots);
        let changes =
            slots.flat_map(|(key, slot)| slot.changes.iter().map(move |(_, it)| (key, it)));
        self.past_bytes = changes.map(|(key, value)| size_of_change(key, value)).sum();
        self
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
        if slot.tally.bytes == 0 {
            slot.measure(key, &mut context.tally);
        }
        let previous = Some(slot.at(place).clone()).filter(|previous| *previous != value)?;
        self.past_bytes += size_of_change(key, &value);
        slot.change(place, value);
        slot.measure(key, &mut context.tally);
        self.changes
            .entry((place.time + context.past, place))
            .or_default()
            .push((name.clone(), key.clone()));
        Some(previous)
    }

    /// Keeps the event that announced a value's latest change.
    pub fn announce(&mut self, name: &str, key: &Key, event: Arc<Event>) {
        if let Some(context) = self.by_name.get_mut(name)
            && let Some(slot) = context.slots.get_mut(key)
        {
            slot.announcement = Some(event);
            slot.measure(key, &mut context.tally);
        }
    }

    /// The latest `context.*` event of each value, in no order.
    pub fn announcements(&self) -> impl Iterator<Item = &Arc<Event>> {
        let slots = self.by_name.values().flat_map(|context| context.slots.values());
        slots.filter_map(|slot| slot.announcement.as_ref())
    }

    /// If a context has more than `limit` values, or too many bytes or nulls, forgets an eighth of
    /// them as of `place`: first those that are null, and then those that were set longest ago.
    pub fn trim(&mut self, name: &Text, limit: usize, place: StreamPlace) -> Option<Trimmed> {
        let context = self.by_name.get_mut(name)?;
        let is_full = context.kept > limit || context.tally.bytes > MOST_BYTES;
        if !is_full && context.tally.nulls <= MOST_NULLS {
            return None;
        }
        let set = (context.slots.iter_mut())
            .filter_map(|(key, slot)| Some((slot.set.as_ref()?.place, key, slot)));
        let mut kept: Vec<_> = set.filter(|(.., slot)| is_full || slot.tally.nulls > 0).collect();
        kept.sort_unstable_by_key(|(place, key, slot)| {
            (slot.tally.nulls == 0, *place, key.as_bytes())
        });
        let (mut forgotten, mut is_loss) = (Vec::new(), false);
        let changes = self.changes.entry((place.time + context.past, place)).or_default();
        for (_, key, slot) in kept {
            let has_room =
                context.kept <= limit - limit / 8 && context.tally.bytes <= MOST_BYTES / 8 * 7;
            if (has_room || !is_full) && context.tally.nulls <= MOST_NULLS / 8 * 7 {
                break;
            }
            is_loss |= slot.tally.nulls == 0;
            context.kept -= 1;
            slot.set = None;
            forgotten.extend(slot.announcement.take());
            slot.change(place, Value::Null);
            slot.measure(key, &mut context.tally);
            self.past_bytes += size_of_change(key, &Value::Null);
            changes.push((name.clone(), key.clone()));
        }
        Some(Trimmed { forgotten, is_loss })
    }

    /// Time has moved to `through`. Lets go of the changes that nobody can ask for any more,
    /// and of the oldest for which there is no room.
    pub fn settle(&mut self, through: Time) {
        while let Some(due) = self.changes.first_entry() {
            let (expiry, place) = *due.key();
            let is_crowded_out = self.past_bytes > MOST_PAST_BYTES && place.time <= through;
            if expiry > through && !is_crowded_out {
                break;
            }
            for (name, key) in due.remove() {
                let Some(Context { slots, .. }) = self.by_name.get_mut(&name) else { continue };
                let Some(slot) = slots.get_mut(&key) else { continue };
                for (_, value) in slot.changes.drain(..slot.changes_up_to(place)) {
                    self.past_bytes -= size_of_change(&key, &value);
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
