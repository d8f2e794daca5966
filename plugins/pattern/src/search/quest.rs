//! What a search is after, and the checks that a partial match must pass.

use std::rc::Rc;

use weir_sdk::{Env, Time};

use super::partial::Partial;
use crate::moment::{Moment, Taken};
use crate::order::{Place, Span};
use crate::past::Past;
use crate::plan::{Check, Plan, Role, Slots, Test};
use crate::scope::MatchScope;
use crate::watch::Sight;

/// The matches that share one event, and fall due now.
pub struct Quest<'a> {
    pub plan: &'a Plan,
    pub past: &'a Past,
    /// That event, for each atom that it fits in its step.
    pub anchor: &'a [(usize, Rc<Moment>)],
    pub env: Env<'a>,
    pub now: Time,
    pub sight: Sight,
}

impl Quest<'_> {
    fn scope<'s>(&'s self, partial: &'s Partial) -> MatchScope<'s> {
        MatchScope::new(self.plan, self.env, self.now, &partial.slots)
    }

    pub(super) fn is_read(&self, atom: usize) -> bool {
        self.plan.checks.iter().any(|check| check.needs >> atom & 1 == 1)
    }

    pub(super) fn meets_ties(&self, partial: &Partial, atom: usize, moment: &Moment) -> bool {
        self.scope(partial).meets(moment, &self.plan.atoms[atom].ties)
    }

    /// Makes the checks that were not possible when only the slots `before` were known.
    pub(super) fn passes(&self, partial: &Partial, before: Option<Slots>, taken: &[Taken]) -> bool {
        let ready = |check: &Check, known: Slots| check.needs & !known == 0;
        let fresh = |check: &&Check| {
            ready(check, partial.known) && !before.is_some_and(|known| ready(check, known))
        };
        self.plan.checks.iter().filter(fresh).all(|check| match &check.test {
            Test::Tie(atom, tie) => partial.slots[*atom]
                .is_none_or(|moment| self.scope(partial).meets(moment, std::slice::from_ref(tie))),
            Test::Where(conjunct) => conjunct.holds(&MatchScope { taken, ..self.scope(partial) }),
            Test::Absent(atom) => self.span_of_not(partial, *atom).is_some_and(|span| {
                !self
                    .past
                    .queue(*atom)
                    .within(span)
                    .any(|witness| self.meets_ties(partial, *atom, witness))
            }),
            Test::FirstFit { atom, earlier } => {
                let rival =
                    partial.slots[*atom].and_then(|moment| self.find(*earlier, moment.place));
                !rival.is_some_and(|rival| self.meets_ties(partial, *earlier, rival))
            }
        })
    }

    /// Where a `not` must meet no event. None if the rule cannot tell.
    fn span_of_not(&self, partial: &Partial, atom: usize) -> Option<Span> {
        let place = |slot: usize| partial.slots[slot].map(|moment| moment.place);
        match self.plan.atoms[atom].role {
            Role::Opening(span) => {
                let first = place(self.plan.first_slot())
                    .filter(|first| self.sight.saw(first.time - span))?;
                Some(Span { start: Place::before(first.time - span), end: first })
            }
            Role::Closing(span) => {
                let last = place(self.plan.last_slot())?;
                Some(Span { start: last.next(), end: Place::after(last.time + span) })
            }
            Role::Middle | Role::Taken => {
                let (before, after) = self.plan.steps[self.plan.atoms[atom].step].edges?;
                Some(Span { start: place(before)?.next(), end: place(after)? })
            }
        }
    }

    fn find(&self, atom: usize, place: Place) -> Option<&Moment> {
        let anchor =
            self.anchor.iter().find(|(fitted, anchor)| *fitted == atom && anchor.place == place);
        anchor
            .map(|(_, anchor)| anchor)
            .or_else(|| self.past.queue(atom).find(place))
            .map(Rc::as_ref)
    }
}
