//! Writes the history: gathers outputs and changes of the outbox, and commits them as one.

use std::collections::BTreeMap;
use std::sync::Arc;

use redb::{CompactionMode, WriteTransaction};

use super::contexts::{CONTEXTS, Contexts};
use super::database::{self, SUMMARY, Summary};
use super::events::{EVENTS, Events};
use super::scribe::Scribe;
use super::texts::Texts;
use super::{Destination, Fault, HistoryError, OutboxId, Outgoing, Queries, outbox};
use crate::model::{Alert, AlertChange, Output, RecordId, Text};
use crate::store::{Folder, JournalHandle, codec};

/// The history, open for writing. Nothing reaches the disk, or a query, before a commit.
pub struct History {
    queries: Queries,
    committed: Summary,
    /// What the next commit starts from.
    summary: Summary,
    pending: Pending,
    pub(super) outbox_capacity: u64,
}

/// What waits for the next commit.
#[derive(Default)]
struct Pending {
    outputs: Vec<Output>,
    /// Where among them each alert last changed.
    latest: BTreeMap<Text, usize>,
    /// The latest of the reports that only add to an alert's count. A flood of them costs one write.
    counted: BTreeMap<Text, Box<AlertChange>>,
    /// Whether there was an output that is not stored, but that a recovery must not make again.
    unstored: bool,
    outboxes: BTreeMap<Destination, outbox::Changes>,
}

impl Pending {
    /// Whether a change does nothing but count. That takes the alert as it was, which is at hand
    /// only once it has changed since the last commit.
    fn only_counts(&self, AlertChange { alert, event, .. }: &AlertChange) -> bool {
        let before = self.latest.get(&alert.id).map(|&index| &self.outputs[index]);
        let Some(Output::Alert(before)) = before else { return false };
        event.is_none() && before.alert == Alert { count: before.alert.count, ..alert.clone() }
    }
}

impl History {
    /// Opens the history of a folder, or creates it.
    pub fn open(folder: &Folder) -> Result<Self, HistoryError> {
        let path = database::path(folder.path());
        let database = database::open(folder.path()).map_err(|fault| fault.at(&path))?;
        let queries = Queries { database: database.into(), path };
        let summary = queries.read(|read| Summary::read(&read.open_table(SUMMARY)?))?;
        Ok(Self {
            queries,
            committed: summary.clone(),
            summary,
            pending: Pending::default(),
            outbox_capacity: outbox::CAPACITY,
        })
    }

    /// What other threads read it with. The file stays open until the last clone is dropped.
    pub fn queries(&self) -> &Queries {
        &self.queries
    }

    /// The outputs of every record with a lesser id are stored, and those of no other.
    pub fn position(&self) -> RecordId {
        self.committed.position
    }

    /// Sets the time zone in which commands show times: a name, or an offset such as `+01:00`.
    pub fn set_timezone(&mut self, timezone: &str) {
        self.summary.timezone = Some(timezone.into());
    }

    /// Takes the pipeline's next output. Events, contexts, alerts and the texts of rules are kept;
    /// the rest only move the position.
    pub fn add(&mut self, output: Output) {
        let pending = &mut self.pending;
        match output {
            Output::Alert(change) if pending.only_counts(&change) => {
                pending.counted.insert(change.alert.id.clone(), change);
            }
            Output::Alert(ref change) => {
                pending.counted.remove(&change.alert.id);
                pending.latest.insert(change.alert.id.clone(), pending.outputs.len());
                pending.outputs.push(output);
            }
            Output::Event(_) | Output::Forgotten(_) | Output::Rules(_) => {
                pending.outputs.push(output);
            }
            _ => pending.unstored = true,
        }
    }

    /// Each outbox as of the last commit: the id of its next message, and how many it has ever
    /// dropped for being full.
    pub fn outboxes(&self) -> impl Iterator<Item = (Destination, OutboxId, u64)> {
        let Summary { outbox, webhooks, .. } = &self.committed;
        let webhooks = webhooks.iter().map(|(route, it)| (Destination::Webhook(route.clone()), it));
        let all = [(Destination::Broker, outbox)].into_iter().chain(webhooks);
        all.map(|(destination, totals)| (destination, OutboxId(totals.next_id), totals.dropped))
    }

