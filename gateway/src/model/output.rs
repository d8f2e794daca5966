//! What comes out of the pipeline.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Alert, Duration, Event, Printable, RecordId, Text, Time};

/// One result of the pipeline.
#[derive(Clone, Debug, PartialEq)]
pub enum Output {
    /// A rule made an event.
    Event(Derived),
    /// An alert was raised, counted or cleared.
    Alert(Box<AlertChange>),
    /// An input came after the watermark had passed its time.
    Late(Arc<Event>),
    /// A message, or one of the events in it, could not be read.
    Rejected(Rejection),
    /// Something that the operator should know.
    Notice(Notice),
}

impl Output {
    /// The event that subscribers get for it on `events/` or `alerts/`, and that a replay prints.
    pub fn published(&self) -> Option<&Event> {
        match self {
            Self::Event(derived) => derived.publish.then_some(&*derived.event),
            Self::Alert(change) => change.event.as_deref().filter(|_| !change.alert.suppressed),
            Self::Late(_) | Self::Rejected(_) | Self::Notice(_) => None,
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
    /// The `alert.*` event that announces the change. A further report that is only counted has none.
    pub event: Option<Arc<Event>>,
    /// The events that brought the change about.
    pub causes: Arc<[Arc<Event>]>,
}

/// Input that could not be read.
#[derive(Clone, Debug, PartialEq)]
pub struct Rejection {
    /// The record of the message.
    pub record: RecordId,
    /// Its topic.
    pub topic: Text,
    /// What is wrong with it, and where.
    pub reason: String,
    /// The start of its payload.
    pub excerpt: String,
}

/// Trouble that is not the fault of any one message. Each is told once, or seldom.
#[derive(Clone, Debug, PartialEq)]
pub enum Notice {
    /// A device's times are not believed, and its events get their arrival time.
    WrongClock {
        /// The device.
        source: Text,
        /// How far its clock is ahead.
        ahead: Duration,
    },
    /// A rule's plugin failed.
    Fault {
        /// The rule or filter, as in `rules.overheat`.
        name: Text,
        /// Where in the stream.
        at: Time,
        /// What happened.
        cause: String,
        /// What that cost.
        loss: &'static str,
    },
    /// A rule reached one of its limits.
    Limit {
        /// The rule or filter, as in `rules.overheat`.
        name: Text,
        /// What was lost, and which setting to raise.
        loss: &'static str,
    },
}

impl fmt::Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::WrongClock { source, ahead } => {
                let side = if *ahead > Duration::ZERO { "ahead" } else { "behind" };
                let error = Duration::from_secs(ahead.abs().secs().round() as i64);
                write!(
                    f,
                    "the clock of {} is {error} {side}, so its events get their arrival time",
                    Printable(source)
                )
            }
            Self::Fault { name, at, cause, loss } => {
                write!(f, "{name}: the plugin failed at {at}: {}; {loss}", Printable(cause))
            }
            Self::Limit { name, loss } => write!(f, "{name}: {loss}"),
        }
    }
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
