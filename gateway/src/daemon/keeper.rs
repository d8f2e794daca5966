//! The thread that waits for the disk, so that no other has to: it commits outputs to the history
//! and syncs the journal.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use tokio::sync::oneshot;
use tracing::warn;

use super::outbox::{Outboxes, Post};
use super::routes::{Books, Fate};
use crate::config::{Storage, SyncPolicy};
use crate::model::{Alert, AlertChange, Output, RecordId, Text};
use crate::store::{Destination, History, JournalHandle, OutboxId};

/// Each commit costs syncs and several pages, and what is not committed is made again after a crash.
const COMMIT_EVERY: Duration = Duration::from_secs(1);
/// So many changes are committed at once, however soon, which bounds the memory that they take.
const COMMIT_SIZE: usize = 10_000;
/// How many orders may wait. Beyond that the pipeline waits, and its input stays in the journal.
const QUEUE: usize = 64;

pub enum Order {
    /// All that the records before `position` led to, and that was not in an earlier order.
    Keep { outputs: Vec<Output>, messages: Post, position: RecordId },
    /// Commit now, and say when it is done. If that fails, the sender is dropped.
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
        history: History,
        journal: JournalHandle,
        outboxes: Arc<Outboxes>,
        books: Books,
        _storage: Storage,
        _folder: &Path,
    ) -> Self {
        let progress = history.outboxes().map(|(destination, end, dropped)| {
            let acknowledged = outboxes.of(&destination).acknowledged();
            (destination, Progress { acknowledged, end, dropped })
        });
        let (position, progress) = (history.position(), progress.collect());
        Self { history, journal, outboxes, books, position, progress }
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
        let sync_every = match storage.sync {
            SyncPolicy::Always => COMMIT_EVERY,
            SyncPolicy::Every(period) => period,
        };
        let (sender, orders) = mpsc::sync_channel(QUEUE);
        let thread = thread::Builder::new().name("history".to_owned());
        Ok((sender, thread.spawn(move || keeper.run(&orders, sync_every))?))
    }

    fn run(mut self, orders: &Receiver<Order>, sync_every: Duration) -> anyhow::Result<()> {
        let (mut committed, mut synced) = (Instant::now(), Instant::now());
        loop {
            let until_commit = COMMIT_EVERY.saturating_sub(committed.elapsed());
            let until_sync = sync_every.saturating_sub(synced.elapsed());
            match orders.recv_timeout(until_commit.min(until_sync)) {
                Ok(order) => self.obey(order)?,
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => break,
            }
            if committed.elapsed() >= COMMIT_EVERY || self.history.pending() >= COMMIT_SIZE {
                self.commit()?;
                committed = Instant::now();
            }
            if synced.elapsed() >= sync_every {
                self.journal.sync()?;
                synced = Instant::now();
            }
        }
        self.commit()?;
        Ok(self.journal.sync()?)
    }

    pub(super) fn obey(&mut self, order: Order) -> anyhow::Result<()> {
        match order {
            Order::Keep { outputs, messages, position } => {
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
                self.commit()?;
                // Whoever asked may have given up.
                let _ = done.send(());
            }
        }
        Ok(())
    }

    /// Takes one bounded step towards the limits of `[storage]`, and says whether more is to do.
    #[allow(dead_code)]
    pub(super) fn prune(&mut self) -> bool {
        false
    }

    pub(super) fn commit(&mut self) -> anyhow::Result<()> {
        for (destination, progress) in &mut self.progress {
            // It may have messages whose order has not been read yet.
            let acknowledged = self.outboxes.of(destination).acknowledged().min(progress.end);
            for id in progress.acknowledged.0..acknowledged.0 {
                self.history.acknowledge(destination, OutboxId(id));
            }
            progress.acknowledged = acknowledged;
        }
        if self.history.pending() == 0 {
            return Ok(());
        }
        self.history.commit(self.position, &self.journal)?;
        for (destination, end, dropped) in self.history.outboxes() {
            self.outboxes.of(&destination).stored(end);
            let told = &mut self.progress.entry(destination.clone()).or_default().dropped;
            match destination {
                // At each doubling, so that a long outage does not fill the log.
                Destination::Broker if dropped > *told * 2 => warn!(
                    "the outbox is full: {dropped} messages that are no alerts were never published"
                ),
                Destination::Webhook(route) if dropped > *told => {
                    self.books.count(&route, Fate::Dropped, dropped - *told);
                    let cause = "its outbox is full, and the oldest messages are dropped";
                    self.books.complain(&route, cause.to_owned());
                }
                _ => continue,
            }
            *told = dropped;
        }
        Ok(())
    }
}
