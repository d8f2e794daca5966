//! Who may come in to the embedded broker, and what each may do there.

mod allowance;
mod guard;
mod passwords;
mod rights;

use std::net::{IpAddr, SocketAddr};

use rmqtt_codec::types::Publish;
use rmqtt_codec::v5::{Connect, ConnectAckReason};
use rmqtt_net::{Builder, Listener};
use tracing::warn;

use self::guard::Guard;
use crate::config::{BrokerPlace, Connection};
use crate::mqtt::{OpenError, tls};

/// A client, as far as its rights and the log go.
#[derive(Clone, Copy)]
pub struct Caller<'a> {
    pub username: Option<&'a str>,
    /// None for the owner of a stored session.
    pub address: Option<IpAddr>,
}

pub struct Door {
    tls: Option<tls::Server>,
    /// None on loopback without users, where every client is a program of this machine.
    guard: Option<Guard>,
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
        let guard = (has_users || !is_local).then(|| Guard::new(connection, gateway));
        Ok(Self {
            tls: tls::Server::read(connection).map_err(OpenError::settings)?,
            guard: guard.transpose().map_err(OpenError::settings)?,
            has_users,
            takes_anonymous: connection.allow_anonymous == Some(true),
        })
    }

    /// Takes the port of a listener that has its address and limits.
    pub(super) fn listen(&self, listener: Builder) -> anyhow::Result<Listener> {
        match &self.tls {
            Some(tls) => tls.listen(listener),
            None => listener.bind()?.tcp(),
        }
    }

    /// Whether clients are not all trusted alike.
    pub(super) fn is_guarded(&self) -> bool {
        self.guard.is_some()
    }

    /// Judges a login, and the will that comes with it.
    pub(super) async fn admit(
        &self,
        caller: Caller<'_>,
        connect: &Connect,
        will: Option<&Publish>,
    ) -> Result<(), ConnectAckReason> {
        match &self.guard {
            Some(guard) => guard.admit(caller, connect, will).await,
            None => Ok(()),
        }
    }

    /// Refuses a login whose client id is that of another user's session.
    pub(super) fn refuse_client_id(&self, caller: Caller, client: &str) -> ConnectAckReason {
        self.guard.iter().for_each(|guard| guard.refuse_client_id(caller, client));
        ConnectAckReason::NotAuthorized
    }

    pub(super) fn may_publish(&self, caller: Caller, message: &Publish) -> bool {
        self.guard.as_ref().is_none_or(|guard| guard.may_publish(caller, message))
    }

    pub(super) fn may_subscribe(&self, caller: Caller, filter: &str) -> bool {
        self.guard.as_ref().is_none_or(|guard| guard.may_subscribe(caller, filter))
    }

    /// A subscription may be wider than the rights, so each message is judged too.
    pub(super) fn may_receive(&self, caller: Caller, topic: &str) -> bool {
        self.guard.as_ref().is_none_or(|guard| guard.may_receive(caller, topic))
    }

    /// Warns of what strangers can do at this address.
    pub(super) fn warn(&self, address: SocketAddr) {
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
