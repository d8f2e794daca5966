//! Evidence: a copy of the events behind a change of an alert, down to the raw messages.

use std::collections::BTreeSet;
use std::sync::Arc;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use weir_expr::pack;

use super::TextId;
use super::events::MAX_CAUSES;
use crate::model::{Event, Map, Message, Text, Time};

/// How much is kept of a payload, and of an event's data. Sensors send far less.
const MAX_CONTENT: usize = 4 << 10;

/// How much is kept of a topic, an id or a name.
const MAX_NAME: usize = 256;

/// The events behind one output. An event or message that several share is here once.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    /// The first is the output.
    pub(super) nodes: Vec<Node>,
    pub(super) messages: Vec<RawMessage>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Node {
    pub event: Arc<Event>,
    pub cut: bool,
    pub causes: Vec<usize>,
    pub omitted: u64,
    /// The one effect under which its own causes are shown.
    pub parent: Option<usize>,
    pub message: Option<usize>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub text: Option<TextId>,
}

/// A message as it arrived.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RawMessage {
    /// Its topic. Empty for a line of a file.
    pub topic: Text,
    /// Its payload, or the start of a long one.
    pub payload: Bytes,
    /// How many more bytes the payload had.
    pub omitted: u64,
    /// When it arrived.
    pub received: Time,
}

impl From<&Message> for RawMessage {
    fn from(message: &Message) -> Self {
        let (kept, rest) = message.payload.split_at(message.payload.len().min(MAX_CONTENT));
        Self {
            topic: short_name(&message.topic),
            payload: Bytes::copy_from_slice(kept),
            omitted: rest.len() as u64,
            received: message.received,
        }
    }
}

impl Evidence {
    /// The output, from which the tree hangs.
    pub fn root(&self) -> Branch<'_> {
        Branch { evidence: self, index: 0, repeated: false }
    }

    /// The texts of rules that it names.
    pub(super) fn texts(&self) -> BTreeSet<TextId> {
        self.nodes.iter().filter_map(|node| node.text).collect()
    }
}

/// An event at one place in the tree. A walk over all branches is short, whatever they share.
#[derive(Clone, Copy)]
pub struct Branch<'a> {
    evidence: &'a Evidence,
    index: usize,
    repeated: bool,
}

impl<'a> Branch<'a> {
    /// The event.
    pub fn event(self) -> &'a Event {
        &self.node().event
    }

    /// Tells the event from the others of its tree, and is the same at each of its places.
    pub fn number(self) -> usize {
        self.index
    }

    /// Whether it is the output from which the tree hangs.
    pub fn is_root(self) -> bool {
        self.index == 0
    }

    /// The text under which a rule made the event.
    pub fn text(self) -> Option<TextId> {
        self.node().text
    }

    /// Whether the event was too long to be kept whole.
    pub fn is_cut(self) -> bool {
        self.node().cut
    }

    /// Whether the event is also at another place in the tree, and has its causes there.
    pub fn is_repeated(self) -> bool {
        self.repeated
    }

    /// The message of an input, unless the journal did not have it.
    pub fn message(self) -> Option<&'a RawMessage> {
        self.evidence.messages.get(self.node().message?)
    }

    /// Its causes, in stream order.
    pub fn causes(self) -> impl ExactSizeIterator<Item = Branch<'a>> {
        let causes = if self.repeated { &[][..] } else { &self.node().causes };
        causes.iter().map(move |&index| {
            let repeated = self.evidence.nodes[index].parent != Some(self.index);
            Self { index, repeated, ..self }
        })
    }

    /// How many more causes it had.
    pub fn causes_omitted(self) -> u64 {
        if self.repeated { 0 } else { self.node().omitted }
    }

    fn node(self) -> &'a Node {
        &self.evidence.nodes[self.index]
    }
}

/// An event with no long part, and whether that took cutting.
pub(super) fn shorten(event: &Arc<Event>) -> (Arc<Event>, bool) {
    if pack::event_bytes(event).len() <= MAX_CONTENT {
        return (event.clone(), false);
    }
    let short = Event {
        id: short_name(&event.id),
        kind: short_name(&event.kind),
        source: short_name(&event.source),
        subject: event.subject.as_ref().map(short_name),
        zone: event.zone.as_ref().map(short_name),
        causes: event.causes.iter().take(MAX_CAUSES).map(short_name).collect(),
        data: short_data(&event.data),
        origin: event.origin.clone(),
        ..**event
    };
    let cut = short != **event;
    (short.into(), cut)
}

/// The fields that fit, so that a reading is kept even if a picture came before it.
fn short_data(data: &Map) -> Map {
    let mut room = MAX_CONTENT;
    let fitting = data.iter().filter(|(name, value)| {
        let left = room.checked_sub(name.len() + pack::value_bytes(value).len());
        left.inspect(|left| room = *left).is_some()
    });
    fitting.map(|(name, value)| (name.clone(), value.clone())).collect()
}

fn short_name(name: &Text) -> Text {
    if name.len() <= MAX_NAME {
        return name.clone();
    }
    format!("{}…", &name[..name.floor_char_boundary(MAX_NAME - '…'.len_utf8())]).into()
}
