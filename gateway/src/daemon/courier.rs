//! Takes the outbox and the status to the broker, through any number of lost connections.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, sleep, sleep_until};

use super::answers::Answers;
use super::bell::{Bell, Call};
use super::clock::system_time;
use super::outbox::Outbox;
use super::routes::{Books, Fate};
use super::status::Status;
use crate::model::Text;
use crate::mqtt::{Broker, Lost, MAX_BATCH, Outlet, Publication};
use crate::store::{HistoryError, Outgoing};

const STATUS_EVERY: Duration = Duration::from_secs(5);
/// A broker that hangs up at once must not be asked in a tight loop.
const PAUSE: Duration = Duration::from_millis(500);

pub struct Courier {
    pub gateway: Text,
    pub broker: Arc<Broker>,
    pub outbox: Arc<Outbox>,
    pub books: Books,
    pub answers: Arc<Answers>,
    pub status: watch::Receiver<Status>,
    pub runner: Arc<Bell>,
    /// Becomes true when the pipeline has made its last output.
    pub finished: watch::Receiver<bool>,
}

enum Interruption {
    Lost,
    Unreadable(HistoryError),
}

impl From<Lost> for Interruption {
    fn from(_: Lost) -> Self {
        Self::Lost
    }
}

impl Courier {
    /// Runs until the last output is delivered, or there is no broker to deliver it to.
    pub async fn run(mut self) -> anyhow::Result<()> {
        let will = Status::will(&self.gateway);
        loop {
            let mut outlet = tokio::select! {
                biased;
                outlet = self.broker.outlet(Some(&will)) => outlet,
                _ = self.finished.wait_for(|finished| *finished) => return Ok(()),
            };
            // The broker may have started afresh, without its retained messages.
            self.runner.call(Call::Retained);
            self.answers.repeat();
            match self.deliver(&mut outlet).await {
                Ok(()) => break outlet.close().await,
                Err(Interruption::Lost) => drop(outlet),
                Err(Interruption::Unreadable(error)) => return Err(error.into()),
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
        outlet.send(&fresh).await?;
        for message in messages {
            let fate = if is_fresh(message) { Fate::Delivered } else { Fate::Expired };
            message.route.iter().for_each(|route| self.books.count(route, fate, 1));
        }
        Ok(())
    }

    async fn deliver(&mut self, outlet: &mut Outlet) -> Result<(), Interruption> {
        let mut status_due = Instant::now();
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
            if let Some(batch) = self.outbox.next(MAX_BATCH).map_err(Interruption::Unreadable)? {
                self.publish(outlet, batch.messages.iter().map(|(_, message)| message)).await?;
                self.outbox.acknowledge(batch.end);
                continue;
            }
            if !answers.is_empty() {
                continue;
            }
            if finished {
                let status = self.status.borrow().stopped(&self.gateway);
                return Ok(outlet.send(&[status]).await?);
            }
            tokio::select! {
                () = self.outbox.changed() => {}
                () = self.answers.changed() => {}
                () = sleep_until(status_due) => {}
                Ok(()) = self.status.changed() => status_due = Instant::now(),
                Ok(()) = self.finished.changed() => {}
                lost = outlet.idle() => return Err(lost.into()),
            }
        }
    }
}

fn publication(message: &Outgoing) -> Publication {
    let Outgoing { topic, payload, retain, qos, .. } = message.clone();
    Publication { topic: topic.into(), payload, retain, qos, correlation: None }
}
