//! Runs a source as it would be printed, to see what it makes of messages.

use std::collections::BTreeMap;

use crate::config::{Checked, Config, Source, render};
use crate::ingest::{Arrival, Asides, Ingest, Readers, Received};
use crate::model::{Document, Map, Message, RecordId, Text};

pub struct Trial {
    pub sources: Vec<Source>,
    ingest: Ingest,
}

/// An event, in brief.
pub struct Made {
    pub kind: Text,
    pub device: Text,
}

impl Trial {
    /// Of the profile that these keys name. A restated state makes an event too, so that what one
    /// topic made has no bearing on another.
    pub fn new(mut keys: Map) -> Checked<Self> {
        keys.insert("distinct", false);
        let text = render::table(&["sources", "trial"], &keys);
        let Config { gateway, sources, site, stability, .. } =
            Config::parse(&[Document { name: "a trial".to_owned(), text }])?;
        let readers = Readers::new(&gateway, sources.clone(), BTreeMap::new(), site, stability);
        Ok(Self { sources, ingest: Ingest::new(readers) })
    }

    /// The events that it makes of these messages, had they come on `topic`.
    pub fn run(&mut self, topic: &str, messages: &[Message]) -> Vec<Made> {
        let mut made = Vec::new();
        if !self.sources.iter().any(|source| source.captures(topic).is_some()) {
            return made;
        }
        for message in messages {
            let (message, mut drafts) =
                (Message { topic: topic.into(), ..message.clone() }, Vec::new());
            self.ingest.read(&message, &mut drafts, &mut Asides::default());
            let received = Received::At(message.received);
            let arrival = Arrival { record: RecordId::default(), topic: &message.topic, received };
            made.extend(drafts.into_iter().flatten().filter_map(|draft| {
                let event =
                    self.ingest.complete(&mut draft.of_whole_device(), arrival).ok()?.input.event;
                Some(Made { kind: event.kind.clone(), device: event.source.clone() })
            }));
        }
        made
    }
}

impl Made {
    /// Whether it says more than that something is online, which anything may say.
    pub fn is_telling(&self) -> bool {
        self.kind != "availability"
    }
}

/// The keys of a source that names a profile.
pub fn profile_keys(name: &str, prefix: Option<&str>) -> Map {
    [("profile", name)].into_iter().chain(prefix.map(|prefix| ("topic", prefix))).collect()
}
