//! Warms changed rules up on the journal, before the stream gets their change.

use std::sync::mpsc::SyncSender;
use std::sync::{Arc, Weak};

use tokio::sync::{oneshot, watch};
use tracing::{error, info};

use crate::daemon::builder::{Builder, Built};
use crate::daemon::keeper::Order;
use crate::daemon::status::Status;
use crate::daemon::understudy::Understudy;
use crate::model::{Event, Text, WarmUp};
use crate::pipeline::Predecessor;
use crate::store::{Answer, JournalHandle, Queries, Query};

/// With no more bytes of journal left than this, the stream can take the rest without a stall.
const CLOSE_BEHIND: u64 = 64 << 10;

/// On a box that cannot keep up, a warm-up would never get close behind.
const MOST_ROUNDS: usize = 10;

/// What the gateway has had so far.
pub struct Past {
    /// The configuration that the journal last put in force.
    pub predecessor: Option<Predecessor>,
    pub journal: JournalHandle,
    pub history: Queries,
    /// It does not keep a stopping gateway waiting.
    pub keeper: Weak<SyncSender<Order>>,
    pub status: watch::Receiver<Status>,
}

impl Past {
    /// The warm-up that a revision needs, run nearly to the journal's end.
    pub fn warm(&self, builder: &Builder, built: &Built) -> Option<(WarmUp, Understudy)> {
        self.try_to_warm(builder, built)
            .inspect_err(|cause| error!("no warm-up: {cause:#}"))
            .ok()?
    }

    fn try_to_warm(
        &self,
        builder: &Builder,
        built: &Built,
    ) -> anyhow::Result<Option<(WarmUp, Understudy)>> {
        let first = self.journal.first_time()?;
        let (Some(old), Some(first)) = (&self.predecessor, first) else { return Ok(None) };
        let past = first..self.status.borrow().watermark;
        let Some(warm_up) = built.program.warm_up(old, past, |name| self.context(name)) else {
            return Ok(None);
        };
        info!("warming up {} on the input since {}", warm_up.rules.join(", "), warm_up.since);
        let mut understudy = Understudy::start(builder, built, &warm_up, &self.journal)?;
        for _ in 0..MOST_ROUNDS {
            let end = self.journal.end();
            understudy.run_to(end)?;
            if self.journal.end().0 - end.0 <= CLOSE_BEHIND {
                break;
            }
        }
        Ok(Some((warm_up, understudy)))
    }

    /// The latest event of each value of a context.
    fn context(&self, name: &Text) -> Vec<Arc<Event>> {
        let (done, committed) = oneshot::channel();
        // Without a commit, the values are those of the last.
        let _ = self.keeper.upgrade().map(move |keeper| keeper.send(Order::Commit(done)).ok());
        let _ = committed.blocking_recv();
        let (mut events, mut from) = (Vec::new(), None);
        while let Ok(Answer::Contexts(page)) =
            self.history.ask(&Query::Contexts { name: Some(name.clone()), from })
        {
            events.extend(page.values.into_iter().map(|(_, event)| event));
            from = page.next;
            if from.is_none() {
                break;
            }
        }
        events
    }
}
