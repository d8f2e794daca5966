//! The moments that wait for one atom, in stream order.

use std::collections::VecDeque;
use std::ops::Range;
use std::rc::Rc;

use serde::{Deserialize, Serialize};

use crate::moment::Moment;
use crate::order::{Direction, Place, Span};

#[derive(Default, PartialEq, Serialize, Deserialize)]
pub struct Queue(VecDeque<Rc<Moment>>);

impl Queue {
    pub const EMPTY: &Self = &Self(VecDeque::new());

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn get(&self, index: usize) -> &Moment {
        &self.0[index]
    }

    pub fn oldest(&self) -> Option<Place> {
        self.0.front().map(|moment| moment.place)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Moment> {
        self.0.iter().map(Rc::as_ref)
    }

    /// How many moments are before a place. Mostly that is none or all.
    fn count_before(&self, place: Place) -> usize {
        match (self.0.front(), self.0.back()) {
            (_, Some(newest)) if newest.place < place => self.len(),
            (Some(oldest), _) if oldest.place < place => {
                self.0.partition_point(|moment| moment.place < place)
            }
            _ => 0,
        }
    }

    /// The indexes of the moments in a span.
    pub fn range(&self, span: Span) -> Range<usize> {
        let start = self.count_before(span.start);
        start..self.count_before(span.end).max(start)
    }

    pub fn within(&self, span: Span) -> impl DoubleEndedIterator<Item = &Moment> {
        self.0.range(self.range(span)).map(Rc::as_ref)
    }

    /// The place in a span that is met after `skip` others.
    pub fn nth(&self, span: Span, direction: Direction, skip: usize) -> Option<Place> {
        direction.advance(&mut self.range(span), skip).map(|index| self.0[index].place)
    }

    pub fn find(&self, place: Place) -> Option<&Rc<Moment>> {
        self.0.get(self.count_before(place)).filter(|moment| moment.place == place)
    }

    pub fn insert(&mut self, moment: Rc<Moment>) {
        self.0.insert(self.count_before(moment.place), moment);
    }

    pub fn remove(&mut self, span: Span) {
        self.drain(self.range(span));
    }

    /// Removes the moments at these sorted places. Neighbours go together, to move the rest only once.
    pub fn remove_each(&mut self, places: &[Place]) {
        let mut stretch = 0..0;
        for place in places.iter().rev() {
            let index = self.count_before(*place);
            if self.0.get(index).is_some_and(|moment| moment.place == *place) {
                if index + 1 != stretch.start {
                    self.drain(std::mem::replace(&mut stretch, index..index + 1));
                }
                stretch.start = index;
            }
        }
        self.drain(stretch);
    }

    fn drain(&mut self, range: Range<usize>) {
        if range.is_empty() {
            return;
        }
        self.0.drain(range);
        if self.0.capacity() > 8 * self.len().max(8) {
            self.0.shrink_to(2 * self.len());
        }
    }
}
