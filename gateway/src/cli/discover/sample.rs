//! A few messages of each topic, in bounded memory however many come.

use std::collections::BTreeMap;
use std::fmt;

use bytes::Bytes;

use crate::cli::counted;
use crate::model::topic::TopicFilter;
use crate::model::{MAX_MESSAGE, Message, Text};

/// How many topics are kept, and how many with one first level, which must leave room for others.
const MOST_TOPICS: usize = 20_000;
const MOST_SIBLINGS: usize = 5_000;

/// The bytes and levels of the longest topic that is kept.
const LONGEST_TOPIC: usize = 1_024;
const MOST_LEVELS: usize = 32;

/// Of a topic, the first few messages are kept, and then those that differ by more than numbers.
const FIRST_FEW: usize = 3;
const MOST_KEPT: usize = 16;

/// The bytes of all that is kept. The second half is for the first message of a topic.
const MOST_BYTES: usize = 64 << 20;

/// Some of the topics that were heard.
pub type Topics<'a> = BTreeMap<&'a str, &'a Heard>;

/// What came on one topic.
#[derive(Default)]
pub struct Heard {
    /// How many messages.
    pub count: u64,
    /// Whether any was not a retained one.
    pub is_live: bool,
    /// Some of them, each as if it were not retained.
    pub kept: Vec<Message>,
}

pub struct Sample {
    filters: Vec<TopicFilter>,
    topics: BTreeMap<Text, Heard>,
    /// How many topics there are with each first level.
    siblings: BTreeMap<Text, usize>,
    bytes: usize,
    /// Messages that no device sent, or that are empty.
    left_out: u64,
    /// Messages for whose topic there was no room.
    unseen: u64,
}

impl Sample {
    /// Of the messages that meet one of these filters.
    pub fn new(filters: Vec<TopicFilter>) -> Self {
        let (topics, siblings) = Default::default();
        Self { filters, topics, siblings, bytes: 0, left_out: 0, unseen: 0 }
    }

    pub fn add(&mut self, message: Message) {
        let Message { topic, payload, .. } = &message;
        if !self.filters.iter().any(|filter| filter.matches(topic)) {
            return;
        }
        if payload.is_empty() || is_of_no_device(topic) {
            self.left_out += 1;
            return;
        }
        let size = size_of::<Message>() + topic.len() + payload.len();
        if payload.len() > MAX_MESSAGE
            || !(self.topics.contains_key(topic) || self.admit(topic, size))
        {
            self.unseen += 1;
            return;
        }
        let heard = self.topics.entry(topic.clone()).or_default();
        heard.count += 1;
        heard.is_live |= !message.retained;
        let is_new = || !heard.kept.iter().any(|kept| words(&kept.payload).eq(words(payload)));
        let has_room = heard.kept.len() < MOST_KEPT && self.bytes + size <= MOST_BYTES / 2;
        if heard.kept.is_empty() || (has_room && (heard.kept.len() < FIRST_FEW || is_new())) {
            // A copy, since the payload may be a part of a far larger buffer.
            let payload = Bytes::copy_from_slice(payload);
            heard.kept.push(Message { payload, retained: false, ..message });
            self.bytes += size;
        }
    }

    /// Makes room for a new topic, if it can.
    fn admit(&mut self, topic: &str, size: usize) -> bool {
        if self.topics.len() >= MOST_TOPICS
            || self.bytes + size > MOST_BYTES
            || !(1..=LONGEST_TOPIC).contains(&topic.len())
            || topic.split('/').count() > MOST_LEVELS
        {
            return false;
        }
        let first = topic.split('/').next().unwrap_or_default();
        let siblings = self.siblings.entry(first.into()).or_default();
        *siblings = siblings.saturating_add(1);
        *siblings <= MOST_SIBLINGS
    }

    pub fn topics(&self) -> Topics<'_> {
        self.topics.iter().map(|(topic, heard)| (topic.as_str(), heard)).collect()
    }
}

impl fmt::Display for Sample {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Heard {}.", extent(&self.topics()))?;
        if self.left_out > 0 {
            write!(f, " Left out {} more: Weir's own, or empty.", self.left_out)?;
        }
        if self.unseen > 0 {
            let unseen = counted(self.unseen, "more message");
            write!(f, "\nwarning: there was no room to look at {unseen}; narrow it with --topic")?;
        }
        Ok(())
    }
}

/// How many messages came on these topics.
pub fn messages(topics: &Topics) -> u64 {
    topics.values().map(|heard| heard.count).sum()
}

/// `12 messages on 3 topics`
pub fn extent(topics: &Topics) -> String {
    let count = counted(topics.len() as u64, "topic");
    format!("{} on {count}", counted(messages(topics), "message"))
}

/// A gateway's own topics, and a broker's.
fn is_of_no_device(topic: &str) -> bool {
    topic.starts_with("weir/") || topic.starts_with('$')
}

fn words(payload: &[u8]) -> impl Iterator<Item = &u8> {
    payload.iter().filter(|byte| !matches!(byte, b'0'..=b'9' | b'.' | b'-'))
}
