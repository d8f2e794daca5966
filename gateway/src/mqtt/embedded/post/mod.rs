//! All that the embedded broker keeps: sessions, what waits for them, and the retained messages.
//! Each is bounded in bytes.

mod file;
mod filters;
mod letter;
mod mailbox;
mod retained;
mod saving;
mod sessions;

use std::collections::{BTreeMap, HashMap};
use std::num::NonZeroU16;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use rmqtt_codec::types::{Publish, QoS};
use rmqtt_codec::v5::PublishProperties;
use tokio::sync::Semaphore;

use self::file::{Change, SessionFile};
pub use self::filters::{Filters, Terms};
pub use self::letter::size;
use self::letter::{Delivery, Letter, Manner, Rank};
use self::retained::Retained;
use self::sessions::Session;
pub use self::sessions::{Line, Owner};
use super::wire::{BULK, LARGE};
use crate::config::Qos;
use crate::mqtt::load::Trouble;
use crate::mqtt::{Load, Publication};

/// The bytes that wait for all subscribers together. A message counts once, however many want it.
const MAX_WAITING: usize = 32 << 20;

pub struct Post {
    load: Load,
    sessions: BTreeMap<u64, Session>,
    /// By client id.
    numbers: HashMap<Arc<str>, u64>,
    filters: Filters,
    retained: Retained,
    /// The last number given to a session or a letter.
    serial: u64,
    waiting: Arc<AtomicUsize>,
    /// The bytes for messages as large as a plugin, which would push out all others.
    bulk: Arc<Semaphore>,
    file: Option<SessionFile>,
}

impl Post {
    pub fn new(load: Load) -> Self {
        let (sessions, numbers, filters, retained, waiting) = Default::default();
        let bulk = Arc::new(Semaphore::new(BULK));
        Self { load, sessions, numbers, filters, retained, serial: 0, waiting, bulk, file: None }
    }

    /// Publishes as the gateway.
    pub fn announce(&mut self, output: &Publication) {
        let rank = Rank::of_output(&output.topic, self.load.prefix());
        self.publish(&packet(output), rank, None);
    }

    /// Publishes for a client.
    pub fn forward(&mut self, publish: &Publish, session: u64, client: &str) {
        self.publish(publish, Rank::Device, Some((session, client)));
    }

    /// Whether any session has subscribed to a topic.
    pub fn has_taker(&mut self, topic: &str) -> bool {
        !self.filters.matching(topic).is_empty()
    }

    fn publish(&mut self, publish: &Publish, rank: Rank, sender: Option<(u64, &str)>) {
        let mut takers = self.filters.matching(&publish.topic);
        takers.retain(|(taker, terms)| !terms.no_local || sender.is_none_or(|it| it.0 != *taker));
        if takers.is_empty() && !publish.retain {
            return;
        }
        let Some(letter) = self.letter(publish, rank, sender.map(|it| it.1)) else { return };
        let mut stored_for = Vec::new();
        for matches in takers.chunk_by(|a, b| a.0 == b.0) {
            let (number, terms) = (matches[0].0, || matches.iter().map(|(_, terms)| terms));
            let Some(session) = self.sessions.get_mut(&number) else { continue };
            let manner = Manner {
                reliable: publish.qos != QoS::AtMostOnce && terms().any(|it| it.reliable),
                retain: publish.retain && terms().any(|it| it.retain_as_published),
                ids: terms().filter_map(|it| it.id).collect(),
            };
            if session.away.is_some() && (!manner.reliable || rank == Rank::Status) {
                continue;
            }
            let stored = session.stored && manner.reliable && rank >= Rank::Output;
            stored_for.extend(stored.then(|| (number, manner.clone())));
            session.mailbox.push(Delivery::new(letter.clone(), manner, stored));
            session.line.iter().for_each(|line| line.mail.notify_one());
        }
        if !stored_for.is_empty() {
            let (serial, content) = (letter.serial, letter.content());
            self.note(Change::Letter { serial, content, to: stored_for });
        }
        self.make_room();
    }

