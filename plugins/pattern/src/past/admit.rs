//! Takes new events into a key's past.
//!
//! While events come in order, much can be seen never to match or never to matter. It is dropped
//! at once, which saves memory and keeps searches from meeting it again and again. A late event
//! could bring any of it back, so a rule that takes those drops none.

use std::rc::Rc;

use super::{Past, Queue};
use crate::moment::{Fits, Moment};
use crate::order::Direction::{Backward, Forward};
use crate::order::{Place, Span};
use crate::plan::{Atom, Due, Plan, Role};
use crate::watch::Sight;

impl Past {
    /// Keeps an event for the atoms that may take it.
    pub fn admit(&mut self, plan: &Plan, fits: &Fits, sight: Sight) {
        // Later steps come first, so that an event is not taken to follow itself.
        for (index, moment) in fits.iter().rev() {
            let atom = &plan.atoms[*index];
            if atom.role != Role::Taken
                || !plan.keeps(atom)
                || !self.has_use(plan, atom, moment.place, sight)
            {
                continue;
            }
            self.insert(*index, moment);
            self.drop_stranded(plan, atom.step, moment.place);
            if plan.due != Due::AtOnce && atom.step == plan.anchor_step() {
                let found = self.anchors.binary_search(&moment.place);
                found.unwrap_or_else(|index| {
                    self.anchors.insert(index, moment.place);
                    index
                });
            }
        }
    }

    /// Lets an event count against the `not` steps that it meets.
    pub fn witness(&mut self, plan: &Plan, fits: &Fits) {
        for (index, moment) in fits {
            let atom = &plan.atoms[*index];
            let is_wall = atom.ties.is_empty();
            match atom.role {
                Role::Taken => {}
                Role::Closing(span) if is_wall => {
                    self.call_off(
                        plan,
                        Span { start: Place::before(moment.place.time - span), end: moment.place },
                    );
                    if plan.disorder.is_some() {
                        self.insert(*index, moment);
                    }
                }
                Role::Opening(_) | Role::Middle if is_wall && plan.disorder.is_none() => {
                    // With no event of the next step since, the newer wall stops all that the older did.
                    let next =
                        self.nearest(plan.steps[atom.step].atoms.clone(), Span::ALL, Backward);
                    self.remove(
                        *index..index + 1,
                        next.map_or(Span::ALL, |next| Span::ALL.from(next)),
                    );
                    self.insert(*index, moment);
                    self.drop_stranded(plan, atom.step, moment.place);
                }
                _ => self.insert(*index, moment),
            }
        }
    }

    fn insert(&mut self, atom: usize, moment: &Rc<Moment>) {
        while self.queues.len() <= atom {
            self.queues.push(Queue::default());
        }
        self.queues[atom].insert(moment.clone());
    }

    /// Whether a match could take an event at this place for this atom.
    fn has_use(&self, plan: &Plan, atom: &Atom, place: Place, sight: Sight) -> bool {
        let holds =
            |step: usize| plan.steps[step].atoms.clone().any(|atom| !self.queue(atom).is_empty());
        let can_open = |(index, not): (usize, &Atom)| match not.role {
            Role::Opening(span) if not.ties.is_empty() => {
                let before = Span { start: Place::before(place.time - span), end: place };
                sight.saw(before.start.time) && self.queue(index).range(before).is_empty()
            }
            _ => true,
        };
        match atom.step {
            _ if plan.disorder.is_some() => true,
            0 => (!plan.steps[0].single && holds(0)) || plan.atoms.iter().enumerate().all(can_open),
            step => holds(step - 1),
        }
    }

    /// No match that ends in this span can be reported.
    fn call_off(&mut self, plan: &Plan, span: Span) {
        let before = |place: Place| self.anchors.partition_point(|anchor| *anchor < place);
        self.anchors.drain(before(span.start)..before(span.end));
        let last = &plan.steps[plan.anchor_step()];
        if last.single {
            self.remove(last.atoms.clone(), span);
        }
    }

    /// Between the walls before `step` that lie on either side of `around`, drops the events of
    /// that step which nothing precedes, and those of the step before which nothing follows.
    pub(super) fn drop_stranded(&mut self, plan: &Plan, step: usize, around: Place) {
        for wall in plan.steps[step].walls.iter().filter(|_| plan.disorder.is_none()) {
            let (before, after) = (&plan.steps[step - 1], &plan.steps[step]);
            let opened = self.queue(*wall).nth(Span::ALL.until(around), Backward, 0);
            let closed = self.queue(*wall).nth(Span::ALL.from(around), Forward, 0);
            let starts = Span {
                start: opened.unwrap_or(Span::ALL.start),
                end: closed.unwrap_or(Span::ALL.end),
            };
            let ends =
                Span { start: starts.start.next(), end: closed.map_or(starts.end, Place::next) };
            if after.single {
                let first = self.nearest(before.atoms.clone(), starts, Forward);
                self.remove(
                    after.atoms.clone(),
                    first.map_or(ends, |first| ends.until(first.next())),
                );
            }
            if before.single && closed.is_some() {
                let last = self.nearest(after.atoms.clone(), ends, Backward);
                self.remove(before.atoms.clone(), last.map_or(starts, |last| starts.from(last)));
            }
        }
    }
}
