//! All the rules of a configuration, in the order in which they run, and who runs when.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::take;

use foldhash::HashMap;
use weir_expr::{TypePattern, did_you_mean};

use super::depth::{self, Links};
use super::index::Index;
use super::rule::{Rule, Started};
use super::slice::{ContextWrite, Slice, Timing};
use crate::config::{Checked, ConfigError, IndexOrder, Place, Unless};
use crate::model::{Text, Time};

/// The rules, by depth and then by name.
pub struct Rules {
    #[expect(clippy::vec_box, reason = "they are sorted and moved, and may be 50,000")]
    pub list: Vec<Box<Rule>>,
    /// The rules that get inputs in stream order.
    pub stable: Index,
    /// Those that get them on arrival.
    pub immediate: Index,
    /// The last rule that makes each type.
    last_maker: HashMap<Text, usize>,
    /// The rules whose `unless` names each rule.
    suppressed_by: HashMap<Text, Vec<usize>>,
    deadlines: BTreeSet<(Time, usize)>,
}

/// What is still to be done for a slice, in order.
#[derive(Default)]
struct Agenda {
    rules: BTreeSet<usize>,
    /// Contexts to set once this rule has had its turn.
    writes: BTreeMap<usize, Vec<ContextWrite>>,
}

impl Rules {
    /// Orders rules that are given in order of name, unless they feed each other in a circle.
    /// They get no event until they are in the index.
    pub fn new(
        started: Vec<Started>,
        has_children: bool,
        warnings: &mut Vec<ConfigError>,
    ) -> Checked<Self> {
        let (rules, (mut links, places)): (Vec<_>, (Vec<_>, Vec<_>)) = started
            .into_iter()
            .map(|Started { rule, links, place }| (rule, (links, place)))
            .unzip();
        link_suppressors(&rules, &mut links, warnings);
        let depths = depth::depths(&links)
            .map_err(|circle| circle_error(&circle, &rules, &links, &places))?;
        // Those of children are events, and set no context here.
        let own_contexts = |index: usize| has_children.then(|| &rules[index].contexts[..]);
        warn_of_unmade(&links, &places, own_contexts, warnings);
        let mut ordered: Vec<_> = depths.into_iter().zip(rules.into_iter().zip(links)).collect();
        ordered.sort_by_key(|(depth, _)| *depth);

        let (stable, immediate, last_maker, suppressed_by, deadlines) = Default::default();
        let mut rules = Self {
            list: Vec::with_capacity(ordered.len()),
            stable,
            immediate,
            last_maker,
            suppressed_by,
            deadlines,
        };
        for (index, (_, (mut rule, links))) in ordered.into_iter().enumerate() {
            rule.reporter.rank = index as u32 + 1;
            rules.last_maker.extend(links.makes.into_iter().map(|kind| (kind, index)));
            for name in rule.reporter.alerts.suppressors.rules().collect::<BTreeSet<_>>() {
                rules.suppressed_by.entry(name.clone()).or_default().push(index);
            }
            rules.list.push(rule);
        }
        for reporter in rules.list.iter_mut().map(|rule| &mut rule.reporter) {
            reporter.alerts.watched = rules.suppressed_by.contains_key(&reporter.name);
        }
        Ok(rules)
    }

    /// Puts the rules in the index. That of the `old` rules goes on, with what it has learned.
    pub fn index(&mut self, order: IndexOrder, old: Option<&mut Self>) {
        let mut is_listed = vec![false; self.list.len()];
        if let Some(old) = old {
            let by_name: HashMap<_, _> =
                self.list.iter().map(|rule| rule.name()).zip(0..).collect();
            let place = |old: &Rule| {
                by_name.get(old.name()).copied().filter(|at: &usize| self.list[*at].selects_as(old))
            };
            let places: Vec<_> = old.list.iter().map(|rule| place(rule)).collect();
            places.iter().flatten().for_each(|at| is_listed[*at] = true);
            (self.stable, self.immediate) = (take(&mut old.stable), take(&mut old.immediate));
            self.stable.renumber(&places);
            self.immediate.renumber(&places);
        }
        (self.stable.order, self.immediate.order) = (order, order);
        for (at, rule) in self.list.iter().enumerate().filter(|(at, _)| !is_listed[*at]) {
            let index = if rule.immediate { &mut self.immediate } else { &mut self.stable };
            rule.selectors().for_each(|selector| index.add(&selector, at));
        }
    }

