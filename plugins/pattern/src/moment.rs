//! What an atom takes: an event, or a moment of a run.

use std::rc::Rc;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;
use weir_sdk::expr::Field;
use weir_sdk::{Duration, Fields, Held, Input, Marks, Stamped, Value};

use crate::order::Place;
use crate::scope::Contexts;

#[derive(PartialEq, Serialize, Deserialize)]
pub struct Moment {
    pub place: Place,
    /// The event that its fields come from, with the moment's time.
    pub event: Held,
    /// The place of that event, which for `last` and `for` is an earlier one.
    pub cause: Place,
    /// None for what no device timed: a rule's output or a deadline.
    pub clock: Option<Clock>,
    pub contexts: Contexts,
}

/// The device whose clock gave a moment its time.
#[derive(PartialEq, Serialize, Deserialize)]
pub struct Clock {
    pub accuracy: Duration,
    /// Its name, if it is not the source of the moment's event.
    pub source: Option<Box<Value>>,
}

impl Clock {
    pub fn of(event: &Input) -> Option<Self> {
        let accuracy =
            if let Value::Duration(accuracy) = event.value(0) { accuracy } else { Duration::ZERO };
        (!event.is(Marks::DERIVED)).then_some(Self { accuracy, source: None })
    }
}

/// The atoms that one event fits, each with the moment that the event is to it.
pub type Fits = SmallVec<[(usize, Rc<Moment>); 2]>;

/// One event of a match, with its atom.
pub type Taken<'a> = (usize, &'a Moment);

impl Moment {
    pub fn of(event: &Input, place: Place, contexts: Contexts) -> Self {
        Self { place, event: event.hold(), cause: place, clock: Clock::of(event), contexts }
    }

    /// The device that timed it.
    pub fn device(&self) -> Option<Value> {
        let named = self.clock.as_ref()?.source.as_deref().cloned();
        Some(named.unwrap_or_else(|| self.event.field(Field::Source)))
    }

    /// Whether the clocks are too coarse to tell that this came before a later moment.
    pub fn may_follow(&self, later: &Self) -> bool {
        let (Some(one), Some(other)) = (&self.clock, &later.clock) else { return false };
        later.place.time - self.place.time <= one.accuracy + other.accuracy
            && self.device() != later.device()
    }
}
