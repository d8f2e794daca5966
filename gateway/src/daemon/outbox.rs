//! The outboxes as the threads share them. The history has every message that waits, but only from its
//! next commit on, so the newest are also here, from where they go out at once.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::sync::Notify;

use crate::model::Text;
use crate::store::{Destination, History, HistoryError, OutboxId, Outgoing, Queries};

/// The bytes of payload that each keeps in memory: seconds of even a busy site's outputs.
const MEMORY: usize = 2 << 20;

/// What is counted for a message beside its payload.
const OVERHEAD: usize = 256;

/// Messages by their destination.
pub type Post = BTreeMap<Destination, Vec<Outgoing>>;

/// The outbox of each destination.
pub struct Outboxes {
    queries: Queries,
    all: Mutex<BTreeMap<Destination, Arc<Outbox>>>,
}

impl Outboxes {
    /// Outboxes that start with what earlier runs left.
    pub fn open(history: &History) -> Result<Self, HistoryError> {
        let (queries, mut all) = (history.queries().clone(), BTreeMap::new());
        for (destination, end, _) in history.outboxes() {
            let first = queries.waiting(&destination, OutboxId(0), 1)?.pop().map_or(end, |it| it.0);
            let outbox = Outbox::new(destination.clone(), queries.clone(), first.0..end.0);
            all.insert(destination, outbox.into());
        }
        Ok(Self { queries, all: all.into() })
    }

    pub fn of(&self, destination: &Destination) -> Arc<Outbox> {
        let empty = || Outbox::new(destination.clone(), self.queries.clone(), 0..0).into();
        self.lock().entry(destination.clone()).or_insert_with(empty).clone()
    }

    /// The routes that have one.
    pub fn webhooks(&self) -> BTreeSet<Text> {
        let route = |destination: &Destination| match destination {
            Destination::Broker => None,
            Destination::Webhook(route) => Some(route.clone()),
        };
        self.lock().keys().filter_map(route).collect()
    }

    /// Takes messages that the history gets too, in the same order.
    pub fn extend(&self, post: Post) {
        post.into_iter().for_each(|(destination, messages)| self.of(&destination).extend(messages));
    }

    fn lock(&self) -> MutexGuard<'_, BTreeMap<Destination, Arc<Outbox>>> {
        self.all.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub struct Outbox {
    destination: Destination,
    queries: Queries,
    state: Mutex<State>,
    changed: Notify,
}

/// Ids count up by one, in step with the history's.
struct State {
    /// The destination has all before this.
    acknowledged: u64,
    /// The history has committed all before this.
    stored: u64,
    /// The id of the next message.
    end: u64,
    /// The messages just before `end`.
    recent: VecDeque<Outgoing>,
    recent_bytes: usize,
}

/// Messages to send, and what to acknowledge once they are.
pub struct Batch {
    pub messages: Vec<(OutboxId, Outgoing)>,
    pub end: OutboxId,
}

impl Outbox {
    fn new(destination: Destination, queries: Queries, waiting: Range<u64>) -> Self {
        let Range { start: acknowledged, end } = waiting;
        let state =
            State { acknowledged, stored: end, end, recent: VecDeque::new(), recent_bytes: 0 };
        Self { destination, queries, state: state.into(), changed: Notify::new() }
    }

    fn extend(&self, messages: Vec<Outgoing>) {
        let mut state = self.lock();
        state.end += messages.len() as u64;
        state.recent_bytes += messages.iter().map(size).sum::<usize>();
        state.recent.extend(messages);
        state.trim();
        self.changed.notify_one();
    }

    /// The history has committed all messages before this one.
    pub fn stored(&self, end: OutboxId) {
        self.lock().stored = end.0;
        self.changed.notify_one();
    }

    /// The oldest messages that the destination does not have, if they can be had yet.
    pub fn next(&self, limit: usize) -> Result<Option<Batch>, HistoryError> {
        let state = self.lock();
        let (next, stored) = (state.acknowledged, state.stored);
        if next == state.first_recent() {
            let messages: Vec<_> =
                (next..).map(OutboxId).zip(state.recent.iter().take(limit).cloned()).collect();
            let end = next + messages.len() as u64;
            return Ok((end > next).then_some(Batch { messages, end: OutboxId(end) }));
        }
        drop(state);
        if next >= stored {
            return Ok(None);
        }
        // Where a full outbox has dropped messages, ids are missing.
        let messages = self.queries.waiting(&self.destination, OutboxId(next), limit)?;
        let end = messages.last().map_or(OutboxId(stored), |(id, _)| id.next());
        Ok(Some(Batch { messages, end }))
    }

    /// Waits until [`Self::next`] may have more.
    pub async fn changed(&self) {
        self.changed.notified().await;
    }

    /// The destination has all messages before this one.
    pub fn acknowledge(&self, end: OutboxId) {
        let mut state = self.lock();
        state.acknowledged = end.0;
        state.trim();
    }

    /// The first message that the destination may not have.
    pub fn acknowledged(&self) -> OutboxId {
        OutboxId(self.lock().acknowledged)
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn first_recent(&self) -> u64 {
        self.end - self.recent.len() as u64
    }

    /// Forgets what the destination has, and the oldest of what does not fit.
    fn trim(&mut self) {
        while (self.first_recent() < self.acknowledged || self.recent_bytes > MEMORY)
            && let Some(oldest) = self.recent.pop_front()
        {
            self.recent_bytes -= size(&oldest);
        }
    }
}

fn size(message: &Outgoing) -> usize {
    message.topic.len() + message.payload.len() + OVERHEAD
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::Store;

    /// Enqueues messages of which two fit in memory.
    fn enqueue(outbox: &Outbox, store: &mut Store, topics: &str) {
        for topic in topics.split(' ') {
            let payload = vec![0; MEMORY / 3].into();
            let message = Outgoing { topic: topic.into(), payload, ..Outgoing::default() };
            outbox.extend(vec![message.clone()]);
            store.history.enqueue(&Destination::Broker, message);
        }
    }

    fn commit(outbox: &Outbox, Store { history, journal, .. }: &mut Store) {
        history.commit(journal.handle().end(), journal.handle()).unwrap();
        outbox.stored(history.outboxes().next().unwrap().1);
    }

    fn deliver(outbox: &Outbox) -> String {
        let mut topics = Vec::new();
        while let Some(batch) = outbox.next(9).unwrap() {
            topics.extend(batch.messages.iter().map(|(_, message)| message.topic.clone()));
            outbox.acknowledge(batch.end);
        }
        topics.join(" ")
    }

    #[test]
    fn messages_go_out_before_their_commit_and_not_again_after_it() {
        let folder = tempfile::tempdir().unwrap();
        let mut store = Store::open(folder.path()).unwrap();
        let outbox = Outboxes::open(&store.history).unwrap().of(&Destination::Broker);
        enqueue(&outbox, &mut store, "a b");
        assert_eq!(deliver(&outbox), "a b");
        commit(&outbox, &mut store);
        assert_eq!(deliver(&outbox), "");
    }

    #[test]
    fn what_does_not_fit_in_memory_comes_from_the_disk_in_its_turn() {
        let folder = tempfile::tempdir().unwrap();
        let mut store = Store::open(folder.path()).unwrap();
        let outbox = Outboxes::open(&store.history).unwrap().of(&Destination::Broker);
        enqueue(&outbox, &mut store, "a b c");
        assert_eq!(deliver(&outbox), "");
        commit(&outbox, &mut store);
        enqueue(&outbox, &mut store, "d");
        assert_eq!(deliver(&outbox), "a b c d");
    }
}
