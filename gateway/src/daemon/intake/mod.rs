//! The journal's only writer: it gives messages their arrival time, acknowledges them once they are
//! written, and adds the gaps, and the steps of the clock that deadlines need.

mod syncer;
mod tickets;
mod troubles;

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{mpsc, watch};
use tokio::time::{Instant, sleep};
use tracing::{error, info};

use self::syncer::Syncer;
pub use self::tickets::Tickets;
pub use self::troubles::Troubles;
use super::answers::Asker;
use super::bell::Bell;
use super::clerk::{Asked, Clerk, Docket, Submission};
use super::clock::{Clock, Due, Health, Markers, Reading};
use super::courier::Pace;
use super::lull::Lull;
use super::status::Status;
use super::throttle::LogLimit;
use crate::config::SyncPolicy;
use crate::model::{Message, Postmark, Record, RecordId, Revision, Ticket, Time, WarmUp};
use crate::mqtt::{Delivery, Incoming, Input, Receipt};
use crate::store::ledger::Request;
use crate::store::{Journal, JournalError};

/// The most messages that wait in memory, and that go into one write.
pub const BATCH: usize = 256;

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
    pub clock: Clock,
    pub markers: Markers,
    pub pace: watch::Sender<Pace>,
    pub troubles: Troubles,
    pub log: LogLimit,
    /// The pipeline's next deadline.
    pub deadline: watch::Receiver<Option<Time>>,
    pub status: watch::Sender<Status>,
    pub runner: Arc<Bell>,
    pub lull: Arc<Lull>,
}

impl Intake {
    /// Sets the clock to where the journal left it, or in a new folder to now.
    pub fn resume(&mut self, last: Option<Time>) {
        self.clock.resume(last, Reading::now());
    }

    /// Puts a configuration in force, after all that the journal has.
    pub fn configure(&mut self, Change { revision, warm_up }: Change) -> anyhow::Result<()> {
        self.journal.append(&Record::Configure { at: self.clock.stamp(), revision, warm_up })?;
        self.flush();
        Ok(())
    }

    /// Runs until it is told to stop, and then stores what it has already taken.
    pub async fn run(
        mut self,
        mut inputs: mpsc::Receiver<Input>,
        stop: impl Future,
    ) -> anyhow::Result<()> {
        let syncer = (self.sync == SyncPolicy::Always).then(|| {
            let journal = self.journal.handle().clone();
            let sync = move || journal.sync().map_err(|error| error.to_string());
            Syncer::spawn(sync, self.runner.clone())
        });
        let mut batch = Vec::with_capacity(BATCH);
        let alarm = sleep(Duration::ZERO);
        tokio::pin!(stop, alarm);
        loop {
            let (mut errand, mut has_rung) = (None, false);
            tokio::select! {
                biased;
                _ = &mut stop => break,
                Some(next) = self.errands.recv() => errand = Some(next),
                1.. = inputs.recv_many(&mut batch, BATCH) => {}
                () = &mut alarm => has_rung = true,
                Ok(()) = self.deadline.changed() => {}
            }
            self.wake();
            errand.into_iter().try_for_each(|errand| self.run_errand(errand))?;
            let (taken, receipts) = (batch.len(), self.take(&mut batch));
            // The clock must not pass a message that is already here.
            if inputs.is_empty() {
                self.note(Clock::tick);
            }
            // A step of the clock wakes as many threads as a message does.
            self.lull.note(taken.max((self.journal.buffered() > 0).into()), receipts.len());
            self.write(receipts, syncer.as_ref());
            self.report();
            let rest = self.clock.sleep().micros().try_into().unwrap_or(0);
            let next = Instant::now() + Duration::from_micros(rest);
            if has_rung || next < alarm.deadline() {
                alarm.as_mut().reset(next);
            }
        }

        inputs.close();
        while let Ok(input) = inputs.try_recv() {
            batch.push(input);
        }
        self.wake();
        let receipts = self.take(&mut batch);
        self.note(Clock::farewell);
        self.write(receipts, syncer.as_ref());
        if let Some(syncer) = syncer {
            syncer.finish().await;
        }
        Ok(())
    }

    fn wake(&mut self) {
        let Status { longest_wait: wait, backlog, .. } = *self.status.borrow();
        let due = Due { deadline: *self.deadline.borrow_and_update(), wait, backlog };
        self.note(|clock| clock.wake(Reading::now(), due));
    }

    /// Tells the clock something, and journals what it makes of that.
    fn note(&mut self, tell: impl FnOnce(&mut Clock) -> Option<Record>) {
        if let Some(record) = tell(&mut self.clock) {
            self.append(&record);
        }
    }

