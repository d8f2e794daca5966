//! How far the gateway is behind, and what it has dropped for that.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use crate::config::Config;
use crate::model::Notice;

/// What the broker and the pipeline share of the load on a gateway.
#[derive(Clone)]
pub struct Load(Arc<Shared>);

struct Shared {
    tell: Box<dyn Fn(Notice) + Send + Sync>,
    backlog_millis: AtomicU64,
    dropped: AtomicU64,
}

impl Load {
    /// `tell` raises an alert.
    pub fn new(_config: &Config, tell: impl Fn(Notice) + Send + Sync + 'static) -> Self {
        Self(Arc::new(Shared { tell: Box::new(tell), backlog_millis: 0.into(), dropped: 0.into() }))
    }

    /// The pipeline needs about so long for the part of the journal that it has not read.
    pub fn set_backlog(&self, backlog: Duration) {
        self.0.backlog_millis.store(backlog.as_millis() as u64, Ordering::Relaxed);
    }

    /// How many messages were dropped since the gateway started.
    pub fn dropped(&self) -> u64 {
        self.0.dropped.load(Ordering::Relaxed)
    }

    /// Raises an alert.
    pub fn tell(&self, notice: Notice) {
        (self.0.tell)(notice);
    }
}
