//! What a broker hands to the gateway.

use bytes::Bytes;
use tokio::sync::oneshot;

use crate::model::topic::Role;
use crate::model::{MAX_MESSAGE, Message, Postmark, Record, Text, Ticket, Time};

/// How much of an oversized payload is kept, to tell what it was.
const EXCERPT: usize = 256;

/// What comes in from the broker, in the order in which it happened.
#[derive(Debug)]
pub enum Input {
    /// A message that the gateway wants.
    Message(Arrival, Receipt),
    /// A message on `config/…` or `command/…`.
    Request(Box<Incoming>, Receipt),
    /// A message on `tick`.
    Marker(Bytes, Receipt),
    /// The subscriptions of another configuration are in place, but for these.
    Resubscribed(Vec<String>),
    /// The subscriptions are in place, but for any that the broker refused.
    Subscribed {
        /// The broker kept the session, and may be sending what it queued meanwhile.
        resumed: bool,
        /// The filters that it refused.
        refused: Vec<String>,
    },
    /// The connection is gone.
    Lost,
}

/// A message as a broker gives it.
#[derive(Clone, Debug)]
pub struct Incoming {
    /// Its topic.
    pub topic: Text,
    /// Its payload.
    pub payload: Bytes,
    /// Whether it is one that the broker keeps.
    pub retention: Retention,
    /// Where its sender wants the answer.
    pub response: Option<Response>,
    /// The MQTT 5 user properties with which an external broker gave it.
    pub labels: Vec<(String, String)>,
    /// What its sender knows it by, if it waits for an acknowledgement.
    pub delivery: Option<Delivery>,
}

/// One attempt to deliver a message at QoS 1 or 2.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Delivery {
    /// A hash of the client id that packet ids belong to, or zero for an external broker.
    pub sender: u64,
    /// The packet id.
    pub packet: u16,
    /// The sender has set DUP: it may have been received before.
    pub again: bool,
}

impl Delivery {
    /// What every attempt to deliver the message has in common.
    pub fn ticket(self) -> Ticket {
        Ticket { sender: self.sender as u32, packet: self.packet }
    }
}

/// How a message stands to the broker's store of retained ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Retention {
    /// It is news. An external broker does not tell whether it keeps it too.
    Live,
    /// It is news, and is kept.
    Kept,
    /// It comes from that store, on subscribing.
    Replayed,
}

/// An MQTT 5 response topic.
#[derive(Clone, Debug)]
pub struct Response {
    /// The topic.
    pub topic: String,
    /// What the answer carries back.
    pub correlation: Option<Bytes>,
}

impl Incoming {
    /// What it is to a gateway for which its topic has this role.
    pub(super) fn into_input(self, role: Role, receipt: Receipt) -> Input {
        match role {
            Role::Command | Role::Config => Input::Request(Box::new(self), receipt),
            Role::Output => Input::Marker(self.payload, receipt),
            Role::Input | Role::Child | Role::Foreign => {
                Input::Message(Arrival::new(self), receipt)
            }
        }
    }
}

/// A message that has yet to get its arrival time.
#[derive(Debug)]
pub struct Arrival {
    /// Its topic.
    pub topic: Text,
    /// What is kept of its payload.
    pub payload: Bytes,
    /// What its sender knows it by.
    pub delivery: Option<Delivery>,
    len: usize,
    retained: bool,
}

impl Arrival {
    fn new(Incoming { topic, payload, retention, delivery, .. }: Incoming) -> Self {
        let len = payload.len();
        // A copy, since a slice would keep the whole payload in memory.
        let payload = match len > MAX_MESSAGE {
            true => Bytes::copy_from_slice(&payload[..EXCERPT]),
            false => payload,
        };
        Self { topic, payload, delivery, len, retained: retention == Retention::Replayed }
    }

    /// Its record for the journal.
    pub fn into_record(self, received: Time, postmark: Postmark) -> Record {
        let Self { topic, payload, delivery, len, retained } = self;
        let postmark = Postmark { ticket: delivery.map(Delivery::ticket), ..postmark };
        let message = Message { received, topic, payload, retained, postmark };
        match len > MAX_MESSAGE {
            true => Record::Oversized { message, len: len as u64 },
            false => Record::Message(message),
        }
    }
}

/// The right to acknowledge a message. If it is dropped, the sender keeps the message.
#[derive(Debug)]
pub struct Receipt(Option<oneshot::Sender<()>>);

impl Receipt {
    /// For a message whose sender waits for nothing, as at QoS 0.
    pub const UNWANTED: Self = Self(None);

    /// Whether its sender waits for it.
    pub fn is_awaited(&self) -> bool {
        self.0.is_some()
    }

    pub(crate) fn awaited() -> (Self, oneshot::Receiver<()>) {
        let (sender, stored) = oneshot::channel();
        (Self(Some(sender)), stored)
    }

    /// Lets the sender know that the message is safe.
    pub fn acknowledge(self) {
        if let Some(sender) = self.0 {
            // Nobody waits if the connection has ended meanwhile.
            let _ = sender.send(());
        }
    }
}