    /// Gives the receipts of those that somebody waits for.
    fn take(&mut self, batch: &mut Vec<Input>) -> Vec<Receipt> {
        batch
            .drain(..)
            .filter_map(|input| self.take_one(input))
            .filter(Receipt::is_awaited)
            .collect()
    }

    fn take_one(&mut self, input: Input) -> Option<Receipt> {
        if !matches!(input, Input::Lost | Input::Resubscribed(_)) {
            self.note(Clock::hear);
        }
        match input {
            Input::Message(arrival, receipt) => {
                if !self.is_redelivered(arrival.delivery, &arrival.topic, &arrival.payload) {
                    let (received, postmark) = self.clock.postmark();
                    self.append(&arrival.into_record(received, postmark));
                }
                return Some(receipt);
            }
            Input::Request(message, receipt) => {
                let Incoming { topic, payload, retention, response, delivery, .. } = *message;
                if self.is_redelivered(delivery, &topic, &payload) {
                    return Some(receipt);
                }
                let request = Request { levels: topic[self.prefix.len()..].to_owned(), payload };
                let asked = Asked { request, retention, asker: Asker::Mqtt(response), receipt };
                let command = self.clerk.take(asked)?;
                return Some(self.submit(command, delivery.map(Delivery::ticket)));
            }
            Input::Marker(payload, receipt) => {
                if let Some(sent) = self.markers.sent(&payload) {
                    self.note(|clock| clock.marker(sent));
                }
                receipt.acknowledge();
            }
            Input::Resubscribed(refused) => self.refuse(refused),
            Input::Subscribed { resumed, refused } => {
                if self.clock.subscribed(resumed) {
                    self.troubles.lost_session();
                }
                self.refuse(refused);
            }
            Input::Lost => self.clock.cut_off(),
        }
        None
    }

    /// If so, the journal says that.
    fn is_redelivered(&mut self, delivery: Option<Delivery>, topic: &str, payload: &[u8]) -> bool {
        let is_known = self.tickets.has(delivery, topic, payload);
        self.note(|clock| is_known.then(|| Record::Redelivered(clock.stamp())));
        is_known
    }

    fn refuse(&self, refused: Vec<String>) {
        self.status.send_if_modified(|status| {
            std::mem::replace(&mut status.refused, refused) != status.refused
        });
    }

    fn run_errand(&mut self, errand: Errand) -> anyhow::Result<()> {
        let command = match errand {
            Errand::Configure(change) => return self.configure(change),
            Errand::Ask(asked) => self.clerk.take(asked),
            Errand::Submit(command) => Some(command),
        };
        if let Some(command) = command {
            self.submit(command, None);
        }
        Ok(())
    }

    fn submit(&mut self, command: Submission, ticket: Option<Ticket>) -> Receipt {
        let Submission { request: Request { levels, payload }, receipt, outcome } = command;
        let (received, topic) = (self.clock.stamp(), format!("{}{levels}", self.prefix).into());
        let postmark = Postmark { ticket, ..Postmark::default() };
        let message = Message { received, topic, payload, retained: false, postmark };
        if let Some(id) = self.append(&Record::Message(message)) {
            self.docket.add(id, outcome);
        }
        receipt
    }

    fn append(&mut self, record: &Record) -> Option<RecordId> {
        let id = self.journal.append(record).map_err(|error| self.complain(&error)).ok()?;
        self.tickets.note(record);
        Some(id)
    }

    /// Whatever the disk does, senders hear back: one that waited would hold up the next alarm.
    fn write(&mut self, receipts: Vec<Receipt>, syncer: Option<&Syncer>) {
        self.flush();
        match syncer {
            Some(syncer) if !receipts.is_empty() => syncer.take(receipts),
            _ => receipts.into_iter().for_each(Receipt::acknowledge),
        }
    }

    fn flush(&mut self) {
        if self.journal.buffered() > 0 {
            self.journal.flush().unwrap_or_else(|error| self.complain(&error));
            self.runner.ring();
        }
    }

    fn complain(&mut self, error: &JournalError) {
        if let Some(more) = self.log.admit(std::time::Instant::now()) {
            error!("{error}{more}");
        }
    }

    fn report(&mut self) {
        self.troubles.follow(&self.clock, &self.prefix);
        let pace = match self.clock.health() {
            _ if !self.clock.wants_markers() => Pace::Never,
            Health::Unmarked => Pace::Seldom,
            _ => Pace::Often,
        };
        self.pace.send_if_modified(|old| std::mem::replace(old, pace) != pace);
        let hearing = self.clock.is_hearing();
        let change = |status: &mut Status| {
            status.lag = self.clock.lag();
            std::mem::replace(&mut status.hearing, hearing) != hearing
        };
        if self.status.send_if_modified(change) && hearing {
            info!("ready for messages");
        }
    }
}
