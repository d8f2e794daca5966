//! Finds the rules that may want an event, at a cost that goes by those rules and not by all.
//!
//! Selectors are sorted by type, and within a type by what their conditions demand of single
//! attributes. The index only rules out: each rule that it finds still judges the event itself, so
//! its shape never shows in the outputs.

mod intervals;
mod probe;
mod sieve;
#[cfg(test)]
mod tests;
mod tree;

use foldhash::HashMap;
use sieve::Sieve;
use weir_expr::{Scope, Selector, TypePattern};

use crate::config::IndexOrder;
use crate::model::Text;

/// The selectors of rules, which are known by their place in the engine.
#[derive(Default)]
pub struct Index {
    pub order: IndexOrder,
    exact: HashMap<Text, Sieve>,
    below: HashMap<Text, Sieve>,
    inputs: Option<Sieve>,
    /// The length of the longest wildcard, past which no type need be taken apart.
    longest_parent: usize,
}

impl Index {
    /// Lists a rule under a selector.
    pub fn add(&mut self, Selector { kind, condition }: &Selector, rule: usize) {
        let sieve = match kind {
            TypePattern::Exact(kind) => self.exact.entry(kind.clone()).or_default(),
            TypePattern::Below(parent) => {
                self.longest_parent = self.longest_parent.max(parent.len() + 1);
                self.below.entry(parent.clone()).or_default()
            }
            TypePattern::Inputs => self.inputs.get_or_insert_default(),
        };
        sieve.add(condition.as_ref(), rule);
    }

    /// Gives each rule its new place, and takes out those that have none. Nothing is sorted anew.
    pub fn renumber(&mut self, places: &[Option<usize>]) {
        self.exact.retain(|_, sieve| sieve.renumber(places));
        self.below.retain(|_, sieve| sieve.renumber(places));
        self.inputs.take_if(|sieve| !sieve.renumber(places));
    }

    /// Gives the rules that may want an input, or a rule's output if it is `derived`. A rule may
    /// come more than once.
    #[inline]
    pub fn find(
        &mut self,
        (kind, derived): (&str, bool),
        event: &dyn Scope,
        found: &mut impl FnMut(usize),
    ) {
        let mut sift = |sieve: &mut Sieve| sieve.find(event, self.order, found);
        for parent in parents(kind, self.longest_parent) {
            self.below.get_mut(parent).into_iter().for_each(&mut sift);
        }
        self.exact.get_mut(kind).into_iter().for_each(&mut sift);
        self.inputs.iter_mut().filter(|_| !derived).for_each(sift);
    }

    /// Whether any rule may want an event of this type.
    #[inline]
    pub fn wants(&self, kind: &str) -> bool {
        self.inputs.is_some()
            || self.exact.contains_key(kind)
            || parents(kind, self.longest_parent).any(|parent| self.below.contains_key(parent))
    }
}

/// The types above one that are shorter than `longest`.
#[inline]
fn parents(kind: &str, longest: usize) -> impl Iterator<Item = &str> {
    let dots = kind.bytes().take(longest).enumerate().filter(|(_, byte)| *byte == b'.');
    dots.map(|(at, _)| &kind[..at])
}
