//! Messages in, events out: formats, times, source mappings and duplicates.

mod cbor;
mod decoding;
mod draft;
mod json;
mod line;
mod mapping;
mod memory;
mod payload;
mod time;
mod view;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use weir_expr::{Field, did_you_mean};

pub use decoding::{Asides, Decoder};
pub use draft::{Accepted, Arrival, Draft, Received, Relayed};
pub use line::{Line, line_text, line_value, read_line};
pub use payload::excerpt;
pub use time::{DateOrder, read_time, read_written};
use view::View;

use self::memory::{Digest, Premature};
use crate::config::{Catalog, Format, SiteModel, Source, Stability};
use crate::model::command::Command;
use crate::model::plugin::SavedDecoder;
use crate::model::topic::Role;
use crate::model::{Event, MAX_MESSAGE, Message, Recent, Text, Time, Value, topic};

/// How many ids are sure to be remembered: ten minutes of 800 events a second, in 35 MB at most.
const REMEMBERED_IDS: usize = 450_000;

/// How one configuration reads messages.
#[derive(Debug)]
pub struct Readers {
    own_prefix: String,
    sources: Catalog,
    /// By the name of their source.
    decoders: BTreeMap<Text, Decoder>,
    site: Arc<SiteModel>,
    stability: Stability,
    children: BTreeSet<Text>,
}

impl Readers {
    /// The readers of a gateway's own `in/#` and of its sources.
    pub fn new(
        gateway: &str,
        sources: Vec<Source>,
        decoders: BTreeMap<Text, Decoder>,
        site: Arc<SiteModel>,
        stability: Stability,
    ) -> Self {
        let (sources, children) = (Catalog::new(sources), BTreeSet::new());
        Self { own_prefix: topic::prefix(gateway), sources, decoders, site, stability, children }
    }

    /// The same, and of what these gateways below it send.
    pub fn with_children(self, children: BTreeSet<Text>) -> Self {
        Self { children, ..self }
    }

    /// Those gateways.
    pub fn children(&self) -> &BTreeSet<Text> {
        &self.children
    }

    /// Whether a decoder may need a message of long ago to read one of today.
    pub fn has_long_memory(&self) -> bool {
        self.decoders.values().any(Decoder::keeps_state)
    }
}

/// Turns messages into events, and remembers what it needs of earlier ones.
#[derive(Debug)]
pub struct Ingest {
    readers: Readers,
    memory: memory::Memory,
    /// The arrival of the first event with each source and id, by their hash.
    seen: Recent<Digest, Time>,
}

/// All that an ingest knows beside its configuration.
#[derive(Serialize, Deserialize)]
pub struct SavedIngest {
    memory: memory::Memory,
    seen: Recent<Digest, Time>,
    decoders: BTreeMap<Text, SavedDecoder>,
}

impl Ingest {
    /// An ingest that has seen nothing.
    pub fn new(readers: Readers) -> Self {
        Self { readers, memory: memory::Memory::new(), seen: Recent::new(REMEMBERED_IDS) }
    }

    /// Reads further messages by another configuration. Returns the sources whose decoders could
    /// not take over what they knew.
    pub fn configure(&mut self, readers: Readers) -> Vec<Text> {
        let mut old = std::mem::replace(&mut self.readers, readers).decoders;
        let decoders = self.readers.decoders.iter_mut();
        decoders
            .filter_map(|(name, new)| (!new.succeed(old.get_mut(name)?)).then(|| name.clone()))
            .collect()
    }

    /// A copy of what it knows.
    pub fn save(&self) -> SavedIngest {
        let decoders = self.readers.decoders.iter().map(|(name, it)| (name.clone(), it.save()));
        let (memory, seen) = (self.memory.clone(), self.seen.clone());
        SavedIngest { memory, seen, decoders: decoders.collect() }
    }

    /// Goes on from such a copy. Returns the sources whose decoders could not.
    pub fn restore(&mut self, SavedIngest { memory, seen, decoders }: SavedIngest) -> Vec<Text> {
        self.memory.restore(memory);
        self.seen.restore(seen);
        let refuses =
            |(name, saved)| (!self.readers.decoders.get_mut(&name)?.restore(saved)).then_some(name);
        decoders.into_iter().filter_map(refuses).collect()
    }

    /// The site model in force.
    pub fn site(&self) -> &Arc<SiteModel> {
        &self.readers.site
    }