    /// Puts a message at the end of a destination's outbox.
    pub fn enqueue(&mut self, destination: &Destination, message: Outgoing) -> OutboxId {
        let totals = self.summary.totals(destination);
        let id = OutboxId(totals.next_id);
        totals.next_id += 1;
        self.pending.outboxes.entry(destination.clone()).or_default().added.insert(id, message);
        id
    }

    /// Takes a message out of a destination's outbox, if it is still there.
    pub fn acknowledge(&mut self, destination: &Destination, id: OutboxId) {
        let changes = self.pending.outboxes.entry(destination.clone()).or_default();
        if changes.added.remove(&id).is_none() {
            changes.removed.push(id);
        }
    }

    /// How many changes wait in memory for a commit.
    pub fn pending(&self) -> usize {
        let Pending { outputs, counted, unstored, outboxes, latest: _ } = &self.pending;
        let summary = usize::from(*unstored || self.summary != self.committed);
        let messages = outboxes.values().map(|outbox| outbox.added.len() + outbox.removed.len());
        outputs.len() + counted.len() + messages.sum::<usize>() + summary
    }

    /// Stores all that is pending, as the outputs of the records before `position`. It syncs the
    /// journal first, so that the history is never ahead of it.
    ///
    /// With nothing pending it writes nothing. If it fails, all stays pending.
    pub fn commit(
        &mut self,
        position: RecordId,
        journal: &JournalHandle,
    ) -> Result<(), HistoryError> {
        if self.pending() == 0 {
            return Ok(());
        }
        journal.sync().map_err(|error| Fault::from(error).at(&self.queries.path))?;
        self.commit_unsynced(position, journal)
    }

    /// Commits without regard for a journal that nobody will read again.
    pub(in crate::store) fn commit_unsynced(
        &mut self,
        position: RecordId,
        journal: &JournalHandle,
    ) -> Result<(), HistoryError> {
        // A commit in the middle of a recovery must not take the position back.
        let mut summary =
            Summary { position: position.max(self.position()), ..self.summary.clone() };
        self.transact(|transaction| {
            let mut scribe = Scribe::open(transaction, journal, &mut summary.alerts)?;
            self.pending.outputs.iter().try_for_each(|output| scribe.write(output))?;
            self.pending.counted.values().try_for_each(|change| scribe.alert(change))?;
            scribe.close()?;
            for (destination, changes) in &self.pending.outboxes {
                let mut outbox = outbox::Tables::open(transaction, destination)?;
                outbox.apply(changes, self.outbox_capacity, summary.totals(destination))?;
            }
            transaction.open_table(SUMMARY)?.insert((), &*codec::encode(&summary)?)?;
            Ok(())
        })?;
        (self.committed, self.summary) = (summary.clone(), summary);
        self.pending = Pending::default();
        Ok(())
    }

    /// Removes the values of all contexts.
    pub(in crate::store) fn forget_contexts(&mut self) -> Result<(), HistoryError> {
        self.transact(|transaction| {
            transaction.delete_table(CONTEXTS)?;
            Contexts::open(transaction).map(drop)
        })
    }

    /// Removes all events but those in evidence, and gives the room back unless it is being read.
    pub(in crate::store) fn forget_events(&mut self) -> Result<(), HistoryError> {
        self.transact(|transaction| {
            transaction.delete_table(EVENTS)?;
            Events::open(transaction)?;
            let mut texts = Texts::open(transaction)?;
            texts.release_events()?;
            texts.close()
        })?;
        if let Some(database) = Arc::get_mut(&mut self.queries.database) {
            let compacted = database.compact(CompactionMode::Balanced);
            compacted.map_err(|error| Fault::from(error).at(&self.queries.path))?;
        }
        Ok(())
    }

    fn transact(
        &self,
        write: impl FnOnce(&WriteTransaction) -> Result<(), Fault>,
    ) -> Result<(), HistoryError> {
        let transact = || -> Result<(), Fault> {
            let transaction = database::begin(&self.queries.database)?;
            write(&transaction)?;
            Ok(transaction.commit()?)
        };
        transact().map_err(|fault| fault.at(&self.queries.path))
    }
}
