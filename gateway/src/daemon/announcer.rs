//! Says what the pipeline put out: as messages on the gateway's topics, or in the log.

use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use serde::Serialize;
use serde_json::json;
use tracing::{info, warn};

use super::clock::system_time;
use super::levels::topic_of;
use super::throttle::{LogLimit, Throttle};
use crate::config::Qos;
use crate::model::{Alert, Event, Key, Origin, Output, Printable, Rejection, Text, topic};
use crate::store::Outgoing;

/// What the type of a context's events starts with.
const CONTEXT: &str = "context.";

/// What `late` and `rejected` each carry in a second: more than a person reads, and little beside
/// the flood from a broken device.
const PER_SECOND: usize = 100;
/// The bytes of a device's text that the log shows.
const LOGGED_TEXT: usize = 300;

/// What a decoder asks of a device is soon out of date, and it asks again if it must.
const REQUEST_LIFE: crate::model::Duration = crate::model::Duration::from_secs(10);

pub struct Announcer {
    prefix: String,
    late: Throttle<Arc<Event>>,
    rejected: Throttle<Rejection>,
    alert_log: LogLimit,
    rejection_log: LogLimit,
    late_log: LogLimit,
    messages: Vec<Outgoing>,
}

impl Announcer {
    pub fn new(gateway: &str) -> Self {
        Self {
            prefix: topic::prefix(gateway),
            late: Throttle::new(PER_SECOND, Duration::from_secs(1)),
            rejected: Throttle::new(PER_SECOND, Duration::from_secs(1)),
            alert_log: LogLimit::new(),
            rejection_log: LogLimit::new(),
            late_log: LogLimit::new(),
            messages: Vec::new(),
        }
    }

    pub fn announce(&mut self, output: &Output, now: Instant) {
        match output {
            Output::Event(derived) if derived.publish => self.event(&derived.event),
            Output::Event(_) | Output::Obeyed(_) | Output::Rules(_) => {}
            Output::Forgotten(announcement) => self.context(announcement, Bytes::new()),
            Output::Alert(change) => {
                if let Some(event) = output.published() {
                    self.alert(&change.alert, event, now);
                }
            }
            Output::Late(event) => {
                if let Some(more) = self.late_log.admit(now) {
                    let (kind, source) = (brief(&event.kind), brief(&event.source));
                    warn!(
                        "{kind} from {source} at {} came late, so only rules that accept that get it{more}",
                        event.time
                    );
                }
                let passed = self.late.offer(event.clone(), now);
                self.late(passed);
            }
            Output::Rejected(rejection) => {
                if let Some(more) = self.rejection_log.admit(now) {
                    let (topic, reason) = (brief(&rejection.topic), brief(&rejection.reason));
                    warn!("rejected a message on {topic}: {reason}{more}");
                }
                let passed = self.rejected.offer(rejection.clone(), now);
                self.rejected(passed);
            }
            Output::Request(request) => self.messages.push(Outgoing {
                topic: request.topic.clone(),
                payload: request.payload.clone(),
                qos: Qos::AtMostOnce,
                expires: Some(system_time() + REQUEST_LIFE),
                ..Outgoing::default()
            }),
            Output::Notice(notice) => warn!("{notice:#}"),
        }
    }

    /// Publishes an active alert again, for a broker that may have forgotten it.
    pub fn repeat(&mut self, alert: &Alert, raised: &Event) {
        if !alert.suppressed {
            self.messages.push(self.active(alert, payload(raised)));
        }
    }

    /// Puts a message that was made elsewhere in its place among the others.
    pub fn add(&mut self, message: Outgoing) {
        self.messages.push(message);
    }

    /// The messages that are to go out by now.
    pub fn take(&mut self, now: Instant) -> Vec<Outgoing> {
        let (late, rejected) = (self.late.release(now), self.rejected.release(now));
        self.late(late);
        self.rejected(rejected);
        std::mem::take(&mut self.messages)
    }

