//! Who may come in to the embedded broker, and what each may do there.

mod allowance;
mod guard;
mod passwords;
mod rights;

use std::net::SocketAddr;
use std::sync::Arc;

use rmqtt::hook::{Priority, Register};
use rmqtt::net::{Builder, Listener};
use tracing::warn;

use self::guard::Guard;
use crate::config::{BrokerPlace, Connection};
use crate::mqtt::{OpenError, tls};

/// Ahead of every other hook, so that what is denied is neither stored nor counted against anyone.
const FIRST: Priority = Priority::MAX;
/// Logins that may wait for their hashes at once, while those that need none pass them.
const MAX_HANDSHAKES: usize = 1_024;

pub struct Door {
    tls: Option<tls::Server>,
    /// None on loopback without users, where every client is a program of this machine.
    guard: Option<Arc<Guard>>,
    has_users: bool,
    takes_anonymous: bool,
}

impl Door {
    pub fn new(connection: &Connection, gateway: &str) -> Result<Self, OpenError> {
        let is_local = matches!(
            connection.place.clone().unwrap_or_default(),
            BrokerPlace::Embedded(listen) if listen.0.ip().is_loopback()
        );
        let has_users = !connection.users.is_empty();
        let guard = (has_users || !is_local).then(|| Guard::new(connection, gateway).map(Arc::new));
        Ok(Self {
            tls: tls::Server::read(connection).map_err(OpenError::settings)?,
            guard: guard.transpose().map_err(OpenError::settings)?,
            has_users,
            takes_anonymous: connection.allow_anonymous == Some(true),
        })
    }

    /// Takes the port of a listener that has its address and limits.
    pub(super) fn listen(&self, mut listener: Builder) -> anyhow::Result<Listener> {
        if self.guard.is_some() {
            // The library would let anonymous clients in without asking the guard.
            listener = listener.allow_anonymous(false).max_handshaking_limit(MAX_HANDSHAKES);
        }
        match &self.tls {
            Some(tls) => tls.listen(listener),
            None => listener.bind()?.tcp(),
        }
    }

    /// Adds its checks, ahead of every hook of the usual priority.
    pub(super) async fn guard(&self, hooks: &dyn Register, address: SocketAddr) {
        let Some(guard) = &self.guard else { return };
        for kind in guard::HOOKS {
            hooks.add_priority(kind, FIRST, Box::new(guard::Hook(guard.clone()))).await;
        }
        if address.ip().is_loopback() {
            return;
        }
        if self.takes_anonymous {
            let reading = if self.has_users { "" } else { " and read alerts" };
            warn!("anyone who can reach {address} can publish events{reading} without a login");
        }
        if self.has_users && self.tls.is_none() {
            warn!(
                "passwords cross the network to {address} in the clear; set [broker] cert_file and \
                 key_file"
            );
        }
    }
}
