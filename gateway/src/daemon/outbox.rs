//! The outboxes as the threads share them. The history has every message that waits, but only from its
//! next commit on, so the newest are also here, from where they go out at once.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::sync::Notify;

use crate::model::Text;
use crate::store::{Destination, History, HistoryError, OutboxId, Outgoing, Queries};

/// The bytes of payload that each keeps in memory: seconds of even a busy site's outputs.
const MEMORY: usize = 2 << 20;

/// And of messages that the history has not committed, as while the disk fails.
const MOST_MEMORY: usize = 8 << 20;

/// After so many failures to read them, the stored messages no longer hold up newer ones. Before
/// that the history may be mended.
const MOST_MISREADS: u32 = 5;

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
            Destination::Broker | Destination::Upstream => None,
            Destination::Webhook(route) => Some(route.clone()),
        };
        self.lock().keys().filter_map(route).collect()
    }

    /// Takes messages that the history gets too, in the same order.
    pub fn extend(&self, post: Post) {
        post.into_iter().for_each(|(destination, messages)| self.of(&destination).extend(messages));
    }

    /// How many messages wait for each destination.
    pub fn waiting(&self) -> Vec<(Destination, u64)> {
        let count = |outbox: &Outbox| outbox.end().0.saturating_sub(outbox.acknowledged().0);
        self.lock().iter().map(|(destination, it)| (destination.clone(), count(it))).collect()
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
#[derive(Default)]
struct State {
    /// The destination has all before this.
    acknowledged: u64,
    /// The history has committed all before this.
    stored: u64,
    /// The memory has all from this on, and some before it.
    whole_from: u64,
    /// The id of the next message.
    end: u64,
    alerts: BTreeMap<u64, Outgoing>,
    others: BTreeMap<u64, Outgoing>,
    bytes: usize,
    /// The history cannot commit, so it is no use waiting for that.
    is_stalled: bool,
    misreads: u32,
    /// How many messages were passed over, since they were nowhere to be had.
    lost: u64,
}

/// Messages to send, and what to acknowledge once they are.
pub struct Batch {
    pub messages: Vec<(OutboxId, Outgoing)>,
    pub end: OutboxId,
}

impl Outbox {
    fn new(destination: Destination, queries: Queries, waiting: Range<u64>) -> Self {
        let Range { start: acknowledged, end } = waiting;
        let state = State { acknowledged, stored: end, whole_from: end, end, ..State::default() };
        Self { destination, queries, state: state.into(), changed: Notify::new() }
    }

    fn extend(&self, messages: Vec<Outgoing>) {
        let mut state = self.lock();
        let State { alerts, others, bytes, end, .. } = &mut *state;
        for message in messages {
            *bytes += message.size();
            if message.alert { &mut *alerts } else { &mut *others }.insert(*end, message);
            *end += 1;
        }
        state.trim();
        self.changed.notify_one();
    }

    /// The history has committed all messages before this one.
    pub fn stored(&self, end: OutboxId) {
        let mut state = self.lock();
        (state.stored, state.is_stalled) = (end.0, false);
        state.trim();
        if state.acknowledged < state.end {
            self.changed.notify_one();
        }
    }

    /// The history has failed to commit.
    pub fn stall(&self) {
        self.lock().is_stalled = true;
        self.changed.notify_one();
    }

    /// How many messages were passed over since this was last asked.
    pub fn take_lost(&self) -> u64 {
        std::mem::take(&mut self.lock().lost)
    }

    /// The oldest messages that the destination does not have, if they can be had yet.
    pub fn next(&self, limit: usize) -> Result<Option<Batch>, HistoryError> {
        let mut state = self.lock();
        let (next, stored) = (state.acknowledged, state.stored);
        if next >= state.whole_from
            || (next >= stored && state.is_stalled)
            || state.misreads >= MOST_MISREADS
        {
            return Ok(state.batch(limit));
        }
        drop(state);
        if next >= stored {
            return Ok(None);
        }
        let read = self.queries.waiting(&self.destination, OutboxId(next), limit);
        let mut state = self.lock();
        state.misreads = if read.is_ok() { 0 } else { state.misreads + 1 };
        let messages = match read {
            // The keeper tells of it, and calls again.
            Err(_) if self.destination == Destination::Broker => return Ok(None),
            read => read?,
        };
        // Where a full outbox has dropped messages, ids are missing.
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

    /// The id of the next message to come.
    pub fn end(&self) -> OutboxId {
        OutboxId(self.lock().end)
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    /// The next messages that are in memory, up to one that is missing.
    fn batch(&mut self, limit: usize) -> Option<Batch> {
        let first = self.first().unwrap_or(self.end).max(self.acknowledged);
        self.lost += first - self.acknowledged;
        (self.acknowledged, self.misreads) = (first, 0);
        let find =
            |id| Some((OutboxId(id), self.alerts.get(&id).or(self.others.get(&id))?.clone()));
        let messages: Vec<_> = (first..).map_while(find).take(limit).collect();
        Some(Batch { end: messages.last()?.0.next(), messages })
    }

    fn first(&self) -> Option<u64> {
        [&self.alerts, &self.others].into_iter().filter_map(|it| it.keys().next().copied()).min()
    }

    /// Forgets what the destination has. Of what does not fit it forgets the oldest that is on the
    /// disk, then the oldest that is no alert, and then any.
    fn trim(&mut self) {
        while let Some(first) = self.first() {
            let id = match self.bytes {
                _ if first < self.acknowledged => first,
                bytes if bytes > MEMORY && first < self.stored => first,
                bytes if bytes > MOST_MEMORY => self.others.keys().next().map_or(first, |id| *id),
                _ => return,
            };
            let message = self.others.remove(&id).or_else(|| self.alerts.remove(&id));
            self.bytes -= message.map_or(0, |message| message.size());
            self.whole_from = self.whole_from.max(id + 1);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::Store;

    /// Enqueues messages of which two fit in memory.
    fn enqueue(outbox: &Outbox, store: &mut Store, topics: &str) {
        for topic in topics.split(' ') {
            let payload = vec![0; MOST_MEMORY / 3].into();
            let alert = topic.starts_with("alert");
            let message = Outgoing { topic: topic.into(), payload, alert, ..Outgoing::default() };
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

    #[test]
    fn while_nothing_can_be_stored_what_is_nowhere_holds_up_no_alert() {
        let folder = tempfile::tempdir().unwrap();
        let mut store = Store::open(folder.path()).unwrap();
        let outbox = Outboxes::open(&store.history).unwrap().of(&Destination::Broker);
        enqueue(&outbox, &mut store, "a");
        commit(&outbox, &mut store);
        enqueue(&outbox, &mut store, "b alert1 c d alert2");
        assert_eq!(deliver(&outbox), "a");
        outbox.stall();
        assert_eq!((&*deliver(&outbox), outbox.take_lost()), ("alert1 alert2", 3));

        enqueue(&outbox, &mut store, "e f g");
        commit(&outbox, &mut store);
        assert_eq!(deliver(&outbox), "e f g");
    }
}
