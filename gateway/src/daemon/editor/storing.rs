//! What the editor keeps in the data folder, also after a disk has failed, and what it removes.

use std::collections::BTreeSet;

use super::Editor;
use crate::daemon::builder::Fresh;
use crate::daemon::clock::system_time;
use crate::model::{Record, RecordId, Revision};
use crate::store::ledger::{Desk, Entry};
use crate::store::{Folder, FolderError};

/// After so many revisions the components are gone through again.
const SWEEP_EVERY: u64 = 20;

/// Why a change is refused.
pub fn unstored(error: &FolderError) -> String {
    format!("it cannot be stored: {error}")
}

impl Editor {
    /// Stores a new revision with its components, and the desk that makes it count.
    pub(super) fn store(
        &mut self,
        revision: &Revision,
        fresh: &Fresh,
        origin: &str,
    ) -> Result<(), FolderError> {
        self.keep_components(revision, fresh)?;
        let (ledger, origin) = (self.ledger(), origin.to_owned());
        ledger.add(&Entry { revision: revision.clone(), at: system_time(), origin })?;
        ledger.set_desk(&Desk { head: revision.number, ..self.desk.clone() })?;
        (self.head, self.desk.head) = (revision.clone(), revision.number);
        Ok(())
    }

    /// Puts in the folder those components of a revision that it does not have.
    pub(super) fn keep_components(
        &self,
        revision: &Revision,
        fresh: &Fresh,
    ) -> Result<(), FolderError> {
        let in_force: BTreeSet<_> = self.head.plugins().into_values().collect();
        let new = revision.plugins().into_values().filter(|digest| {
            !in_force.contains(digest)
                || !Folder::component_path(self.folder.path(), *digest).exists()
        });
        for component in new.filter_map(|digest| fresh.get(&digest)) {
            self.folder.keep_component(component)?;
        }
        Ok(())
    }

    /// Takes the desk back to what it said before a change that could not be stored.
    pub(super) fn take_back(&mut self, before: Desk) {
        let noted = std::mem::replace(&mut self.desk, before).items;
        for address in noted.keys().chain(self.desk.items.keys()) {
            let answer = self.desk.items.get(address).map(|standing| standing.answer.as_str());
            self.answers.keep(&format!("config/{address}"), answer.filter(|it| !it.is_empty()));
        }
    }

    /// Stores what is in force and not in the folder yet. Now and then it also removes what nothing
    /// needs; `swept` is the revision at which it last did.
    pub(super) fn tidy(&mut self, swept: &mut Option<u64>) -> Result<(), FolderError> {
        let (ledger, head) = (self.ledger(), self.head.clone());
        let is_stored = matches!(ledger.entry(head.number), Ok(Some(it)) if it.revision == head);
        if !is_stored {
            // Only a start puts in force what it could not store, so the files have the components.
            let mut fresh = Fresh::new();
            let _ = self.check_files(&mut fresh);
            self.store(&head, &fresh, "start")?;
        } else if ledger.desk().ok().as_ref() != Some(&self.desk) {
            ledger.set_desk(&self.desk)?;
        }
        if swept.is_none_or(|swept| head.number >= swept + SWEEP_EVERY) {
            *swept = Some(head.number);
            self.sweep().unwrap_or_else(|error| tracing::warn!("old plugins stay: {error:#}"));
        }
        Ok(())
    }

    /// Removes the components that neither a kept revision nor the journal names.
    fn sweep(&self) -> anyhow::Result<()> {
        let (mut named, troubles) = self.ledger().components(&self.desk)?;
        troubles.into_iter().for_each(|trouble| self.runner.tell(trouble));
        if self.folder.components_but(&named).is_empty() {
            return Ok(());
        }
        let (end, mut reader) = (self.past.journal.end(), self.past.journal.read_from(RecordId(0)));
        while let Some((_, record)) = reader.next_whole()?.filter(|(id, _)| *id < end) {
            if let Record::Configure { revision, .. } = record {
                named.extend(revision.plugins().into_values());
            }
        }
        Ok(self.folder.keep_only_components(&named)?)
    }
}
