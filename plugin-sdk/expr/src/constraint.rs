//! What a condition demands of single values, so that many conditions can be sorted by them.

use crate::operator::Comparison;
use crate::syntax::Node;
use crate::{Expr, Value};

/// Something that must be so for a condition to hold.
#[derive(Clone, Debug)]
pub struct Constraint {
    /// What it is about: a name such as `air.co2`, or else a whole part of the condition.
    pub attribute: Expr,
    /// What that must be.
    pub demand: Demand,
}

/// What a value must be.
#[derive(Clone, Debug, PartialEq)]
pub enum Demand {
    /// It [equals](Value::equals) one of these.
    OneOf(Vec<Value>),
    /// [As a float](Value::as_f64) it is from the first to the second, either of which may be infinite.
    Within(f64, f64),
}

impl Expr {
    /// One for each of its [conjuncts](Self::conjuncts) that reads no context. They all hold
    /// whenever it does, but it need not hold whenever they do.
    pub fn constraints(&self) -> Vec<Constraint> {
        let constraint = |conjunct: Self| {
            conjunct.comparison().unwrap_or(Constraint {
                attribute: conjunct,
                demand: Demand::OneOf(vec![true.into()]),
            })
        };
        self.conjuncts().into_iter().filter(|it| it.contexts().is_empty()).map(constraint).collect()
    }

    /// That of a comparison of a name with a constant.
    fn comparison(&self) -> Option<Constraint> {
        let Node::Compare(comparison, sides) = &self.root else { return None };
        let (path, constant, is_turned) = match &**sides {
            [Node::Path(path), Node::Literal(constant)] => (path, constant, false),
            [Node::Literal(constant), Node::Path(path)] => (path, constant, true),
            _ => return None,
        };
        let demand = match (comparison, constant, is_turned) {
            (Comparison::Equal, ..) => Demand::OneOf(vec![constant.clone()]),
            (Comparison::In, Value::List(items), false) => Demand::OneOf(items.to_vec()),
            (Comparison::Less | Comparison::AtMost, Value::Number(most), false)
            | (Comparison::Greater | Comparison::AtLeast, Value::Number(most), true) => {
                Demand::Within(f64::NEG_INFINITY, most.as_f64())
            }
            (Comparison::Greater | Comparison::AtLeast, Value::Number(least), false)
            | (Comparison::Less | Comparison::AtMost, Value::Number(least), true) => {
                Demand::Within(least.as_f64(), f64::INFINITY)
            }
            _ => return None,
        };
        let attribute = Self::parse(&self.text[path.span.clone()], self.dialect).ok()?;
        Some(Constraint { attribute, demand })
    }
}
