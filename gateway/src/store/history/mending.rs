//! Gets the history back after a failure. redb writes nothing more once a write has failed, so the
//! file is opened again: frozen while the disk fails, and anew if it turns out to be damaged.

use std::path::PathBuf;

use redb::{Database, ReadableDatabase};

use super::access::{Slot, guarded};
use super::database::{self, Mode, SUMMARY, Summary};
use super::{Fault, History, HistoryError};
use crate::model::{Alert, AlertChange, Notice};
use crate::store::damage;

impl History {
    /// The damage that was found and dealt with since this was last asked.
    pub fn take_troubles(&mut self) -> Vec<Notice> {
        std::mem::take(&mut self.troubles)
    }

    /// Whether the next commit has the file to open again or to check.
    pub fn needs_mending(&self) -> bool {
        !self.is_writable || self.queries.is_suspect()
    }

    /// Opens the file for the first time. A disk that takes no writes is no error yet.
    pub(super) fn start(&mut self) -> Result<(), HistoryError> {
        // Frozen, so that a file which is damaged or not ours stays as it is.
        let looked = self.freeze().and_then(|()| self.stored_summary());
        if looked.is_ok() {
            // What a gateway cannot start without. A fault there makes the file suspect.
            let _ = (self.queries.active_alerts(), self.queries.outbox(Default::default(), 1));
        }
        let read = match looked {
            Err(fault) if !fault.suggests_damage() => Err(fault),
            _ => self.thaw().or_else(|_| self.stored_summary().map(|it| self.go_on_from(it))),
        };
        read.map_err(|fault| fault.at(&self.queries.path))
    }

    /// Makes the file one that can be written, or else leaves it frozen.
    pub(super) fn thaw(&mut self) -> Result<(), Fault> {
        if !self.needs_mending() {
            return Ok(());
        }
        let is_suspect = self.queries.is_suspect();
        let (queries, path) = (self.queries.clone(), self.queries.path.clone());
        let active = if is_suspect { queries.active_alerts().unwrap_or_default() } else { vec![] };
        self.is_writable = false;
        let summary = queries.alone(|slot| {
            slot.close();
            let mut is_usable = path.exists();
            let opened = guarded(|| {
                if is_suspect && is_usable {
                    self.set_aside_if_damaged(&mut is_usable, active)?;
                }
                if !is_usable {
                    database::create(&path)?;
                }
                let database = database::open(&path, Mode::Writable, is_suspect)?;
                Ok((summary_of(&database)?, database))
            });
            match opened {
                Ok((summary, database)) => {
                    slot.0 = Some(database);
                    Ok(summary)
                }
                Err(fault) => {
                    // If this fails too, questions get an error until the next try.
                    let _ = guarded(|| fill(slot, is_usable.then_some(&path)));
                    Err(fault)
                }
            }
        })?;
        queries.acquit();
        self.is_writable = true;
        self.go_on_from(summary);
        Ok(())
    }

    /// Opens the file so that it can be read whatever the disk does to writes.
    pub(super) fn freeze(&mut self) -> Result<(), Fault> {
        self.is_writable = false;
        let path = &self.queries.path;
        self.queries.alone(|slot| fill(slot, path.exists().then_some(path)))
    }

    /// Checks every page against its checksum. The `active` alerts go on into a new file.
    fn set_aside_if_damaged(
        &mut self,
        is_sound: &mut bool,
        active: Vec<Alert>,
    ) -> Result<(), Fault> {
        let path = &self.queries.path;
        let fault = match guarded(|| Ok(database::open(path, Mode::Frozen, true)?.close()?)) {
            Err(fault) if fault.suggests_damage() => fault,
            outcome => return outcome,
        };
        *is_sound = false;
        let cost = "a new history is begun, without the past alerts and the messages that waited";
        self.troubles.push(damage::set_aside(database::folder_of(path), path, fault, cost)?);
        let change = |alert| AlertChange { alert, event: None, causes: [].into() };
        self.salvaged = active.into_iter().rev().map(change).collect();
        Ok(())
    }

    fn stored_summary(&self) -> Result<Summary, Fault> {
        self.queries.with(summary_of)
    }

    /// Takes the file's word for what is committed. Ids and numbers that were given stay given.
    fn go_on_from(&mut self, mut stored: Summary) {
        self.pending.forget_stored(&mut stored);
        let ours = std::mem::replace(&mut self.summary, stored.clone());
        let summary = &mut self.summary;
        summary.position = summary.position.max(ours.position);
        summary.outputs = summary.outputs.max(ours.outputs);
        for (destination, given) in ours.outboxes() {
            let totals = summary.totals(&destination);
            totals.next_id = totals.next_id.max(given.next_id);
        }
        summary.timezone = ours.timezone.or(summary.timezone.take());
        self.calendar = self.calendar.or(stored.calendar);
        self.committed = stored;
    }
}

/// Puts the frozen file in a slot, or without one an empty history.
fn fill(slot: &mut Slot, path: Option<&PathBuf>) -> Result<(), Fault> {
    slot.close();
    let open = |path: &PathBuf| database::open(path, Mode::Frozen, false);
    slot.0 = Some(path.map_or_else(database::blank, open)?);
    Ok(())
}

fn summary_of(database: &Database) -> Result<Summary, Fault> {
    Summary::read(&database.begin_read()?.open_table(SUMMARY)?)
}
