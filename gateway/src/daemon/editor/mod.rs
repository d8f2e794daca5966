//! The thread that changes the configuration of a running gateway. It checks, compiles and warms up
//! beside the stream, which only has to swap the result in.

mod items;
mod payload;
mod porter;
mod start;
mod storing;
mod warm_up;
mod whole;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use anyhow::Context;
use tokio::sync::{mpsc as channel, oneshot, watch};
use tracing::{error, info, warn};

pub use self::porter::Porter;
pub use self::start::Start;
pub use self::warm_up::Past;
use super::answers::{Answers, Asker, Verdict};
use super::bell::Bell;
use super::builder::{Builder, Built, Fresh};
use super::intake::{Change, Errand};
use super::machine::{Hatch, Prepared};
use crate::config::Config;
use crate::model::{Address, Digest, Printable, Revision, Text};
use crate::mqtt::Interest;
use crate::store::Folder;
use crate::store::ledger::{Desk, Ledger, Pending, Request};

/// The levels of the one command that is the editor's.
pub const ROLLBACK: &str = "command/rollback";

/// A broker does not say when it has replayed its last retained message, so this pause does.
const REPLAY_PAUSE: Duration = Duration::from_millis(250);

/// How long it is until the next try to store what the disk did not take.
const RETRY_PAUSE: Duration = Duration::from_secs(2);

/// What the editor is asked to do.
pub enum Order {
    Job(Job, Option<porter::Claim>),
    /// Answer that a request could not be stored, and why.
    Refuse(Job, String, porter::Claim),
    /// Read the files again.
    Reload,
    Stop,
}

/// A request for a change.
pub struct Job {
    pub request: Request,
    /// It comes from the broker's retained messages, and is not in the ledger.
    pub replayed: bool,
    pub asker: Asker,
}

impl Job {
    fn as_pending(&self) -> Pending {
        Pending { request: self.request.clone(), is_local: matches!(self.asker, Asker::Local(_)) }
    }

    /// One that the last run left in the ledger. Nobody waits for its answer any more.
    pub fn left_over(Pending { request, is_local }: Pending) -> Self {
        let asker = if is_local { Asker::Local(oneshot::channel().0) } else { Asker::Mqtt(None) };
        Self { request, replayed: false, asker }
    }
}

pub struct Editor {
    pub builder: Arc<Builder>,
    pub folder: Arc<Folder>,
    /// What `--config` names.
    pub files: Option<PathBuf>,
    pub head: Revision,
    pub desk: Desk,
    pub past: Past,
    pub runner: Arc<Bell>,
    pub hatch: Hatch,
    pub answers: Arc<Answers>,
    pub intake: channel::UnboundedSender<Errand>,
    pub interests: channel::UnboundedSender<(Interest, oneshot::Sender<()>)>,
    /// The names of the rules in force.
    pub rules: watch::Sender<BTreeSet<Text>>,
}

impl Editor {
    fn ledger(&self) -> Ledger {
        Ledger::of(self.folder.path())
    }

    /// Works until it is told to stop, or the gateway does.
    pub fn run(mut self, orders: &Receiver<Order>) -> anyhow::Result<()> {
        self.retry_waiting()?;
        let (mut replayed, mut swept) = (Vec::new(), None);
        loop {
            let pause = match replayed.is_empty() {
                false => REPLAY_PAUSE,
                true if self.tidy(&mut swept).is_err() => RETRY_PAUSE,
                true => Duration::MAX,
            };
            let order = match orders.recv_timeout(pause) {
                Err(RecvTimeoutError::Disconnected) => Some(Order::Stop),
                order => order.ok(),
            };
            if let Some(Order::Job(job @ Job { replayed: true, .. }, _)) = order {
                replayed.push(job);
                continue;
            }
            if let Some(Order::Stop) = order {
                return Ok(());
            }
            self.set_items(std::mem::take(&mut replayed))?;
            match order {
                Some(Order::Job(job, _claim)) => self.work(job)?,
                Some(Order::Refuse(Job { request, asker, .. }, cause, _claim)) => {
                    error!("{} is refused: {cause}", Printable(&request.levels));
                    let verdict = Verdict::refused(cause).on(Digest::of(&request.payload));
                    self.answers.give(&request.levels, verdict, asker);
                }
                Some(Order::Reload) => self.reload()?,
                _ => {}
            }
            self.retry_waiting()?;
        }
    }

