//! How other threads call the runner.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};
use std::thread::{self, Thread};

use tokio::sync::oneshot;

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
}

pub struct Bell {
    thread: Thread,
    calls: Mutex<Vec<Call>>,
    stopping: AtomicBool,
}

impl Bell {
    /// The bell of a runner on this thread.
    pub fn here() -> Self {
        Self { thread: thread::current(), calls: Mutex::default(), stopping: false.into() }
    }

    /// The journal has grown.
    pub fn ring(&self) {
        self.thread.unpark();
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
