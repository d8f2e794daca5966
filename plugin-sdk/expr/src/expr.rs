//! A parsed expression, and what can be learnt about it without evaluating it.

use std::fmt;

use crate::never::Condition;
use crate::syntax::{self, Node, Step};
use crate::{Aggregate, Field, Scope, SyntaxError, Text, Value, eval};

/// Which parts of the language make sense where an expression stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dialect {
    /// Whether there are many events to aggregate.
    pub aggregates: bool,
    /// Whether contexts can be read.
    pub context: bool,
}

impl Dialect {
    /// In a source or a filter.
    pub const INPUT: Self = Self { aggregates: false, context: false };
    /// In a rule, on one event: selectors and keys.
    pub const RULE: Self = Self { aggregates: false, context: true };
    /// In a rule, on all that it holds: `where`, `having` and templates.
    pub const REPORT: Self = Self { aggregates: true, context: true };
}

/// An expression.
#[derive(Clone, Debug)]
pub struct Expr {
    pub(crate) text: Text,
    pub(crate) dialect: Dialect,
    pub(crate) root: Node,
}

/// A name that an expression reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Read<'a> {
    /// The name itself: `a` in `a.b[0]`.
    pub name: &'a str,
    /// The field of that name, if there is one.
    pub field: Option<Field>,
    /// The name that follows it after a dot: `b` in `a.b[0]`.
    pub member: Option<&'a str>,
    /// The whole path as it was written.
    pub path: &'a str,
}

impl Expr {
    /// Parses all of `text`.
    pub fn parse(text: &str, dialect: Dialect) -> Result<Self, SyntaxError> {
        let (expr, end) = Self::parse_prefix(text, dialect)?;
        if text[end..].trim().is_empty() {
            Ok(expr)
        } else {
            Err(SyntaxError::expected("an operator", text, end))
        }
    }

    /// Parses the expression that `text` starts with, and says at which byte it ends.
    pub fn parse_prefix(text: &str, dialect: Dialect) -> Result<(Self, usize), SyntaxError> {
        let (root, end) = syntax::parse_prefix(text, dialect)?;
        Ok((Self { text: text[..end].into(), dialect, root }, end))
    }

    /// The expression as it was written.
    pub fn text(&self) -> &str {
        self.text.trim_start()
    }

    /// Its value. Evaluation never fails: what makes no sense is null.
    pub fn eval(&self, scope: &dyn Scope) -> Value {
        eval::eval(&self.root, scope)
    }

    /// Whether it is `true`.
    pub fn holds(&self, scope: &dyn Scope) -> bool {
        self.eval(scope).is_true()
    }

    /// Refuses a condition that plainly can never hold, and no other. It is for scopes in which
    /// each of `names` is an event or null, and bare names read an event; a source's is not one.
    pub fn check_possible(&self, names: &[&str]) -> Result<(), SyntaxError> {
        let why = Condition { text: &self.text, names }.never(&self.root, &self.text);
        why.map_or(Ok(()), |why| Err(SyntaxError::new(why, 0..self.text.len())))
    }

    /// Its value, if it is a literal or a list of them.
    pub fn constant(&self) -> Option<&Value> {
        if let Node::Literal(value) = &self.root { Some(value) } else { None }
    }

    /// The operands of its outermost `and`, or else itself. It holds when all of them do.
    pub fn conjuncts(&self) -> Vec<Expr> {
        let Node::And(operands) = &self.root else { return vec![self.clone()] };
        let parsed = operands
            .iter()
            .filter_map(|(_, span)| Self::parse(&self.text[span.clone()], self.dialect).ok());
        parsed.flat_map(|operand| operand.conjuncts()).collect()
    }

    /// The names that it reads outside aggregates.
    pub fn reads(&self) -> Vec<Read<'_>> {
        self.find(|node| {
            let Node::Path(path) = node else { return None };
            let member = if let Some(Step::Member(member)) = path.steps.first() {
                Some(member.text.as_str())
            } else {
                None
            };
            Some(Read {
                name: &path.root.text,
                field: path.root.field,
                member,
                path: &self.text[path.span.clone()],
            })
        })
    }

    /// The aggregates that it calls.
    pub fn aggregates(&self) -> Vec<&Aggregate> {
        self.find(|node| if let Node::Aggregate(aggregate) = node { Some(aggregate) } else { None })
    }

    /// The names of the contexts that it reads, inside aggregates too.
    pub fn contexts(&self) -> Vec<&Text> {
        let mut names =
            self.find(|node| if let Node::Context(name, _) = node { Some(name) } else { None });
        names.extend(
            self.aggregates()
                .into_iter()
                .flat_map(|aggregate| &aggregate.arguments)
                .flat_map(Self::contexts),
        );
        names
    }

    fn find<'a, T>(&'a self, pick: impl Fn(&'a Node) -> Option<T>) -> Vec<T> {
        let mut found = Vec::new();
        self.root.walk(&mut |node| found.extend(pick(node)));
        found
    }
}

impl fmt::Display for Expr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.text())
    }
}
