//! What is known of a stretch of events, in forms that can be joined with the next stretch's.

mod amounts;
mod track;

use std::cmp::Ordering;

pub use amounts::{Moments, Sum, Unit};
pub use track::{Approach, Course, Track};
use weir_sdk::Value;

pub trait Summary: Clone + 'static {
    /// The summary of this stretch and the one that follows it.
    fn then(self, later: Self) -> Self;
}

/// None is a stretch without values.
impl<S: Summary> Summary for Option<S> {
    #[inline]
    fn then(self, later: Self) -> Self {
        match (self, later) {
            (Some(earlier), Some(later)) => Some(earlier.then(later)),
            (earlier, None) => earlier,
            (None, later) => later,
        }
    }
}

/// A count.
impl Summary for usize {
    fn then(self, later: Self) -> Self {
        self + later
    }
}

/// The first value, or with `LAST` the last.
#[derive(Clone)]
pub struct End<const LAST: bool>(pub Value);

impl<const LAST: bool> Summary for End<LAST> {
    fn then(self, later: Self) -> Self {
        if LAST { later } else { self }
    }
}

/// The least value, or with `MAX` the greatest.
#[derive(Clone)]
pub struct Extreme<const MAX: bool> {
    /// Of types that cannot be compared the lowest wins, so that an "n/a" does not hide numbers.
    rank: u8,
    pub value: Value,
}

impl<const MAX: bool> Extreme<MAX> {
    pub fn of(value: &Value) -> Option<Self> {
        let (rank, value) = match (value.as_number(), value) {
            (Some(number), _) => (0, number.into()),
            (_, Value::Duration(_)) => (1, value.clone()),
            (_, Value::Time(_)) => (2, value.clone()),
            (_, Value::Text(_)) => (3, value.clone()),
            _ => return None,
        };
        Some(Self { rank, value })
    }
}

impl<const MAX: bool> Summary for Extreme<MAX> {
    fn then(self, later: Self) -> Self {
        let beyond = if MAX { Ordering::Greater } else { Ordering::Less };
        let replaces = match later.rank.cmp(&self.rank) {
            Ordering::Equal => later.value.compare(&self.value) == Some(beyond),
            unequal => unequal.is_lt(),
        };
        if replaces { later } else { self }
    }
}
