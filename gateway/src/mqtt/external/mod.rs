//! The client of a broker that runs elsewhere. It keeps one connection for input and one for
//! output, so that no acknowledgement waits behind publications that are held up.

mod echoes;
mod inlet;
mod mirror;
mod nodes;
mod outlet;
mod shift;
mod spelling;
mod uplink;
mod visitor;
mod wire;

use std::path::PathBuf;
use std::time::Duration;

use tokio::sync::mpsc;
use tracing::{debug, error, info, warn};

use self::mirror::Mirror;
use self::nodes::Nodes;
pub use self::outlet::Outlet;
use self::outlet::Suspect;
use self::spelling::Spelling;
pub use self::uplink::Uplink;
pub use self::visitor::{VisitError, Visitor};
use self::wire::{Connection, Failure, Login, Role};
use super::{Changes, Input, Interest, Load, OpenError, Publication, secret_file, tls};
use crate::config::{self, BrokerUrl, MqttVersion};

/// The pause before connecting again. It doubles up to the longest, which is short, because the
/// gateway is deaf meanwhile and a broker queues only so much.
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

/// A broker, and how to log in to it.
pub struct Remote {
    nodes: Nodes,
    version: MqttVersion,
    client_id: String,
    login: Option<Login>,
    tls: Option<tls::Client>,
    suspect: Suspect,
    spelling: Spelling,
    mirror: Mirror,
}

impl Remote {
    pub(super) fn new(
        url: BrokerUrl,
        client: &config::Connection,
        gateway: &str,
    ) -> Result<Self, OpenError> {
        let password = match &client.password_file {
            Some(path) => secret_file::password(path)
                .map_err(|cause| OpenError::settings(format!("mqtt.password_file: {cause}")))?,
            None => String::new(),
        };
        let tls = url.has_tls().then(|| tls::Client::new(client)).transpose();
        Ok(Self {
            tls: tls.map_err(OpenError::settings)?,
            nodes: Nodes::new(url),
            version: client.version.unwrap_or_default(),
            client_id: client.client_id.clone().unwrap_or_else(|| format!("weir-{gateway}")),
            login: client.username.clone().map(|username| Login { username, password }),
            suspect: Suspect::default(),
            spelling: Spelling::default(),
            mirror: Mirror::new(gateway, client.version.unwrap_or_default()),
        })
    }

    pub(super) fn keep_echoes_in(&self, path: PathBuf) {
        self.mirror.keep_in(path);
    }

    pub(super) async fn receive(
        &self,
        mut interest: Interest,
        mut changes: Changes,
        inputs: &mpsc::Sender<Input>,
        load: &Load,
    ) {
        let mut forget = interest.is_first();
        loop {
            let connecting = async {
                if std::mem::take(&mut forget) {
                    self.connect(Role::Forget).await.close().await;
                }
                self.connect(Role::Input).await
            };
            let mut connecting = std::pin::pin!(connecting);
            let connection = loop {
                tokio::select! {
                    connection = &mut connecting => break connection,
                    // Whoever waits for it is let go: it is in place as soon as anything is.
                    Some((next, _)) = changes.recv() => interest = next.after(interest),
                    () = inputs.closed() => return,
                }
            };
            let (peer, node) = (connection.peer, self.nodes.name(connection.peer));
            info!("connected to {node} as {}", self.client_id);
            self.mirror.connected();
            let serving =
                inlet::serve(connection, &mut interest, &mut changes, &self.mirror, inputs, load);
            let served = tokio::select! {
                served = serving => served,
                failure = self.nodes.passed_over(peer) => Err(failure),
            };
            self.mirror.lost();
            let Err(failure) = served else { return };
            warn!("lost the connection to {node}: {failure}");
            if inputs.send(Input::Lost).await.is_err() {
                return;
            }
            // A broker that hangs up at once must not be asked in a tight loop.
            tokio::time::sleep(LONGEST_PAUSE / 4).await;
        }
    }

    pub(super) async fn outlet(&self, will: Option<&Publication>) -> Outlet {
        Outlet::new(self.connect(Role::Output(will)).await, self)
    }

    /// Tries until it works, and tells of each new kind of failure once.
    async fn connect(&self, role: Role<'_>) -> Connection {
        let (url, mut pause, mut told) = (&self.nodes.url, FIRST_PAUSE, None);
        loop {
            let failure = match Connection::open(self, role).await {
                Ok(connection) => return connection,
                Err(failure) => failure,
            };
            match (&failure, role) {
                _ if told.as_ref() == Some(&failure) => {}
                (Failure::Refused(_) | Failure::Tls(_), _) => {
                    error!("{url}: {failure}; trying again")
                }
                // The input connection says the same.
                (_, Role::Output(_)) => debug!("waiting to publish to {url}: {failure}"),
                _ => warn!("waiting for the broker at {url}: {failure}"),
            }
            told = Some(failure);
            tokio::time::sleep(pause).await;
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }
}
