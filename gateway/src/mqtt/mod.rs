//! The gateway's way to and from its devices: a broker of its own, or a client of another, behind
//! one interface. No other module names an MQTT library.

mod embedded;
mod external;
mod interest;

use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;

use bytes::Bytes;
use tokio::sync::{mpsc, oneshot};

pub use external::{VisitError, Visitor};
pub use interest::Interest;

use crate::config::{BrokerPlace, Connection, Qos};
use crate::model::topic::Role;
use crate::model::{MAX_MESSAGE, Message, Record, Text, Time};

/// The most that MQTT's length field can say. Every packet up to it is taken, so there is none that
/// ends the connection, comes again and ends it again.
const MAX_PACKET: u32 = (1 << 28) - 1;

/// How much of an oversized payload is kept, to tell what it was.
const EXCERPT: usize = 256;

/// The most publications that [`Outlet::send`] takes at a time.
pub const MAX_BATCH: usize = 256;

/// What comes in from the broker, in the order in which it happened.
#[derive(Debug)]
pub enum Input {
    /// A message that the gateway wants.
    Message(Arrival, Receipt),
    /// A message on `config/…` or `command/…`.
    Request(Box<Incoming>, Receipt),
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
    fn into_input(self, role: Role, receipt: Receipt) -> Input {
        if matches!(role, Role::Command | Role::Config) {
            return Input::Request(Box::new(self), receipt);
        }
        let replayed = self.retention == Retention::Replayed;
        Input::Message(Arrival::new(self.topic, self.payload, replayed), receipt)
    }
}

/// The interests that follow a gateway's first, each with whom to tell once it is in place.
pub type Changes = mpsc::UnboundedReceiver<(Interest, oneshot::Sender<()>)>;

/// A message that has yet to get its arrival time.
#[derive(Debug)]
pub struct Arrival {
    topic: Text,
    payload: Bytes,
    len: usize,
    retained: bool,
}

impl Arrival {
    fn new(topic: Text, payload: Bytes, retained: bool) -> Self {
        let len = payload.len();
        // A copy, since a slice would keep the whole payload in memory.
        let payload = match len > MAX_MESSAGE {
            true => Bytes::copy_from_slice(&payload[..EXCERPT]),
            false => payload,
        };
        Self { topic, payload, len, retained }
    }

    /// Its record for the journal.
    pub fn into_record(self, received: Time) -> Record {
        let Self { topic, payload, len, retained } = self;
        let message = Message { received, topic, payload, retained };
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

    fn awaited() -> (Self, oneshot::Receiver<()>) {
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

/// A message to publish.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Publication {
    /// Its topic.
    pub topic: String,
    /// Its payload. An empty one removes a retained message.
    pub payload: Bytes,
    /// Whether the broker keeps it for later subscribers.
    pub retain: bool,
    /// Its QoS.
    pub qos: Qos,
    /// The correlation data of the request that it answers.
    pub correlation: Option<Bytes>,
}

/// Why a broker cannot be used at all.
#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    /// Something else listens there.
    #[error(
        "{0} is in use. If a broker runs there, use it with `--broker mqtt://{0}`; \
         or choose another port with `--listen`"
    )]
    PortInUse(SocketAddr),
    /// The system refused the address.
    #[error("cannot listen on {0}: {1}; choose another address with `--listen`")]
    Listen(SocketAddr, anyhow::Error),
    /// The password is not to be had.
    #[error("mqtt.password_file: cannot read {}: {}", .0.display(), .1)]
    Password(PathBuf, io::Error),
}

/// The connection ended, and what was being sent may or may not have arrived.
#[derive(Debug)]
pub struct Lost;

/// The broker through which a gateway talks.
pub enum Broker {
    /// One that runs in this process.
    Embedded(embedded::Server),
    /// One that runs elsewhere.
    External(external::Remote),
}

impl Broker {
    /// Takes the port, or reads the password. No message moves yet.
    pub async fn open(connection: &Connection, gateway: &str) -> Result<Self, OpenError> {
        Ok(match connection.place.clone().unwrap_or_default() {
            BrokerPlace::Embedded(listen) => {
                Self::Embedded(embedded::Server::bind(listen.0).await?)
            }
            BrokerPlace::External(url) => {
                Self::External(external::Remote::new(url, connection, gateway)?)
            }
        })
    }

    /// Names the file in which the gateway's own messages are noted, where nothing else would
    /// tell them from a device's after a restart.
    pub fn keep_echoes_in(&self, path: PathBuf) {
        if let Self::External(remote) = self {
            remote.keep_echoes_in(path);
        }
    }

    /// Where the embedded broker listens.
    pub fn local_address(&self) -> Option<SocketAddr> {
        match self {
            Self::Embedded(server) => Some(server.address()),
            Self::External(_) => None,
        }
    }

    /// Hands over each message of interest once, through any number of lost connections, until
    /// the receiver of `inputs` is closed.
    pub async fn receive(&self, interest: Interest, changes: Changes, inputs: mpsc::Sender<Input>) {
        match self {
            Self::Embedded(server) => server.receive(interest, changes, inputs).await,
            Self::External(remote) => remote.receive(interest, changes, &inputs).await,
        }
    }

    /// Waits until the broker takes publications. It publishes `will` if the outlet is cut off.
    pub async fn outlet(&self, will: Option<&Publication>) -> Outlet {
        match self {
            Self::Embedded(server) => Outlet::Embedded(server.outlet()),
            Self::External(remote) => Outlet::External(Box::new(remote.outlet(will).await)),
        }
    }
}

/// One connection's worth of publishing.
pub enum Outlet {
    /// Into the embedded broker.
    Embedded(embedded::Outlet),
    /// Over the network.
    External(Box<external::Outlet>),
}

impl Outlet {
    /// Publishes up to [`MAX_BATCH`] messages in order, and waits until the broker has all at QoS 1.
    pub async fn send(&mut self, batch: &[Publication]) -> Result<(), Lost> {
        match self {
            Self::Embedded(outlet) => outlet.send(batch).await,
            Self::External(outlet) => outlet.send(batch).await?,
        }
        Ok(())
    }

    /// Keeps the connection alive while there is nothing to send. It may be cancelled.
    pub async fn idle(&mut self) -> Lost {
        match self {
            Self::Embedded(_) => std::future::pending().await,
            Self::External(outlet) => outlet.idle().await,
        }
    }

    /// Ends the connection without its will.
    pub async fn close(self) {
        match self {
            Self::Embedded(outlet) => outlet.close().await,
            Self::External(outlet) => outlet.close().await,
        }
    }
}
