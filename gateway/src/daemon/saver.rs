//! Takes checkpoints. The runner only copies its state, and a thread of its own writes the file.

use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender, SyncSender, TryRecvError};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Context;
use tokio::sync::oneshot;
use tracing::debug;

use super::bell::{Bell, Call};
use super::keeper::Order;
use crate::config::Storage;
use crate::model::{Notice, RecordId, Severity, Text};
use crate::store::JournalHandle;
use crate::store::checkpoint::{Checkpoint, Checkpoints};

/// The journal grows by so many times the size of the state until the next checkpoint, which is then
/// a small part of all the work. However little room there is, it grows by that size over this.
const GROWTH: u64 = 4;
/// Less journal than this is run again in a moment.
const LEAST_GROWTH: u64 = 4 << 20;
/// The journal since the older checkpoint cannot be removed, so each has at most this part of it.
const PARTS_OF_MAX_SIZE: u64 = 8;
/// On a quiet site, so that old input can go.
const LONGEST_PAUSE: Duration = Duration::from_secs(3_600);
const AFTER_FAILURE: Duration = Duration::from_secs(10);

/// The key of the alert.
const ABOUT: Text = Text::new_static("checkpoints");

/// Says when a checkpoint is due, and hands it on.
pub struct Saver {
    keeper: SyncSender<Order>,
    jobs: Sender<Job>,
    /// The size of each that was handed on, if it was written.
    outcomes: Receiver<Option<u64>>,
    /// The position of the one that is being written.
    writing: Option<RecordId>,
    /// The position and size of the newest that was written.
    newest: (RecordId, u64),
    /// When the last try ended, and whether it failed.
    tried: (Instant, bool),
    hurried: bool,
    most_growth: u64,
}

pub struct Job {
    checkpoint: Checkpoint,
    /// Answers once the history has the outputs before it.
    committed: oneshot::Receiver<()>,
}

/// Writes what a [`Saver`] hands on.
pub struct Writer {
    pub jobs: Receiver<Job>,
    outcomes: Sender<Option<u64>>,
    checkpoints: Checkpoints,
    journal: JournalHandle,
    runner: Arc<Bell>,
}

impl Saver {
    /// A saver whose writer has a thread, which ends with it.
    pub fn new(
        folder: &Path,
        storage: Storage,
        journal: &JournalHandle,
        keeper: &SyncSender<Order>,
        runner: &Arc<Bell>,
    ) -> std::io::Result<Self> {
        let (saver, writer) = Self::with_writer(folder, storage, journal, keeper, runner);
        let thread = thread::Builder::new().name("checkpoints".to_owned());
        thread.spawn(move || writer.jobs.iter().for_each(|job| writer.work(job)))?;
        Ok(saver)
    }

    pub fn with_writer(
        folder: &Path,
        storage: Storage,
        journal: &JournalHandle,
        keeper: &SyncSender<Order>,
        runner: &Arc<Bell>,
    ) -> (Self, Writer) {
        let (jobs, outcomes) = (mpsc::channel(), mpsc::channel());
        let saver = Self {
            keeper: keeper.clone(),
            jobs: jobs.0,
            outcomes: outcomes.1,
            writing: None,
            newest: Default::default(),
            tried: (Instant::now(), false),
            hurried: false,
            most_growth: storage.max_size / PARTS_OF_MAX_SIZE,
        };
        let writer = Writer {
            jobs: jobs.1,
            outcomes: outcomes.0,
            checkpoints: Checkpoints::of(folder),
            journal: journal.clone(),
            runner: runner.clone(),
        };
        (saver, writer)
    }

    /// The gateway starts from a checkpoint of this position and size.
    pub fn resume(&mut self, position: RecordId, size: u64) {
        self.newest = (position, size);
    }

    /// Has one taken soon, though none is due.
    pub fn hurry(&mut self) {
        self.hurried = true;
    }

    /// Whether one is to be taken at this position.
    pub fn is_due(&mut self, position: RecordId) -> bool {
        if self.writing.is_some() {
            match self.outcomes.try_recv() {
                Err(TryRecvError::Empty) => return false,
                outcome => self.note(outcome.ok().flatten()),
            }
        }
        let ((newest, size), (tried, failed)) = (self.newest, self.tried);
        let enough = (GROWTH * size).max(LEAST_GROWTH).min(self.most_growth).max(size / GROWTH);
        match position.0.saturating_sub(newest.0) {
            0 => false,
            _ if failed => tried.elapsed() >= AFTER_FAILURE,
            grown => self.hurried || grown >= enough || tried.elapsed() >= LONGEST_PAUSE,
        }
    }

    /// Hands one on. The keeper must have been given all outputs before it.
    pub fn save(&mut self, checkpoint: Checkpoint) {
        let (done, committed) = oneshot::channel();
        (self.writing, self.hurried) = (Some(checkpoint.head.position), false);
        // If either is gone, the outcome says so.
        let _ = self.keeper.send(Order::Commit(done));
        let _ = self.jobs.send(Job { checkpoint, committed });
    }

    /// Waits for the one that is being written, and gives the position of the newest.
    pub fn wait(&mut self) -> RecordId {
        if self.writing.is_some() {
            self.note(self.outcomes.recv().ok().flatten());
        }
        self.newest.0
    }

    fn note(&mut self, size: Option<u64>) {
        self.newest = self.writing.take().zip(size).unwrap_or(self.newest);
        self.tried = (Instant::now(), size.is_none());
    }
}

impl Writer {
    pub fn work(&self, job: Job) {
        let size = match self.write(job) {
            Ok(size) => {
                self.runner.call(Call::Mended(Notice::STORAGE, ABOUT));
                Some(size)
            }
            Err(cause) => {
                let message = format!(
                    "no checkpoint can be taken, so a start takes longer and newer input cannot \
                     be removed: {cause:#}"
                );
                let (rule, severity) = (Notice::STORAGE, Severity::Warning);
                self.runner.tell(Notice::Trouble { rule, about: ABOUT, severity, message });
                None
            }
        };
        // The gateway may have stopped.
        let _ = self.outcomes.send(size);
        self.runner.ring();
        super::heap::return_free_pages();
    }

    fn write(&self, Job { checkpoint, committed }: Job) -> anyhow::Result<u64> {
        committed.blocking_recv().ok().context("the history cannot be written")?;
        self.journal.sync()?;
        let size = self.checkpoints.add(&checkpoint)?;
        debug!("took a checkpoint of {size} bytes at {}", checkpoint.head.position.0);
        Ok(size)
    }
}
