//! Finds conditions that nothing can meet. It misses many, and never takes a possible one for one.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use crate::function::Function;
use crate::operator::{Arithmetic, Comparison};
use crate::syntax::{Node, Path, Step};
use crate::{AggregateKind, Field, Value};

/// What a value is, unless it is null. None of these is `true`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Number,
    Text,
    Time,
    Duration,
    /// A number, a time or a duration.
    Quantity,
}

impl Kind {
    fn name(self) -> &'static str {
        match self {
            Self::Number | Self::Quantity => "a number",
            Self::Text => "text",
            Self::Time => "a time",
            Self::Duration => "a duration",
        }
    }

    fn of(value: &Value) -> Option<Self> {
        match value {
            Value::Number(_) => Some(Self::Number),
            Value::Text(_) => Some(Self::Text),
            Value::Duration(_) => Some(Self::Duration),
            _ => None,
        }
    }

    fn after(operator: Arithmetic, left: Option<Self>, right: Option<Self>) -> Self {
        use Arithmetic::{Add, Subtract};
        match (operator, left.zip(right)) {
            (Subtract, Some((Self::Time, Self::Time))) => Self::Duration,
            (Add | Subtract, Some((left @ (Self::Time | Self::Duration), Self::Duration))) => left,
            (_, Some((Self::Number, Self::Number))) => Self::Number,
            _ => Self::Quantity,
        }
    }
}

/// One end of the values that are left to a term, and the comparison that set it.
#[derive(Clone, Copy)]
struct Bound<'a> {
    value: &'a Value,
    strict: bool,
    written: &'a str,
}

/// The text of a condition, and the names that stand for events in it.
pub(crate) struct Condition<'a> {
    pub text: &'a str,
    pub names: &'a [&'a str],
}

impl<'a> Condition<'a> {
    /// Why `node`, which stands in `written`, is never true.
    pub fn never(&self, node: &'a Node, written: &str) -> Option<String> {
        let why = match node {
            Node::And(_) => {
                let parts = self.conjuncts(node, "");
                let alone = parts.iter().find_map(|(part, written)| self.never(part, written));
                return alone.or_else(|| self.clash(&parts));
            }
            Node::Or(operands) => {
                let reasons = operands.iter().map(|(operand, _)| self.never(operand, written));
                return reasons.reduce(Option::and)?;
            }
            Node::Literal(value) if !value.is_true() => String::new(),
            Node::Compare(comparison, sides) => self.mismatch(*comparison, sides)?,
            _ => {
                format!(": it gives {}; compare that with something", self.kind(node)?.name())
            }
        };
        Some(format!("`{}` is never true{why}", written.trim()))
    }

    fn conjuncts(&self, node: &'a Node, written: &'a str) -> Vec<(&'a Node, &'a str)> {
        let Node::And(operands) = node else { return vec![(node, written.trim())] };
        let parts = operands.iter();
        parts.flat_map(|(part, span)| self.conjuncts(part, &self.text[span.clone()])).collect()
    }

    fn mismatch(&self, comparison: Comparison, sides: &[Node; 2]) -> Option<String> {
        // Two sides that are worked out could both be null, and so equal.
        let has_literal = sides.iter().any(|side| matches!(side, Node::Literal(_)));
        match comparison {
            Comparison::Unequal | Comparison::In => return None,
            Comparison::Equal if !has_literal => return None,
            _ => {}
        }
        let (left, right) = (self.kind(&sides[0])?, self.kind(&sides[1])?);
        let advice = match (left.min(right), left.max(right)) {
            (Kind::Number | Kind::Text, Kind::Duration) => {
                "write a duration with its unit and no quotes, as in `60s`"
            }
            (Kind::Number | Kind::Text, Kind::Time) => {
                "for a time of day, write `during('22:00-06:00')` or use `hour(time)`"
            }
            (Kind::Time, Kind::Duration) => "subtract two times to get a duration",
            _ => return None,
        };
        Some(format!(": it compares {} with {}; {advice}", left.name(), right.name()))
    }

