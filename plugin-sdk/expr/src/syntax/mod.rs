//! The syntax of expressions: text in, a tree out.

mod call;
mod lexer;
mod parser;

use std::ops::Range;

pub(crate) use parser::parse_prefix;

use crate::function::Function;
use crate::operator::{Arithmetic, Comparison};
use crate::{Aggregate, Field, Schedule, Text, Value};

/// Text that is not what it should be, with the place of the fault.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct SyntaxError {
    /// What is wrong.
    pub message: String,
    /// The bytes of the text at which it is wrong.
    pub span: Range<usize>,
}

impl SyntaxError {
    /// A fault at these bytes.
    pub fn new(message: impl Into<String>, span: Range<usize>) -> Self {
        Self { message: message.into(), span }
    }

    /// The same fault, as seen from a text in which the faulty one starts at `offset`.
    #[must_use]
    pub fn shifted(self, offset: usize) -> Self {
        Self { span: self.span.start + offset..self.span.end + offset, ..self }
    }

    /// Says that something else should stand at byte `at` of `text`.
    pub fn expected(what: &str, text: &str, at: usize) -> Self {
        let rest = text[at..].trim_start();
        let start = text.len() - rest.len();
        let word: String = rest.chars().take_while(|c| !c.is_whitespace()).take(20).collect();
        let found = if word.is_empty() { "the end".to_owned() } else { format!("`{word}`") };
        Self::new(format!("expected {what}, found {found}"), start..start + word.len())
    }
}

/// A node of the tree. Chains of one operator are flat, so only brackets and calls add depth.
#[derive(Clone, Debug)]
pub(crate) enum Node {
    Literal(Value),
    List(Vec<Node>),
    Path(Path),
    /// Steps into the value of anything but a name.
    Access(Box<Node>, Vec<Step>),
    Not(Box<Node>),
    Negate(Box<Node>),
    /// Each operand with its place in the text.
    And(Vec<(Node, Range<usize>)>),
    Or(Vec<(Node, Range<usize>)>),
    Compare(Comparison, Box<[Node; 2]>),
    Arithmetic(Box<Node>, Vec<(Arithmetic, Node)>),
    Call(Function, Vec<Node>),
    /// `matches` with a pattern that is known beforehand.
    Matches(Box<Node>, regex_lite::Regex),
    /// `during` with a schedule that is known beforehand.
    During(Schedule, Option<Box<Node>>),
    Context(Text, Option<Box<Node>>),
    Aggregate(Aggregate),
}

/// A name and the steps after it: `t.a.b[0]`.
#[derive(Clone, Debug)]
pub(crate) struct Path {
    pub root: Name,
    pub steps: Vec<Step>,
    pub span: Range<usize>,
}

#[derive(Clone, Debug)]
pub(crate) struct Name {
    pub text: Text,
    /// The field that it reads of an event, unless it reads a key of `data`.
    pub field: Option<Field>,
}

#[derive(Clone, Debug)]
pub(crate) enum Step {
    Member(Name),
    Index(Node),
}

impl Name {
    fn new(text: &str) -> Self {
        Self { text: text.into(), field: Field::named(text) }
    }
}

impl Node {
    /// Calls `visit` with this node and all below it. An aggregate's arguments are its own affair.
    pub fn walk<'a>(&'a self, visit: &mut dyn FnMut(&'a Node)) {
        let indexes = |steps: &'a [Step]| {
            steps.iter().filter_map(|step| match step {
                Step::Index(node) => Some(node),
                Step::Member(_) => None,
            })
        };
        visit(self);
        let descend = |node: &'a Node| node.walk(visit);
        match self {
            Self::Literal(_) | Self::Aggregate(_) => {}
            Self::List(nodes) | Self::Call(_, nodes) => nodes.iter().for_each(descend),
            Self::Path(path) => indexes(&path.steps).for_each(descend),
            Self::Access(base, steps) => {
                [&**base].into_iter().chain(indexes(steps)).for_each(descend)
            }
            Self::Not(node) | Self::Negate(node) | Self::Matches(node, _) => node.walk(visit),
            Self::And(operands) | Self::Or(operands) => {
                operands.iter().map(|(node, _)| node).for_each(descend)
            }
            Self::Compare(_, sides) => sides.iter().for_each(descend),
            Self::Arithmetic(first, rest) => {
                [&**first].into_iter().chain(rest.iter().map(|(_, node)| node)).for_each(descend)
            }
            Self::During(_, node) | Self::Context(_, node) => {
                node.as_deref().into_iter().for_each(descend)
            }
        }
    }
}
