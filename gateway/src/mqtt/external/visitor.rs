//! A plain client for commands, which connects once and leaves no session behind.

use std::collections::VecDeque;
use std::hash::{BuildHasher, RandomState};

use super::Remote;
use super::wire::{Answer, Connection, Failure, Grant, Packet, Role};
use crate::config::{self, BrokerUrl};
use crate::mqtt::interest::Subscription;
use crate::mqtt::{Incoming, OpenError, Publication};

/// Why a visit to a broker fails.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum VisitError {
    #[error(transparent)]
    Open(#[from] OpenError),
    #[error("{url}: {cause}")]
    Broker { url: BrokerUrl, cause: String },
}

/// A connection to a broker. It stays alive only while one of its methods runs.
pub struct Visitor {
    url: BrokerUrl,
    connection: Connection,
    /// What came while it waited for something else.
    inbox: VecDeque<Incoming>,
}

impl Visitor {
    /// Connects under a name of its own, so that it takes nobody's session.
    pub async fn connect(url: BrokerUrl, login: &config::Connection) -> Result<Self, VisitError> {
        let client_id = Some(format!("weir-cli-{:08x}", RandomState::new().hash_one(()) as u32));
        let remote =
            Remote::new(url.clone(), &config::Connection { client_id, ..login.clone() }, "")?;
        match Connection::open(&remote, Role::Visit).await {
            Ok(connection) => Ok(Self { url, connection, inbox: VecDeque::new() }),
            Err(failure) => Err(VisitError::Broker { url, cause: failure.to_string() }),
        }
    }

    /// Subscribes, and waits until the broker has agreed.
    pub async fn subscribe(&mut self, filter: &str) -> Result<(), VisitError> {
        let wanted = Subscription { filter: filter.to_owned(), reliable: true, vital: true };
        self.connection.subscribe(&[wanted]).map_err(|failure| self.error(failure))?;
        loop {
            if let Some(Packet::Subscribed(grants)) = self.step().await? {
                let [Grant::Refused(reason)] = grants.as_slice() else { return Ok(()) };
                let refusal = format!("the subscription to {filter} ({reason})");
                return Err(self.error(Failure::Refused(refusal)));
            }
        }
    }

    /// Publishes, and waits until the broker has the message.
    pub async fn publish(&mut self, message: &Publication) -> Result<(), VisitError> {
        self.connection.publish(message, None).map_err(|failure| self.error(failure))?;
        loop {
            if let Some(Packet::Published(_, answer)) = self.step().await? {
                let Answer::Refused(reason) = answer else { return Ok(()) };
                let refusal = format!("a message on {} ({reason})", message.topic);
                return Err(self.error(Failure::Refused(refusal)));
            }
        }
    }

    /// Waits for the next message.
    pub async fn next(&mut self) -> Result<Incoming, VisitError> {
        loop {
            match self.inbox.pop_front() {
                Some(message) => return Ok(message),
                None => drop(self.step().await?),
            }
        }
    }

    /// The messages that have come already.
    pub fn arrived(&mut self) -> impl Iterator<Item = Incoming> {
        self.inbox.drain(..)
    }

    /// Says goodbye.
    pub async fn close(self) {
        self.connection.close().await;
    }

    /// The next packet, unless it is a message and so goes to the inbox.
    async fn step(&mut self) -> Result<Option<Packet>, VisitError> {
        let stepped = self.connection.next().await.and_then(|packet| match packet {
            Packet::Message(message) => {
                let delivery = message.delivery;
                self.inbox.push_back(message);
                delivery.map_or(Ok(()), |it| self.connection.acknowledge(it.packet)).map(|()| None)
            }
            other => Ok(Some(other)),
        });
        stepped.map_err(|failure| self.error(failure))
    }

    fn error(&self, failure: Failure) -> VisitError {
        let cause = match failure {
            Failure::HungUp => {
                "the broker hung up, perhaps at a message too large for it".to_owned()
            }
            other => other.to_string(),
        };
        VisitError::Broker { url: self.url.clone(), cause }
    }
}
