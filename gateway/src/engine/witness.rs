//! Lets a command look on while an engine of its own runs stored records.

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use weir_expr::{Expr, Scope, Selector};

use super::Engine;
use super::rule::Rule;
use super::slice::{Flowing, Slice, Timing};
use crate::model::plugin::{Pending, Report, Usage};
use crate::model::{Event, Key, Text};

/// Whoever looks on.
pub trait Witness: Send {
    /// An event has got as far as the watched rule, or a filter has stopped it.
    fn offered(&mut self, offer: &Offer);

    /// The watched rule has reported, inside its schedule or not.
    fn reported(&mut self, _report: &Report, _is_scheduled: bool) {}
}

/// An event, whether the watched rule wants it or not.
pub struct Offer<'a> {
    /// The event.
    pub event: &'a Arc<Event>,
    /// What a selector sees of it.
    pub scope: &'a dyn Scope,
    /// Its key under the rule, unless that has a null in it or the rule is not there.
    pub key: Option<Key>,
    /// Whether the rule takes late events.
    pub accepts_late: bool,
    /// The filter that dropped it, or rewrote it.
    pub filter: Option<&'a Text>,
    /// What that filter made of it, which is offered too.
    pub rewritten: Option<(&'a Event, &'a dyn Scope)>,
}

/// What decides which events a rule gets.
#[derive(Clone, Debug)]
pub struct Intake {
    /// The selectors that its plugin asks for.
    pub selectors: Vec<Selector>,
    /// The `on` that narrows those.
    pub narrowing: Vec<Selector>,
    /// The parts of its key that can be null.
    pub key: Vec<Expr>,
}

/// A witness, and the rule that it watches. Without one it gets what stable rules are offered.
#[derive(Clone)]
pub struct Watch {
    rule: Option<Text>,
    witness: Arc<Mutex<dyn Witness>>,
    /// Each event that a filter has changed in this slice, and what became of it.
    filtered: Vec<(Text, Flowing, Option<Flowing>)>,
}

impl fmt::Debug for Watch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Watch").field("rule", &self.rule).finish_non_exhaustive()
    }
}

impl Watch {
    /// A watch that is on no engine yet.
    pub fn new(rule: Option<Text>, witness: Arc<Mutex<dyn Witness>>) -> Self {
        Self { rule, witness, filtered: Vec::new() }
    }

    fn witness(&self) -> MutexGuard<'_, dyn Witness + 'static> {
        self.witness.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn filtered(&mut self, filter: &Text, before: Flowing, after: Option<&Flowing>) {
        self.filtered.push((filter.clone(), before, after.cloned()));
    }

    pub(super) fn reported(&self, rule: &Text, report: &Report, is_scheduled: bool) {
        if self.rule.as_ref() == Some(rule) {
            self.witness().reported(report, is_scheduled);
        }
    }

    /// Shows the witness a slice that has been through the rules, while its contexts can be read.
    pub(super) fn show(&mut self, rules: &[Box<Rule>], slice: &Slice, on_arrival: bool) {
        let rule = rules.iter().find(|rule| Some(rule.name()) == self.rule.as_ref());
        let gets_inputs = on_arrival == rule.is_some_and(|rule| rule.immediate);
        let filtered = std::mem::take(&mut self.filtered);
        let changed = filtered.iter().map(|(name, old, new)| (old, Some(name), new.as_ref()));
        let mut witness = self.witness();
        for (flowing, filter, new) in changed.chain(slice.events.iter().map(|it| (it, None, None)))
        {
            let is_offered = match flowing.event.rule() {
                Some(maker) => slice.timing != Timing::Early && Some(maker) != self.rule.as_ref(),
                None => gets_inputs,
            };
            if is_offered {
                let scope = &slice.shared.scope(flowing);
                let new = new.map(|new| (&*new.event, slice.shared.scope(new)));
                witness.offered(&Offer {
                    event: &flowing.event,
                    scope,
                    key: rule.and_then(|rule| rule.listener.key(flowing, scope)),
                    accepts_late: rule.is_some_and(|rule| rule.accepts_late),
                    filter,
                    rewritten: new.as_ref().map(|(event, scope)| (*event, scope as &dyn Scope)),
                });
            }
        }
    }
}

impl Engine {
    /// From now on every input gets an id and is shown, also by the engines that succeed this one.
    pub fn watch(&mut self, watch: Watch) {
        self.shared.watch = Some(Box::new(watch));
    }

    /// What decides which events a rule gets.
    pub fn intake(&self, name: &str) -> Option<Intake> {
        let listener = &self.rules.list.iter().find(|rule| rule.name() == name)?.listener;
        Some(Intake {
            selectors: listener.selectors().cloned().collect(),
            narrowing: listener.narrowing().to_vec(),
            key: listener.nullable_key(),
        })
    }

    /// What a rule is waiting for, as far as its plugin says.
    pub fn waiting(&mut self, name: &str, key: Option<&Key>, limit: u32) -> Vec<Pending> {
        let rule = self.rules.list.iter_mut().find(|rule| rule.name() == name);
        let caller = rule.and_then(|rule| rule.caller.as_mut());
        caller.map(|caller| caller.waiting(key, limit)).unwrap_or_default()
    }

    /// What each rule has used, in order of name. One with no running plugin has no figures.
    pub fn usage(&mut self) -> Vec<(Text, Option<Usage>)> {
        let usage = |rule: &mut Box<Rule>| {
            (rule.name().clone(), rule.caller.as_mut().and_then(|caller| caller.usage()))
        };
        let mut all: Vec<_> = self.rules.list.iter_mut().map(usage).collect();
        all.sort_by(|left, right| left.0.cmp(&right.0));
        all
    }

    /// What each rule with a plugin has used, but for the size of its state.
    pub fn costs(&self) -> impl Iterator<Item = (&Text, Usage)> {
        self.rules.list.iter().filter_map(|rule| Some((rule.name(), rule.caller.as_ref()?.cost()?)))
    }
}
