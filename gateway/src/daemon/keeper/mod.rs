//! The thread that waits for the disk, so that no other has to: it commits outputs to the history,
//! syncs the journal, and keeps the folder within its limits. No failure of the disk ends it.

mod herald;
mod leisure;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use tokio::sync::oneshot;
use tracing::warn;

use self::herald::Herald;
use self::leisure::Leisure;
use super::outbox::{Outboxes, Post};
use super::routes::{Books, Fate};
use crate::config::{Storage, SyncPolicy};
use crate::model::{Alert, AlertChange, Output, RecordId, Text};
use crate::store::{
    Destination, Folder, FolderError, History, JournalError, JournalHandle, OutboxId, Purpose,
    Retention, StoreError,
};

/// Each commit costs syncs and several pages, and what is not committed is made again after a crash.
const COMMIT_EVERY: Duration = Duration::from_secs(1);
/// So many changes are committed at once, however soon, which bounds the memory that they take.
const COMMIT_SIZE: usize = 10_000;
/// And no more than one for so many bytes of `max_size`, so that a commit fits in the history's file.
const ROOM_A_CHANGE: u64 = 100_000;
/// The bytes of outputs that wait in memory while the history cannot be written.
const MOST_PENDING: usize = 16 << 20;
/// How many orders may wait. Beyond that the pipeline waits, and its input stays in the journal.
const QUEUE: usize = 64;

pub enum Order {
    /// All that the records before `position` led to, and that was not in an earlier order.
    Keep { outputs: Vec<Output>, messages: Post, position: RecordId },
    /// Commit now, and say when all outputs so far are committed. If that fails, the sender is dropped.
    Commit(oneshot::Sender<()>),
    /// An alert that has cleared is now this.
    Amend(Box<Alert>),
    /// The site's time zone is now this.
    Timezone(Text),
}

/// The way to the keeper for tasks, which must not block.
#[derive(Clone)]
pub struct Orders(pub SyncSender<Order>);

impl Orders {
    /// Ends once all outputs so far are committed, or the history has failed.
    pub async fn commit(&self) {
        let (done, committed) = oneshot::channel();
        self.send(Order::Commit(done)).await;
        let _ = committed.await;
    }

    /// Ends once the history has the alert as it is given.
    pub async fn amend(&self, alert: Alert) {
        self.send(Order::Amend(alert.into())).await;
        self.commit().await;
    }

    async fn send(&self, order: Order) {
        let keeper = self.0.clone();
        let _ = tokio::task::spawn_blocking(move || drop(keeper.send(order))).await;
    }
}

pub struct Keeper {
    history: History,
    journal: JournalHandle,
    outboxes: Arc<Outboxes>,
    books: Books,
    position: RecordId,
    progress: BTreeMap<Destination, Progress>,
    storage: Storage,
    folder: PathBuf,
    retention: Retention,
    herald: Herald,
    leisure: Leisure,
    /// A write has found the disk full, and no room has been made since.
    is_full: bool,
}

/// How far the history is with one outbox.
#[derive(Default)]
struct Progress {
    /// It knows that the destination has all before this.
    acknowledged: OutboxId,
    /// It has been given all before this.
    end: OutboxId,
    /// How many drops for want of room have been told.
    dropped: u64,
}

impl Keeper {
    pub(super) fn new(
        mut history: History,
        journal: JournalHandle,
        outboxes: Arc<Outboxes>,
        books: Books,
        storage: Storage,
        folder: &Path,
    ) -> Self {
        let progress = history.outboxes().map(|(destination, end, dropped)| {
            let acknowledged = outboxes.of(&destination).acknowledged();
            (destination, Progress { acknowledged, end, dropped })
        });
        let (position, progress) = (history.position(), progress.collect());
        Self {
            retention: Retention::new(storage, folder, &journal, &mut history),
            herald: Herald::new(books.runner.clone(), storage, history.dropped_alerts()),
            leisure: Leisure::new(Instant::now(), journal.end(), false),
            folder: folder.to_owned(),
            is_full: false,
            history,
            journal,
            outboxes,
            books,
            position,
            progress,
            storage,
        }
    }

    /// It commits a last time and ends when every sender is gone.
    pub fn spawn(
        history: History,
        journal: JournalHandle,
        outboxes: Arc<Outboxes>,
        books: Books,
        storage: Storage,
        folder: &Path,
    ) -> std::io::Result<(SyncSender<Order>, JoinHandle<anyhow::Result<()>>)> {
        let keeper = Self::new(history, journal, outboxes, books, storage, folder);
        let (sender, orders) = mpsc::sync_channel(QUEUE);
        let thread = thread::Builder::new().name("history".to_owned());
        Ok((sender, thread.spawn(move || keeper.run(&orders))?))
    }

