//! Takes each request, from MQTT or from a command on this machine: it refuses what is not allowed,
//! passes changes on to the editor, and sees a command through to its answer.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, PoisonError};

use bytes::Bytes;
use tokio::sync::{mpsc, oneshot, watch};
use tokio::task::spawn_blocking;
use tracing::warn;
use weir_expr::unknown;

use super::answers::{Answers, Asker, Verdict};
use super::bell::Bell;
use super::editor::{Job, Porter, ROLLBACK};
use super::intake::Errand;
use super::keeper::Orders;
use super::throttle::LogLimit;
use crate::config::Control;
use crate::ingest;
use crate::model::command::{Action, Command, Obeyed};
use crate::model::{
    Alert, Digest, MAX_COMPONENT, MAX_MESSAGE, Notice, Printable, RecordId, Text, Time,
};
use crate::mqtt::{Receipt, Retention};
use crate::store::ledger::Request;
use crate::store::{Answer, Lookup, Queries, Query};

/// A request as it arrives.
pub struct Asked {
    pub request: Request,
    pub retention: Retention,
    pub asker: Asker,
    pub receipt: Receipt,
}

/// A command for the journal.
pub struct Submission {
    pub request: Request,
    pub receipt: Receipt,
    /// Gets what the pipeline made of it.
    pub outcome: oneshot::Sender<Obeyed>,
}

/// The commands that are in the journal, and that the pipeline has yet to reach.
#[derive(Clone, Default)]
pub struct Docket(Arc<Mutex<BTreeMap<RecordId, oneshot::Sender<Obeyed>>>>);

impl Docket {
    pub fn add(&self, record: RecordId, outcome: oneshot::Sender<Obeyed>) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).insert(record, outcome);
    }

    pub fn close(&self, obeyed: Obeyed) {
        let waiting = self.0.lock().unwrap_or_else(PoisonError::into_inner).remove(&obeyed.record);
        if let Some(outcome) = waiting {
            // Whoever asked may have given up.
            let _ = outcome.send(obeyed);
        }
    }
}

pub struct Clerk {
    pub control: Control,
    pub porter: Porter,
    /// The names of the rules in force.
    pub rules: watch::Receiver<BTreeSet<Text>>,
    pub follower: Follower,
    pub log: LogLimit,
}

/// Finds what a command was about, where no active alert has its id.
#[derive(Clone)]
pub struct Follower {
    pub answers: Arc<Answers>,
    pub errands: mpsc::UnboundedSender<Errand>,
    pub queries: Queries,
    pub keeper: Orders,
    pub runner: Arc<Bell>,
}

impl Clerk {
    /// Takes a request. A command comes back, to be journaled in its turn among the events.
    pub fn take(&mut self, asked: Asked) -> Option<Submission> {
        let Asked { request, retention, asker, receipt } = asked;
        let is_change = request.levels.starts_with("config/") || request.levels == ROLLBACK;
        let mut checked = self.admit(&request, retention, &asker, is_change);
        if checked.is_ok() && !is_change {
            checked = self.check_command(&request);
        }
        let (request, asker, receipt, cause) = match checked {
            Ok(()) if is_change => {
                let replayed = retention == Retention::Replayed;
                let (job, receipt) =
                    self.porter.carry(Job { request, replayed, asker }, receipt)?;
                (job.request, job.asker, receipt, "too many changes wait to be checked".to_owned())
            }
            Ok(()) => {
                let (outcome, obeyed) = oneshot::channel();
                tokio::spawn(self.follower.clone().follow(request.clone(), obeyed, asker));
                return Some(Submission { request, receipt, outcome });
            }
            Err(cause) => (request, asker, receipt, cause),
        };
        receipt.acknowledge();
        if let Some(more) = self.log.admit(std::time::Instant::now()) {
            let levels = &request.levels[..request.levels.floor_char_boundary(200)];
            warn!("refused {}: {}{more}", Printable(levels), Printable(&cause));
        }
        // An oversized payload is not worth the time that its hash would take from the stream.
        let mut verdict = Verdict::refused(cause);
        if request.payload.len() <= MAX_MESSAGE {
            verdict = verdict.on(Digest::of(&request.payload));
        }
        self.follower.answers.give(&request.levels, verdict, asker);
        None
    }

