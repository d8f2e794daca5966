//! What a condition demands of single values, so that many conditions can be sorted by them.

use crate::operator::Comparison;
use crate::syntax::Node;
use crate::{Expr, Value};

/// An `or` that would make more ways than this is taken as a whole.
const MOST_WAYS: usize = 32;

/// Something that must be so for a condition to hold.
#[derive(Clone, Debug)]
pub struct Constraint<'a> {
    /// The expression that it is about: a name such as `air.co2`, or a whole part of the condition.
    pub attribute: &'a str,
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
    /// The ways in which it can hold. Whenever it does, so do all the constraints of some way, but
    /// it need not hold whenever they do. What reads a context is left out.
    pub fn ways(&self) -> Vec<Vec<Constraint<'_>>> {
        self.ways_of(&self.root, &self.text)
    }

    fn ways_of<'a>(&'a self, node: &Node, written: &'a str) -> Vec<Vec<Constraint<'a>>> {
        let text = |span: &std::ops::Range<usize>| &self.text[span.clone()];
        match node {
            Node::Or(operands) => {
                let each = operands.iter().flat_map(|(it, span)| self.ways_of(it, text(span)));
                let ways: Vec<_> = each.take(MOST_WAYS + 1).collect();
                if ways.len() > MOST_WAYS { vec![self.whole(node, written)] } else { ways }
            }
            Node::And(operands) => {
                operands.iter().fold(vec![Vec::new()], |mut ways, (it, span)| {
                    let mut further = self.ways_of(it, text(span));
                    if ways.len() * further.len() > MOST_WAYS {
                        further = vec![self.whole(it, text(span))];
                    }
                    if let [only] = &further[..] {
                        ways.iter_mut().for_each(|way| way.extend_from_slice(only));
                        return ways;
                    }
                    let pairs =
                        ways.iter().flat_map(|way| further.iter().map(move |more| (way, more)));
                    pairs.map(|(way, more)| [&way[..], more].concat()).collect()
                })
            }
            _ => vec![self.whole(node, written)],
        }
    }

    /// The constraint of a part that is not taken apart, unless it reads a context.
    fn whole<'a>(&'a self, node: &Node, written: &'a str) -> Vec<Constraint<'a>> {
        let mut reads_context = false;
        node.walk(&mut |node| reads_context |= matches!(node, Node::Context(..)));
        let is_true =
            || Constraint { attribute: written.trim(), demand: Demand::OneOf(vec![true.into()]) };
        Vec::from_iter((!reads_context).then(|| self.comparison(node).unwrap_or_else(is_true)))
    }

    /// That of a comparison of a name with a constant.
    fn comparison(&self, node: &Node) -> Option<Constraint<'_>> {
        let Node::Compare(comparison, sides) = node else { return None };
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
        Some(Constraint { attribute: &self.text[path.span.clone()], demand })
    }
}
