//! Takes the oldest out of the history in bounded steps, and measures and sizes its file.

use redb::{CompactionMode, ReadableTable, ReadableTableMetadata, TableHandle};

use super::changes::{CHANGES, Entry};
use super::contexts::{CONTEXTS, Contexts};
use super::database::{self, Mode};
use super::events::{EVENTS, Events};
use super::texts::Texts;
use super::{ChangeKind, History, HistoryError, alerts};
use crate::model::Time;
use crate::store::codec;
use crate::store::file::{self, cannot};

/// The most events that a step removes, and the most changes of alerts that it goes through.
const STEP: (usize, usize) = (4_000, 1_000);

/// When alerts go for want of room, the newest changes stay, for whoever watches them.
const FRESH_CHANGES: u64 = 100;

/// What a step has done.
#[derive(Clone, Copy, Default)]
pub struct Removed {
    /// About how many bytes of values.
    pub bytes: u64,
    /// Whether it stopped short of what it could have removed.
    pub more: bool,
}

/// The bytes of the pages that are in use.
#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    pub all: u64,
    pub events: u64,
}

impl History {
    /// Removes some of the oldest events before a time, up to about so many bytes.
    pub(in crate::store) fn remove_events(
        &mut self,
        before: Time,
        bytes: u64,
    ) -> Result<Removed, HistoryError> {
        let end = (before.micros(), 0);
        if !self.queries.read(|read| Ok(read.open_table(EVENTS)?.range(..end)?.next().is_some()))? {
            return Ok(Removed::default());
        }
        self.transact(|_, transaction| {
            let (mut events, mut removed) = (transaction.open_table(EVENTS)?, Removed::default());
            let mut kept = end;
            for (index, entry) in events.range(..end)?.enumerate() {
                let (key, value) = entry?;
                if index >= STEP.0 || removed.bytes >= bytes {
                    (kept, removed.more) = (key.value(), true);
                    break;
                }
                removed.bytes += value.value().len() as u64;
            }
            events.retain_in(..kept, |_, _| false)?;
            let mut texts = Texts::open(transaction)?;
            texts.release_events(Time::from_micros(kept.0))?;
            texts.close()?;
            Ok(removed)
        })
    }

    /// Removes some of the alerts that cleared first, up to about so many bytes: those that did so
    /// before a time, or any. It goes by the log of changes, and removes that as far as it gets.
    pub(in crate::store) fn remove_alerts(
        &mut self,
        before: Option<Time>,
        bytes: u64,
    ) -> Result<Removed, HistoryError> {
        let (due, last) = self.queries.read(|read| {
            let (log, mut due) = (read.open_table(CHANGES)?, Vec::new());
            let last = log.last()?.map_or(0, |(number, _)| number.value());
            let end = if before.is_some() { u64::MAX } else { last.saturating_sub(FRESH_CHANGES) };
            for entry in log.range(..end)?.take(STEP.1) {
                let (number, value) = entry?;
                let Entry { kind, time, place, .. } = codec::decode(value.value())?;
                if before.is_some_and(|before| time >= Some(before)) {
                    break;
                }
                let is_cleared = kind == ChangeKind::Cleared
                    && read.open_table(alerts::ALERTS)?.get(place)?.is_some();
                // The last entry stays, since the next is numbered after it.
                if is_cleared || number.value() < last {
                    due.push((number.value(), is_cleared.then_some(place)));
                }
            }
            Ok((due, last))
        })?;
        if due.is_empty() {
            return Ok(Removed::default());
        }
        self.transact(|_, transaction| {
            let (mut log, mut texts) =
                (transaction.open_table(CHANGES)?, Texts::open(transaction)?);
            let (mut alerts, mut end) = (alerts::Tables::open(transaction)?, 0);
            let mut removed = Removed { bytes: 0, more: due.len() == STEP.1 };
            for (number, cleared) in due {
                if removed.bytes >= bytes {
                    removed.more = true;
                    break;
                }
                if let Some(place) = cleared {
                    let before = before.unwrap_or(Time::MAX);
                    removed.bytes += alerts.remove_cleared(place, before, &mut texts)?;
                }
                end = last.min(number + 1);
            }
            log.retain_in(..end, |_, _| false)?;
            texts.close()?;
            Ok(removed)
        })
    }

    pub(in crate::store) fn file_size(&self) -> u64 {
        file::size(&self.queries.path)
    }

    /// It reads every page that is in use.
    pub(in crate::store) fn usage(&self) -> Result<Usage, HistoryError> {
        self.queries.read(|read| {
            let mut usage = Usage::default();
            for table in read.list_tables()? {
                let is_events = table.name() == EVENTS.name();
                let stats = read.open_untyped_table(table)?.stats()?;
                let size = stats.stored_bytes() + stats.metadata_bytes() + stats.fragmented_bytes();
                usage.all += size;
                usage.events += if is_events { size } else { 0 };
            }
            Ok(usage)
        })
    }

    /// Makes the file this long, or as short as it can be if that is longer.
    ///
    /// Left to itself redb doubles a file that is full. It also takes up what it finds added to one,
    /// as it must after a crash in the middle of growing.
    pub(in crate::store) fn resize(&mut self, size: u64) -> Result<(), HistoryError> {
        const PAGE: u64 = 4 << 10;
        let (path, size) = (&self.queries.path, size / PAGE * PAGE);
        let outcome = self.queries.alone(|slot| {
            if let Some(database) = slot.0.as_mut().filter(|_| file::size(path) > size) {
                database.compact(CompactionMode::Balanced)?;
            }
            slot.close();
            self.is_writable = false;
            // A command that looks just now would repair the file, which does no harm.
            if file::size(path) < size {
                file::open_or_create(path)?.set_len(size).map_err(cannot("extend", path))?;
            }
            slot.0 = Some(database::open(path, Mode::Writable, false)?);
            self.is_writable = true;
            Ok(())
        });
        self.frozen_if_failed(outcome)
    }

    /// Removes the values of all contexts.
    pub(in crate::store) fn forget_contexts(&mut self) -> Result<(), HistoryError> {
        self.thaw().map_err(|fault| fault.at(&self.queries.path))?;
        self.transact(|_, transaction| {
            transaction.delete_table(CONTEXTS)?;
            Contexts::open(transaction).map(drop)
        })
    }

    /// Removes all events but those in evidence, and gives the room back.
    pub(in crate::store) fn forget_events(&mut self) -> Result<(), HistoryError> {
        self.transact(|_, transaction| {
            transaction.delete_table(EVENTS)?;
            Events::open(transaction)?;
            let mut texts = Texts::open(transaction)?;
            texts.release_events(Time::MAX)?;
            texts.close()
        })?;
        self.resize(0)
    }
}