    /// Adds the events in a message to `drafts`, or for each the reason why it cannot be read.
    pub fn read(
        &mut self,
        message: &Message,
        drafts: &mut Vec<Result<Draft, String>>,
        asides: &mut Asides,
    ) {
        let role = Role::of(&message.topic, &self.readers.own_prefix);
        match role {
            Role::Input if !message.retained => read_events(&message.payload, drafts),
            Role::Child if !message.retained => self.read_from_child(message, drafts),
            _ => {}
        }
        if !matches!(role, Role::Input | Role::Foreign) {
            return;
        }
        let Readers { sources, decoders, site, .. } = &mut self.readers;
        let mut decoded = payload::Decoded::new(&message.payload);
        let mut reasons = Vec::new();
        for (source, captures) in sources.reading(&message.topic) {
            let unread = View::unread(source, site, message, &captures);
            if !source.when_topic.iter().all(|when| when.holds(&unread)) {
                continue;
            }
            if source.decoder.is_some()
                && let Some(decoder) = decoders.get_mut(&source.name)
            {
                decoder.apply(unread, &mut self.memory, drafts, asides);
                continue;
            }
            let applied = mapping::apply(unread, &mut decoded, &mut self.memory, drafts);
            // A fault that several mappings meet is still one fault.
            if let Err(reason) = applied
                && (source.retained || !message.retained)
                && !reasons.contains(&reason)
            {
                drafts.push(Err(format!("sources.{}: {reason}", source.name)));
                reasons.push(reason);
            }
        }
        for premature in self.memory.take_ripe() {
            self.read_again(premature, drafts);
        }
    }

    fn read_from_child(&self, message: &Message, drafts: &mut Vec<Result<Draft, String>>) {
        let (name, children) = (topic::child(&message.topic).unwrap_or(""), &self.readers.children);
        let Some(child) = children.get(name) else {
            let hint = did_you_mean(name, children.iter().map(Text::as_str));
            return drafts.push(Err(format!("its sender is not in [gateway] children{hint}")));
        };
        let first = drafts.len();
        read_events(&message.payload, drafts);
        drafts[first..].iter_mut().flatten().for_each(|draft| draft.relay(child));
    }

    /// Takes an event of a file, which has no topic, for the output of the child that it names.
    #[inline]
    pub fn attribute(&self, draft: &mut Draft) {
        let children = &self.readers.children;
        if !children.is_empty()
            && let Some(child) = draft.gateway().and_then(|name| children.get(name))
        {
            draft.relay(child);
        }
    }

    /// Its faults were told the first time.
    fn read_again(&mut self, premature: Premature, drafts: &mut Vec<Result<Draft, String>>) {
        let (Premature { mapping: (name, ordinal), message }, first) = (premature, drafts.len());
        let Readers { sources, site, .. } = &self.readers;
        let is_its = |(source, _): &(&Source, _)| source.name == name && source.ordinal == ordinal;
        let Some((source, captures)) = sources.reading(&message.topic).find(is_its) else { return };
        let unread = View::unread(source, site, &message, &captures);
        let decoded = &mut payload::Decoded::new(&message.payload);
        let _ = mapping::apply(unread, decoded, &mut self.memory, drafts);
        let unnamed = |draft: &&mut Draft| draft.field(Field::Source).is_null();
        for draft in drafts[first..].iter_mut().flatten().filter(unnamed) {
            draft.set_field(Field::Source, message.topic.clone().into());
        }
    }

    /// The command in a message, if it is on `command/…`. A retained one is old news.
    pub fn command(&self, message: &Message) -> Option<Result<Command, String>> {
        let verb =
            message.topic.strip_prefix(&self.readers.own_prefix)?.strip_prefix("command/")?;
        let payload = read_payload(&message.payload).transpose().filter(|_| !message.retained)?;
        Some(payload.and_then(|payload| Command::parse(verb, &payload)))
    }

    /// Checks a draft and fills in what it lacks.
    pub fn complete(&self, draft: &mut Draft, arrival: Arrival) -> Result<Accepted, String> {
        draft.complete(arrival, &self.readers.site, &self.readers.stability)
    }

    /// Whether an event with this source and id has come lately. If not, now it has.
    pub fn is_duplicate(&mut self, event: &Event, received: Time) -> bool {
        if event.id.is_empty() {
            return false;
        }
        let remember = self.readers.stability.remember;
        let name = Digest::of_event(&event.source, &event.id);
        self.seen.age(received, remember);
        let duplicate = self.seen.get(&name).is_some_and(|first| received - *first <= remember);
        if !duplicate {
            self.seen.insert(name, received);
        }
        duplicate
    }
}

/// Adds the one event of a payload in the gateway's own form, or each of its list.
fn read_events(payload: &[u8], drafts: &mut Vec<Result<Draft, String>>) {
    match read_payload(payload) {
        Ok(None) => {}
        Ok(Some(Value::List(items))) => drafts.extend(items.iter().map(Draft::from_value)),
        Ok(Some(value)) => drafts.push(Draft::from_value(&value)),
        Err(reason) => drafts.push(Err(reason)),
    }
}

/// A payload of JSON, CBOR or text as a value, unless it is empty.
pub fn read_payload(payload: &[u8]) -> Result<Option<Value>, String> {
    payload::decode(payload, Format::Auto)
}

/// Why a message of this length is rejected.
pub fn too_large(len: u64) -> String {
    format!("it has {len} bytes, and the limit is {} MiB", MAX_MESSAGE >> 20)
}
