//! One active alert, and the outputs that tell of its changes.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::AskedKey;
use super::policy::Policy;
use super::suppressors::Root;
use crate::engine::reporter::Blank;
use crate::engine::slice::Slice;
use crate::model::plugin::{ReportKind, size};
use crate::model::{Alert, AlertChange, Event, Handling, Key, Output, Signature, Text, Time};

/// What a report says of its alert.
#[derive(Clone, Copy, Debug)]
pub struct Raising<'a> {
    pub key: &'a Key,
    pub kind: ReportKind,
    pub blank: &'a Blank,
    pub message: &'a Text,
    pub asked: &'a [AskedKey],
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Active {
    pub alert: Alert,
    /// The fields and data of its first report, and until it is announced the causes too.
    pub first: Blank,
    /// The ordinal of that report.
    pub ordinal: u64,
    /// The keys that `unless` asked for at that report.
    pub asked: Box<[AskedKey]>,
    /// The time of its latest report, and the ordinal of the last one to come.
    pub latest: (Time, u64),
    /// The time of its latest report that has no end.
    pub latest_moment: Option<Time>,
    /// The time of the latest event behind any of its reports, and the rule that made that event.
    pub evidence: (Time, Option<Text>),
    /// The end of a report is still to come.
    pub open: bool,
    /// It would have cleared but for its latch.
    pub over: bool,
    /// When it was last announced or escalated; while suppressed, the earliest that it can be.
    pub told: Time,
    /// The alerts that suppress it.
    pub waits_for: Option<Root>,
    /// The end of the silence that keeps back its announcement or escalation.
    pub silenced_until: Option<Time>,
    /// Roughly how many bytes it took when it was raised.
    #[serde(default)]
    pub size: u32,
}

impl Active {
    /// An alert that has counted no report yet.
    pub fn new(raising: Raising, policy: &Policy, ordinal: u64, slice: &mut Slice) -> Self {
        let mut event = Event { kind: "alert.raised".into(), ..raising.blank.event.clone() };
        slice.identify(&mut event);
        let alert = Alert {
            id: event.id.clone(),
            rule: event.rule().cloned().unwrap_or_default(),
            key: raising.key.clone(),
            severity: policy.severity,
            message: raising.message.clone(),
            description: policy.description.clone(),
            zone: event.zone.clone(),
            subject: event.subject.clone(),
            raised: event.time,
            cleared: None,
            acked: None,
            suppressed: false,
            count: 0,
            handling: Handling::default(),
        };
        Self {
            latest: (alert.raised, ordinal),
            told: alert.raised,
            alert,
            first: Blank { event, causes: [].into() },
            ordinal,
            asked: raising.asked.into(),
            latest_moment: None,
            evidence: (Time::MIN, None),
            open: false,
            over: false,
            waits_for: None,
            silenced_until: None,
            size: 0,
        }
    }

    /// Sets its size. The table has a copy of its key in each of five indexes.
    pub fn measure(&mut self) {
        let events = self.first.causes.iter().map(|cause| &**cause).chain([&self.first.event]);
        let size = size_of::<Self>()
            + events.map(size::of_event).sum::<usize>()
            + self.alert.message.len()
            + 6 * self.alert.key.as_bytes().len()
            + self.asked.iter().map(|(_, key)| key.as_bytes().len()).sum::<usize>();
        self.size = size.try_into().unwrap_or(u32::MAX);
    }

    /// Its `alert.raised` event, with the data as it is now.
    pub fn announcement(&self) -> Event {
        Event { data: self.alert.data(&self.first.event.data), ..self.first.event.clone() }
    }

    /// Puts out a change with a new event of this type.
    pub fn announce(
        &self,
        kind: &'static str,
        time: Time,
        cause: Option<&Arc<Event>>,
        signature: Option<&Signature>,
        rank: u32,
        slice: &mut Slice,
    ) {
        let Blank { mut event, causes } = self.first.again(time, cause);
        (event.kind, event.data) = (kind.into(), self.alert.data(&event.data));
        signature.into_iter().for_each(|signature| signature.sign(&mut event.data));
        slice.identify(&mut event);
        self.tell(time, Some(event), causes, rank, slice);
    }

    /// Puts out a change.
    pub fn tell(
        &self,
        time: Time,
        event: Option<Event>,
        causes: Arc<[Arc<Event>]>,
        rank: u32,
        slice: &mut Slice,
    ) {
        let place = slice.place(time, rank);
        let change = AlertChange { alert: self.alert.clone(), event: event.map(Arc::new), causes };
        slice.outputs.push((place, Output::Alert(change.into())));
    }
}
