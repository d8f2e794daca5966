//! The mappings of a configuration, found by topic.

use super::Source;
use crate::model::topic::{Captures, Trie};

/// Mappings, in the order in which they read a message.
#[derive(Clone, Debug)]
pub struct Catalog {
    sources: Vec<Source>,
    trie: Trie,
}

impl Catalog {
    /// Of these.
    pub fn new(sources: Vec<Source>) -> Self {
        let numbered = sources.iter().enumerate();
        let topics = numbered.flat_map(|(at, it)| it.topics.iter().map(move |topic| (topic, at)));
        Self { trie: Trie::new(topics), sources }
    }

    /// Those that read a topic, with what each captures of it.
    pub fn reading<'a>(
        &'a self,
        topic: &'a str,
    ) -> impl Iterator<Item = (&'a Source, Captures<'a>)> {
        let candidates = self.trie.candidates(topic).into_iter().map(|at| &self.sources[at]);
        candidates.filter_map(|source| Some((source, source.captures(topic)?)))
    }
}
