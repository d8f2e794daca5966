//! Derived events with their causes, and the inputs among those: what evidence is copied from.

use std::sync::Arc;

use redb::{ReadableTable, Table, TableDefinition, WriteTransaction};
use serde::{Deserialize, Serialize};
use weir_expr::pack;
use xxhash_rust::xxh3::xxh3_128;

use super::{Fault, TextId, database, evidence};
use crate::model::{Derived, Event};
use crate::store::codec;

/// An event's time, so that writes go to the table's end, and a hash of what tells it from others.
pub type EventKey = (i64, u128);

pub const EVENTS: TableDefinition<EventKey, &[u8]> = TableDefinition::new("events");

/// As many causes as an output names: of more, the first and the last half of this.
pub const MAX_CAUSES: usize = 64;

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

pub struct Events<'t>(Table<'t, EventKey, &'static [u8]>);

impl<'t> Events<'t> {
    pub fn open(transaction: &'t WriteTransaction) -> Result<Self, Fault> {
        Ok(Self(transaction.open_table(EVENTS)?))
    }

    pub fn get(&self, key: EventKey) -> Result<Option<Linked>, Fault> {
        database::get(&self.0, key)
    }

    /// Stores a derived event, and those of its causes that are not stored yet.
    pub fn add(&mut self, derived: &Derived, text: Option<TextId>) -> Result<(), Fault> {
        let linked = link(&derived.event, text, &derived.causes);
        for (&key, cause) in linked.causes.iter().zip(named(&derived.causes)) {
            if self.0.get(key)?.is_none() {
                self.put(key, &unlinked(cause))?;
            }
        }
        self.put(key(&derived.event), &linked)
    }

    fn put(&mut self, key: EventKey, linked: &Linked) -> Result<(), Fault> {
        self.0.insert(key, &*codec::encode(linked)?)?;
        Ok(())
    }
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
fn key(event: &Event) -> EventKey {
    let hash = match event.rule() {
        Some(_) => xxh3_128(event.id.as_bytes()),
        None => xxh3_128(&pack::event_bytes(event)),
    };
    (event.time.micros(), hash)
}
