//! One output connection: it publishes a batch, and waits until the broker has answered all of it.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use tracing::{debug, error};

use super::Remote;
use super::mirror::Mirror;
use super::spelling::{STRIKES, Spelling};
use super::wire::{Answer, Connection, Failure, Packet};
use crate::config::Qos;
use crate::model::Printable;
use crate::mqtt::{Lost, Publication};

/// The bytes of a PUBLISH packet beside its topic, payload and label, at most.
const OVERHEAD: usize = 16;

/// No broker is taken to refuse a packet that is smaller than this.
const SURELY_FITS: usize = 32 << 10;

/// The largest packet that ended the last connections, and how many. In MQTT 3.1.1 a broker cannot
/// state its limit and just hangs up, so one large output would hold up every alert for ever.
#[derive(Clone, Default)]
pub(super) struct Suspect(Arc<Mutex<(usize, u8)>>);

impl Suspect {
    fn max_packet(&self) -> usize {
        match *self.0.lock().unwrap_or_else(PoisonError::into_inner) {
            (size, STRIKES..) => size - 1,
            _ => usize::MAX,
        }
    }

    fn note(&self, largest: usize, arrived: bool) {
        let mut suspect = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        *suspect = match *suspect {
            (size, _) if arrived && largest >= size => (0, 0),
            _ if arrived || largest < SURELY_FITS => return,
            (size, strikes) if size == largest => (size, strikes + 1),
            _ => (largest, 1),
        };
    }
}

/// Publishes over the network.
pub struct Outlet {
    connection: Connection,
    suspect: Suspect,
    spelling: Spelling,
    mirror: Mirror,
    /// The broker has answered a publication, so it was in working order.
    has_answered: bool,
    /// The broker has turned a publication down, and the log says so.
    refusal_told: bool,
}

impl Outlet {
    pub(super) fn new(connection: Connection, remote: &Remote) -> Self {
        Self {
            connection,
            suspect: remote.suspect.clone(),
            spelling: remote.spelling.clone(),
            mirror: remote.mirror.clone(),
            has_answered: false,
            refusal_told: false,
        }
    }

    /// What the broker will never take counts as sent, or it would hold up all that follows.
    pub(in crate::mqtt) async fn send(&mut self, batch: &[Publication]) -> Result<(), Lost> {
        let mut told = self.refusal_told;
        let sent = self.offer(batch, |topic, answer| {
            if let Answer::Refused(reason) = answer
                && !std::mem::replace(&mut told, true)
            {
                error!(
                    "the broker refused a message on {} ({reason}), and may refuse more: give \
                     this client the right to publish there",
                    Printable(topic)
                );
            }
        });
        let sent = sent.await;
        self.refusal_told = told;
        sent.map_err(lost)
    }

    /// Publishes those that the broker has room for, and hands on each topic with its answer.
    pub(super) async fn offer(
        &mut self,
        batch: &[Publication],
        answered: impl FnMut(&str, Answer),
    ) -> Result<(), Failure> {
        let max_packet = self.connection.terms.max_packet.min(self.suspect.max_packet());
        let mirror = self.mirror.clone();
        let size = |Publication { topic, payload, .. }: &Publication| {
            let label = mirror.label(topic, payload).map(|(name, mark)| name.len() + mark.len());
            topic.len() + payload.len() + label.unwrap_or(0) + OVERHEAD
        };
        let spelt = Vec::from_iter(batch.iter().map(|message| self.spelling.spell(message)));
        let (fitting, too_large): (Vec<&Publication>, Vec<_>) =
            spelt.iter().map(|message| &**message).partition(|message| size(message) <= max_packet);
        for Publication { topic, payload, .. } in too_large {
            let (topic, len) = (Printable(topic), payload.len());
            error!("{len} bytes for {topic} are not published: the broker takes no such size");
        }
        let sent = self.exchange_warily(&fitting, answered).await;
        self.suspect.note(fitting.into_iter().map(size).max().unwrap_or(0), sent.is_ok());
        sent
    }

    /// Sends a topic that is in doubt by itself, so that it is known what the broker hangs up on.
    async fn exchange_warily(
        &mut self,
        mut batch: &[&Publication],
        mut answered: impl FnMut(&str, Answer),
    ) -> Result<(), Failure> {
        while let Some(place) = batch.iter().position(|it| self.spelling.doubts(&it.topic)) {
            self.exchange(&batch[..place], &mut answered).await?;
            let trial = batch[place];
            let mut sent = self.exchange(&[trial], &mut answered).await;
            if sent.is_ok() && trial.qos == Qos::AtMostOnce {
                sent = self.connection.settle().await;
            }
            let has_no_other_cause = self.has_answered && trial.payload.len() < SURELY_FITS;
            match sent {
                Ok(()) => self.spelling.acquit(&trial.topic),
                Err(Failure::HungUp | Failure::Garbled(_)) if has_no_other_cause => {
                    self.spelling.blame(&trial.topic);
                }
                Err(_) => {}
            }
            sent?;
            batch = &batch[place + 1..];
        }
        self.exchange(batch, answered).await
    }

    async fn exchange(
        &mut self,
        batch: &[&Publication],
        mut answered: impl FnMut(&str, Answer),
    ) -> Result<(), Failure> {
        self.mirror.expect(batch);
        let (mut unsent, mut unanswered) = (batch.iter(), BTreeMap::new());
        loop {
            while let Some(packet) = self.connection.arrived()? {
                if let Packet::Published(id, answer) = packet
                    && let Some(topic) = unanswered.remove(&id)
                {
                    self.has_answered = true;
                    answered(topic, answer);
                }
            }
            while unanswered.len() < self.connection.terms.in_flight
                && let Some(message) = unsent.next()
            {
                let label = self.mirror.label(&message.topic, &message.payload);
                let id = self.connection.publish(message, label)?;
                unanswered.extend(id.map(|id| (id, message.topic.as_str())));
            }
            match (self.connection.is_sending(), unanswered.len()) {
                (true, _) => {}
                (false, 0) => return Ok(()),
                (false, _) => self.connection.expect_more(),
            }
            self.connection.advance().await?;
        }
    }

    pub(in crate::mqtt) async fn idle(&mut self) -> Lost {
        loop {
            if let Err(failure) = self.connection.next().await {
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
