//! Aggregates such as `avg(value)`. The plugin that holds the events works out their values.

use std::ops::RangeInclusive;

use crate::{Expr, Text};

/// Which aggregate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "each is the aggregate of that name")]
pub enum AggregateKind {
    Count,
    CountDistinct,
    Sum,
    Avg,
    Min,
    Max,
    Stddev,
    Percentile,
    First,
    Last,
    Slope,
    Any,
    All,
    Collect,
    Travelled,
    Speed,
    Heading,
    Moving,
}

impl AggregateKind {
    /// Each with its name and the numbers of arguments that it takes.
    pub(crate) const ALL: [(&'static str, Self, RangeInclusive<usize>); 18] = [
        ("count", Self::Count, 0..=1),
        ("count_distinct", Self::CountDistinct, 1..=1),
        ("sum", Self::Sum, 1..=1),
        ("avg", Self::Avg, 1..=1),
        ("min", Self::Min, 1..=1),
        ("max", Self::Max, 1..=1),
        ("stddev", Self::Stddev, 1..=1),
        ("percentile", Self::Percentile, 2..=2),
        ("first", Self::First, 1..=1),
        ("last", Self::Last, 1..=1),
        ("slope", Self::Slope, 1..=1),
        ("any", Self::Any, 1..=1),
        ("all", Self::All, 1..=1),
        ("collect", Self::Collect, 1..=1),
        ("travelled", Self::Travelled, 0..=0),
        ("speed", Self::Speed, 0..=0),
        ("heading", Self::Heading, 0..=0),
        ("moving", Self::Moving, 1..=1),
    ];
}

/// One call of an aggregate.
#[derive(Clone, Debug)]
pub struct Aggregate {
    /// Which aggregate it is.
    pub kind: AggregateKind,
    /// Its arguments, which hold no aggregate themselves.
    pub arguments: Vec<Expr>,
    /// The call as it was written, by which a report names its value.
    pub text: Text,
}
