//! Writes the history: gathers outputs and changes of the outbox, and commits them as one.

use redb::WriteTransaction;

use super::database::{self, SUMMARY, Summary};
use super::pending::Pending;
use super::scribe::Scribe;
use super::{Destination, Fault, HistoryError, OutboxId, Outgoing, Queries, outbox};
use crate::model::{AlertChange, Notice, Output, RecordId};
use crate::store::retention::Calendar;
use crate::store::{Folder, JournalHandle, codec};

/// The history, open for writing. Nothing reaches the disk, or a query, before a commit.
pub struct History {
    pub(super) queries: Queries,
    /// If not, the file is frozen, and the next commit opens it again.
    pub(super) is_writable: bool,
    pub(super) committed: Summary,
    /// What the next commit starts from.
    pub(super) summary: Summary,
    pub(super) pending: Pending,
    /// The active alerts of a file that was set aside, for the next commit.
    pub(super) salvaged: Vec<AlertChange>,
    pub(super) troubles: Vec<Notice>,
    /// It goes with the next commit, and is no reason for one.
    pub(in crate::store) calendar: Option<Calendar>,
    /// The bytes that all outboxes hold together.
    pub(in crate::store) outbox_room: u64,
    /// The bytes of values that were stored or removed since this was last reset.
    pub(in crate::store) turnover: u64,
}

impl History {
    /// Opens the history of a folder, or creates it. One that is damaged is set aside.
    pub fn open(folder: &Folder) -> Result<Self, HistoryError> {
        let mut history = Self {
            queries: Queries::closed(&database::path(folder.path())),
            is_writable: false,
            committed: Summary::default(),
            summary: Summary::default(),
            pending: Pending::default(),
            salvaged: Vec::new(),
            troubles: Vec::new(),
            calendar: None,
            outbox_room: u64::MAX,
            turnover: 0,
        };
        history.start()?;
        Ok(history)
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
        self.pending.add(output, &mut self.summary.outputs);
    }

    /// Each outbox as of the last commit: the id of its next message, and how many it has ever
    /// dropped for being full.
    pub fn outboxes(&self) -> impl Iterator<Item = (Destination, OutboxId, u64)> {
        let all = self.committed.outboxes();
        all.map(|(destination, totals)| (destination, OutboxId(totals.next_id), totals.dropped))
    }

    /// How many of the messages that the broker's outbox has dropped were about alerts.
    pub fn dropped_alerts(&self) -> u64 {
        self.committed.outbox.dropped_alerts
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
        changes.acknowledge(id);
    }

    /// How many changes wait in memory for a commit.
    pub fn pending(&self) -> usize {
        let summary = usize::from(self.pending.unstored || self.summary != self.committed);
        summary.max(self.pending.len() + self.salvaged.len())
    }

    /// Gives up what waits for a commit beyond about `room` bytes, alerts last, and counts it.
    pub fn shed(&mut self, room: usize) -> u64 {
        self.pending.shed(room, |id| matches!(self.queries.alert(id), Ok(Some(_))))
    }

    /// Stores all that is pending, as the outputs of the records before `position`. It syncs the
    /// journal first, so that the history is never ahead of it.
    ///
    /// With nothing pending it writes nothing. If it fails, all stays pending for the next.
    pub fn commit(
        &mut self,
        position: RecordId,
        journal: &JournalHandle,
    ) -> Result<(), HistoryError> {
        if self.pending() == 0 && !self.needs_mending() {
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
        self.thaw().map_err(|fault| fault.at(&self.queries.path))?;
        // A commit in the middle of a recovery must not take the position back.
        let position = position.max(self.summary.position);
        let mut summary = Summary { position, calendar: self.calendar, ..self.summary.clone() };
        let capacity = outbox::CAPACITY.min(self.outbox_room / summary.outboxes().count() as u64);
        self.turnover += self.transact(|history, transaction| {
            let Pending { outputs, counted, outboxes, .. } = &history.pending;
            let mut scribe = Scribe::open(transaction, journal, &mut summary.alerts)?;
            history.salvaged.iter().try_for_each(|change| scribe.alert(change))?;
            outputs.values().try_for_each(|output| scribe.write(output))?;
            counted.values().try_for_each(|change| scribe.alert(change))?;
            let mut added = scribe.close()?;
            for (destination, changes) in outboxes {
                let totals = summary.totals(destination);
                let before = totals.bytes;
                outbox::Tables::open(transaction, destination)?.apply(changes, capacity, totals)?;
                added += totals.bytes.abs_diff(before);
            }
            transaction.open_table(SUMMARY)?.insert((), &*codec::encode(&summary)?)?;
            Ok(added)
        })?;
        (self.committed, self.summary) = (summary.clone(), summary);
        (self.pending, self.salvaged) = Default::default();
        Ok(())
    }

    pub(super) fn transact<T>(
        &mut self,
        write: impl FnOnce(&Self, &WriteTransaction) -> Result<T, Fault>,
    ) -> Result<T, HistoryError> {
        let outcome = self.queries.with(|database| {
            if !self.is_writable {
                return Err(Fault::Closed);
            }
            let transaction = database::begin(database)?;
            let written = write(self, &transaction)?;
            transaction.commit()?;
            Ok(written)
        });
        self.frozen_if_failed(outcome)
    }

    pub(super) fn frozen_if_failed<T>(
        &mut self,
        outcome: Result<T, Fault>,
    ) -> Result<T, HistoryError> {
        outcome.map_err(|fault| {
            // If this fails too, questions get an error until the next commit.
            if !matches!(fault, Fault::Busy) {
                let _ = self.freeze();
            }
            fault.at(&self.queries.path)
        })
    }
}
