//! Evaluates conditions and aggregates on a match, whole or in part.

use std::cell::RefCell;

use serde::{Deserialize, Serialize};
use weir_sdk::expr::{Aggregate, Expr, Named, Scope, Site, pack};
use weir_sdk::{Env, Fields, Time, Value};

use crate::moment::{Moment, Taken};
use crate::past::Past;
use crate::plan::{Atom, Plan, Rows, Summary};

/// What the expressions of a rule read.
#[derive(Clone, Copy)]
pub struct MatchScope<'a> {
    pub plan: &'a Plan,
    pub env: Env<'a>,
    pub now: Time,
    /// The last event of each atom, and then the other slots.
    pub slots: &'a [Option<&'a Moment>],
    /// All the events of the match, once it is whole.
    pub taken: &'a [Taken<'a>],
    pub current: Option<&'a dyn Fields>,
    pub contexts: Reading<'a>,
}

/// As of when contexts are read.
#[derive(Clone, Copy)]
pub enum Reading<'a> {
    Now,
    /// As they were noted at an event.
    Noted(&'a Contexts),
    /// Now, and noting what is read.
    Noting(&'a RefCell<Contexts>),
}

impl<'a> MatchScope<'a> {
    /// The scope of `where`, in which bare names read the last event.
    pub fn new(plan: &'a Plan, env: Env<'a>, now: Time, slots: &'a [Option<&'a Moment>]) -> Self {
        let current = slots[plan.last_slot()].map(|last| &last.event as &dyn Fields);
        Self { plan, env, now, slots, taken: &[], current, contexts: Reading::Now }
    }

    /// Whether an event meets these conjuncts of its selector, as of its own time.
    pub fn meets(self, moment: &'a Moment, ties: &[Expr]) -> bool {
        let contexts = Reading::Noted(&moment.contexts);
        let scope = Self { current: Some(&moment.event), now: moment.place.time, contexts, ..self };
        ties.iter().all(|tie| tie.holds(&scope))
    }

    pub fn summarise(self, summary: &Summary) -> Value {
        let mut slots = self.slots.to_vec();
        let last = self.taken.len().saturating_sub(1);
        let rows = self.taken.iter().enumerate().filter(|(index, (atom, _))| match summary.rows {
            Rows::Atom(over) => *atom == over,
            Rows::Once => *index == last,
            Rows::Match => true,
        });
        summary.fold.over(&mut rows.map(|(_, &(atom, moment))| {
            let mut current = self.current;
            match summary.rows {
                Rows::Atom(_) => slots[atom] = Some(moment),
                Rows::Match => current = Some(&moment.event),
                Rows::Once => {}
            }
            let scope = MatchScope { slots: &slots, current, ..self };
            (
                moment.place.time,
                summary.argument.as_ref().map_or(true.into(), |argument| argument.eval(&scope)),
            )
        }))
    }
}

impl Scope for MatchScope<'_> {
    fn site(&self) -> &dyn Site {
        self.env.host
    }

    fn current(&self) -> Option<&dyn Fields> {
        self.current
    }

    fn named(&self, name: &str) -> Option<Named<'_>> {
        let atom = self.plan.atoms.iter().position(|atom| atom.name.as_deref() == Some(name))?;
        Some(
            self.slots[atom]
                .map_or(Named::Value(Value::Null), |moment| Named::Event(&moment.event)),
        )
    }

    fn now(&self) -> Value {
        self.now.into()
    }

    fn aggregate(&self, aggregate: &Aggregate) -> Value {
        let summary = self.plan.summaries.iter().find(|summary| summary.text == aggregate.text);
        summary.map_or(Value::Null, |summary| self.summarise(summary))
    }

    fn context(&self, name: &str, key: &Value) -> Value {
        let now = || self.env.context(name, key);
        match self.contexts {
            Reading::Now => now(),
            Reading::Noted(noted) => {
                noted.find(name, key).1.map_or_else(|_| now(), |index| noted.0[index].1.clone())
            }
            Reading::Noting(notes) => notes.borrow_mut().note(name, key, now),
        }
    }
}

/// The contexts that an event's ties may read, as they were at that event. A tie is tested later,
/// when the gateway no longer knows them. They are sorted by their packed name and key.
#[derive(Default, PartialEq, Serialize, Deserialize)]
pub struct Contexts(Vec<(Vec<u8>, Value)>);

impl Contexts {
    /// Reads what the ties of these atoms could read on `event`, with any event of the key's past.
    pub fn at<'a>(
        event: &dyn Fields,
        atoms: impl Iterator<Item = &'a Atom>,
        (plan, past, env, now): (&Plan, &Past, Env, Time),
    ) -> Self {
        let notes = RefCell::default();
        for (call, keyed_by) in
            atoms.filter(|atom| plan.keeps(atom)).flat_map(|atom| &atom.context_calls)
        {
            let read = |slots: &[Option<&Moment>]| {
                let scope = MatchScope::new(plan, env, now, slots);
                call.eval(&MatchScope {
                    current: Some(event),
                    contexts: Reading::Noting(&notes),
                    ..scope
                });
            };
            let mut slots = vec![None; plan.slots];
            read(&slots);
            let Some(atom) = *keyed_by else { continue };
            for moment in past.queue(atom).iter() {
                slots[atom] = Some(moment);
                read(&slots);
            }
        }
        notes.into_inner()
    }

    fn find(&self, name: &str, key: &Value) -> (Vec<u8>, Result<usize, usize>) {
        let label = pack::value_bytes(&vec![name.into(), key.clone()].into());
        let found = self.0.binary_search_by(|(known, _)| known.cmp(&label));
        (label, found)
    }

    fn note(&mut self, name: &str, key: &Value, read: impl Fn() -> Value) -> Value {
        let (label, found) = self.find(name, key);
        let index = found.unwrap_or_else(|index| {
            self.0.insert(index, (label, read()));
            index
        });
        self.0[index].1.clone()
    }
}
