//! The current value of each context, as the event that announced it.

use std::sync::Arc;

use redb::{ReadTransaction, ReadableTable, Table, TableDefinition, WriteTransaction};
use serde::{Deserialize, Serialize};
use weir_expr::Fields;

use super::Fault;
use crate::model::{Event, Key, Text};
use crate::store::codec;

/// A context's name, and a key as text and as bytes: the text gives the order that people expect,
/// and the bytes tell 7 from "7".
type Place<'a> = (&'a str, &'a str, &'a [u8]);

pub const CONTEXTS: TableDefinition<Place, &[u8]> = TableDefinition::new("contexts");

/// A page ends once it has this many bytes.
const PAGE_SIZE: usize = 1 << 20;

/// Names one value of a context.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ContextSlot {
    /// The context's name.
    pub name: Text,
    /// Its key, which is null if it has none.
    pub key: Key,
}

/// Some of the values, by name and key.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct ContextPage {
    /// Each with the `context.*` event that gave it.
    pub values: Vec<(ContextSlot, Arc<Event>)>,
    /// Where the next page starts, if there is one.
    pub next: Option<ContextSlot>,
}

impl ContextSlot {
    /// The value that an event announces, if it is a `context.*` event.
    fn of(event: &Event) -> Option<Self> {
        let name = event.kind.strip_prefix("context.")?.into();
        Some(Self { name, key: Key::new(&event.data("key")) })
    }

    fn at<T>(&self, act: impl FnOnce(Place) -> T) -> T {
        act((&self.name, &self.key.to_string(), self.key.as_bytes()))
    }
}

pub struct Contexts<'t>(Table<'t, Place<'static>, &'static [u8]>);

impl<'t> Contexts<'t> {
    pub fn open(transaction: &'t WriteTransaction) -> Result<Self, Fault> {
        Ok(Self(transaction.open_table(CONTEXTS)?))
    }

    /// Takes note of a published event, if it announces a value. Gives the bytes of a new one.
    pub fn set(&mut self, event: &Event) -> Result<u64, Fault> {
        let Some(slot) = ContextSlot::of(event) else { return Ok(0) };
        let bytes = codec::encode(event)?;
        let is_new = slot.at(|place| self.0.insert(place, &*bytes).map(|old| old.is_none()))?;
        Ok(if is_new { bytes.len() as u64 } else { 0 })
    }

    /// Removes the value that this event announced.
    pub fn forget(&mut self, event: &Event) -> Result<(), Fault> {
        if let Some(slot) = ContextSlot::of(event) {
            slot.at(|place| self.0.remove(place).map(drop))?;
        }
        Ok(())
    }
}

/// The values of one context or of all, from the first or from where a page said to go on.
pub fn page(
    transaction: &ReadTransaction,
    name: Option<&str>,
    from: Option<&ContextSlot>,
) -> Result<ContextPage, Fault> {
    let table = transaction.open_table(CONTEXTS)?;
    let entries = match from {
        Some(slot) => slot.at(|place| table.range(place..)),
        None => table.range((name.unwrap_or_default(), "", &[][..])..),
    };
    let (mut page, mut size) = (ContextPage::default(), 0);
    for entry in entries? {
        let (place, bytes) = entry?;
        let (found, _, key) = place.value();
        if name.is_some_and(|name| name != found) {
            break;
        }
        let slot = ContextSlot { name: found.into(), key: Key::from_bytes(key) };
        if size >= PAGE_SIZE {
            page.next = Some(slot);
            break;
        }
        size += bytes.value().len();
        page.values.push((slot, codec::decode(bytes.value())?));
    }
    Ok(page)
}
