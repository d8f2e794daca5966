//! Takes the outbox and the status to the broker, through any number of lost connections.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, sleep, sleep_until};

use super::answers::Answers;
use super::bell::{Bell, Call};
use super::outbox::Outbox;
use super::status::Status;
use crate::model::Text;
use crate::mqtt::{Broker, Lost, Outlet};
use crate::store::HistoryError;

const STATUS_EVERY: Duration = Duration::from_secs(5);
/// A broker that hangs up at once must not be asked in a tight loop.
const PAUSE: Duration = Duration::from_millis(500);

pub struct Courier {
    pub gateway: Text,
    pub broker: Arc<Broker>,
    pub outbox: Arc<Outbox>,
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
            if let Some(batch) = self.outbox.next().map_err(Interruption::Unreadable)? {
                outlet.send(&batch.messages).await?;
                self.outbox.acknowledge(batch);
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
