//! What the gateway says to whoever asks for a change or gives a command.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Mutex, MutexGuard, PoisonError};

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use tokio::sync::{Notify, oneshot};

use crate::model::{Digest, topic};
use crate::mqtt::{MAX_BATCH, Publication, Response};

/// How many answers wait for a broker that is away. Beyond that the oldest go.
const MOST_WAITING: usize = 10_000;
/// The bytes of a request's topic that its answer's repeats: more than any good one has.
const MAX_LEVELS: usize = 300;
/// The bytes of an error, which may quote what was sent.
const MAX_ERROR: usize = 2_000;
/// The levels on which an answer would pass for something else.
const TAKEN: &[&str] = &[
    "in", "config", "command", "applied", "events", "context", "alerts", "active", "late",
    "rejected", "status", "tick",
];

/// What came of a request.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Verdict {
    /// Whether it was done.
    pub ok: bool,
    /// The revision in force after a change.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revision: Option<u64>,
    /// The revision that a rollback went back to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub restores: Option<u64>,
    /// Why it was not done.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// The item with which it will be tried again, once that is set.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub waits_for: Option<String>,
    /// What is allowed, but may not be meant.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// That of the request's payload, by which a sender knows its own answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sha256: Option<String>,
}

impl Verdict {
    pub(super) fn done(revision: Option<u64>) -> Self {
        Self { ok: true, revision, ..Self::default() }
    }

    pub(super) fn refused(cause: impl ToString) -> Self {
        let mut error = cause.to_string();
        error.truncate(error.floor_char_boundary(MAX_ERROR));
        Self { error: Some(error), ..Self::default() }
    }

    pub(super) fn on(self, payload: Digest) -> Self {
        Self { sha256: Some(payload.to_string()), ..self }
    }

    pub(super) fn json(&self) -> String {
        serde_json::json!(self).to_string()
    }
}

/// Who waits for an answer, beside whoever follows `applied/`.
pub enum Asker {
    Mqtt(Option<Response>),
    /// A command on this machine.
    Local(oneshot::Sender<Verdict>),
}

/// The topic, below a gateway's prefix, on which a request on these levels is answered.
pub fn answer_levels(levels: &str) -> String {
    let levels = levels.strip_prefix("config/").unwrap_or(levels);
    format!("applied/{}", &levels[..levels.floor_char_boundary(MAX_LEVELS)])
}

/// Answers on their way to the broker. They skip the outbox: those that last are in the ledger,
/// and are published again on each connection.
pub struct Answers {
    prefix: String,
    state: Mutex<State>,
    changed: Notify,
}

#[derive(Default)]
struct State {
    lasting: BTreeMap<String, Bytes>,
    waiting: VecDeque<Publication>,
}

impl Answers {
    pub fn new(gateway: &str) -> Self {
        Self { prefix: topic::prefix(gateway), state: Mutex::default(), changed: Notify::new() }
    }

    /// Answers a request that came on these levels.
    pub fn give(&self, levels: &str, verdict: Verdict, asker: Asker) {
        let answer = Publication {
            topic: self.topic(levels),
            payload: verdict.json().into(),
            retain: levels.starts_with("config/"),
            ..Publication::default()
        };
        let mut state = self.lock();
        state.waiting.push_back(answer.clone());
        match asker {
            // It may have given up.
            Asker::Local(command) => drop(command.send(verdict)),
            Asker::Mqtt(Some(Response { topic, correlation })) if self.is_free(&topic) => {
                state.waiting.push_back(Publication {
                    topic,
                    retain: false,
                    correlation,
                    ..answer
                });
            }
            Asker::Mqtt(_) => {}
        }
        let excess = state.waiting.len().saturating_sub(MOST_WAITING);
        state.waiting.drain(..excess);
        self.changed.notify_one();
    }

    /// Sets what is said of an item on each connection, or with none says no more of it.
    pub fn keep(&self, levels: &str, answer: Option<&str>) {
        let (topic, lasting) = (self.topic(levels), &mut self.lock().lasting);
        match answer {
            Some(answer) => lasting.insert(topic, answer.to_owned().into()),
            None => lasting.remove(&topic),
        };
    }

    /// Publishes the lasting answers again, for a broker that may have forgotten them.
    pub fn repeat(&self) {
        let State { lasting, waiting } = &mut *self.lock();
        let again = lasting.iter().map(|(topic, payload)| Publication {
            topic: topic.clone(),
            payload: payload.clone(),
            retain: true,
            ..Publication::default()
        });
        *waiting = again.chain(waiting.drain(..)).collect();
    }

    /// The next to publish.
    pub fn take(&self) -> Vec<Publication> {
        let waiting = &mut self.lock().waiting;
        waiting.drain(..waiting.len().min(MAX_BATCH)).collect()
    }

    /// Waits until [`Self::take`] may have more.
    pub async fn changed(&self) {
        self.changed.notified().await;
    }

    fn topic(&self, levels: &str) -> String {
        format!("{}{}", self.prefix, answer_levels(levels))
    }

    /// A broker hangs up on a topic that is no topic, and a gateway's own must not be forged.
    fn is_free(&self, topic: &str) -> bool {
        let own = topic.strip_prefix("weir/").and_then(|rest| rest.split('/').nth(1));
        !topic.is_empty()
            && !topic.starts_with('$')
            && !topic.contains(|char: char| char.is_control() || "+#".contains(char))
            && !own.is_some_and(|level| TAKEN.contains(&level))
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn topics(response: &str) -> Vec<String> {
        let answers = Answers::new("main");
        let response = Response { topic: response.to_owned(), correlation: None };
        answers.give("config/rules/a", Verdict::done(Some(1)), Asker::Mqtt(Some(response)));
        answers.take().into_iter().map(|answer| answer.topic).collect()
    }

    #[test]
    fn a_response_topic_cannot_make_the_gateway_forge_a_message() {
        assert_eq!(topics("panel/7"), ["weir/main/applied/rules/a", "panel/7"]);
        for forged in ["weir/main/active/fire", "weir/other/config/rules/a", "a/#", "$SYS/x", ""] {
            assert_eq!(topics(forged), ["weir/main/applied/rules/a"], "{forged}");
        }
    }
}
