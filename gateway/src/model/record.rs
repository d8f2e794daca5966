//! Records: all that the pipeline ever learns of the world, and all that the journal holds.

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::{Duration, Revision, Text, Time, WarmUp};

/// The largest payload that is read. A larger one is rejected.
pub const MAX_MESSAGE: usize = 1 << 20;

/// A clock with no battery starts in 1970, and nothing live is older than this.
pub const YEAR_2000: Time = Time::from_secs(946_684_800);

/// Where the journal has a record. Later records have greater ids.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct RecordId(pub u64);

/// One step of the pipeline. The same records always give the same outputs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Record {
    /// A message arrived.
    Message(Message),
    /// A message of more than [`MAX_MESSAGE`] bytes arrived. Its payload holds only the first few.
    Oversized {
        /// The message, cut short.
        message: Message,
        /// How long its payload was.
        len: u64,
    },
    /// The clock reached this time.
    Clock(Time),
    /// Another configuration came into force.
    Configure {
        /// The clock at that moment.
        at: Time,
        /// The configuration.
        revision: Box<Revision>,
        /// How its changed rules come by their state, if any do.
        warm_up: Option<Box<WarmUp>>,
    },
    /// A message came again that the journal already has.
    Redelivered(Time),
    /// Messages may have been missed from one time to another.
    Gap {
        /// The clock, which has stood still since the gap began.
        at: Time,
        /// When it ended.
        until: Time,
    },
}

impl Record {
    /// What the clock read. It never goes back from one record of a journal to the next.
    pub fn time(&self) -> Time {
        match self {
            Self::Message(message) | Self::Oversized { message, .. } => message.received,
            Self::Clock(at) | Self::Redelivered(at) => *at,
            Self::Configure { at, .. } | Self::Gap { at, .. } => *at,
        }
    }

    /// What wall time was. In a backlog that is ahead of the clock, and so are the events.
    pub fn wall_time(&self) -> Time {
        match self {
            Self::Message(message) | Self::Oversized { message, .. } => {
                message.received + message.postmark.lag
            }
            Self::Gap { until, .. } => *until,
            other => other.time(),
        }
    }
}

/// An MQTT message as it arrived.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Message {
    /// The gateway's clock when it arrived.
    pub received: Time,
    /// Its topic. Empty for an event that a replay read from a file.
    pub topic: Text,
    /// Its payload.
    pub payload: Bytes,
    /// The broker sent it from its store of retained messages, on subscribing.
    pub retained: bool,
    /// What only a live gateway knows of it.
    pub postmark: Postmark,
}

/// How a message came to a live gateway.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Postmark {
    /// What its sender would send it again under.
    pub ticket: Option<Ticket>,
    /// How far the gateway's clock was behind wall time, as it is while a backlog comes in.
    pub lag: Duration,
    /// How long after its arrival an event is put that has no time of its own.
    pub undated: Duration,
    /// How far the system's clock was ahead of wall time, after a step that is not followed yet.
    pub skew: Duration,
    /// The system's clock may be wrong, so a device that differs from it is not to blame.
    pub doubt: bool,
}

impl Postmark {
    /// That of a message to which nothing unusual happened.
    pub const BLANK: Self = Self {
        ticket: None,
        lag: Duration::ZERO,
        undated: Duration::ZERO,
        skew: Duration::ZERO,
        doubt: false,
    };
}

/// What the sender of a message at QoS 1 or 2 knows it by, until it is acknowledged.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ticket {
    /// A hash of a client id, or zero for an external broker.
    pub sender: u32,
    /// The packet id.
    pub packet: u16,
}