    /// Does a job that is in the ledger. Its place there goes with the next desk that is stored.
    fn work(&mut self, job: Job) -> anyhow::Result<()> {
        self.desk.next_request += 1;
        if job.request.levels == ROLLBACK {
            self.roll_back(job)
        } else {
            self.set_items(vec![job])
        }?;
        // A file that stays is passed over, once the desk is stored.
        let _ = self.ledger().remove_requests(self.desk.next_request);
        Ok(())
    }

    /// Warms a revision up and leaves it for the runner. Gives the record that will put it in force.
    pub fn prepare(&mut self, built: Built) -> (Change, Receiver<Vec<Text>>) {
        let (done, afresh) = mpsc::channel();
        let (warm_up, understudy) = self.past.warm(&self.builder, &built).unzip();
        let change =
            Change { revision: built.revision.clone().into(), warm_up: warm_up.map(Box::new) };
        self.past.predecessor = Some(built.program.as_predecessor());
        self.rules.send_replace(rule_names(&built.config));
        self.hatch.put(Prepared { built, understudy, done });
        (change, afresh)
    }

    /// Puts a checked revision in force as the next one, and waits until its topics are heard.
    /// The desk must already say what is to be said of it. If it cannot be stored it is not put in
    /// force, and the cause is given.
    fn enact(
        &mut self,
        mut built: Built,
        fresh: &Fresh,
        origin: &str,
    ) -> anyhow::Result<Option<String>> {
        built.revision.number = self.head.number + 1;
        let interest = Interest::of(&built.config);
        if let Err(error) = self.store(&built.revision, fresh, origin) {
            return Ok(Some(storing::unstored(&error)));
        }
        let (change, afresh) = self.prepare(built);
        let _ = self.intake.send(Errand::Configure(change));
        tell_afresh(&afresh.recv().context(Stopped)?);
        let (done, heard) = oneshot::channel();
        let _ = self.interests.send((interest, done));
        // Without a connection there is nothing to wait for, and then the sender is dropped.
        let _ = heard.blocking_recv();
        info!("revision {} is in force ({origin})", self.head.number);
        Ok(None)
    }

    /// Notes on the desk what is to be said of an item.
    fn note(&mut self, address: &Address, verdict: &Verdict) {
        let standing = self.desk.items.entry(address.clone()).or_default();
        (standing.answer, standing.as_of) = (verdict.json(), self.desk.head);
        self.answers.keep(&format!("config/{address}"), Some(&standing.answer));
        if let Some(cause) = &verdict.error {
            error!("config/{address} is refused: {}", Printable(cause));
        }
    }
}

/// The gateway stopped before a change was in force. Its next start finds the change stored.
#[derive(Debug, thiserror::Error)]
#[error("the gateway has stopped")]
pub struct Stopped;

/// Logs what is doubtful in files that were just read.
pub fn tell_warnings(Built { program, config, .. }: &Built) {
    let of_routes = config.faulty_route_files();
    program.warnings.iter().chain(&of_routes).for_each(|warning| warn!("{warning}"));
}

pub fn rule_names(config: &Config) -> BTreeSet<Text> {
    config.rules.iter().map(|rule| rule.name.clone()).collect()
}

pub fn tell_afresh(rules: &[Text]) {
    for rule in rules {
        warn!(
            "rules.{rule} has changed and is not warmed up, so it starts without what it was waiting for"
        );
    }
}