    fn admit(
        &self,
        Request { levels, payload }: &Request,
        retention: Retention,
        asker: &Asker,
        is_change: bool,
    ) -> Result<(), String> {
        let (needed, setting) =
            if is_change { (Control::All, "all") } else { (Control::Commands, "commands") };
        if matches!(asker, Asker::Mqtt(_)) && self.control < needed {
            return Err(format!(
                "this gateway does not take that over MQTT. To allow it, set [gateway] control = \
                 \"{setting}\" in its files and restart it; the broker's rights then decide who may"
            ));
        }
        if levels.starts_with("command/") && retention != Retention::Live {
            return Err("a retained command is ignored; send it without the flag".to_owned());
        }
        let limit = if levels.starts_with("config/plugins/") { MAX_COMPONENT } else { MAX_MESSAGE };
        if payload.len() > limit {
            return Err(format!(
                "it has {} bytes, and the limit is {} MiB",
                payload.len(),
                limit >> 20
            ));
        }
        Ok(())
    }

    fn check_command(&self, Request { levels, payload }: &Request) -> Result<(), String> {
        let verb = levels.strip_prefix("command/").unwrap_or(levels);
        let command = Command::parse(verb, &ingest::read_payload(payload)?.unwrap_or_default())?;
        let (Action::Silence(scope, span), rules) = (command.action, self.rules.borrow()) else {
            return Ok(());
        };
        let known = || rules.iter().map(Text::as_str).chain(Notice::RULES.iter().copied());
        // Whoever misspells a rule must not go away believing it silent.
        match scope.rule.filter(|rule| span.micros() > 0 && known().all(|known| known != rule)) {
            Some(rule) => Err(unknown("rule", &rule, known())),
            None => Ok(()),
        }
    }
}

impl Follower {
    async fn follow(self, request: Request, obeyed: oneshot::Receiver<Obeyed>, asker: Asker) {
        let verdict = match self.outcome(&request, obeyed).await {
            Ok(()) => Verdict::done(None),
            Err(cause) => Verdict::refused(cause),
        };
        self.answers.give(&request.levels, verdict.on(Digest::of(&request.payload)), asker);
    }

    async fn outcome(
        &self,
        request: &Request,
        mut obeyed: oneshot::Receiver<Obeyed>,
    ) -> anyhow::Result<()> {
        loop {
            let Ok(Obeyed { command, found, at, .. }) = obeyed.await else {
                anyhow::bail!("the gateway is stopping, and will do it at its next start");
            };
            let id = match &command.action {
                _ if found => return Ok(()),
                Action::Ack(id) | Action::Clear(id) => id.clone(),
                Action::Silence(..) => anyhow::bail!("there are too many silences; end some"),
            };
            let alert = self.look_up(id.clone()).await?;
            if alert.id == id {
                return self.amend(alert, command, at).await;
            }
            let Command { by, note, .. } = command;
            let whole = serde_json::json!({ "alert": alert.id, "by": by, "note": note });
            let request = Request { payload: Bytes::from(whole.to_string()), ..request.clone() };
            let outcome;
            (outcome, obeyed) = oneshot::channel();
            let again = Submission { request, receipt: Receipt::UNWANTED, outcome };
            let _ = self.errands.send(Errand::Submit(again));
        }
    }

    async fn look_up(&self, id: Text) -> anyhow::Result<Alert> {
        self.keeper.commit().await;
        let (queries, query) = (self.queries.clone(), Query::Alert(id.clone()));
        match spawn_blocking(move || queries.ask(&query)).await?? {
            Answer::Alert(Lookup::Found(case)) => Ok(case.alert),
            Answer::Alert(Lookup::Ambiguous { .. }) => {
                anyhow::bail!("several alerts have an id that starts with {id:?}; give more of it")
            }
            _ => anyhow::bail!("no alert has an id that starts with {id:?}"),
        }
    }

    /// An alert that has cleared can still be acknowledged, which only the history shows.
    async fn amend(&self, mut alert: Alert, command: Command, at: Time) -> anyhow::Result<()> {
        if matches!(command.action, Action::Ack(_)) && alert.acked.is_none() {
            alert.acked = Some(at);
            alert.handling.acked = Some(command.signature());
            self.keeper.amend(alert).await;
        }
        Ok(())
    }
}
