//! The journal's only writer: it gives messages their arrival time, acknowledges them once they are
//! written, and adds the steps of the clock that deadlines need.

mod tickets;

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{mpsc, watch};
use tokio::time::{Instant, Sleep};
use tracing::{info, warn};

pub use self::tickets::Tickets;
use super::answers::Asker;
use super::bell::Bell;
use super::clerk::{Asked, Clerk, Docket, Submission};
use super::clock::{Clock, WallClock};
use super::status::Status;
use crate::config::SyncPolicy;
use crate::model::{Message, Postmark, Record, Revision, Ticket, Time, WarmUp};
use crate::mqtt::{Delivery, Incoming, Input, Receipt};
use crate::store::Journal;
use crate::store::ledger::Request;

/// The most messages that wait in memory, and that go into one write.
pub const BATCH: usize = 256;

/// A timer does not run while the system is suspended, so wall time is looked at this often.
const LONGEST_SLEEP: Duration = Duration::from_secs(10);

/// What the gateway's own parts ask of the intake.
pub enum Errand {
    /// Take a request from a command on this machine.
    Ask(Asked),
    /// Journal a command.
    Submit(Submission),
    /// Put a configuration in force.
    Configure(Change),
}

/// A configuration that is to come into force.
pub struct Change {
    pub revision: Box<Revision>,
    pub warm_up: Option<Box<WarmUp>>,
    pub max_ahead: crate::model::Duration,
}

pub struct Intake {
    /// What the gateway's own topics start with.
    pub prefix: String,
    pub clerk: Clerk,
    pub docket: Docket,
    pub errands: mpsc::UnboundedReceiver<Errand>,
    pub journal: Journal,
    pub tickets: Tickets,
    pub sync: SyncPolicy,
    pub wall: WallClock,
    pub clock: Clock,
    /// The pipeline's next deadline.
    pub deadline: watch::Receiver<Option<Time>>,
    pub status: watch::Sender<Status>,
    pub runner: Arc<Bell>,
}

impl Intake {
    /// Sets the clock to where the journal left it, or in a new folder to now.
    pub fn resume(&mut self, last: Option<Time>) {
        let wall = self.wall.now();
        if let Some(last) = last.filter(|last| *last > wall) {
            warn!("the journal ends at {last}, ahead of the system clock: time stands until then");
        }
        self.clock.resume(last.unwrap_or(wall));
    }

    /// Puts a configuration in force, after all that the journal has.
    pub fn configure(&mut self, change: Change) -> anyhow::Result<()> {
        let Change { revision, warm_up, max_ahead } = change;
        self.clock.set_max_ahead(max_ahead);
        let at = self.clock.stamp(self.wall.now());
        self.journal.append(&Record::Configure { at, revision, warm_up })?;
        self.journal.flush()?;
        self.runner.ring();
        Ok(())
    }

    /// Runs until it is told to stop, and then stores what it has already taken.
    pub async fn run(
        mut self,
        mut inputs: mpsc::Receiver<Input>,
        stop: impl Future,
    ) -> anyhow::Result<()> {
        let mut batch = Vec::with_capacity(BATCH);
        let mut alarm = Alarm { sleep: Box::pin(tokio::time::sleep(Duration::ZERO)), due: None };
        tokio::pin!(stop);
        loop {
            let deadline = *self.deadline.borrow_and_update();
            alarm.set(self.clock.next_tick(deadline), &mut self.wall);
            tokio::select! {
                biased;
                _ = &mut stop => break,
                Some(errand) = self.errands.recv() => self.run_errand(errand)?,
                1.. = inputs.recv_many(&mut batch, BATCH) => {}
                () = &mut alarm.sleep, if alarm.due.is_some() => alarm.due = None,
                Ok(()) = self.deadline.changed() => continue,
            }
            let wall = self.wall.now();
            let receipts = self.append(&mut batch, wall)?;
            // The clock must not pass a message that is already here.
            let deadline = deadline.filter(|_| inputs.is_empty());
            if let Some(time) = self.clock.tick(deadline, wall) {
                self.journal.append(&Record::Clock(time))?;
            }
            self.write(receipts).await?;
            self.report();
        }

        inputs.close();
        while let Ok(input) = inputs.try_recv() {
            batch.push(input);
        }
        let wall = self.wall.now();
        let receipts = self.append(&mut batch, wall)?;
        // The next start must know until when the silence was real.
        if self.clock.is_running() {
            self.journal.append(&Record::Clock(self.clock.stamp(wall)))?;
        }
        self.write(receipts).await
    }

