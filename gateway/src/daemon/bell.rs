//! How other threads call the runner.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};
use std::thread::{self, Thread};
use std::time::Duration;

use tokio::sync::oneshot;

use super::monitor::Vitals;
use super::snapshot::Snapshot;
use crate::model::{Notice, Text};

/// What the runner is to do before its next step.
pub enum Call {
    /// Publish the retained topics again.
    Retained,
    /// Raise one of the gateway's own alerts.
    Notice(Notice),
    /// Clear the one of this rule and key, since its trouble is over.
    Mended(&'static str, Text),
    /// Take a checkpoint soon, so that the journal before it is no longer needed.
    Checkpoint,
    Snapshot(oneshot::Sender<Option<Snapshot>>),
    Vitals(oneshot::Sender<Option<Box<Vitals>>>),
    /// Only show that it goes on.
    Pulse(oneshot::Sender<()>),
}

pub struct Bell {
    thread: Thread,
    calls: Mutex<Vec<Call>>,
    /// The thread's own token will not do, since waiting on a channel uses that up too.
    has_rung: AtomicBool,
    stopping: AtomicBool,
}

impl Bell {
    /// The bell of a runner on this thread.
    pub fn here() -> Self {
        let (calls, has_rung, stopping) = Default::default();
        Self { thread: thread::current(), calls, has_rung, stopping }
    }

    /// The journal has grown.
    pub fn ring(&self) {
        self.has_rung.store(true, Ordering::Release);
        self.thread.unpark();
    }

    /// Lets the runner sleep, at most so long, unless it has rung since the last time.
    pub fn wait(&self, longest: Option<Duration>) {
        if !self.has_rung.load(Ordering::Acquire) {
            longest.map_or_else(thread::park, thread::park_timeout);
        }
        self.has_rung.swap(false, Ordering::AcqRel);
    }

    pub fn call(&self, call: Call) {
        self.calls.lock().unwrap_or_else(PoisonError::into_inner).push(call);
        self.ring();
    }

    pub fn tell(&self, notice: Notice) {
        self.call(Call::Notice(notice));
    }

    pub fn stop(&self) {
        self.stopping.store(true, Ordering::Release);
        self.ring();
    }

    pub fn is_stopping(&self) -> bool {
        self.stopping.load(Ordering::Acquire)
    }

    pub fn calls(&self) -> Vec<Call> {
        std::mem::take(&mut self.calls.lock().unwrap_or_else(PoisonError::into_inner))
    }
}