    /// The first time at which a rule has something to do, though no event comes.
    pub fn deadline(&self) -> Option<Time> {
        self.deadlines.first().map(|(time, _)| *time)
    }

    /// Notes a rule's next deadline, which is at once if it has news to hear.
    pub fn schedule(&mut self, index: usize) {
        let rule = &mut self.list[index];
        let next = rule.deadline().into_iter().chain(rule.news.and_then(|(_, time)| time)).min();
        if next != rule.scheduled {
            std::mem::replace(&mut rule.scheduled, next)
                .map(|time| self.deadlines.remove(&(time, index)));
            self.deadlines.extend(next.map(|time| (time, index)));
        }
    }

    /// After a change of configuration: tells the rules that kept what they knew of their
    /// suppressors what the change has cleared, and the others what is active.
    pub fn introduce_suppressors(&mut self, slice: &mut Slice) {
        self.spread_turns(slice, &mut Agenda::default());
        let ignorant = |index: &usize| self.list[*index].reporter.alerts.suppressors.ignorant;
        let mut lessons = Vec::new();
        for reporter in self.list.iter().map(|rule| &rule.reporter) {
            let pupils = self.suppressed_by.get(&reporter.name).into_iter().flatten().copied();
            for pupil in pupils.filter(ignorant) {
                lessons.extend(reporter.alerts.turns().map(|turn| (pupil, turn)));
            }
        }
        for (index, turn) in lessons {
            self.list[index].reporter.alerts.suppressors.note(&turn);
        }
        for index in 0..self.list.len() {
            self.list[index].reporter.alerts.suppressors.ignorant = false;
            self.schedule(index);
        }
    }

    /// Hands each raising and clearing to the rules that it may suppress, which are deeper.
    fn spread_turns(&mut self, slice: &mut Slice, agenda: &mut Agenda) {
        for turn in slice.turns.drain(..) {
            for index in self.suppressed_by.get(&turn.rule).cloned().unwrap_or_default() {
                let suppressors = &mut self.list[index].reporter.alerts.suppressors;
                if !suppressors.ignorant {
                    suppressors.note(&turn);
                }
                if suppressors.deadline().is_some_and(|time| time <= slice.through) {
                    agenda.rules.insert(index);
                }
                self.schedule(index);
            }
        }
    }

    /// Takes a slice through each rule that it concerns. `on_arrival`, its inputs are for
    /// immediate rules, and else for all others.
    pub fn run(&mut self, slice: &mut Slice, on_arrival: bool) {
        let mut agenda = Agenda::default();
        if slice.in_order() {
            agenda.rules.extend(
                self.deadlines.range(..=(slice.through, usize::MAX)).map(|(_, index)| *index),
            );
        }
        self.spread_turns(slice, &mut agenda);
        let mut routed = self.route(0, slice, on_arrival, &mut agenda);
        loop {
            let next = agenda.rules.first().copied();
            if let Some(writes) = agenda
                .writes
                .first_entry()
                .filter(|writes| next.is_none_or(|next| *writes.key() < next))
            {
                slice.write_contexts(writes.remove());
            } else if let Some(index) = agenda.rules.pop_first() {
                self.list[index].run(slice);
                self.schedule(index);
                self.spread_turns(slice, &mut agenda);
                for write in slice.writes.drain(..) {
                    let after = self
                        .last_maker
                        .get(&write.event.kind)
                        .filter(|_| !write.shadow)
                        .unwrap_or(&index);
                    agenda.writes.entry(*after).or_default().push(write);
                }
            } else {
                break;
            }
            // What an immediate rule makes early reaches other rules when the watermark does.
            if slice.timing != Timing::Early {
                routed = self.route(routed, slice, on_arrival, &mut agenda);
            }
        }
        if let Some(mut watch) = slice.shared.watch.take() {
            watch.show(&self.list, slice, on_arrival);
            slice.shared.watch = Some(watch);
        }
    }

