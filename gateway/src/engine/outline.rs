//! What a change of configuration needs to know of the rules before and after it, to say which are
//! to be warmed up, with which others, and on how much of the past.

use std::collections::BTreeSet;
use std::sync::Arc;

use weir_expr::TypePattern;

use super::depth;
use super::rule::{Definition, Started};
use crate::model::{Digest, Duration, Text};

/// The rules of a configuration, without their state.
#[derive(Debug)]
pub struct Outline {
    /// In order of name.
    rules: Vec<Sketch>,
    /// What feeds each rule, and after those each type.
    feeders: Vec<Vec<usize>>,
}

/// One rule of an outline.
#[derive(Clone, Debug)]
pub struct Sketch {
    pub(super) name: Text,
    pub(super) definition: Arc<Definition>,
    pub(super) component: Digest,
    pub(super) has_state: bool,
    /// How far back that reaches, if there is a bound.
    pub(super) remembers: Option<Duration>,
    /// The types of the events that it makes for others.
    pub(super) makes: Vec<Text>,
    /// The contexts that it reads.
    pub(super) contexts: Vec<Text>,
}

/// What it takes to bring some rules to the state that they would have had.
#[derive(Debug, Default)]
pub struct Lineage {
    /// Those rules, and all that feed them.
    pub rules: BTreeSet<Text>,
    /// The contexts that any of them reads.
    pub contexts: BTreeSet<Text>,
    /// The longest chain of their spans.
    pub span: Duration,
}

impl Outline {
    /// That of rules which are given in order of name, and of which none feed each other in a circle.
    pub fn of(rules: &[Started], sketches: Vec<Sketch>) -> Self {
        let links: Vec<_> = rules.iter().map(|rule| rule.links.clone()).collect();
        Self { rules: sketches, feeders: depth::feeders(&links) }
    }

    /// The rules with state that were there before, and may not be able to take over the old state;
    /// and if `added`, those that were not there.
    pub fn changed_since(&self, old: &Self, added: bool) -> Vec<Text> {
        let is_changed = |new: &&Sketch| {
            old.find(&new.name).map(|index| &old.rules[index]).map_or(added, |old| {
                new.definition != old.definition || new.component != old.component
            })
        };
        let stateful = self.rules.iter().filter(|rule| rule.has_state);
        stateful.filter(is_changed).map(|rule| rule.name.clone()).collect()
    }

    /// The lineage of some rules. No span is longer than `most`.
    pub fn lineage(&self, names: &[Text], most: Duration) -> Lineage {
        let mut reach = vec![None; self.feeders.len()];
        let starts = names.iter().filter_map(|name| self.find(name));
        let mut to_visit: Vec<_> = starts.map(|node| (node, Duration::ZERO)).collect();
        let mut lineage = Lineage::default();
        while let Some((node, downstream)) = to_visit.pop() {
            let rule = self.rules.get(node);
            let own = rule.filter(|rule| rule.has_state).map(|rule| rule.remembers.unwrap_or(most));
            let span = most.min(downstream + own.unwrap_or_default().min(most));
            if reach[node] < Some(span) {
                reach[node] = Some(span);
                to_visit.extend(self.feeders[node].iter().map(|feeder| (*feeder, span)));
                lineage.span = lineage.span.max(span);
                lineage.rules.extend(rule.map(|rule| rule.name.clone()));
                lineage.contexts.extend(rule.into_iter().flat_map(|rule| rule.contexts.clone()));
            }
        }
        lineage
    }

    /// The rules that make events of these types for others.
    pub fn makers(&self, kind: &TypePattern) -> impl Iterator<Item = &Text> {
        let makes = |rule: &&Sketch| rule.makes.iter().any(|made| kind.matches(made, true));
        self.rules.iter().filter(makes).map(|rule| &rule.name)
    }

    /// The contexts that a rule reads.
    pub fn contexts_read_by(&self, name: &Text) -> BTreeSet<&Text> {
        self.find(name).into_iter().flat_map(|index| &self.rules[index].contexts).collect()
    }

    fn find(&self, name: &Text) -> Option<usize> {
        self.rules.binary_search_by(|rule| rule.name.cmp(name)).ok()
    }
}
