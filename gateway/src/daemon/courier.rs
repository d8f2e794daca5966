//! Takes the outbox, the status and the markers to the broker, through any number of lost connections.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, sleep, sleep_until};

use super::answers::Answers;
use super::bell::{Bell, Call};
use super::clock::{Markers, system_time};
use super::lull::Lull;
use super::outbox::Outbox;
use super::routes::{Books, Fate};
use super::status::Status;
use super::trouble::Trouble;
use crate::model::{Notice, Severity, Text};
use crate::mqtt::{Broker, Lost, MAX_BATCH, Outlet, Publication};
use crate::store::Outgoing;

const STATUS_EVERY: Duration = Duration::from_secs(5);
/// A broker that hangs up at once must not be asked in a tight loop.
const PAUSE: Duration = Duration::from_millis(500);

/// How often markers are sent.
#[derive(Clone, Copy, PartialEq)]
pub enum Pace {
    /// They are not needed, or would only take room in the broker's queue.
    Never,
    /// They do not come back, and some brokers hang up on each.
    Seldom,
    Often,
}

impl Pace {
    fn interval(self) -> Option<Duration> {
        match self {
            Self::Never => None,
            Self::Seldom => Some(Duration::from_secs(10)),
            Self::Often => Some(Duration::from_millis(500)),
        }
    }
}

pub struct Courier {
    pub gateway: Text,
    pub broker: Arc<Broker>,
    pub markers: Markers,
    pub pace: watch::Receiver<Pace>,
    pub outbox: Arc<Outbox>,
    pub books: Books,
    pub answers: Arc<Answers>,
    pub status: watch::Receiver<Status>,
    pub runner: Arc<Bell>,
    pub lull: Arc<Lull>,
    /// Becomes true when the pipeline has made its last output.
    pub finished: watch::Receiver<bool>,
}

impl Courier {
    /// Runs until the last output is delivered, or there is no broker to deliver it to.
    pub async fn run(mut self) -> anyhow::Result<()> {
        let will = Status::will(&self.gateway);
        let mut unreadable =
            Trouble::new(Notice::STORAGE, "outbox", Severity::Critical, self.runner.clone());
        loop {
            let mut outlet = tokio::select! {
                biased;
                outlet = self.broker.outlet(Some(&will)) => outlet,
                _ = self.finished.wait_for(|finished| *finished) => return Ok(()),
            };
            // The broker may have started afresh, without its retained messages.
            self.runner.call(Call::Retained);
            self.answers.repeat();
            match self.deliver(&mut outlet, &mut unreadable).await {
                Ok(()) => break outlet.close().await,
                Err(Lost) => drop(outlet),
            }
            sleep(PAUSE).await;
        }
        Ok(())
    }

    /// Sends those that are still worth it, and counts what becomes of those of routes.
    async fn publish(
        &self,
        outlet: &mut Outlet,
        messages: impl Iterator<Item = &Outgoing> + Clone,
    ) -> Result<(), Lost> {
        let now = system_time();
        let is_fresh = |message: &Outgoing| message.expires.is_none_or(|expires| now <= expires);
        let fresh: Vec<_> = messages.clone().filter(|it| is_fresh(it)).map(publication).collect();
        self.lull.sending(fresh.len());
        let sent = outlet.send(&fresh).await;
        self.lull.sending(0);
        sent?;
        for message in messages {
            let fate = if is_fresh(message) { Fate::Delivered } else { Fate::Expired };
            message.route.iter().for_each(|route| self.books.count(route, fate, 1));
        }
        Ok(())
    }

    /// Publishes the next of the outbox, and says whether there were any.
    async fn forward(&self, outlet: &mut Outlet, unreadable: &mut Trouble) -> Result<bool, Lost> {
        let batch = match self.outbox.next(MAX_BATCH) {
            Ok(batch) => batch,
            // It is tried again with the next status at the latest.
            Err(error) => {
                unreadable.tell(|| format!("{error}. Outputs wait until the outbox can be read"));
                return Ok(false);
            }
        };
        unreadable.mend();
        let Some(batch) = batch else { return Ok(false) };
        self.publish(outlet, batch.messages.iter().map(|(_, message)| message)).await?;
        self.outbox.acknowledge(batch.end);
        Ok(true)
    }

    async fn deliver(&mut self, outlet: &mut Outlet, unreadable: &mut Trouble) -> Result<(), Lost> {
        let (mut status_due, mut marker_due) = (Instant::now(), Instant::now());
        loop {
            if status_due <= Instant::now() || self.status.has_changed().unwrap_or(false) {
                let status = self.status.borrow_and_update().running(&self.gateway);
                outlet.send(&[status]).await?;
                status_due = Instant::now() + STATUS_EVERY;
            }
            // Read first, so that an empty outbox is then known to stay empty.
            let finished = *self.finished.borrow_and_update();
            let answers = self.answers.take();
            outlet.send(&answers).await?;
            let is_busy = self.forward(outlet, unreadable).await? || !answers.is_empty();
            // Last, so that outputs get through a broker that hangs up on a marker.
            let interval = self.pace.borrow_and_update().interval();
            match interval {
                Some(interval) if marker_due <= Instant::now() => {
                    marker_due = Instant::now() + interval;
                    outlet.send(&[self.markers.next()]).await?;
                }
                Some(interval) => marker_due = marker_due.min(Instant::now() + interval),
                None => marker_due = Instant::now(),
            }
            if is_busy {
                continue;
            }
            if finished {
                let status = self.status.borrow().stopped(&self.gateway);
                return outlet.send(&[status]).await;
            }
            tokio::select! {
                () = self.outbox.changed() => {}
                () = self.answers.changed() => {}
                () = sleep_until(status_due) => {}
                () = sleep_until(marker_due), if interval.is_some() => {}
                Ok(()) = self.pace.changed() => {}
                Ok(()) = self.status.changed() => status_due = Instant::now(),
                Ok(()) = self.finished.changed() => {}
                lost = outlet.idle() => return Err(lost),
            }
        }
    }
}

fn publication(message: &Outgoing) -> Publication {
    let Outgoing { topic, payload, retain, qos, .. } = message.clone();
    Publication { topic: topic.into(), payload, retain, qos, correlation: None }
}
