//! The demands of selectors and the values of events, in a form that is quick to compare. A value
//! that meets a demand always passes its probe; one that does not may pass too.

use smallvec::SmallVec;
use weir_expr::Demand;
use xxhash_rust::xxh3::xxh3_64;

use crate::model::Value;

/// The number of an attribute among those of one type.
pub type Attribute = usize;

/// The value of an attribute.
#[derive(Clone, Copy, Debug, Default)]
pub struct Reading {
    /// The same for values that are equal.
    pub token: u64,
    /// Not a number if the value is none.
    pub number: f64,
}

impl Reading {
    #[inline]
    pub fn of(value: &Value) -> Self {
        let number = value.as_f64();
        let token = match (number, value) {
            (Some(number), _) => number.to_bits(),
            (None, Value::Text(text)) => xxh3_64(text.as_bytes()),
            (None, Value::Bool(truth)) => 1 + u64::from(*truth),
            (None, Value::Null) => 3,
            (None, _) => 4,
        };
        Self { token, number: number.unwrap_or(f64::NAN) }
    }
}

#[derive(Clone, Debug)]
pub enum Probe {
    /// Tokens, in order.
    OneOf(SmallVec<[u64; 2]>),
    Within(f64, f64),
}

impl Probe {
    pub fn new(demand: &Demand) -> Self {
        match demand {
            Demand::Within(least, most) => Self::Within(*least, *most),
            Demand::OneOf(values) => {
                let mut tokens = SmallVec::from_iter(values.iter().map(|it| Reading::of(it).token));
                tokens.sort_unstable();
                tokens.dedup();
                Self::OneOf(tokens)
            }
        }
    }

    /// Takes in a second demand on the same attribute. Of unlike ones the sharper is kept.
    pub fn narrow(&mut self, other: Self) {
        match (&mut *self, other) {
            (Self::Within(least, most), Self::Within(from, to)) => {
                (*least, *most) = (least.max(from), most.min(to));
            }
            (Self::Within(..), other) => *self = other,
            (Self::OneOf(_), _) => {}
        }
    }

    #[inline]
    pub fn passes(&self, reading: Reading) -> bool {
        match self {
            Self::OneOf(tokens) => tokens.binary_search(&reading.token).is_ok(),
            Self::Within(least, most) => (*least..=*most).contains(&reading.number),
        }
    }

    pub fn is_list(&self) -> bool {
        matches!(self, Self::OneOf(tokens) if tokens.len() > 1)
    }
}
