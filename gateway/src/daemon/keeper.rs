//! The thread that waits for the disk, so that no other has to: it commits outputs to the history
//! and syncs the journal.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use tokio::sync::oneshot;
use tracing::warn;

use super::outbox::Outbox;
use crate::config::SyncPolicy;
use crate::model::{Alert, AlertChange, Output, RecordId, Text};
use crate::store::{History, JournalHandle, OutboxId, Outgoing};

/// Each commit costs syncs and several pages, and what is not committed is made again after a crash.
const COMMIT_EVERY: Duration = Duration::from_secs(1);
/// So many changes are committed at once, however soon, which bounds the memory that they take.
const COMMIT_SIZE: usize = 10_000;
/// How many orders may wait. Beyond that the pipeline waits, and its input stays in the journal.
const QUEUE: usize = 64;

pub enum Order {
    /// All that the records before `position` led to, and that was not in an earlier order.
    Keep { outputs: Vec<Output>, messages: Vec<Outgoing>, position: RecordId },
    /// Commit now, and say when it is done.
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
    outbox: Arc<Outbox>,
    position: RecordId,
    /// The history knows that the broker has all before this.
    acknowledged: OutboxId,
    /// What the log has said of a full outbox.
    dropped: u64,
}

impl Keeper {
    /// It commits a last time and ends when every sender is gone.
    pub fn spawn(
        history: History,
        journal: JournalHandle,
        outbox: Arc<Outbox>,
        sync: SyncPolicy,
    ) -> std::io::Result<(SyncSender<Order>, JoinHandle<anyhow::Result<()>>)> {
        let (position, dropped) = (history.position(), history.outbox_dropped());
        let acknowledged = outbox.acknowledged();
        let keeper = Self { history, journal, outbox, position, acknowledged, dropped };
        let sync_every = match sync {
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

    fn obey(&mut self, order: Order) -> anyhow::Result<()> {
        match order {
            Order::Keep { outputs, messages, position } => {
                outputs.into_iter().for_each(|output| self.history.add(output));
                for message in messages {
                    self.history.enqueue(message);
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

    fn commit(&mut self) -> anyhow::Result<()> {
        // The broker may have messages whose order has not been read yet.
        let acknowledged = self.outbox.acknowledged().min(self.history.next_outbox_id());
        for id in self.acknowledged.0..acknowledged.0 {
            self.history.acknowledge(OutboxId(id));
        }
        self.acknowledged = acknowledged;
        if self.history.pending() == 0 {
            return Ok(());
        }
        self.history.commit(self.position, &self.journal)?;
        self.outbox.stored(self.history.next_outbox_id());
        // At each doubling, so that a long outage does not fill the log.
        let dropped = self.history.outbox_dropped();
        if dropped > self.dropped * 2 {
            warn!("the outbox is full: {dropped} messages that are no alerts were never published");
            self.dropped = dropped;
        }
        Ok(())
    }
}
