//! The gateway's way to and from its devices: a broker of its own, or a client of another, behind
//! one interface. No other module names an MQTT library.

mod embedded;
mod external;
mod input;
mod interest;
mod load;
mod password;
mod secret_file;
mod tls;

use std::net::SocketAddr;
use std::path::Path;

use bytes::Bytes;
use tokio::sync::{mpsc, oneshot};

pub use external::{Uplink, VisitError, Visitor};
pub use input::*;
pub use interest::Interest;
pub use load::Load;
pub use password::{hash_password, random_password};

use crate::config::{BrokerPlace, ConfigError, Connection, Qos};

/// The most that MQTT's length field can say. Every packet up to it is taken, so there is none that
/// ends the connection, comes again and ends it again.
const MAX_PACKET: u32 = (1 << 28) - 1;

/// The most publications that [`Outlet::send`] takes at a time.
pub const MAX_BATCH: usize = 256;

/// The interests that follow a gateway's first, each with whom to tell once it is in place.
pub type Changes = mpsc::UnboundedReceiver<(Interest, oneshot::Sender<()>)>;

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
    /// A setting, or a file that one names, is wrong.
    #[error(transparent)]
    Settings(ConfigError),
}

impl OpenError {
    fn settings(cause: String) -> Self {
        Self::Settings(ConfigError::new(cause))
    }
}

/// The connection ended, and what was being sent may or may not have arrived.
#[derive(Debug)]
pub struct Lost;

/// The broker through which a gateway talks.
pub enum Broker {
    /// One that runs in this process.
    Embedded(embedded::Server),
    /// One that runs elsewhere.
    External(external::Remote, Load),
}

impl Broker {
    /// Reads and checks all that [`Self::open`] would, and touches no port.
    pub fn check(connection: &Connection, gateway: &str) -> Result<(), OpenError> {
        match connection.place.clone().unwrap_or_default() {
            BrokerPlace::Embedded(_) => embedded::Door::new(connection, gateway).map(drop),
            BrokerPlace::External(url) => external::Remote::new(url, connection, gateway).map(drop),
        }
    }

    /// Reads the files of passwords and keys, and takes the port. No message moves yet.
    /// It must be called within a runtime.
    pub fn open(connection: &Connection, gateway: &str, load: Load) -> Result<Self, OpenError> {
        Ok(match connection.place.clone().unwrap_or_default() {
            BrokerPlace::Embedded(listen) => Self::Embedded(embedded::Server::bind(
                listen.0,
                embedded::Door::new(connection, gateway)?,
                load,
            )?),
            BrokerPlace::External(url) => {
                Self::External(external::Remote::new(url, connection, gateway)?, load)
            }
        })
    }

    /// Names the data folder, for what must be known of the broker after a restart.
    pub fn settle_in(&self, folder: &Path) {
        match self {
            Self::Embedded(server) => server.settle_in(folder),
            Self::External(remote, _) => remote.keep_echoes_in(folder.join("echoes")),
        }
    }

    /// Where the embedded broker listens.
    pub fn local_address(&self) -> Option<SocketAddr> {
        match self {
            Self::Embedded(server) => Some(server.address()),
            Self::External(..) => None,
        }
    }

    /// Hands over each message of interest once, through any number of lost connections, until
    /// the receiver of `inputs` is closed.
    pub async fn receive(&self, interest: Interest, changes: Changes, inputs: mpsc::Sender<Input>) {
        match self {
            Self::Embedded(server) => server.receive(interest, changes, inputs).await,
            Self::External(remote, load) => remote.receive(interest, changes, &inputs, load).await,
        }
    }

    /// Waits until the broker takes publications. It publishes `will` if the outlet is cut off.
    pub async fn outlet(&self, will: Option<&Publication>) -> Outlet {
        match self {
            Self::Embedded(server) => Outlet::Embedded(server.outlet()),
            Self::External(remote, _) => Outlet::External(Box::new(remote.outlet(will).await)),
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
