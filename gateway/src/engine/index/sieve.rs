//! The selectors of one type, sorted in the order of attributes that suits the stream.

use std::collections::BTreeMap;

use foldhash::HashMap;
use weir_expr::{Constraint, Demand, Dialect, Expr, Scope};

use super::probe::{Attribute, Probe, Reading};
use super::tree::{Entry, Tree};
use crate::config::IndexOrder;
use crate::model::Text;

/// The order is reviewed when events have taken so many steps for each selector, so that a review
/// costs a small part of what they have.
const STEPS_PER_REVIEW: usize = 256;

/// Events that take no more steps than this leave nothing to gain.
const CHEAP: usize = 8;

/// A review goes by so many events, and tries so many selectors with them.
const SAMPLE_EVENTS: usize = 64;
const SAMPLE_SELECTORS: usize = 1_000;

/// With more attributes than this the sample would be large, and the order stays as it is.
const MOST_REVIEWED: usize = 1_000;

/// Another order must save a third of the steps, so that two of about the same worth do not take turns.
const CLEAR_GAIN: (usize, usize) = (2, 3);

#[derive(Default)]
pub struct Sieve {
    attributes: Vec<Expr>,
    numbers: HashMap<Text, Attribute>,
    /// Each attribute's place in the order.
    ranks: Vec<usize>,
    entries: Vec<Entry>,
    tree: Tree,
    /// Each attribute's last reading, with the number of its event.
    readings: Vec<(u64, Reading)>,
    events: u64,
    /// The events and their steps since the last review.
    lately: (usize, usize),
    /// The readings of some events, while a review is coming.
    sample: Option<Vec<Vec<Reading>>>,
}

impl Sieve {
    pub fn add(&mut self, condition: Option<&Expr>, rule: usize) {
        for way in condition.map_or_else(|| vec![Vec::new()], Expr::ways) {
            self.add_way(&way, rule);
        }
    }

    fn add_way(&mut self, way: &[Constraint], rule: usize) {
        let mut probes = BTreeMap::<Attribute, Probe>::new();
        for Constraint { attribute, demand } in way {
            let Some(attribute) = self.number(attribute, demand) else { continue };
            let probe = Probe::new(demand);
            probes.entry(attribute).and_modify(|it| it.narrow(probe.clone())).or_insert(probe);
        }
        let entry = Entry { rule, probes: probes.into_iter().collect() };
        self.entries.push(entry.clone());
        self.tree.add(entry, &self.ranks);
    }

    /// Says whether any selector is left.
    pub fn renumber(&mut self, places: &[Option<usize>]) -> bool {
        self.entries.retain_mut(|entry| entry.renumber(places));
        self.tree.renumber(places)
    }

    /// Gives the rules that an event may concern. Each attribute is worked out at most once.
    #[inline]
    pub fn find(&mut self, event: &dyn Scope, order: IndexOrder, found: &mut impl FnMut(usize)) {
        if let [only] = &self.entries[..] {
            // It is as soon judged as probed.
            return found(only.rule);
        }
        self.events += 1;
        let Self { attributes, readings, events, tree, sample, lately, .. } = self;
        let mut read = |attribute: Attribute| {
            if readings[attribute].0 != *events {
                readings[attribute] = (*events, Reading::of(&attributes[attribute].eval(event)));
            }
            readings[attribute].1
        };
        *lately = (lately.0 + 1, lately.1 + tree.find(&mut read, found));
        if let Some(sample) = sample {
            sample.push((0..attributes.len()).map(read).collect());
        }
        if let Some(sample) = self.sample.take_if(|sample| sample.len() == SAMPLE_EVENTS) {
            self.review(&sample);
        } else if self.lately.1 > STEPS_PER_REVIEW * self.entries.len().max(SAMPLE_EVENTS) {
            let (events, steps) = std::mem::take(&mut self.lately);
            let may_change =
                order == IndexOrder::Adaptive && self.attributes.len() <= MOST_REVIEWED;
            if may_change && steps > CHEAP * events {
                self.sample.get_or_insert_default();
            }
        }
    }

    /// Until the stream says otherwise, equalities come before ranges, and both before whole
    /// conditions, which few selectors share.
    fn number(&mut self, attribute: &str, demand: &Demand) -> Option<Attribute> {
        if let Some(number) = self.numbers.get(attribute) {
            return Some(*number);
        }
        let class = match demand {
            Demand::OneOf(values) if values.first().is_some_and(|it| it.is_true()) => 2,
            Demand::OneOf(_) => 0,
            Demand::Within(..) => 1,
        };
        let number = self.attributes.len();
        self.attributes.push(Expr::parse(attribute, Dialect::RULE).ok()?);
        self.ranks.push(class * (usize::MAX / 3) + number);
        self.readings.push(Default::default());
        self.numbers.insert(attribute.into(), number);
        Some(number)
    }

