//! Finds the subscriptions that a topic matches.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::ops::Bound::{Included, Unbounded};

use serde::{Deserialize, Serialize};

/// Filters are walked by recursion, so their depth must not be a client's to choose.
const MAX_LEVELS: usize = 128;
/// What a subscription takes in memory beside its text.
const OVERHEAD: usize = 256;

/// What a subscriber has asked for with a filter.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Terms {
    /// At QoS 1, and not 0.
    pub reliable: bool,
    pub no_local: bool,
    pub retain_as_published: bool,
    pub id: Option<NonZeroU32>,
}

/// All subscriptions, with the numbers of their sessions. In order of text they serve as a tree
/// that takes no more memory than the text.
#[derive(Default)]
pub struct Filters {
    takers: BTreeMap<Box<str>, Vec<(u64, Terms)>>,
    weight: usize,
    path: String,
}

impl Filters {
    pub fn is_valid(filter: &str) -> bool {
        let levels = filter.split('/').count();
        let is_sound = |(index, level): (usize, &str)| match level {
            "+" => true,
            "#" => index + 1 == levels,
            _ => !level.contains(['+', '#', '\0']),
        };
        !filter.is_empty() && levels <= MAX_LEVELS && filter.split('/').enumerate().all(is_sound)
    }

    /// The bytes of all subscriptions, if this one were added.
    pub fn weight_with(&self, filter: &str) -> usize {
        self.weight + weight(filter)
    }

    pub fn add(&mut self, filter: &str, session: u64, terms: Terms) {
        self.remove(filter, session);
        self.takers.entry(filter.into()).or_default().push((session, terms));
        self.weight += weight(filter);
    }

    pub fn remove(&mut self, filter: &str, session: u64) {
        let Some(takers) = self.takers.get_mut(filter) else { return };
        let Some(index) = takers.iter().position(|(taker, _)| *taker == session) else { return };
        takers.swap_remove(index);
        self.weight -= weight(filter);
        takers.shrink_to(takers.len() * 2);
        if takers.is_empty() {
            self.takers.remove(filter);
        }
    }

    /// In order of session.
    pub fn matching(&mut self, topic: &str) -> Vec<(u64, Terms)> {
        let (mut path, mut found) = (std::mem::take(&mut self.path), Vec::new());
        self.walk(&mut path, topic, &mut found);
        self.path = path;
        found.sort_by_key(|(session, _)| *session);
        found
    }

    /// `path` is the start of a filter that has matched all of the topic but `rest`.
    fn walk(&self, path: &mut String, rest: &str, found: &mut Vec<(u64, Terms)>) {
        let next = self.takers.range::<str, _>((Included(path.as_str()), Unbounded)).next();
        if !next.is_some_and(|(filter, _)| filter.starts_with(path.as_str())) {
            return;
        }
        let (level, deeper) = rest.split_once('/').map_or((rest, None), |it| (it.0, Some(it.1)));
        let start = path.len();
        // Only in the first level does `$` hide a topic from wildcards.
        let steps = if start == 0 && level.starts_with('$') { 1 } else { 3 };
        for step in [level, "+", "#"].into_iter().take(steps) {
            path.push_str(step);
            match deeper.filter(|_| step != "#") {
                Some(deeper) => {
                    path.push('/');
                    self.walk(path, deeper, found);
                }
                None => {
                    found.extend(self.takers.get(path.as_str()).into_iter().flatten());
                    path.push_str("/#");
                    found.extend(self.takers.get(path.as_str()).into_iter().flatten());
                }
            }
            path.truncate(start);
        }
    }
}

/// Its session has the text too.
fn weight(filter: &str) -> usize {
    OVERHEAD + 2 * filter.len()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::model::topic::TopicFilter;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn it_finds_what_trying_each_filter_finds(
            texts in prop::collection::vec(r"#|(\$s|a|ab|\+)(/(\$s|a|ab|\+|)){0,2}(/#)?", 1..12),
            topics in prop::collection::vec(r"(\$s|a|ab|c)(/(\$s|a|ab|c|)){0,3}", 30),
        ) {
            let mut filters = Filters::default();
            (0..).zip(&texts).for_each(|(n, text)| filters.add(text, n, Terms::default()));
            filters.remove(&texts[0], 0);
            for topic in &topics {
                let fits = |text: &String| text.parse::<TopicFilter>().unwrap().matches(topic);
                let wanted = (0..).zip(&texts).skip(1).filter(|it| fits(it.1)).map(|it| it.0);
                let found = filters.matching(topic).into_iter().map(|it| it.0);
                prop_assert_eq!(Vec::from_iter(found), Vec::<u64>::from_iter(wanted), "{}", topic);
            }
        }
    }
}
