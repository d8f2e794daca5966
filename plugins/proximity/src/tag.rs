//! A subject's latest position, the pairs that it is in, and what is reported of them.

use serde::{Deserialize, Serialize};
use weir_sdk::expr::{Field, Map, Position, Text};
use weir_sdk::wit::Report;
use weir_sdk::{Draft, Fields, Held, Input, Key, ReportKind, Stamped, Time, Value};

use crate::plan::Plan;

pub const NEAR: &str = "proximity.near";
pub const APART: &str = "proximity.apart";

/// Where a tag is kept. It never shows in what is reported.
pub type Slot = usize;

/// A place in the stream: a time, and a number that is greater than any given out before.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Stamp(pub Time, pub u64);

#[derive(Serialize, Deserialize)]
pub struct Tag {
    pub name: Text,
    /// The value of the rule's `by`.
    pub key: Key,
    pub position: Position,
    pub seen: Stamp,
    pub event: Held,
    /// In the order of their slots.
    pub neighbours: Vec<Neighbour>,
}

/// A tag that is within reach. Each of a pair lists the other.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Neighbour {
    pub slot: Slot,
    /// Since when, until the pair is reported.
    pub waiting: Option<Stamp>,
}

/// When a report is made.
#[derive(Clone, Copy)]
pub struct Moment {
    pub time: Time,
    /// None at a deadline.
    pub input: Option<u32>,
    pub uncertain: bool,
}

impl Tag {
    /// None for an event that lacks a subject or a position.
    pub fn read(input: &Input, number: u64) -> Option<Self> {
        Some(Self {
            name: input.field(Field::Subject).to_text()?,
            position: Position::from_value(&input.field(Field::Position))?,
            key: Key::from_bytes(input.key()),
            seen: Stamp(input.time(), number),
            event: input.hold(),
            neighbours: Vec::new(),
        })
    }

    /// A late position may have gone stale before the other's time.
    pub fn reaches(&self, other: &Self, plan: &Plan) -> bool {
        self.position.distance(&other.position).is_some_and(|metres| metres <= plan.reach)
            && self.key == other.key
            && (self.seen.0 - other.seen.0).abs() <= plan.stale
    }

    /// Where a slot is among its neighbours, or else where it belongs.
    pub fn find(&self, slot: Slot) -> Result<usize, usize> {
        self.neighbours.binary_search_by_key(&slot, |neighbour| neighbour.slot)
    }

    /// Lists a neighbour, in place of what was listed for it.
    pub fn link(&mut self, neighbour: Neighbour) {
        match self.find(neighbour.slot) {
            Ok(index) => self.neighbours[index] = neighbour,
            Err(index) => self.neighbours.insert(index, neighbour),
        }
    }

    pub fn unlink(&mut self, slot: Slot) -> Option<Neighbour> {
        self.find(slot).ok().map(|index| self.neighbours.remove(index))
    }

    /// That it is near the other, as a beginning, or apart from it, as the end.
    pub fn report(&self, other: &Self, kind: ReportKind, moment: Moment) -> Report {
        let [lesser, greater] = if self.name < other.name { [self, other] } else { [other, self] }
            .map(|tag| Value::from(tag.name.clone()));
        let causes = if self.seen < other.seen { [self, other] } else { [other, self] };
        let key = Key::new(&vec![lesser.clone(), greater.clone()].into());
        let own = if kind == ReportKind::End { APART } else { NEAR };
        let mut report = Report::new(kind, moment.time, key.as_bytes(), moment.input);
        Draft(&mut report)
            .causes(causes.map(|tag| &tag.event))
            .field("subject", lesser)
            .emit(own, &Map::default(), &Map::from_iter([("other", greater)]))
            .uncertain(moment.uncertain);
        report
    }
}