    fn run(mut self, orders: &Receiver<Order>) -> anyhow::Result<()> {
        let sync_every = match self.storage.sync {
            SyncPolicy::Always => COMMIT_EVERY,
            SyncPolicy::Every(period) => period,
        };
        let commit_size = COMMIT_SIZE.min((self.storage.max_size / ROOM_A_CHANGE) as usize);
        let (mut committed, mut synced) = (Instant::now(), Instant::now());
        // How much was pending after the last commit, and where the journal ended at the last pruning.
        let (mut left, mut pruned) = (0, self.journal.end());
        let mut must_prune = self.prune();
        loop {
            let until_commit = COMMIT_EVERY.saturating_sub(committed.elapsed());
            let until_sync = sync_every.saturating_sub(synced.elapsed());
            let wait = if must_prune { Duration::ZERO } else { until_commit.min(until_sync) };
            match orders.recv_timeout(wait) {
                Ok(order) => self.obey(order)?,
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => break,
            }
            // The orders that came during a step of pruning do not wait for one each.
            for order in orders.try_iter().take(if must_prune { QUEUE } else { 0 }) {
                self.obey(order)?;
                if self.history.pending() >= left + commit_size {
                    break;
                }
            }
            let is_much = self.history.pending() >= left + commit_size;
            if committed.elapsed() >= COMMIT_EVERY || (is_much && !self.herald.is_failing()) {
                if is_much || !self.may_put_off(Instant::now()) {
                    // A failure has been told, and the next commit tries again.
                    let _ = self.commit();
                    left = self.history.pending();
                }
                (committed, must_prune) = (Instant::now(), true);
            } else if is_much {
                self.herald.lose(0, self.history.shed(MOST_PENDING));
                left = self.history.pending();
            }
            if synced.elapsed() >= sync_every {
                if let Err(error) = self.journal.sync() {
                    self.fail(&JournalError::from(error).into());
                }
                synced = Instant::now();
            }
            if must_prune || self.journal.end().0 - pruned.0 >= self.retention.stride() {
                (pruned, must_prune) = (self.journal.end(), self.prune());
            }
        }
        self.commit()?;
        Ok(self.journal.sync()?)
    }

    pub(super) fn obey(&mut self, order: Order) -> anyhow::Result<()> {
        match order {
            Order::Keep { outputs, messages, position } => {
                self.leisure.note(&outputs, &messages);
                outputs.into_iter().for_each(|output| self.history.add(output));
                for (destination, messages) in messages {
                    let progress = self.progress.entry(destination.clone()).or_default();
                    for message in messages {
                        progress.end = self.history.enqueue(&destination, message).next();
                    }
                }
                self.position = position;
            }
            Order::Amend(alert) => {
                let change = AlertChange { alert: *alert, event: None, causes: [].into() };
                self.history.add(Output::Alert(change.into()));
            }
            Order::Timezone(name) => self.history.set_timezone(&name),
            Order::Commit(done) => {
                if self.commit().is_ok() {
                    // Whoever asked may have given up.
                    let _ = done.send(());
                }
            }
        }
        Ok(())
    }

    /// Takes one bounded step towards the limits of `[storage]`, and says whether more is to do.
    pub(super) fn prune(&mut self) -> bool {
        if std::mem::take(&mut self.is_full) && self.retention.make_way() {
            self.herald.made_way();
        }
        match self.retention.step(&mut self.history) {
            Ok(findings) => self.herald.found(findings),
            Err(error) => {
                self.herald.cannot_prune(&error);
                false
            }
        }
    }

    /// Whether what is pending can wait for a later commit.
    fn may_put_off(&self, now: Instant) -> bool {
        let is_sound = self.herald.is_settled()
            && !self.history.needs_mending()
            && self.journal.written() == self.journal.end();
        is_sound
            && self.history.pending() > 0
            && self.is_all_delivered()
            && self.leisure.lasts(now, self.journal.end())
    }

    fn is_all_delivered(&self) -> bool {
        self.progress.iter().all(|(to, it)| self.outboxes.of(to).acknowledged() >= it.end)
    }

    /// Commits all outputs so far. If that fails they wait for the next try, as far as they fit.
    pub(super) fn commit(&mut self) -> anyhow::Result<()> {
        self.note_acknowledged();
        let outcome = self.store();
        self.history.take_troubles().into_iter().for_each(|it| self.books.runner.tell(it));
        let unsent = self.progress.keys().map(|it| self.outboxes.of(it).take_lost()).sum();
        self.herald.lose(self.journal.take_lost(), unsent);
        if let Err(error) = outcome {
            self.fail(&error);
            return Err(error.into());
        }
        let has_stored_messages = self.progress.values().any(|it| it.acknowledged < it.end);
        self.leisure = Leisure::new(Instant::now(), self.journal.end(), has_stored_messages);
        self.note_stored();
        self.herald.stored(self.history.dropped_alerts());
        Ok(())
    }

    fn store(&mut self) -> Result<(), StoreError> {
        if self.herald.is_failing() || self.journal.written() < self.journal.end() {
            self.journal.sync().map_err(JournalError::from)?;
            Folder::label(&self.folder, Purpose::Gateway).map_err(FolderError::from)?;
        }
        Ok(self.history.commit(self.position, &self.journal)?)
    }

    fn fail(&mut self, error: &StoreError) {
        self.progress.keys().for_each(|destination| self.outboxes.of(destination).stall());
        self.herald.lose(0, self.history.shed(MOST_PENDING));
        self.herald.failed(error);
        self.is_full = error.is_full();
    }

    fn note_acknowledged(&mut self) {
        for (destination, progress) in &mut self.progress {
            // It may have messages whose order has not been read yet.
            let acknowledged = self.outboxes.of(destination).acknowledged().min(progress.end);
            for id in progress.acknowledged.0..acknowledged.0 {
                self.history.acknowledge(destination, OutboxId(id));
            }
            progress.acknowledged = acknowledged;
        }
    }

    fn note_stored(&mut self) {
        for (destination, end, dropped) in self.history.outboxes() {
            self.outboxes.of(&destination).stored(end);
            let told = &mut self.progress.entry(destination.clone()).or_default().dropped;
            match destination {
                // At each doubling, so that a long outage does not fill the log.
                Destination::Broker if dropped > *told * 2 => {
                    warn!("the outbox is full: {dropped} messages were never published")
                }
                Destination::Upstream if dropped > *told * 2 => self.herald.lost_upstream(dropped),
                Destination::Webhook(route) if dropped > *told => {
                    self.books.count(&route, Fate::Dropped, dropped - *told);
                    let cause = "its outbox is full, and the oldest messages are dropped";
                    self.books.complain(&route, cause.to_owned());
                }
                _ => continue,
            }
            *told = dropped;
        }
    }
}