    fn append(&mut self, batch: &mut Vec<Input>, wall: Time) -> anyhow::Result<Vec<Receipt>> {
        let mut receipts = Vec::with_capacity(batch.len());
        for input in batch.drain(..) {
            match input {
                Input::Message(arrival, receipt) => {
                    let at = self.clock.stamp(wall);
                    let record = match self.tickets.has(
                        arrival.delivery,
                        &arrival.topic,
                        &arrival.payload,
                    ) {
                        true => Record::Redelivered(at),
                        false => arrival.into_record(at),
                    };
                    self.journal.append(&record)?;
                    self.tickets.note(&record);
                    receipts.push(receipt);
                }
                Input::Request(message, receipt)
                    if self.tickets.has(message.delivery, &message.topic, &message.payload) =>
                {
                    self.journal.append(&Record::Redelivered(self.clock.stamp(wall)))?;
                    receipts.push(receipt);
                }
                Input::Request(message, receipt) => {
                    let Incoming { topic, payload, retention, response, delivery, .. } = *message;
                    let request =
                        Request { levels: topic[self.prefix.len()..].to_owned(), payload };
                    let asked = Asked { request, retention, asker: Asker::Mqtt(response), receipt };
                    if let Some(command) = self.clerk.take(asked) {
                        receipts.push(self.submit(
                            command,
                            delivery.map(Delivery::ticket),
                            wall,
                        )?);
                    }
                }
                Input::Resubscribed(refused) => {
                    self.status.send_if_modified(|status| {
                        std::mem::replace(&mut status.refused, refused) != status.refused
                    });
                }
                Input::Subscribed { resumed, refused } => {
                    self.clock.subscribed(resumed, wall);
                    self.status.send_modify(|status| status.refused = refused);
                }
                Input::Lost => self.clock.cut_off(wall),
            }
        }
        Ok(receipts)
    }

    fn run_errand(&mut self, errand: Errand) -> anyhow::Result<()> {
        let command = match errand {
            Errand::Configure(change) => return self.configure(change),
            Errand::Ask(asked) => self.clerk.take(asked),
            Errand::Submit(command) => Some(command),
        };
        let wall = self.wall.now();
        command.map(|command| self.submit(command, None, wall)).transpose().map(drop)
    }

    fn submit(
        &mut self,
        command: Submission,
        ticket: Option<Ticket>,
        wall: Time,
    ) -> anyhow::Result<Receipt> {
        let Submission { request: Request { levels, payload }, receipt, outcome } = command;
        let (received, topic) = (self.clock.stamp(wall), format!("{}{levels}", self.prefix).into());
        let postmark = Postmark { ticket, ..Postmark::default() };
        let record =
            Record::Message(Message { received, topic, payload, retained: false, postmark });
        self.docket.add(self.journal.append(&record)?, outcome);
        self.tickets.note(&record);
        Ok(receipt)
    }

    fn report(&self) {
        let hearing = self.clock.is_running();
        let change =
            |status: &mut Status| std::mem::replace(&mut status.hearing, hearing) != hearing;
        if self.status.send_if_modified(change) && hearing {
            info!("ready for messages");
        }
    }

    async fn write(&mut self, receipts: Vec<Receipt>) -> anyhow::Result<()> {
        if self.journal.buffered() == 0 {
            return Ok(());
        }
        self.journal.flush()?;
        self.runner.ring();
        if self.sync == SyncPolicy::Always && !receipts.is_empty() {
            let journal = self.journal.handle().clone();
            tokio::task::spawn_blocking(move || journal.sync()).await??;
        }
        receipts.into_iter().for_each(Receipt::acknowledge);
        Ok(())
    }
}

/// A timer that is set in wall time, and only when that time changes.
struct Alarm {
    sleep: std::pin::Pin<Box<Sleep>>,
    due: Option<Time>,
}

impl Alarm {
    fn set(&mut self, due: Option<Time>, wall: &mut WallClock) {
        if let Some(time) = due.filter(|_| due != self.due) {
            let wait = Duration::from_micros((time - wall.now()).micros().try_into().unwrap_or(0));
            self.sleep.as_mut().reset(Instant::now() + wait.min(LONGEST_SLEEP));
        }
        self.due = due;
    }
}
