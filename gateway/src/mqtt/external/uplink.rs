//! The connection to the broker of the gateway above.

use super::wire::{Answer, Connection, Failure, Role};
use super::{Outlet, Remote};
use crate::config::{self, Upstream};
use crate::mqtt::{OpenError, Publication};

/// It connects whenever it has something to send and no connection.
pub struct Uplink {
    remote: Remote,
    outlet: Option<Outlet>,
}

impl Uplink {
    /// Reads the files of its password and keys. `gateway` is the name of the one below.
    pub fn new(upstream: &Upstream, gateway: &str) -> Result<Self, OpenError> {
        let mut login: config::Connection = upstream.login.clone();
        // The two gateways may share a broker.
        login.client_id.get_or_insert_with(|| format!("weir-{gateway}-up"));
        let remote = Remote::new(upstream.url.clone(), &login, &upstream.gateway)
            .map_err(|error| OpenError::settings(Upstream::reword(&error.to_string())))?;
        Ok(Self { remote, outlet: None })
    }

    /// Publishes in order, or says why the gateway above may not get them all.
    pub async fn send(&mut self, batch: &[Publication]) -> Result<(), String> {
        let sent = self.exchange(batch).await;
        sent.map_err(|cause| {
            format!("{}: {}", self.remote.nodes.url, Upstream::reword(&cause.to_string()))
        })
    }

    async fn exchange(&mut self, batch: &[Publication]) -> Result<(), Failure> {
        let Self { remote, outlet } = self;
        let mut open = match outlet.take() {
            Some(open) => open,
            None => Outlet::new(Connection::open(remote, Role::Visit).await?, remote),
        };
        let mut outcome = Ok(());
        let offered = open.offer(batch, |topic, answer| match answer {
            Answer::Taken => {}
            Answer::Unheard => {
                outcome = Err(Failure::Broken(format!(
                    "nobody listens on {topic}; check that a gateway of that name has run, and \
                     has this one in its [gateway] children"
                )));
            }
            Answer::Refused(reason) => {
                outcome = Err(Failure::Refused(format!(
                    "a message on {topic} ({reason}); give this login the right to publish there"
                )));
            }
        });
        offered.await?;
        *outlet = Some(open);
        outcome
    }
}
