//! Derived events with their causes, and the inputs among those: what evidence is copied from.

use std::ops::Range;
use std::sync::Arc;

use redb::{ReadTransaction, ReadableTable, Table, TableDefinition, WriteTransaction};
use serde::{Deserialize, Serialize};
use weir_expr::pack;
use xxhash_rust::xxh3::xxh3_128;

use super::{Fault, TextId, database, evidence};
use crate::model::{Derived, Event, Time};
use crate::store::codec;

/// An event's time, so that writes go to the table's end, and a hash of what tells it from others.
pub type EventKey = (i64, u128);

pub const EVENTS: TableDefinition<EventKey, &[u8]> = TableDefinition::new("events");

/// As many causes as an output names: of more, the first and the last half of this.
pub const MAX_CAUSES: usize = 64;

/// A page ends after so many stored events, or so many bytes of them.
const PAGE: (usize, usize) = (2_000, 1 << 20);

/// Some outputs of rules, newest first.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct EventPage {
    /// The outputs. There may be none, and still more to come.
    pub events: Vec<Arc<Event>>,
    /// Where to go on, if there may be more.
    pub next: Option<EventPlace>,
}

/// Where a walk over outputs goes on.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct EventPlace(EventKey);

/// An event, and the keys of its causes in stream order.
#[derive(Serialize, Deserialize)]
pub struct Linked {
    pub event: Arc<Event>,
    pub causes: Vec<EventKey>,
    /// How many more causes it had.
    pub omitted: u64,
    /// Whether it was too long to be kept whole.
    pub cut: bool,
    /// The text under which its rule made it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub text: Option<TextId>,
}

pub struct Events<'t> {
    table: Table<'t, EventKey, &'static [u8]>,
    /// The bytes that were stored through this.
    pub added: u64,
}

impl<'t> Events<'t> {
    pub fn open(transaction: &'t WriteTransaction) -> Result<Self, Fault> {
        Ok(Self { table: transaction.open_table(EVENTS)?, added: 0 })
    }

    pub fn get(&self, key: EventKey) -> Result<Option<Linked>, Fault> {
        database::get(&self.table, key)
    }

    /// Stores a derived event, and those of its causes that are not stored yet.
    pub fn add(&mut self, derived: &Derived, text: Option<TextId>) -> Result<(), Fault> {
        let linked = link(&derived.event, text, &derived.causes);
        for (&key, cause) in linked.causes.iter().zip(named(&derived.causes)) {
            if self.table.get(key)?.is_none() {
                self.put(key, &unlinked(cause))?;
            }
        }
        self.put(key(&derived.event), &linked)
    }

    fn put(&mut self, key: EventKey, linked: &Linked) -> Result<(), Fault> {
        let bytes = codec::encode(linked)?;
        self.table.insert(key, &*bytes)?;
        self.added += bytes.len() as u64;
        Ok(())
    }
}

/// The next outputs of a span of time.
pub fn page(
    transaction: &ReadTransaction,
    span: &Range<Time>,
    from: Option<EventPlace>,
) -> Result<EventPage, Fault> {
    let start = (span.start.micros(), 0);
    let end = from.map_or((span.end.micros(), 0), |place| place.0).max(start);
    let (mut page, mut bytes) = (EventPage::default(), 0);
    for (index, entry) in transaction.open_table(EVENTS)?.range(start..end)?.rev().enumerate() {
        let (key, value) = entry?;
        let Linked { event, .. } = codec::decode(value.value())?;
        page.events.extend(event.rule().is_some().then_some(event));
        bytes += value.value().len();
        if index + 1 >= PAGE.0 || bytes >= PAGE.1 {
            page.next = Some(EventPlace(key.value()));
            break;
        }
    }
    Ok(page)
}

/// An output with its causes.
pub fn link(event: &Arc<Event>, text: Option<TextId>, causes: &[Arc<Event>]) -> Linked {
    let keys: Vec<_> = named(causes).map(|cause| key(cause)).collect();
    let omitted = causes_of(event).max(causes.len() as u64) - keys.len() as u64;
    Linked { event: event.clone(), causes: keys, omitted, cut: false, text }
}

/// An event that is known only as a cause: an input, or an output that a plugin made up.
pub fn unlinked(event: &Arc<Event>) -> Linked {
    let omitted = if event.rule().is_some() { causes_of(event) } else { 0 };
    let (event, cut) = evidence::shorten(event);
    Linked { event, causes: Vec::new(), omitted, cut, text: None }
}

/// The causes that are kept.
pub fn named(causes: &[Arc<Event>]) -> impl Iterator<Item = &Arc<Event>> {
    let (first, rest) = causes.split_at(causes.len().min(MAX_CAUSES / 2));
    first.iter().chain(&rest[rest.len().saturating_sub(MAX_CAUSES / 2)..])
}

fn causes_of(event: &Event) -> u64 {
    event.causes_omitted.saturating_add(event.causes.len() as u64)
}

/// An input's id is its sender's, who may give it to many, so all of an input goes into its key.
pub fn key(event: &Event) -> EventKey {
    let hash = match event.rule() {
        Some(_) => xxh3_128(event.id.as_bytes()),
        None => xxh3_128(&pack::event_bytes(event)),
    };
    (event.time.micros(), hash)
}
