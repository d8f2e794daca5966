//! Comparison and arithmetic on values of any type.

use std::cmp::Ordering;

use crate::search::{self, Wanted};
use crate::{Duration, Number, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Comparison {
    Equal,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
    In,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

impl Value {
    /// The language's `==`: beside a number, text that spells one counts as that number.
    pub fn equals(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Number(_), _) | (_, Self::Number(_)) => self.as_number() == other.as_number(),
            (Self::List(_) | Self::Map(_), _) => Wanted::new(self).is(other),
            _ => self == other,
        }
    }

    /// The language's order, which null and mismatched types do not have.
    pub fn compare(&self, other: &Self) -> Option<Ordering> {
        match (self, other) {
            (Self::Number(_), _) | (_, Self::Number(_)) => {
                Some(self.as_number()?.cmp(&other.as_number()?))
            }
            (Self::Text(left), Self::Text(right)) => Some(left.cmp(right)),
            (Self::Time(left), Self::Time(right)) => Some(left.cmp(right)),
            (Self::Duration(left), Self::Duration(right)) => Some(left.cmp(right)),
            _ => None,
        }
    }

    pub(crate) fn negated(&self) -> Self {
        Arithmetic::Multiply.apply(self, &(-1).into())
    }
}

impl Comparison {
    pub const ALL: [(&'static str, Self); 7] = [
        ("==", Self::Equal),
        ("!=", Self::Unequal),
        ("<", Self::Less),
        ("<=", Self::AtMost),
        (">", Self::Greater),
        (">=", Self::AtLeast),
        ("in", Self::In),
    ];

    pub fn holds(self, left: &Value, right: &Value) -> bool {
        match self {
            Self::Equal => left.equals(right),
            Self::Unequal => !left.equals(right),
            Self::Less => left.compare(right).is_some_and(Ordering::is_lt),
            Self::AtMost => left.compare(right).is_some_and(Ordering::is_le),
            Self::Greater => left.compare(right).is_some_and(Ordering::is_gt),
            Self::AtLeast => left.compare(right).is_some_and(Ordering::is_ge),
            Self::In => search::holds(right, left),
        }
    }
}

impl Arithmetic {
    pub fn apply(self, left: &Value, right: &Value) -> Value {
        use Value::{Duration as Span, Time};
        match (self, left, right) {
            (Self::Subtract, Time(left), Time(right)) => (*left - *right).into(),
            (Self::Subtract, Time(time), Span(span)) => (*time - *span).into(),
            (Self::Add, Time(time), Span(span)) | (Self::Add, Span(span), Time(time)) => {
                (*time + *span).into()
            }
            (Self::Add, Span(left), Span(right)) => (*left + *right).into(),
            (Self::Subtract, Span(left), Span(right)) => (*left - *right).into(),
            (Self::Divide, Span(left), Span(right)) => {
                self.on_numbers(left.micros().into(), right.micros().into()).into()
            }
            (Self::Remainder, Span(left), Span(right)) => {
                left.micros().checked_rem(right.micros()).map(Duration::from_micros).into()
            }
            (Self::Multiply, Span(span), factor) | (Self::Multiply, factor, Span(span)) => {
                factor.as_f64().and_then(|by| Duration::rounded(span.micros() as f64 * by)).into()
            }
            (Self::Divide, Span(span), divisor) => {
                divisor.as_f64().and_then(|by| Duration::rounded(span.micros() as f64 / by)).into()
            }
            _ => left
                .as_number()
                .zip(right.as_number())
                .and_then(|(left, right)| self.on_numbers(left, right))
                .into(),
        }
    }

    /// Exact where the result is an integer of 64 bits.
    fn on_numbers(self, left: Number, right: Number) -> Option<Number> {
        let exact =
            left.as_integer().zip(right.as_integer()).and_then(|(left, right)| match self {
                Self::Add => left.checked_add(right),
                Self::Subtract => left.checked_sub(right),
                Self::Multiply => left.checked_mul(right),
                Self::Divide => (left.checked_rem(right)? == 0).then(|| left / right),
                Self::Remainder => left.checked_rem(right),
            });
        exact.and_then(Number::from_integer).or_else(|| {
            let (left, right) = (left.as_f64(), right.as_f64());
            Number::from_f64(match self {
                Self::Add => left + right,
                Self::Subtract => left - right,
                Self::Multiply => left * right,
                Self::Divide => left / right,
                Self::Remainder => left % right,
            })
        })
    }
}
