//! Summaries of numbers and durations.

use std::cmp::Ordering;

use weir_sdk::{Duration, Value};

use super::Summary;

/// What an amount counts. Durations are skipped where there are numbers too.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Unit {
    Number,
    Microsecond,
}

impl Unit {
    pub fn read(value: &Value) -> Option<(Self, f64)> {
        match value {
            Value::Duration(duration) => Some((Self::Microsecond, duration.micros() as f64)),
            _ => Some((Self::Number, value.as_f64()?)),
        }
    }

    pub fn value(self, amount: f64) -> Value {
        match self {
            Self::Number => amount.into(),
            Self::Microsecond => Duration::rounded(amount).into(),
        }
    }
}

impl<S: Summary> Summary for (Unit, S) {
    #[inline]
    fn then(self, later: Self) -> Self {
        match self.0.cmp(&later.0) {
            Ordering::Less => self,
            Ordering::Equal => (self.0, self.1.then(later.1)),
            Ordering::Greater => later,
        }
    }
}

/// A sum that keeps what rounding takes from it, so that a steady value is exactly its own mean
/// and `value > avg(value)` is no matter of chance.
#[derive(Clone, Copy)]
pub struct Sum {
    count: f64,
    rounded: f64,
    error: f64,
}

impl Sum {
    pub fn of(amount: f64) -> Self {
        Self { count: 1.0, rounded: amount, error: 0.0 }
    }

    pub fn total(self) -> f64 {
        self.rounded + self.error
    }

    pub fn mean(self) -> f64 {
        let rough = self.rounded / self.count;
        let remainder = (-rough).mul_add(self.count, self.rounded);
        rough + (remainder + self.error) / self.count
    }
}

impl Summary for Sum {
    /// Knuth's two-sum.
    #[inline]
    fn then(self, later: Self) -> Self {
        let rounded = self.rounded + later.rounded;
        let taken = rounded - self.rounded;
        let lost = (self.rounded - (rounded - taken)) + (later.rounded - taken);
        Self { count: self.count + later.count, rounded, error: self.error + later.error + lost }
    }
}

/// Sums over points, which are measured from the first of them. That keeps the sums as small as
/// the points' spread, however far from zero they lie, and exact for small whole numbers.
#[derive(Clone, Copy, Default)]
pub struct Moments {
    count: f64,
    origin: (f64, f64),
    x: f64,
    y: f64,
    xx: f64,
    xy: f64,
}

impl Moments {
    pub fn of(x: f64, y: f64) -> Self {
        Self { count: 1.0, origin: (x, y), ..Self::default() }
    }

    /// The standard deviation of the sample of x.
    pub fn deviation(self) -> Option<f64> {
        (self.count > 1.0).then(|| (self.spread() / (self.count * (self.count - 1.0))).sqrt())
    }

    /// By least squares, how much y rises while x does by `run`.
    pub fn rise(self, run: f64) -> Option<f64> {
        let joint = self.count * self.xy - self.x * self.y;
        (self.spread() > 0.0).then(|| joint * run / self.spread())
    }

    fn spread(self) -> f64 {
        self.count * self.xx - self.x * self.x
    }
}

impl Summary for Moments {
    fn then(self, later: Self) -> Self {
        let (dx, dy) = (later.origin.0 - self.origin.0, later.origin.1 - self.origin.1);
        let (x, y) = (later.x + later.count * dx, later.y + later.count * dy);
        Self {
            count: self.count + later.count,
            origin: self.origin,
            x: self.x + x,
            y: self.y + y,
            xx: self.xx + later.xx + dx * (later.x + x),
            xy: self.xy + later.xy + dx * y + dy * later.x,
        }
    }
}
