//! What comes out of the pipeline.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::command::Obeyed;
use super::plugin::Request;
use super::{Alert, Event, Notice, Text};

/// One result of the pipeline.
#[derive(Clone, Debug, PartialEq)]
pub enum Output {
    /// A rule made an event.
    Event(Derived),
    /// An alert was raised, counted, announced, acknowledged, escalated or cleared.
    Alert(Box<AlertChange>),
    /// A context has too many values, and has forgotten the one that this event announced.
    Forgotten(Arc<Event>),
    /// An input came after the watermark had passed its time.
    Late(Arc<Event>),
    /// A message, or one of the events in it, could not be read.
    Rejected(Rejection),
    /// A decoder wants this published, and may have it. It is not to be retained.
    Request(Request),
    /// Something that the operator should know.
    Notice(Notice),
    /// A command was taken. It follows the changes that the command made.
    Obeyed(Box<Obeyed>),
    /// From here on these rules are in force: the text of each, by its name.
    Rules(Arc<BTreeMap<Text, Text>>),
}

impl Output {
    /// The event that subscribers get for it on `events/` or `alerts/`, and that a replay prints.
    pub fn published(&self) -> Option<&Event> {
        match self {
            Self::Event(derived) => derived.publish.then_some(&*derived.event),
            Self::Alert(change) => change.event.as_deref().filter(|_| !change.alert.suppressed),
            _ => None,
        }
    }
}

/// An event that a rule made, with its evidence.
#[derive(Clone, Debug, PartialEq)]
pub struct Derived {
    /// The event.
    pub event: Arc<Event>,
    /// The events that its `causes` name. Each derived one among them was an earlier output.
    pub causes: Arc<[Arc<Event>]>,
    /// Whether it is for subscribers, or only for other rules and the history.
    pub publish: bool,
}

/// A change of an alert.
#[derive(Clone, Debug, PartialEq)]
pub struct AlertChange {
    /// The alert after the change.
    pub alert: Alert,
    /// The `alert.*` event of the change, which is published unless the alert is suppressed. There
    /// is none if only the count changed, or the reason for its suppression.
    pub event: Option<Arc<Event>>,
    /// The events that brought the change about.
    pub causes: Arc<[Arc<Event>]>,
}

/// Input that could not be read.
#[derive(Clone, Debug, PartialEq)]
pub struct Rejection {
    /// The topic of the message.
    pub topic: Text,
    /// What is wrong with it, and where.
    pub reason: String,
    /// The start of its payload.
    pub excerpt: String,
}

/// What the pipeline has taken in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counts {
    /// Messages.
    pub received: u64,
    /// Events that were accepted, late ones included.
    pub events: u64,
    /// Events that were late.
    pub late: u64,
    /// Messages and events that could not be read.
    pub rejected: u64,
    /// Events that had come before.
    pub duplicates: u64,
}
