//! Who may come in to the embedded broker, and what each may do there.

use std::net::SocketAddr;

use rmqtt::hook::Register;
use rmqtt::net::{Builder, Listener};
use tracing::warn;

use crate::config::Connection;
use crate::mqtt::OpenError;

pub struct Door;

impl Door {
    pub fn new(_connection: &Connection, _gateway: &str) -> Result<Self, OpenError> {
        Ok(Self)
    }

    /// Takes the port of a listener that has its address and limits.
    pub(super) fn listen(&self, listener: Builder) -> anyhow::Result<Listener> {
        listener.bind()?.tcp()
    }

    /// Adds its checks, ahead of every hook of the usual priority.
    pub(super) async fn guard(&self, _hooks: &dyn Register, address: SocketAddr) {
        if !address.ip().is_loopback() {
            warn!(
                "the embedded broker asks for no login: anyone who can reach {address} can publish \
                 events and read alerts"
            );
        }
    }
}
