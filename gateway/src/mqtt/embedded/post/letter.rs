//! A message inside the broker, and what it weighs.

use std::num::NonZeroU32;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use rmqtt_codec::types::{Publish, QoS};
use rmqtt_codec::v5::UserProperty;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;
use tokio::sync::OwnedSemaphorePermit;

/// What a message takes in memory beside its text, with the allocator's share.
const OVERHEAD: usize = 448;
/// A place in a queue, which may be half empty.
const PLACE: usize = 2 * size_of::<Delivery>();

/// What is dropped first when room is short.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    /// The gateway's `status`, of which the next soon follows.
    Status,
    /// What a client has published.
    Device,
    Output,
    /// On `alerts/` or `active/`.
    Alert,
}

impl Rank {
    pub const ALL: [Self; 4] = [Self::Status, Self::Device, Self::Output, Self::Alert];

    /// That of a message from the gateway with this prefix.
    pub fn of_output(topic: &str, prefix: &str) -> Self {
        match topic.strip_prefix(prefix).and_then(|own| own.split('/').next()) {
            Some("status") => Self::Status,
            Some("alerts" | "active") => Self::Alert,
            _ => Self::Output,
        }
    }
}

/// One message, shared by all who wait for it.
pub struct Letter {
    /// Later letters have greater ones.
    pub serial: u64,
    pub publish: Publish,
    pub rank: Rank,
    /// The bytes that count against the limits.
    pub weight: usize,
    expires: Option<Instant>,
    deliveries: AtomicUsize,
    /// The bytes of all deliveries, and of the letters that have any.
    waiting: Arc<AtomicUsize>,
    _room: Option<OwnedSemaphorePermit>,
}

impl Letter {
    /// One that has `room` of its own weighs only its overhead.
    pub fn new(
        serial: u64,
        publish: Publish,
        rank: Rank,
        waiting: Arc<AtomicUsize>,
        room: Option<OwnedSemaphorePermit>,
    ) -> Arc<Self> {
        let life = publish.properties.as_ref().and_then(|it| it.message_expiry_interval);
        let expires = life.map(|secs| Instant::now() + Duration::from_secs(secs.get().into()));
        let weight = OVERHEAD + if room.is_some() { 0 } else { size(&publish) };
        let deliveries = 0.into();
        Arc::new(Self { serial, publish, rank, weight, expires, deliveries, waiting, _room: room })
    }

    pub fn is_expired(&self) -> bool {
        self.expires.is_some_and(|expires| expires <= Instant::now())
    }
}

/// The bytes of a message's own parts.
pub fn size(Publish { topic, payload, properties, .. }: &Publish) -> usize {
    let properties = properties.iter().map(|it| {
        let texts = [&it.content_type, &it.response_topic].into_iter().flatten();
        let pairs = it.user_properties.iter().map(|(name, value)| name.len() + value.len());
        texts.map(|text| text.len()).chain(pairs).sum::<usize>()
            + it.correlation_data.as_ref().map_or(0, |data| data.len())
            + it.user_properties.capacity() * size_of::<UserProperty>()
    });
    topic.len() + payload.len() + properties.sum::<usize>()
}

/// How one subscriber gets a letter.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Manner {
    /// At QoS 1, and not 0.
    pub reliable: bool,
    pub retain: bool,
    /// The identifiers of the subscriptions that it matches.
    pub ids: SmallVec<[NonZeroU32; 2]>,
}

/// A letter that waits for one subscriber.
pub struct Delivery {
    pub letter: Arc<Letter>,
    pub manner: Manner,
    /// It is in the file of sessions.
    pub stored: bool,
}

impl Delivery {
    pub fn new(letter: Arc<Letter>, manner: Manner, stored: bool) -> Self {
        let delivery = Self { letter, manner, stored };
        let is_first = delivery.letter.deliveries.fetch_add(1, Relaxed) == 0;
        delivery.letter.waiting.fetch_add(delivery.share(is_first), Relaxed);
        delivery
    }

    pub fn weight(&self) -> usize {
        self.share(true)
    }

    fn share(&self, with_letter: bool) -> usize {
        PLACE + size_of_val(&*self.manner.ids) + if with_letter { self.letter.weight } else { 0 }
    }

    /// The packet, but for its id.
    pub fn publish(&self) -> Publish {
        let Manner { reliable, retain, ids } = &self.manner;
        let qos = if *reliable { QoS::AtLeastOnce } else { QoS::AtMostOnce };
        let mut publish = Publish { qos, retain: *retain, ..self.letter.publish.clone() };
        let properties = publish.properties.get_or_insert_default();
        properties.subscription_ids = ids.to_vec();
        properties.message_expiry_interval = self.letter.expires.map(|expires| {
            let left = (expires - Instant::now()).as_secs_f64().ceil() as u32;
            NonZeroU32::new(left).unwrap_or(NonZeroU32::MIN)
        });
        publish
    }
}

impl Drop for Delivery {
    fn drop(&mut self) {
        let is_last = self.letter.deliveries.fetch_sub(1, Relaxed) == 1;
        self.letter.waiting.fetch_sub(self.share(is_last), Relaxed);
    }
}