    /// Looks for a term whose lower bound lies above its upper one.
    fn clash(&self, parts: &[(&'a Node, &'a str)]) -> Option<String> {
        let mut ranges: BTreeMap<_, [Option<Bound>; 2]> = BTreeMap::new();
        parts.iter().find_map(|&(part, written)| {
            let (term, value, side, strict) = bound(part)?;
            // Text that spells a number has one order among texts, and another among numbers.
            let kind = Kind::of(value)
                .filter(|kind| *kind != Kind::Text || value.as_number().is_none())?;
            let range = ranges.entry((self.spelling(term)?, kind)).or_default();
            for (end, inwards) in range.iter_mut().zip([Ordering::Greater, Ordering::Less]) {
                let tighter = end.is_none_or(|old| {
                    let order = value.compare(old.value);
                    order == Some(inwards) || (strict && order == Some(Ordering::Equal))
                });
                if tighter && side != inwards.reverse() {
                    *end = Some(Bound { value, strict, written });
                }
            }
            let (low, high) = range[0].zip(range[1])?;
            let order = low.value.compare(high.value)?;
            let advice = match term {
                Node::Call(Function::Hour, _) => ", or `during('22:00-06:00')` across midnight",
                _ => "",
            };
            (order.is_gt() || (order.is_eq() && (low.strict || high.strict))).then(|| {
                let earlier = if low.written == written { high.written } else { low.written };
                format!(
                    "`{earlier}` and `{written}` are never both true; you may mean `or`{advice}"
                )
            })
        })
    }

    /// A text that two terms share only if they have the same value.
    fn spelling(&self, node: &Node) -> Option<String> {
        match node {
            Node::Path(path) => Some(self.text[path.span.clone()].to_owned()),
            Node::Aggregate(aggregate) => Some(aggregate.text.to_string()),
            Node::Call(function, arguments) => {
                let arguments = arguments.iter().map(|argument| self.spelling(argument));
                Some(format!(
                    "{}({})",
                    *function as u8,
                    arguments.collect::<Option<Vec<_>>>()?.join(",")
                ))
            }
            _ => None,
        }
    }

    fn kind(&self, node: &Node) -> Option<Kind> {
        use AggregateKind::{Avg, Count, CountDistinct, Percentile, Slope, Stddev, Sum, Travelled};
        use Function::{Distance, Heading, Hour, Len, Speed, Weekday};
        match node {
            Node::Literal(value) => Kind::of(value),
            Node::Path(path) => match self.field(path)? {
                Field::Time => Some(Kind::Time),
                Field::Type | Field::Source | Field::Subject | Field::Zone => Some(Kind::Text),
                _ => None,
            },
            Node::Arithmetic(first, rest) => {
                rest.iter().fold(self.kind(first), |left, (operator, right)| {
                    Some(Kind::after(*operator, left, self.kind(right)))
                })
            }
            Node::Call(Distance | Heading | Hour | Len | Speed | Weekday, _) => Some(Kind::Number),
            Node::Call(Function::Abs, arguments) => {
                let kind = self.kind(arguments.first()?);
                kind.filter(|kind| *kind == Kind::Duration).or(Some(Kind::Quantity))
            }
            Node::Aggregate(aggregate) => match aggregate.kind {
                Count | CountDistinct | Travelled => Some(Kind::Number),
                Avg | Percentile | Slope | Stddev | Sum => Some(Kind::Quantity),
                _ => None,
            },
            _ => None,
        }
    }

    /// The field of an event that a path reads, if it goes no further.
    fn field(&self, path: &Path) -> Option<Field> {
        match (self.names.contains(&path.root.text.as_str()), path.steps.as_slice()) {
            (false, []) => path.root.field,
            (true, [Step::Member(name)]) => name.field,
            _ => None,
        }
    }
}

/// For a term compared with a literal: both, the side on which the term lies, and whether strictly.
fn bound(node: &Node) -> Option<(&Node, &Value, Ordering, bool)> {
    let Node::Compare(comparison, sides) = node else { return None };
    let (side, strict) = match comparison {
        Comparison::Equal => (Ordering::Equal, false),
        Comparison::Less => (Ordering::Less, true),
        Comparison::AtMost => (Ordering::Less, false),
        Comparison::Greater => (Ordering::Greater, true),
        Comparison::AtLeast => (Ordering::Greater, false),
        Comparison::Unequal | Comparison::In => return None,
    };
    match &**sides {
        [term, Node::Literal(value)] => Some((term, value, side, strict)),
        [Node::Literal(value), term] => Some((term, value, side.reverse(), strict)),
        _ => None,
    }
}
