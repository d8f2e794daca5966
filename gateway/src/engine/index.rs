//! Finds the rules that listen to a type of event.

use foldhash::HashMap;
use weir_expr::TypePattern;

use crate::model::Text;

/// The rules that name each type or wildcard, by their place in the engine.
#[derive(Debug, Default)]
pub struct Index {
    exact: HashMap<Text, Vec<usize>>,
    below: HashMap<Text, Vec<usize>>,
    inputs: Vec<usize>,
    /// The length of the longest wildcard, past which no type need be taken apart.
    longest_parent: usize,
}

impl Index {
    /// Lists a rule under a pattern. A rule's patterns are added one after another.
    pub fn add(&mut self, pattern: &TypePattern, rule: usize) {
        let rules = match pattern {
            TypePattern::Exact(kind) => self.exact.entry(kind.clone()).or_default(),
            TypePattern::Below(parent) => {
                self.longest_parent = self.longest_parent.max(parent.len() + 1);
                self.below.entry(parent.clone()).or_default()
            }
            TypePattern::Inputs => &mut self.inputs,
        };
        if rules.last() != Some(&rule) {
            rules.push(rule);
        }
    }

    /// The rules that may want an event of this type. One with several patterns may come twice.
    #[inline]
    pub fn rules<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = usize> + 'a {
        let dots =
            kind.bytes().take(self.longest_parent).enumerate().filter(|(_, byte)| *byte == b'.');
        let below = dots.filter_map(|(at, _)| self.below.get(&kind[..at]));
        self.exact.get(kind).into_iter().chain(below).flatten().chain(&self.inputs).copied()
    }

    /// Whether any rule may want an event of this type.
    #[inline]
    pub fn wants(&self, kind: &str) -> bool {
        self.rules(kind).next().is_some()
    }
}

#[cfg(test)]
mod tests {
    use weir_expr::{Dialect, Selector};

    use super::*;

    #[test]
    fn it_finds_the_rules_that_trying_each_pattern_finds() {
        let patterns = ["a", "a.*", "a.b", "a.b.*", "ab.*", "*", "a"]
            .map(|text| Selector::parse(text, Dialect::RULE).unwrap().kind);
        let mut index = Index::default();
        patterns.iter().enumerate().for_each(|(rule, pattern)| index.add(pattern, rule));
        for kind in ["a", "ab", "a.b", "a.b.c", "a.bc.d", "ab.é", "b.a", "."] {
            let mut found: Vec<_> = index.rules(kind).collect();
            found.sort_unstable();
            assert_eq!(
                found,
                Vec::from_iter(
                    (0..patterns.len()).filter(|rule| patterns[*rule].matches(kind, false))
                ),
                "{kind}"
            );
        }
    }
}
