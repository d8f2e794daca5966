//! Gathers the evidence for an output from the stored events and the journal, within limits.
//!
//! It takes all causes of an event before it goes below any, and goes below the latest first. So a
//! tree that is too large still has its top, and the way down from what set it off.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use foldhash::{HashMap, HashMapExt};
use redb::ReadTransaction;
use weir_expr::pack;

use super::events::{self, EVENTS, EventKey, Events, Linked};
use super::evidence::{self, Evidence, Node, RawMessage};
use super::{Fault, TextId, database};
use crate::model::{Event, Origin, Record, RecordId};
use crate::store::JournalHandle;

/// The most places in a tree. An event that is at two counts twice.
const MAX_BRANCHES: usize = 2_000;

/// The most levels of causes. In JSON each is two levels, and readers give up at about a hundred.
const MAX_DEPTH: usize = 30;

/// No further event is copied once this many bytes are.
const MAX_COPIED: usize = 1 << 20;

/// Nor once this many were read from the journal, where a payload is checked whole.
const MAX_READ: usize = 128 << 20;

/// The evidence for an output with these causes.
pub fn gather(
    output: &Arc<Event>,
    text: Option<TextId>,
    causes: &[Arc<Event>],
    events: &Events,
    journal: &JournalHandle,
) -> Result<Evidence, Fault> {
    tree(events::link(output, text, causes), causes, &|key| events.get(key), journal)
}

/// The evidence for an output that is stored, or for any input.
pub fn trace(
    transaction: &ReadTransaction,
    event: &Arc<Event>,
    journal: &JournalHandle,
) -> Result<Evidence, Fault> {
    let table = transaction.open_table(EVENTS)?;
    let stored = |key| database::get(&table, key);
    let root = stored(events::key(event))?.unwrap_or_else(|| events::unlinked(event));
    tree(root, &[], &stored, journal)
}

/// Looks a stored event up.
type Stored<'a> = &'a dyn Fn(EventKey) -> Result<Option<Linked>, Fault>;

fn tree(
    root: Linked,
    causes: &[Arc<Event>],
    stored: Stored,
    journal: &JournalHandle,
) -> Result<Evidence, Fault> {
    let mut gatherer = Gatherer {
        stored,
        journal,
        direct: root.causes.iter().copied().zip(events::named(causes)).collect(),
        evidence: Evidence { nodes: Vec::new(), messages: Vec::new() },
        nodes: HashMap::new(),
        messages: HashMap::new(),
        branches: 1,
        copied: 0,
        read: 0,
    };
    let (index, keys) = gatherer.copy(root, None);
    gatherer.descend(index, &keys, 1)?;
    Ok(gatherer.evidence)
}

struct Gatherer<'a> {
    stored: Stored<'a>,
    journal: &'a JournalHandle,
    /// The output's own causes, which the table has only if a rule's event rests on them too.
    direct: HashMap<EventKey, &'a Arc<Event>>,
    evidence: Evidence,
    nodes: HashMap<EventKey, usize>,
    messages: HashMap<u64, Option<usize>>,
    branches: usize,
    copied: usize,
    read: usize,
}

impl Gatherer<'_> {
    /// Copies the causes of a node, and then theirs.
    fn descend(&mut self, parent: usize, keys: &[EventKey], depth: usize) -> Result<(), Fault> {
        let (mut causes, mut below) = (Vec::new(), Vec::new());
        for &key in keys.iter().rev() {
            if depth > MAX_DEPTH || self.is_full() {
                break;
            }
            let index = match self.nodes.get(&key) {
                Some(index) if causes.contains(index) => continue,
                Some(&index) => index,
                None => {
                    let Some(linked) = self.find(key)? else { continue };
                    let (index, keys) = self.copy(linked, Some(parent));
                    self.nodes.insert(key, index);
                    below.push((index, keys));
                    index
                }
            };
            causes.push(index);
            self.branches += 1;
        }
        causes.reverse();
        let node = &mut self.evidence.nodes[parent];
        node.omitted = node.omitted.saturating_add((keys.len() - causes.len()) as u64);
        node.causes = causes;
        below.iter().try_for_each(|(index, keys)| self.descend(*index, keys, depth + 1))
    }

    fn is_full(&self) -> bool {
        self.branches >= MAX_BRANCHES || self.copied >= MAX_COPIED || self.read >= MAX_READ
    }

    fn find(&self, key: EventKey) -> Result<Option<Linked>, Fault> {
        let stored = (self.stored)(key)?;
        Ok(stored.or_else(|| self.direct.get(&key).copied().map(events::unlinked)))
    }

    /// Adds a node, and gives its index and the keys of its causes.
    fn copy(&mut self, linked: Linked, parent: Option<usize>) -> (usize, Vec<EventKey>) {
        let (event, cut) = evidence::shorten(&linked.event);
        self.copied += pack::event_bytes(&event).len();
        let (message, cut, omitted) = (self.message_of(&event), cut || linked.cut, linked.omitted);
        let (causes, text) = (Vec::new(), linked.text);
        self.evidence.nodes.push(Node { event, cut, causes, omitted, parent, message, text });
        (self.evidence.nodes.len() - 1, linked.causes)
    }

    /// A cause has been through a plugin, so its record is believed only if the arrival agrees. A
    /// line of a file has no topic, and is journaled before its arrival is worked out from it.
    fn message_of(&mut self, event: &Event) -> Option<usize> {
        let Origin::Input { received, record } = event.origin else { return None };
        let messages = &mut self.evidence.messages;
        let index = match self.messages.entry(record) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(unknown) => {
                *unknown.insert(raw_message(self.journal, RecordId(record)).map(|raw| {
                    self.copied += raw.topic.len() + raw.payload.len();
                    self.read += raw.payload.len() + raw.omitted as usize;
                    messages.push(raw);
                    messages.len() - 1
                }))
            }
        };
        index.filter(|&index| {
            messages[index].received == received || messages[index].topic.is_empty()
        })
    }
}

/// An alert is stored even if the journal cannot be read.
fn raw_message(journal: &JournalHandle, id: RecordId) -> Option<RawMessage> {
    let record = journal.get(id);
    match record.inspect_err(|error| tracing::warn!("evidence lacks a message: {error}")) {
        Ok(Some(Record::Message(message))) => Some(RawMessage::from(&message)),
        _ => None,
    }
}
