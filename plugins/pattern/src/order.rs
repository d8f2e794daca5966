//! Places in stream order, spans of them, and the two directions in which they can be walked.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use weir_sdk::{Duration, Time};

/// How far apart the ranks of events that come in order are, to leave room for late ones.
const ROOM: u64 = 1 << 16;

/// Where an event stands in the stream. No two events have the same place.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Place {
    pub time: Time,
    rank: u64,
    /// When it came, which alone tells it from every other.
    pub sequence: u64,
}

impl Place {
    /// After every event of its time so far.
    pub fn of_event(time: Time, sequence: u64) -> Self {
        Self { time, rank: sequence.saturating_mul(ROOM), sequence }
    }

    /// After every event of its time, even those still to come.
    pub fn of_deadline(time: Time, sequence: u64) -> Self {
        Self { time, rank: u64::MAX, sequence }
    }

    /// Before everything of this time.
    pub fn before(time: Time) -> Self {
        Self { time, rank: 0, sequence: 0 }
    }

    /// After everything of this time.
    pub fn after(time: Time) -> Self {
        Self::before(time + Duration::TICK)
    }

    /// The least place after this one.
    pub fn next(self) -> Self {
        Self { sequence: self.sequence.saturating_add(1), ..self }
    }

    /// This late event's place, moved in between two others of its time.
    pub fn between(self, earlier: Option<Self>, later: Self) -> Self {
        let floor = earlier.map_or(later.rank.saturating_sub(ROOM), |earlier| earlier.rank);
        Self { rank: floor.midpoint(later.rank), ..self }
    }
}

/// The places from `start` on and before `end`.
#[derive(Clone, Copy, Debug)]
pub struct Span {
    pub start: Place,
    pub end: Place,
}

impl Span {
    pub const ALL: Self = Self {
        start: Place { time: Time::MIN, rank: 0, sequence: 0 },
        end: Place { time: Time::MAX, rank: u64::MAX, sequence: u64::MAX },
    };

    pub fn from(self, start: Place) -> Self {
        Self { start: self.start.max(start), ..self }
    }

    pub fn until(self, end: Place) -> Self {
        Self { end: self.end.min(end), ..self }
    }

    pub fn and(self, other: Self) -> Self {
        self.from(other.start).until(other.end)
    }

    pub fn contains(self, place: Place) -> bool {
        self.start <= place && place < self.end
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    Forward,
    Backward,
}

impl Direction {
    pub fn reversed(self) -> Self {
        self.order((Self::Backward, Self::Forward)).0
    }

    /// An earlier and a later thing, in the order in which they are met.
    pub fn order<T>(self, (earlier, later): (T, T)) -> (T, T) {
        if self == Self::Forward { (earlier, later) } else { (later, earlier) }
    }

    /// What is met after a place.
    pub fn beyond(self, span: Span, place: Place) -> Span {
        if self == Self::Forward { span.from(place.next()) } else { span.until(place) }
    }

    /// What is met before a place.
    pub fn short_of(self, span: Span, place: Place) -> Span {
        self.reversed().beyond(span, place)
    }

    /// What is met before a place, and the place itself.
    pub fn up_to(self, span: Span, place: Place) -> Span {
        if self == Self::Forward { span.until(place.next()) } else { span.from(place) }
    }

    /// Whichever place is met first.
    pub fn nearest(self, places: impl Iterator<Item = Place>) -> Option<Place> {
        if self == Self::Forward { places.min() } else { places.max() }
    }

    /// Takes the index that is met after `skip` others out of a range, and those others with it.
    pub fn advance(self, range: &mut Range<usize>, skip: usize) -> Option<usize> {
        if self == Self::Forward { range.nth(skip) } else { range.nth_back(skip) }
    }
}