    /// Offers the slice's events from index `first` on to their rules, and returns where that ended.
    fn route(
        &mut self,
        first: usize,
        slice: &Slice,
        on_arrival: bool,
        agenda: &mut Agenda,
    ) -> usize {
        for (index, flowing) in slice.events.iter().enumerate().skip(first) {
            let mut offer = |rule: usize| {
                let listed = &mut self.list[rule];
                if listed.offer(index, flowing, slice.shared) && listed.inbox.len() == 1 {
                    agenda.rules.insert(rule);
                }
            };
            let (derived, scope) = (flowing.thing.is_some(), &slice.shared.scope(flowing));
            if derived || !on_arrival {
                self.stable.find((&flowing.event.kind, derived), scope, &mut offer);
            }
            if derived || on_arrival {
                self.immediate.find((&flowing.event.kind, derived), scope, &mut offer);
            }
        }
        slice.events.len()
    }
}

/// Finds the rules that each `unless` names. One that is not enabled is not here.
fn link_suppressors(rules: &[Box<Rule>], links: &mut [Links], warnings: &mut Vec<ConfigError>) {
    for (rule, links) in rules.iter().zip(links) {
        for Unless { rule: name, place, .. } in rule.reporter.outputs.unless() {
            let Ok(index) = rules.binary_search_by(|rule| rule.reporter.name.cmp(name)) else {
                continue;
            };
            links.unless.push(index);
            if rules[index].reporter.outputs.alert.is_none() {
                warnings.push(place.error(format!("{name:?} has no `alert` to suppress this one")));
            }
        }
    }
}

fn circle_error(
    circle: &[usize],
    rules: &[Box<Rule>],
    links: &[Links],
    places: &[Place],
) -> ConfigError {
    let names: Vec<&str> = circle
        .iter()
        .chain(circle.first())
        .map(|index| rules[*index].reporter.name.as_str())
        .collect();
    let Links { makes, reads, .. } = &links[circle[0]];
    let own_context = makes.iter().any(|kind| {
        kind.starts_with("context.") && reads.contains(&TypePattern::Exact(kind.clone()))
    });
    let hint = if own_context {
        "; a rule cannot read its own context, so count with a `window` that has `reset`"
    } else {
        ""
    };
    places[circle[0]]
        .error(format!("rules feed each other in a circle: {}{hint}", names.join(" feeds ")))
}

/// No input has a type under `context.` or `alert.`, so reading one that no rule makes is a slip.
/// Where a child may send them, that holds only of the contexts whose values a rule reads.
fn warn_of_unmade<'a>(
    links: &[Links],
    places: &[Place],
    only: impl Fn(usize) -> Option<&'a [Text]>,
    warnings: &mut Vec<ConfigError>,
) {
    let contexts: BTreeSet<&str> = links
        .iter()
        .flat_map(|links| &links.makes)
        .filter_map(|kind| kind.strip_prefix("context."))
        .collect();
    for (index, (links, place)) in links.iter().zip(places).enumerate() {
        let is_own = |name: &str| only(index).is_none_or(|own| own.iter().any(|it| it == name));
        let slips = links.reads.iter().filter_map(|pattern| match pattern.to_string().split_once('.')? {
            ("alert", _) if only(index).is_none() => Some("rules cannot match their own gateway's alerts; give the other rule an `emit`, and match that".to_owned()),
            ("context", name) if is_own(name) && !name.ends_with('*') && !contexts.contains(name) => {
                Some(format!("no rule sets the context {name:?}{}", did_you_mean(name, contexts.iter().copied())))
            }
            _ => None,
        });
        warnings.extend(slips.collect::<BTreeSet<_>>().into_iter().map(|slip| place.error(slip)));
    }
}
