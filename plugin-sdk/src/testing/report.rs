//! A report, unpacked for a test to look at.

use std::collections::BTreeMap;

use weir_expr::{Event, Key, Map, Time, Value, pack};

use crate::ReportKind;
use crate::wit::{self, Binding, NamedValues};

/// What a plugin reported. The fields are those of `report` in `wit/plugin.wit`.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs, reason = "the contract documents each")]
pub struct Report {
    pub kind: ReportKind,
    pub time: Time,
    pub key: Key,
    pub causes: Vec<Event>,
    pub causes_omitted: u64,
    pub current: Option<Event>,
    pub events: BTreeMap<String, Event>,
    pub values: Map,
    pub fields: Map,
    /// Each one's type, fields and data.
    pub own_events: Vec<(String, Map, Map)>,
    /// Each one's name, key and value.
    pub own_contexts: Vec<(String, Value, Value)>,
    pub uncertain: bool,
}

impl From<wit::Report> for Report {
    fn from(report: wit::Report) -> Self {
        let own_event = |own: wit::OwnEvent| (own.type_, map(own.fields), map(own.data));
        let own_context = |own: wit::OwnContext| (own.name, value(&own.key), value(&own.value));
        Self {
            kind: report.kind,
            time: Time::from_micros(report.time),
            key: Key::from_bytes(&report.key),
            causes: report.causes.iter().map(|cause| event(cause)).collect(),
            causes_omitted: report.causes_omitted,
            current: report.current.map(bound),
            events: report.events.into_iter().map(|(name, event)| (name, bound(event))).collect(),
            values: map(report.values),
            fields: map(report.fields),
            own_events: report.own_events.into_iter().map(own_event).collect(),
            own_contexts: report.own_contexts.into_iter().map(own_context).collect(),
            uncertain: report.uncertain,
        }
    }
}

fn event(bytes: &[u8]) -> Event {
    pack::read_event(bytes).expect("a packed event")
}

fn bound(binding: Binding) -> Event {
    Event { time: Time::from_micros(binding.time), ..event(&binding.event) }
}

fn value(bytes: &[u8]) -> Value {
    pack::read_value(bytes).expect("a packed value")
}

fn map(values: NamedValues) -> Map {
    values.iter().map(|(name, bytes)| (name.as_str(), value(bytes))).collect()
}
