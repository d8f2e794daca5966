//! Summaries of positions. Joining two adds the step from the end of one to the start of the other.

use weir_sdk::Time;
use weir_sdk::expr::Position;

use super::Summary;

/// How many degrees a step may be off course: 45, and what rounding may add to exactly that.
const LEEWAY: f64 = 45.0 + 1e-9;

#[derive(Clone, Copy)]
pub struct Track {
    first: (Time, Position),
    last: (Time, Position),
    /// None if planar and geographic positions are mixed.
    pub metres: Option<f64>,
}

impl Track {
    pub fn of(time: Time, position: Position) -> Self {
        Self { first: (time, position), last: (time, position), metres: Some(0.0) }
    }

    pub fn speed(self) -> Option<f64> {
        let secs = (self.last.0 - self.first.0).secs();
        self.metres.filter(|_| secs > 0.0).map(|metres| metres / secs)
    }

    pub fn heading(self) -> Option<f64> {
        self.first.1.heading(&self.last.1)
    }
}

impl Summary for Track {
    fn then(self, later: Self) -> Self {
        let metres = || Some(self.metres? + self.last.1.distance(&later.first.1)? + later.metres?);
        Self { first: self.first, last: later.last, metres: metres() }
    }
}

/// The ends of a way, and whether each step on it was the right one.
#[derive(Clone, Copy)]
pub struct Steps<P> {
    first: P,
    last: P,
    /// None while there is no step.
    all_right: Option<bool>,
}

impl<P> Steps<P> {
    pub fn of(point: P) -> Self
    where
        P: Copy,
    {
        Self { first: point, last: point, all_right: None }
    }

    pub fn is_moving(&self) -> bool {
        self.all_right == Some(true)
    }

    fn join(self, later: Self, is_right: impl FnOnce(P, P) -> bool) -> Self {
        let so_far = self.all_right != Some(false) && later.all_right != Some(false);
        let all_right = Some(so_far && is_right(self.last, later.first));
        Self { first: self.first, last: later.last, all_right }
    }
}

/// Its points are positions, each with the heading that is wanted.
pub type Course = Steps<(Position, f64)>;

impl Summary for Course {
    fn then(self, later: Self) -> Self {
        self.join(later, |(from, wanted), (to, _)| {
            let off = |heading: f64| ((heading - wanted + 180.0).rem_euclid(360.0) - 180.0).abs();
            from.heading(&to).is_some_and(|heading| off(heading) <= LEEWAY)
        })
    }
}

/// Its points are distances to a zone.
pub type Approach = Steps<Option<f64>>;

impl Summary for Approach {
    fn then(self, later: Self) -> Self {
        self.join(later, |from, to| from.zip(to).is_some_and(|(from, to)| to < from))
    }
}
