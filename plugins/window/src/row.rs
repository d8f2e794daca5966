//! An event as a window holds it, with what its aggregates need to know of it.

use serde::{Deserialize, Serialize};
use weir_sdk::expr::Position;
use weir_sdk::{Held, Key, Stamped, Time, Value};

use crate::tree::Item;

/// A place in the stream. A late event comes after those of its time that are already there.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Place {
    pub time: Time,
    pub sequence: u64,
}

impl Place {
    /// Before every event of this time.
    pub fn start_of(time: Time) -> Self {
        Self { time, sequence: 0 }
    }
}

#[derive(PartialEq, Serialize, Deserialize)]
pub struct Row {
    pub event: Held,
    pub sequence: u64,
    /// Its value of `per`.
    pub per: Option<Box<Key>>,
    /// The arguments of the aggregates, a column each.
    pub values: Box<[Value]>,
    /// Where it was, if it says and an aggregate asks.
    pub fix: Option<Box<Fix>>,
}

#[derive(PartialEq, Serialize, Deserialize)]
pub struct Fix {
    pub position: Position,
    /// Metres to each of the zones that `moving` names.
    pub distances: Box<[Option<f64>]>,
}

impl Item for Row {
    type Order = Place;

    fn order(&self) -> Place {
        Place { time: self.time(), sequence: self.sequence }
    }

    fn serial(&self) -> u64 {
        self.sequence
    }
}

impl Stamped for Row {
    fn bytes(&self) -> &[u8] {
        self.event.bytes()
    }

    fn time(&self) -> Time {
        self.event.time()
    }
}
