//! The outbox as the threads share it. The history has every message that waits, but only from its
//! next commit on, so the newest are also here, from where they go out at once.

use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard, PoisonError};

use tokio::sync::Notify;

use crate::mqtt::{MAX_BATCH, Publication};
use crate::store::{History, HistoryError, OutboxId, Outgoing, Queries};

/// The bytes of payload that are kept in memory: seconds of even a busy site's outputs.
const MEMORY: usize = 2 << 20;

/// What is counted for a message beside its payload.
const OVERHEAD: usize = 256;

pub struct Outbox {
    queries: Queries,
    state: Mutex<State>,
    changed: Notify,
}

/// Ids count up by one, in step with the history's.
struct State {
    /// The broker has all before this.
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
    pub messages: Vec<Publication>,
    end: u64,
}

impl Outbox {
    /// An outbox that starts with what earlier runs left.
    pub fn open(history: &History) -> Result<Self, HistoryError> {
        let (queries, end) = (history.queries().clone(), history.next_outbox_id().0);
        let acknowledged = queries.outbox(OutboxId(0), 1)?.first().map_or(end, |(id, _)| id.0);
        let state =
            State { acknowledged, stored: end, end, recent: VecDeque::new(), recent_bytes: 0 };
        Ok(Self { queries, state: state.into(), changed: Notify::new() })
    }

    /// Takes messages that the history gets too, in the same order.
    pub fn extend(&self, messages: Vec<Outgoing>) {
        if messages.is_empty() {
            return;
        }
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

    /// The oldest messages that the broker does not have, if they can be had yet.
    pub fn next(&self) -> Result<Option<Batch>, HistoryError> {
        let state = self.lock();
        let (next, stored) = (state.acknowledged, state.stored);
        if next == state.first_recent() {
            let messages: Vec<_> = state.recent.iter().take(MAX_BATCH).map(publication).collect();
            let end = next + messages.len() as u64;
            return Ok((end > next).then_some(Batch { messages, end }));
        }
        drop(state);
        if next >= stored {
            return Ok(None);
        }
        // Where a full outbox has dropped messages, ids are missing.
        let page = self.queries.outbox(OutboxId(next), MAX_BATCH)?;
        let end = page.last().map_or(stored, |(id, _)| id.0 + 1);
        Ok(Some(Batch { messages: page.iter().map(|(_, it)| publication(it)).collect(), end }))
    }

    /// Waits until [`Self::next`] may have more.
    pub async fn changed(&self) {
        self.changed.notified().await;
    }

    pub fn acknowledge(&self, batch: Batch) {
        let mut state = self.lock();
        state.acknowledged = batch.end;
        state.trim();
    }

    /// The first message that the broker may not have.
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

    /// Forgets what the broker has, and the oldest of what does not fit.
    fn trim(&mut self) {
        while (self.first_recent() < self.acknowledged || self.recent_bytes > MEMORY)
            && let Some(oldest) = self.recent.pop_front()
        {
            self.recent_bytes -= size(&oldest);
        }
    }
}

fn size(message: &Outgoing) -> usize {
    message.payload.len() + OVERHEAD
}

fn publication(message: &Outgoing) -> Publication {
    let Outgoing { topic, payload, retain, .. } = message;
    Publication {
        topic: topic.to_string(),
        payload: payload.clone(),
        retain: *retain,
        correlation: None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::Store;

    /// Enqueues messages of which two fit in memory.
    fn enqueue(outbox: &Outbox, store: &mut Store, topics: &str) {
        for topic in topics.split(' ') {
            let payload = vec![0; MEMORY / 3].into();
            let message = Outgoing { topic: topic.into(), payload, retain: false, alert: true };
            outbox.extend(vec![message.clone()]);
            store.history.enqueue(message);
        }
    }

    fn commit(outbox: &Outbox, Store { history, journal, .. }: &mut Store) {
        history.commit(journal.handle().end(), journal.handle()).unwrap();
        outbox.stored(history.next_outbox_id());
    }

    fn deliver(outbox: &Outbox) -> String {
        let mut topics = Vec::new();
        while let Some(batch) = outbox.next().unwrap() {
            topics.extend(batch.messages.iter().map(|message| message.topic.clone()));
            outbox.acknowledge(batch);
        }
        topics.join(" ")
    }

    #[test]
    fn messages_go_out_before_their_commit_and_not_again_after_it() {
        let folder = tempfile::tempdir().unwrap();
        let mut store = Store::open(folder.path()).unwrap();
        let outbox = Outbox::open(&store.history).unwrap();
        enqueue(&outbox, &mut store, "a b");
        assert_eq!(deliver(&outbox), "a b");
        commit(&outbox, &mut store);
        assert_eq!(deliver(&outbox), "");
    }

    #[test]
    fn what_does_not_fit_in_memory_comes_from_the_disk_in_its_turn() {
        let folder = tempfile::tempdir().unwrap();
        let mut store = Store::open(folder.path()).unwrap();
        let outbox = Outbox::open(&store.history).unwrap();
        enqueue(&outbox, &mut store, "a b c");
        assert_eq!(deliver(&outbox), "");
        commit(&outbox, &mut store);
        enqueue(&outbox, &mut store, "d");
        assert_eq!(deliver(&outbox), "a b c d");
    }
}
