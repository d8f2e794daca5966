//! All that one key holds.

use serde::{Deserialize, Serialize};
use weir_sdk::Time;

use crate::contents::Contents;
use crate::place::{Place, rank_late};
use crate::row::Row;
use crate::tree::Item;

#[derive(Default, PartialEq, Serialize, Deserialize)]
pub struct State {
    pub contents: Contents,
    /// What came at the very end of a period, which must be reported without it.
    pub waiting: Vec<Change>,
    /// The latest reset. Nothing from before it gets in.
    pub reset: Option<Box<Row>>,
    /// When a burst began, or when the `having` of a sliding window last turned.
    pub since: Option<Time>,
    /// Whether a report's end is still to come.
    pub begun: bool,
}

#[derive(PartialEq, Serialize, Deserialize)]
pub enum Change {
    Add(Row),
    Reset(Row),
}

impl State {
    pub fn held(&self) -> usize {
        self.contents.held() + self.waiting.len()
    }

    /// Lets the oldest event go, or failing that one that is waiting.
    pub fn shed(&mut self) {
        if self.contents.held() > 0 {
            self.contents.drop_oldest();
        } else {
            self.waiting.pop();
        }
    }

    pub fn reset_at(&self) -> Option<Place> {
        self.reset.as_deref().map(Row::order)
    }

    /// Moves a late input to its place among the events of its time.
    pub fn rank(&self, row: &mut Row) {
        let resets = usize::from(self.reset.is_some());
        let known = |index: usize| match index.checked_sub(resets) {
            Some(index) => self.contents.get(index),
            None => self.reset.as_deref(),
        };
        rank_late(row, resets + self.contents.held(), known);
    }

    pub fn is_empty(&self) -> bool {
        self.contents.rows().len() == 0 && self.waiting.is_empty()
    }
}