    /// Makes the letter, and retains it if it is to be.
    fn letter(&mut self, publish: &Publish, rank: Rank, from: Option<&str>) -> Option<Arc<Letter>> {
        let mut room = None;
        if let (Some(client), size @ LARGE..) = (from, size(publish)) {
            if publish.retain {
                self.retained.clear_for_device(&publish.topic);
            }
            room = self.bulk.clone().try_acquire_many_owned(size.min(BULK) as u32).ok();
            if room.is_none() {
                self.load.report(Trouble::TooLarge, client, 1);
                return None;
            }
        }
        self.serial += 1;
        let letter = Letter::new(self.serial, publish.clone(), rank, self.waiting.clone(), room);
        match (if publish.retain { self.retained.set(&letter) } else { 0 }, from) {
            (0, _) => {}
            (lost, Some(client)) => self.load.report(Trouble::Retained, client, lost),
            (lost, None) => {
                let what = if rank == Rank::Alert { "active/" } else { "context/ and routes" };
                self.load.report(Trouble::OwnRetained, what, lost);
            }
        }
        Some(letter)
    }

    /// Gives a new subscription the retained messages that it matches.
    pub fn replay(&mut self, number: u64, filter: &str, terms: Terms) {
        let Some(session) = self.sessions.get_mut(&number) else { return };
        for letter in self.retained.matching(filter) {
            let reliable = terms.reliable && letter.publish.qos != QoS::AtMostOnce;
            let manner = Manner { reliable, retain: true, ids: terms.id.into_iter().collect() };
            session.mailbox.push(Delivery::new(letter, manner, false));
        }
        self.make_room();
    }

    /// What clients have retained on the topics of a filter.
    pub fn retained_by_clients(&self, filter: &str) -> Vec<Publish> {
        let kept = self.retained.matching(filter).into_iter();
        kept.filter(|it| it.rank == Rank::Device).map(|it| it.publish.clone()).collect()
    }

    /// The next packet for a session, and the id with which to settle it.
    pub fn next(&mut self, number: u64, window: usize) -> Option<(NonZeroU16, Publish)> {
        self.sessions.get_mut(&number)?.mailbox.next(window)
    }

    /// A packet is acknowledged, or needs no acknowledgement.
    pub fn settle(&mut self, number: u64, id: NonZeroU16) {
        let delivery = self.sessions.get_mut(&number).and_then(|it| it.mailbox.settle(id));
        self.note_taken(number, &delivery);
    }

    /// Drops the lowest rank first, and in a rank the oldest of those who are furthest behind. It
    /// frees an eighth at a time, so that a flood does not walk the queues for each message.
    fn make_room(&mut self) {
        if self.waiting.load(Ordering::Relaxed) <= MAX_WAITING {
            return;
        }
        for rank in Rank::ALL {
            while self.waiting.load(Ordering::Relaxed) > MAX_WAITING / 8 * 7 {
                let weights = || self.sessions.iter().map(|it| (*it.0, it.1.mailbox.weight(rank)));
                let Some(most @ 1..) = weights().map(|it| it.1).max() else { break };
                let allowed = most / 8 * 7;
                for (number, weight) in Vec::from_iter(weights().filter(|it| it.1 > allowed)) {
                    self.shed(number, rank, weight - allowed);
                }
            }
        }
    }

    fn shed(&mut self, number: u64, rank: Rank, mut excess: usize) {
        let Some(session) = self.sessions.get_mut(&number) else { return };
        let gone = session.mailbox.take_out(|delivery| {
            let goes = excess > 0 && delivery.letter.rank == rank;
            excess = excess.saturating_sub(if goes { delivery.weight() } else { 0 });
            goes
        });
        session.line.iter().for_each(|line| line.mail.notify_one());
        let trouble = if rank == Rank::Alert { Trouble::AlertsUnread } else { Trouble::Unread };
        if rank != Rank::Status {
            self.load.report(trouble, &session.owner.client, gone.len() as u64);
        }
        self.note_taken(number, &gone);
    }
}

fn packet(Publication { topic, payload, retain, qos, correlation }: &Publication) -> Publish {
    Publish {
        dup: false,
        retain: *retain,
        qos: if *qos == Qos::AtMostOnce { QoS::AtMostOnce } else { QoS::AtLeastOnce },
        topic: topic.as_str().into(),
        packet_id: None,
        // A copy, since an output's buffer may be much larger than what it weighs.
        payload: bytes::Bytes::copy_from_slice(payload),
        properties: correlation.as_deref().map(|data| PublishProperties {
            correlation_data: Some(bytes::Bytes::copy_from_slice(data)),
            ..PublishProperties::default()
        }),
    }
}
