//! What one key holds: the events that may yet be part of a match, or rule one out.

mod admit;
mod queue;

use std::collections::VecDeque;
use std::ops::Range;

pub use queue::Queue;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;
use weir_sdk::expr::Field;
use weir_sdk::{Fields, Input, Marks, Stamped, Time};

use crate::moment::Fits;
use crate::order::{Direction, Place, Span};
use crate::plan::{Atom, Plan, Role};
use crate::sound::Sound;

#[derive(Default, PartialEq, Serialize, Deserialize)]
pub struct Past {
    /// One for each atom, up to the last that has held anything.
    queues: SmallVec<[Queue; 2]>,
    /// The anchors whose matches wait for a deadline, in stream order.
    anchors: VecDeque<Place>,
}

impl Sound for Past {
    fn is_sound(&self) -> bool {
        let is_in_order = |queue: &Queue| queue.iter().is_sorted_by(|a, b| a.place < b.place);
        self.queues.iter().all(is_in_order) && self.anchors.iter().is_sorted()
    }
}

impl Past {
    pub fn queue(&self, atom: usize) -> &Queue {
        self.queues.get(atom).unwrap_or(Queue::EMPTY)
    }

    pub fn is_empty(&self) -> bool {
        self.queues.is_empty()
    }

    pub fn held(&self) -> usize {
        self.queues.iter().map(Queue::len).sum::<usize>().max(self.anchors.len())
    }

    pub fn oldest(&self) -> Option<Place> {
        self.queues.iter().filter_map(Queue::oldest).min()
    }

    pub fn next_anchor(&self) -> Option<Place> {
        self.anchors.front().copied()
    }

    /// Takes the anchor whose deadline has come, as the atoms that can still use it.
    pub fn take_anchor(&mut self, plan: &Plan) -> Fits {
        let Some(place) = self.anchors.pop_front() else { return Fits::new() };
        let atoms = plan.steps[plan.anchor_step()].atoms.clone();
        atoms.filter_map(|atom| Some((atom, self.queue(atom).find(place)?.clone()))).collect()
    }

    /// The place of an event. Among held events of its time, a late input goes by its source.
    pub fn place_of(&self, event: &Input, sequence: u64) -> Place {
        let place = Place::of_event(event.time(), sequence);
        if !event.is(Marks::LATE | Marks::EARLY) || event.is(Marks::DERIVED) {
            return place;
        }
        let source = event.field(Field::Source);
        let ties = Span { start: Place::before(place.time), end: place };
        let ties = || self.queues.iter().flat_map(|queue| queue.within(ties));
        let later = ties().filter(|moment| {
            moment.device().is_none_or(|device| device.as_str() > source.as_str())
        });
        let Some(later) = later.map(|moment| moment.place).min() else { return place };
        place.between(ties().map(|moment| moment.place).filter(|other| *other < later).max(), later)
    }

    /// The place of the first event of these atoms that is met in a span.
    pub fn nearest(
        &self,
        atoms: impl Iterator<Item = usize>,
        span: Span,
        direction: Direction,
    ) -> Option<Place> {
        direction.nearest(atoms.filter_map(|atom| self.queue(atom).nth(span, direction, 0)))
    }

    /// Lets go of what is older than `horizon`.
    pub fn expire(&mut self, horizon: Time) {
        if self.oldest().is_some_and(|oldest| oldest.time < horizon) {
            self.remove(0..self.queues.len(), Span::ALL.until(Place::before(horizon)));
        }
    }

    /// Lets the oldest event go.
    pub fn shed(&mut self) {
        let Some(oldest) = self.oldest().into_iter().chain(self.next_anchor()).min() else {
            return;
        };
        self.anchors.pop_front_if(|anchor| *anchor == oldest);
        self.remove(0..self.queues.len(), Span::ALL.until(oldest.next()));
    }

    /// The time of the newest event that could rule a match out.
    pub fn newest_witness(&self, plan: &Plan, span: Span) -> Option<Time> {
        let nots = (0..plan.atoms.len()).filter(|atom| plan.atoms[*atom].role != Role::Taken);
        self.nearest(nots, span, Direction::Backward).map(|place| place.time)
    }

    /// No match can take the events at these sorted places again.
    pub fn consume(&mut self, plan: &Plan, places: &[Place]) {
        for (queue, atom) in self.queues.iter_mut().zip(&plan.atoms) {
            if atom.role == Role::Taken {
                queue.remove_each(places);
            }
        }
        for step in (0..plan.steps.len()).filter(|step| !plan.steps[*step].walls.is_empty()) {
            for place in places {
                self.drop_stranded(plan, step, *place);
                self.drop_stranded(plan, step, place.next());
            }
        }
    }

    /// No match can take an event before this place again.
    pub fn consume_before(&mut self, plan: &Plan, end: Place) {
        for step in &plan.steps {
            self.remove(step.atoms.clone(), Span::ALL.until(end));
        }
    }

    /// Lets go of whatever has lost its purpose, so that a key with nothing pending is empty.
    pub fn tidy(&mut self, plan: &Plan) {
        let atoms = || plan.steps[plan.anchor_step()].atoms.clone();
        while self
            .next_anchor()
            .is_some_and(|place| atoms().all(|atom| self.queue(atom).find(place).is_none()))
        {
            self.anchors.pop_front();
        }
        let needed = |(queue, atom): (&Queue, &Atom)| !queue.is_empty() && plan.stands_alone(atom);
        if !self.is_empty() && !self.queues.iter().zip(&plan.atoms).any(needed) {
            *self = Self::default();
        }
    }

    fn remove(&mut self, atoms: Range<usize>, span: Span) {
        self.queues
            .iter_mut()
            .take(atoms.end)
            .skip(atoms.start)
            .for_each(|queue| queue.remove(span));
    }
}
