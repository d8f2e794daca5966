//! The events of one key: those in its window, and those that a late event could bring back.

use std::collections::{HashMap, VecDeque};

use foldhash::fast::FixedState;
use serde::{Deserialize, Serialize};
use weir_sdk::{Key, Stamped, Time};

use crate::place::Place;
use crate::row::Row;
use crate::summary::Summary;
use crate::tally::{Distinct, Sorted, Tallies};
use crate::tree::{Item, Tree};

#[derive(Default, Serialize, Deserialize)]
pub struct Contents {
    rows: Tree<Row>,
    /// What has left since the key's newest event, oldest first.
    left: VecDeque<Row>,
    /// Where the row for each value of `per` is. It is made when it is first needed.
    #[serde(skip)]
    places: HashMap<Key, Place, FixedState>,
    #[serde(skip)]
    distinct: Tallies<Distinct>,
    #[serde(skip)]
    sorted: Tallies<Sorted>,
}

impl PartialEq for Contents {
    fn eq(&self, other: &Self) -> bool {
        self.rows == other.rows && self.left == other.left
    }
}

impl Contents {
    /// What is in the window.
    pub fn rows(&self) -> &Tree<Row> {
        &self.rows
    }

    pub fn held(&self) -> usize {
        self.rows.len() + self.left.len()
    }

    /// What has left and then what is in the window, by index.
    pub fn get(&self, index: usize) -> Option<&Row> {
        self.left.get(index).or_else(|| self.rows.iter().nth(index - self.left.len()))
    }

    /// The time of the newest event, even if it has left.
    pub fn newest(&self) -> Option<Time> {
        self.rows.last().or(self.left.back()).map(Row::time)
    }

    pub fn summary<S: Summary>(
        &mut self,
        slot: usize,
        of: impl Fn(&Row) -> Option<S>,
    ) -> Option<S> {
        self.rows.summary(slot, &of)
    }

    pub fn distinct(&mut self, column: usize) -> &Distinct {
        self.distinct.of(column, &self.rows)
    }

    pub fn sorted(&mut self, column: usize) -> &Sorted {
        self.sorted.of(column, &self.rows)
    }

    /// Whether there is a newer event with the same value of `per`.
    pub fn supersedes(&mut self, row: &Row) -> bool {
        row.per.as_ref().is_some_and(|per| self.places().get(&**per) > Some(&row.order()))
    }

    /// Adds a row, in place of the one with the same value of `per`.
    pub fn insert(&mut self, row: Row) {
        let older =
            row.per.as_deref().and_then(|per| self.places().insert(per.clone(), row.order()));
        if let Some(older) = older.and_then(|place| self.rows.remove(&place)) {
            self.untally(&older);
        }
        self.enter(row);
    }

    /// Brings back what has left.
    pub fn recall(&mut self) {
        while let Some(row) = self.left.pop_back() {
            self.enter(row);
        }
    }

    /// Lets the rows before a time leave the window, and keeps them if `recallable`.
    pub fn leave_before(&mut self, time: Time, recallable: bool) {
        if !recallable {
            return self.drop_before(Place::start_of(time));
        }
        while self.rows.first().is_some_and(|row| row.time() < time) {
            let row = self.pop_first();
            self.left.extend(row);
        }
    }

    pub fn drop_before(&mut self, place: Place) {
        while self.left.front().or(self.rows.first()).is_some_and(|row| row.order() < place) {
            self.drop_oldest();
        }
    }

    pub fn drop_oldest(&mut self) {
        if let Some(per) =
            self.left.pop_front().or_else(|| self.pop_first()).and_then(|row| row.per)
        {
            self.places.remove(&*per);
        }
    }

    fn places(&mut self) -> &mut HashMap<Key, Place, FixedState> {
        if self.places.is_empty() {
            let rows = self.left.iter().chain(self.rows.iter());
            self.places.extend(rows.filter_map(|row| Some((*row.per.clone()?, row.order()))));
        }
        &mut self.places
    }

    fn enter(&mut self, row: Row) {
        self.distinct.add(&row);
        self.sorted.add(&row);
        self.rows.insert(row);
    }

    fn pop_first(&mut self) -> Option<Row> {
        self.rows.pop_first().inspect(|row| self.untally(row))
    }

    fn untally(&mut self, row: &Row) {
        self.distinct.remove(row);
        self.sorted.remove(row);
    }
}
