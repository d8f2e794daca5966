//! One output connection: it publishes a batch, and waits until the broker has answered all of it.

use tracing::{debug, error};

use super::wire::{Connection, Failure, Packet};
use crate::model::Printable;
use crate::mqtt::{Lost, Publication};

/// The bytes of a PUBLISH packet beside its topic and payload, at most.
const OVERHEAD: usize = 10;

/// Publishes over the network.
pub struct Outlet {
    connection: Connection,
    /// The broker has turned a publication down, and the log says so.
    refusal_told: bool,
}

impl Outlet {
    pub(super) fn new(connection: Connection) -> Self {
        Self { connection, refusal_told: false }
    }

    /// What the broker will never take counts as sent, or it would hold up all that follows.
    pub(in crate::mqtt) async fn send(&mut self, batch: &[Publication]) -> Result<(), Lost> {
        let Connection { requests, events, terms } = &mut self.connection;
        let mut sent = Vec::with_capacity(batch.len());
        for publication @ Publication { topic, payload, .. } in batch {
            if topic.len() + payload.len() + OVERHEAD > terms.max_packet {
                let (topic, len) = (Printable(topic), payload.len());
                error!("{len} bytes for {topic} are not published: the broker takes no such size");
                continue;
            }
            requests.publish(publication, terms.retains).map_err(lost)?;
            sent.push(topic);
        }
        for topic in sent {
            let answer = loop {
                if let Packet::Published(answer) = events.next().await.map_err(lost)? {
                    break answer;
                }
            };
            if let Err(reason) = answer
                && !std::mem::replace(&mut self.refusal_told, true)
            {
                error!(
                    "the broker refused a message on {} ({reason}), and may refuse more: give \
                     this client the right to publish there",
                    Printable(topic)
                );
            }
        }
        Ok(())
    }

    pub(in crate::mqtt) async fn idle(&mut self) -> Lost {
        loop {
            if let Err(failure) = self.connection.events.next().await {
                return lost(failure);
            }
        }
    }

    pub(in crate::mqtt) async fn close(self) {
        self.connection.close().await;
    }
}

fn lost(failure: Failure) -> Lost {
    debug!("lost the connection for publishing: {failure}");
    Lost
}
