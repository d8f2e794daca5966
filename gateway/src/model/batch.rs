//! The stream, and the packed batches of it that plugins get.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use weir_expr::pack;

use super::plugin::saving;
use super::{Event, Time, seal};

/// An event from a device.
#[derive(Clone, Debug)]
pub struct Input {
    /// The event.
    pub event: Arc<Event>,
    /// Its device or source speaks only when something is wrong.
    pub alarm: bool,
}

impl Input {
    /// Roughly how much memory it takes.
    #[inline]
    pub fn size(&self) -> usize {
        super::plugin::size::of_event(&self.event)
    }
}

/// A place in stream order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct StreamPlace {
    /// The time.
    pub time: Time,
    /// 0 for an input, and else its rule's place by depth and name, from 1.
    pub rank: u32,
    /// Its place among those of that time and rank.
    pub order: u64,
}

impl StreamPlace {
    /// The place of a deadline: after every event of its time.
    pub fn deadline(time: Time) -> Self {
        Self { time, rank: u32::MAX, order: u64::MAX }
    }
}

/// A part of a batch's bytes.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(from = "(u32, u32)", into = "(u32, u32)")]
pub struct Span {
    /// Its first byte.
    pub start: u32,
    /// Its length.
    pub len: u32,
}

impl From<(u32, u32)> for Span {
    fn from((start, len): (u32, u32)) -> Self {
        Self { start, len }
    }
}

impl From<Span> for (u32, u32) {
    fn from(Span { start, len }: Span) -> Self {
        (start, len)
    }
}

/// What an entry of a batch is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum EntryKind {
    /// An event that met a selector.
    #[default]
    Event,
    /// The rule starts.
    Start,
    /// A context has changed.
    Context,
    /// The site model has changed.
    Site,
    /// Messages may have been missed until this time.
    Gap,
}

/// What the gateway knows of an event.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[allow(missing_docs, reason = "each is the flag of that name in the WIT")]
pub struct Marks {
    pub late: bool,
    pub early: bool,
    pub derived: bool,
    pub alarm: bool,
}

/// One step of the stream: the WIT's `input`.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[allow(missing_docs, reason = "each is the field of that name in the WIT")]
pub struct Entry {
    pub kind: EntryKind,
    pub marks: Marks,
    pub place: StreamPlace,
    pub selectors: u64,
    pub key: Span,
    pub thing: Span,
    pub values: Span,
    pub event: Span,
}

/// What a plugin gets in one call.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Batch {
    /// The steps, in stream order.
    pub entries: Vec<Entry>,
    /// What they point into.
    #[serde(with = "saving::blob")]
    pub bytes: Vec<u8>,
    /// The time to move to afterwards.
    pub through: Time,
}

impl Batch {
    /// So many have spread the cost of a call, and still fit in a processor's cache.
    pub const MOST_ENTRIES: usize = 256;

    /// An empty one with room for so many usual events.
    pub fn with_room(events: usize) -> Self {
        let (entries, bytes) = (Vec::with_capacity(events), Vec::with_capacity(events * 160));
        Self { entries, bytes, ..Self::default() }
    }

    /// Whether it has this many entries, or as many bytes as one call should carry.
    pub fn is_full(&self, entries: usize) -> bool {
        self.entries.len() >= entries || self.bytes.len() >= 256 << 10
    }

    /// Roughly how much memory it takes.
    pub fn size(&self) -> usize {
        size_of::<Self>() + self.entries.capacity() * size_of::<Entry>() + self.bytes.capacity()
    }

    /// Appends what `write` writes.
    #[inline]
    pub fn append(&mut self, write: impl FnOnce(&mut Vec<u8>)) -> Span {
        let start = self.bytes.len();
        write(&mut self.bytes);
        Span { start: start as u32, len: (self.bytes.len() - start) as u32 }
    }

    /// Appends an event, under its seal.
    #[inline]
    pub fn append_event(&mut self, event: &Event) -> Span {
        self.append(|out| seal::write(event, out))
    }

    /// The bytes that a span names.
    pub fn at(&self, Span { start, len }: Span) -> &[u8] {
        let rest = self.bytes.get(start as usize..);
        rest.and_then(|rest| rest.get(..len as usize)).unwrap_or_default()
    }

    /// The event of an entry, if it has one.
    pub fn event(&self, entry: &Entry) -> Option<Arc<Event>> {
        pack::read_event(self.at(entry.event)).ok().map(Arc::new)
    }

    /// A batch of some of its entries.
    pub fn part(&self, entries: std::ops::Range<usize>, through: Time) -> Self {
        Self { entries: self.entries[entries].to_vec(), bytes: self.bytes.clone(), through }
    }
}
