//! Finds the filters that a topic may match, at a cost that goes by its levels and not by the filters.

use foldhash::HashMap;
use smallvec::{SmallVec, smallvec};

use super::{Level, TopicFilter};
use crate::model::Text;

/// Topic filters, each under a number.
#[derive(Clone, Debug)]
pub struct Trie(Vec<Node>);

#[derive(Clone, Debug, Default)]
struct Node {
    /// The nodes below, by the text of the next level and for its wildcard.
    literal: HashMap<Text, usize>,
    any: Option<usize>,
    /// The filters that end here.
    ended: Vec<usize>,
    /// Those that go on from here with `#` or `{name...}`.
    open: Vec<usize>,
}

impl Trie {
    /// Of filters and their numbers.
    pub fn new<'a>(filters: impl IntoIterator<Item = (&'a TopicFilter, usize)>) -> Self {
        let mut trie = Self(vec![Node::default()]);
        filters.into_iter().for_each(|(filter, number)| trie.add(filter, number));
        trie
    }

    fn add(&mut self, filter: &TopicFilter, number: usize) {
        let mut at = 0;
        for level in &filter.0 {
            let (new, node) = (self.0.len(), &mut self.0[at]);
            at = match level {
                Level::Literal(text) => *node.literal.entry(text.clone()).or_insert(new),
                Level::One(_) => *node.any.get_or_insert(new),
                Level::Many(_) | Level::Rest => return node.open.push(number),
            };
            self.0.extend((at == new).then(Node::default));
        }
        self.0[at].ended.push(number);
    }

    /// In order, the numbers of all filters that match a topic, and of some that match its start.
    pub fn candidates(&self, topic: &str) -> SmallVec<[usize; 8]> {
        let mut found = SmallVec::new();
        let mut reached: SmallVec<[&Node; 4]> = smallvec![&self.0[0]];
        for level in topic.split('/') {
            for node in std::mem::take(&mut reached) {
                found.extend_from_slice(&node.open);
                let below = node.literal.get(level).into_iter().chain(&node.any);
                below.for_each(|at| reached.push(&self.0[*at]));
            }
            if reached.is_empty() {
                break;
            }
        }
        for node in reached {
            found.extend_from_slice(&node.open);
            found.extend_from_slice(&node.ended);
        }
        found.sort_unstable();
        found.dedup();
        found
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn trie(texts: &[impl AsRef<str>]) -> (Trie, Vec<TopicFilter>) {
        let filters = Vec::from_iter(texts.iter().map(|it| it.as_ref().parse().unwrap()));
        (Trie::new(filters.iter().zip(0..)), filters)
    }

    #[test]
    fn it_leaves_out_the_filters_of_other_branches() {
        let (trie, _) = trie(&["a/+/c", "a/b/#", "a/b", "x/#", "+/b/d", "a/{name...}/c"]);
        assert_eq!(trie.candidates("a/b/c")[..], [0, 1, 5]);
        assert!(trie.candidates("y/z").is_empty());
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn it_finds_all_that_trying_each_filter_finds(
            texts in prop::collection::vec(r"#|(\$s|a|\+)(/(a|b|\+|)){0,2}(/#|/\{n\.\.\.\}(/a)?)?", 1..12),
            topics in prop::collection::vec(r"(\$s|a|c)(/(a|b|c|)){0,4}", 30),
        ) {
            let (trie, filters) = trie(&texts);
            for topic in &topics {
                let fits = |number: &usize| filters[*number].matches(topic);
                let found = Vec::from_iter(trie.candidates(topic).into_iter().filter(fits));
                prop_assert_eq!(found, Vec::from_iter((0..filters.len()).filter(fits)), "{}", topic);
            }
        }
    }
}
