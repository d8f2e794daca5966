//! Selectors sorted by one attribute after another. A node holds a few of them as they are, and
//! sorts them by their next attribute when there are more.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;
use smallvec::SmallVec;

use super::intervals::Intervals;
use super::probe::{Attribute, Probe, Reading};

/// So many are as soon tried as looked up.
const FEW: usize = 3;

/// How many attributes deep it sorts.
const DEEPEST: usize = 8;

/// One way in which a selector can be met.
#[derive(Clone)]
pub struct Entry {
    pub rule: usize,
    /// At most one for each attribute.
    pub probes: Arc<[(Attribute, Probe)]>,
}

#[derive(Default)]
pub struct Tree {
    entries: SmallVec<[Entry; 1]>,
    /// Once there have been more than a few entries.
    branches: Option<Box<Branches>>,
}

#[derive(Default)]
struct Branches(BTreeMap<Attribute, Branch>);

#[derive(Default)]
struct Branch {
    equal: HashMap<u64, Tree>,
    within: Intervals<Tree>,
}

impl Entry {
    /// Says whether its rule has a place.
    pub fn renumber(&mut self, places: &[Option<usize>]) -> bool {
        places[self.rule].map(|place| self.rule = place).is_some()
    }

    /// The first in `ranks` of its probes that the path to a node has not made. A list puts it in
    /// a place for each item, so only one is sorted by.
    fn next(&self, path: &[Attribute], ranks: &[usize]) -> Option<&(Attribute, Probe)> {
        let is_made = |attribute| path.contains(attribute);
        let is_spread = self.probes.iter().any(|(it, probe)| is_made(it) && probe.is_list());
        let open =
            self.probes.iter().filter(|(it, probe)| !(is_made(it) || is_spread && probe.is_list()));
        open.min_by_key(|(attribute, _)| ranks[*attribute])
    }
}

impl Tree {
    /// Attributes of a lower rank are sorted by first.
    pub fn add(&mut self, entry: Entry, ranks: &[usize]) {
        self.add_below(entry, &mut Vec::new(), ranks);
    }

    fn add_below(&mut self, entry: Entry, path: &mut Vec<Attribute>, ranks: &[usize]) {
        if self.branches.is_none() && self.entries.len() == FEW && path.len() < DEEPEST {
            self.branches = Some(Box::default());
            for earlier in std::mem::take(&mut self.entries) {
                self.add_below(earlier, path, ranks);
            }
        }
        let (Some(branches), Some((attribute, probe))) =
            (&mut self.branches, entry.next(path, ranks))
        else {
            return self.entries.push(entry);
        };
        let Branch { equal, within } = branches.0.entry(*attribute).or_default();
        path.push(*attribute);
        match probe {
            Probe::OneOf(tokens) => tokens.iter().for_each(|token| {
                equal.entry(*token).or_default().add_below(entry.clone(), path, ranks);
            }),
            Probe::Within(least, most) => {
                within.entry(*least, *most).add_below(entry.clone(), path, ranks);
            }
        }
        path.pop();
    }

    /// Says whether any entry is left.
    pub fn renumber(&mut self, places: &[Option<usize>]) -> bool {
        self.entries.retain(|entry| entry.renumber(places));
        if let Some(branches) = &mut self.branches {
            branches.0.retain(|_, Branch { equal, within }| {
                equal.retain(|_, below| below.renumber(places));
                within.retain(|below| below.renumber(places)) || !equal.is_empty()
            });
        }
        !self.entries.is_empty() || self.branches.as_ref().is_some_and(|it| !it.0.is_empty())
    }

    /// Gives the rules whose probes an event passes, and says how many steps led to none.
    pub fn find(
        &self,
        read: &mut impl FnMut(Attribute) -> Reading,
        found: &mut impl FnMut(usize),
    ) -> usize {
        let mut steps = 0;
        for Entry { rule, probes } in &self.entries {
            if probes.iter().all(|(attribute, probe)| probe.passes(read(*attribute))) {
                found(*rule);
            } else {
                steps += 1;
            }
        }
        for (attribute, Branch { equal, within }) in self.branches.iter().flat_map(|it| &it.0) {
            let Reading { token, number } = read(*attribute);
            steps += 1 + equal.get(&token).map_or(0, |below| below.find(read, found));
            steps += within.holding(number).map(|below| below.find(read, found)).sum::<usize>();
        }
        steps
    }
}