    /// Takes up the order that a sample calls for, if that clearly takes fewer steps over it.
    fn review(&mut self, sample: &[Vec<Reading>]) {
        let ranks = self.ranks_for(sample);
        if ranks == self.ranks {
            return;
        }
        let mut tree = Tree::default();
        self.entries.iter().for_each(|entry| tree.add(entry.clone(), &ranks));
        let steps = |tree: &Tree| -> usize {
            sample.iter().map(|event| tree.find(&mut |it| event[it], &mut drop)).sum()
        };
        if steps(&tree) * CLEAR_GAIN.1 < steps(&self.tree) * CLEAR_GAIN.0 {
            (self.tree, self.ranks) = (tree, ranks);
        }
    }

    /// Ranks the attributes by the share of their probes that events pass, the least first.
    fn ranks_for(&self, sample: &[Vec<Reading>]) -> Vec<usize> {
        // Passed and tried. An attribute that is not tried counts as passed.
        let mut tallies = vec![(1, 1); self.attributes.len()];
        let entries = self.entries.iter().step_by(self.entries.len().div_ceil(SAMPLE_SELECTORS));
        for (attribute, probe) in entries.flat_map(|entry| entry.probes.iter()) {
            let (passed, tried) = &mut tallies[*attribute];
            *passed += sample.iter().filter(|event| probe.passes(event[*attribute])).count() as u64;
            *tried += sample.len() as u64;
        }
        let mut order = Vec::from_iter(0..tallies.len());
        order.sort_by(|a, b| (tallies[*a].0 * tallies[*b].1).cmp(&(tallies[*b].0 * tallies[*a].1)));
        let mut ranks = vec![0; order.len()];
        order.into_iter().enumerate().for_each(|(rank, attribute)| ranks[attribute] = rank);
        ranks
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use weir_expr::{EventScope, NoSite};

    use super::*;
    use crate::config::IndexOrder::{Adaptive, Fixed};
    use crate::engine::index::tests::event;

    /// 1,600 rules, each for a cell of a grid whose cells overlap along `x`.
    fn grid() -> Sieve {
        let mut sieve = Sieve::default();
        for rule in 0..1_600 {
            let (x, y) = (rule % 40, rule / 40);
            let text = format!("x >= {x} and y >= {y} and y <= {y}.5");
            sieve.add(Some(&Expr::parse(&text, Dialect::RULE).unwrap()), rule);
        }
        sieve
    }

    /// Sends events, and gives the steps that the last took and how often the order changed.
    fn send(
        sieve: &mut Sieve,
        order: IndexOrder,
        data: impl Fn(i64) -> serde_json::Value,
    ) -> (usize, usize) {
        let (mut steps, mut changes) = (0, 0);
        for number in 0..30_000 {
            let (event, before) = (event("t", data(number)), (sieve.ranks.clone(), sieve.lately.1));
            sieve.find(&EventScope::new(&event, &NoSite), order, &mut drop);
            steps = sieve.lately.1.saturating_sub(before.1);
            changes += usize::from(sieve.ranks != before.0);
        }
        (steps, changes)
    }

    #[test]
    fn it_sorts_first_by_the_attribute_that_proves_selective_and_then_stays() {
        let mut sieve = grid();
        assert_eq!(send(&mut sieve, Adaptive, |n| json!({"x": -1, "y": n % 40})), (1, 0));
        assert_eq!(send(&mut sieve, Adaptive, |n| json!({"x": 50, "y": 40 + n % 40})), (1, 1));
    }

    #[test]
    fn a_fixed_order_stays_however_badly_it_suits() {
        let (steps, changes) = send(&mut grid(), Fixed, |n| json!({"x": 50, "y": 40 + n % 40}));
        assert!(steps > 40 && changes == 0, "{steps} steps, {changes} changes");
    }

    #[test]
    fn it_does_not_change_for_an_order_that_is_as_good() {
        let mut sieve = Sieve::default();
        for rule in 0..400 {
            let text = format!("x >= {} and y >= {} and z > 0", rule % 20, rule / 20);
            sieve.add(Some(&Expr::parse(&text, Dialect::RULE).unwrap()), rule);
        }
        // Now `x` is a little more selective, and now `y`.
        let wobble = |n: i64| n / 1_000 % 2;
        let (steps, changes) = send(
            &mut sieve,
            Adaptive,
            |n| json!({"x": 10 + wobble(n), "y": 11 - wobble(n), "z": 1}),
        );
        assert!(steps > CHEAP && changes == 0, "{steps} steps, {changes} changes");
    }
}