    /// When [`Self::take`] will have more, even without further outputs.
    pub fn due(&self) -> Option<Instant> {
        self.late.due().into_iter().chain(self.rejected.due()).min()
    }

    /// A `context.*` event is the value of its context, and is retained.
    pub fn event(&mut self, event: &Event) {
        if event.kind.starts_with(CONTEXT) {
            return self.context(event, payload(event));
        }
        let topic = self.topic("events", &event.kind, None);
        self.messages.push(Outgoing { topic, payload: payload(event), ..Outgoing::default() });
    }

    /// Retains this on the topic of the value that an event announced. An empty one removes it.
    fn context(&mut self, announcement: &Event, payload: Bytes) {
        let (name, key) = context_slot(announcement);
        let topic = self.topic("context", name, key.as_ref());
        self.messages.push(Outgoing { topic, payload, retain: true, ..Outgoing::default() });
    }

    fn alert(&mut self, alert: &Alert, event: &Event, now: Instant) {
        let (topic, payload) = (self.topic("alerts", &alert.rule, None), payload(event));
        let state = match event.kind.as_str() {
            "alert.raised" => payload.clone(),
            "alert.cleared" => Bytes::new(),
            _ => self::payload(&as_raised(alert, event)),
        };
        self.messages.push(Outgoing { topic, payload, alert: true, ..Outgoing::default() });
        self.messages.push(Outgoing { alert: true, ..self.active(alert, state) });
        if let Some(more) = self.alert_log.admit(now) {
            let Alert { id, rule, severity, message, .. } = alert;
            info!("{} {id} ({rule}, {severity}): {}{more}", event.kind, brief(message));
        }
    }

    fn active(&self, alert: &Alert, payload: Bytes) -> Outgoing {
        let topic = self.topic("active", &alert.rule, Some(&alert.key));
        Outgoing { topic, payload, retain: true, ..Outgoing::default() }
    }

    fn late(&mut self, passed: Option<(Arc<Event>, u64)>) {
        if let Some((event, left_out)) = passed {
            let mut body = json!(*event);
            if let Origin::Input { received, .. } = event.origin {
                body["received"] = json!(received);
            }
            self.sample("late", body, left_out);
        }
    }

    fn rejected(&mut self, passed: Option<(Rejection, u64)>) {
        if let Some((Rejection { topic, reason, excerpt }, left_out)) = passed {
            let body = json!({ "topic": topic, "reason": reason, "excerpt": excerpt });
            self.sample("rejected", body, left_out);
        }
    }

    fn sample(&mut self, level: &str, mut body: serde_json::Value, left_out: u64) {
        if left_out > 0 {
            body["left_out"] = left_out.into();
        }
        let topic = [&self.prefix, level].into_iter().collect();
        self.messages.push(Outgoing { topic, payload: payload(&body), ..Outgoing::default() });
    }

    fn topic(&self, level: &str, name: &str, key: Option<&Key>) -> Text {
        topic_of(&self.prefix, level, name, key)
    }
}

/// The name of the context that an event announces, and which of its values.
pub fn context_slot(announcement: &Event) -> (&str, Option<Key>) {
    let name = announcement.kind.strip_prefix(CONTEXT).unwrap_or_default();
    (name, announcement.data.get("key").filter(|key| !key.is_null()).map(Key::new))
}

/// What `active/` says after an acknowledgement or escalation: the alert's own id and time, with
/// the data as it is now.
fn as_raised(alert: &Alert, change: &Event) -> Event {
    let mut raised = Event { kind: "alert.raised".into(), ..change.clone() };
    (raised.id, raised.time) = (alert.id.clone(), alert.handling.released.unwrap_or(alert.raised));
    raised
}

fn brief(text: &str) -> Printable<&str> {
    Printable(&text[..text.floor_char_boundary(LOGGED_TEXT)])
}

fn payload(value: &impl Serialize) -> Bytes {
    serde_json::to_vec(value).expect("every key of an output is text").into()
}
