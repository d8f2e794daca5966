//! An event as a window holds it, with what its aggregates need to know of it.

use serde::{Deserialize, Serialize};
use weir_sdk::expr::Position;
use weir_sdk::{Held, Input, Key, Stamped, Time, Value};

use crate::place::Place;
use crate::tree::Item;

#[derive(PartialEq, Serialize, Deserialize)]
pub struct Row {
    pub event: Held,
    pub sequence: u64,
    /// Where it stands among the events of its time.
    pub rank: u64,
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

impl Row {
    /// A row of which no aggregate knows anything, after every event of its time so far.
    pub fn bare(event: &Input, sequence: u64) -> Self {
        let rank = Place::last_rank(sequence);
        Self { event: event.hold(), sequence, rank, per: None, values: Box::default(), fix: None }
    }

    /// Null if the row lacks the column, as one from saved state may.
    pub fn value(&self, column: usize) -> &Value {
        self.values.get(column).unwrap_or(&Value::Null)
    }
}

impl Item for Row {
    type Order = Place;

    fn order(&self) -> Place {
        Place { time: self.time(), rank: self.rank, sequence: self.sequence }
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
