//! Works out which function a call means, and refuses calls that could never work.

use std::ops::{Range, RangeInclusive};

use super::{Node, SyntaxError};
use crate::function::{self, Function, Layout, units};
use crate::{
    Aggregate, AggregateKind, Dialect, Expr, Schedule, Section, Value, did_you_mean, unknown,
};

type Argument = (Node, Range<usize>);

/// The node for a call of `name`, which takes up `span` of `text`.
pub(super) fn resolve(
    text: &str,
    name: &str,
    span: Range<usize>,
    arguments: Vec<Argument>,
    dialect: Dialect,
) -> Result<Node, SyntaxError> {
    let refuse = |message: String| SyntaxError::new(message, span.clone());
    let aggregate = AggregateKind::ALL.iter().find(|(known, ..)| *known == name);
    let function = Function::ALL.iter().find(|(known, ..)| *known == name);

    match (aggregate, function) {
        (Some((_, kind, takes)), _) if dialect.aggregates && takes.contains(&arguments.len()) => {
            let inner = Dialect { aggregates: false, ..dialect };
            let parse = |(_, span): &Argument| {
                Expr::parse(&text[span.clone()], inner).map_err(|error| error.shifted(span.start))
            };
            let arguments = arguments.iter().map(parse).collect::<Result<_, _>>()?;
            Ok(Node::Aggregate(Aggregate { kind: *kind, arguments, text: text[span].into() }))
        }
        (_, Some((_, function, takes))) if takes.contains(&arguments.len()) => {
            specialise(*function, arguments)
        }
        (_, Some((_, _, takes))) => Err(refuse(wrong_count(name, takes))),
        (Some((_, _, takes)), None) if dialect.aggregates => Err(refuse(wrong_count(name, takes))),
        (Some(_), None) => Err(refuse(format!(
            "{name}() is an aggregate over many events, and here there is only one"
        ))),
        (None, None) if name == "context" => context(arguments, dialect).map_err(refuse),
        (None, None) => {
            let functions = Function::ALL.iter().map(|(name, ..)| *name);
            let known = functions
                .chain(AggregateKind::ALL.iter().map(|(name, ..)| *name))
                .chain(["context"]);
            let is_mean = ["mean", "average"].iter().any(|word| name.eq_ignore_ascii_case(word));
            let meant = if is_mean { "avg" } else { name };
            Err(SyntaxError::new(
                format!("unknown function {name:?}{}", did_you_mean(meant, known)),
                span.start..span.start + name.len(),
            ))
        }
    }
}

fn wrong_count(name: &str, takes: &RangeInclusive<usize>) -> String {
    let count = match (*takes.start(), *takes.end()) {
        (1, 1) => "1 argument".to_owned(),
        (least, usize::MAX) => format!("{least} or more arguments"),
        (least, most) if least == most => format!("{least} arguments"),
        (least, most) => format!("{least} or {most} arguments"),
    };
    format!("{name}() takes {count}")
}

/// The name must be written out, since it decides in which order the rules run.
fn context(arguments: Vec<Argument>, dialect: Dialect) -> Result<Node, String> {
    let mut nodes = arguments.into_iter().map(|(node, _)| node);
    match (nodes.next(), nodes.next(), nodes.next()) {
        _ if !dialect.context => Err("context() cannot be read here, only in rules".to_owned()),
        (Some(Node::Literal(Value::Text(name))), key, None) => {
            Ok(Node::Context(name, key.map(Box::new)))
        }
        _ => {
            Err("write context('name') or context('name', key), with the name in quotes".to_owned())
        }
    }
}

/// Does once, and checks now, what a literal argument allows.
fn specialise(function: Function, arguments: Vec<Argument>) -> Result<Node, SyntaxError> {
    let (mut nodes, spans): (Vec<_>, Vec<_>) = arguments.into_iter().unzip();
    let at = |index: usize| {
        let span = spans[index].clone();
        move |message: String| SyntaxError::new(message, span)
    };
    match (function, nodes.as_slice()) {
        (Function::Matches, [_, Node::Literal(Value::Text(pattern))]) => {
            let regex = function::regex(pattern)
                .map_err(|error| format!("not a regular expression: {error}"))
                .map_err(at(1))?;
            Ok(Node::Matches(nodes.remove(0).into(), regex))
        }
        (Function::During, [Node::Literal(schedule), ..]) => {
            let schedule = Schedule::from_value(schedule).map_err(at(0))?;
            Ok(Node::During(schedule, nodes.into_iter().nth(1).map(Box::new)))
        }
        (Function::Attr, [Node::Literal(Value::Text(section)), ..])
            if Section::named(section).is_none() =>
        {
            Err(at(0)(unknown("section", section, Section::ALL.map(Section::name))))
        }
        (Function::Unpack, [_, _, Node::Literal(Value::Text(layout))])
            if Layout::parse(layout).is_none() =>
        {
            Err(at(2)(format!("{layout:?} is no kind of number; {}", Layout::HINT)))
        }
        (Function::Si, [_, Node::Literal(Value::Text(unit))])
            if units::conversion(unit).is_none() =>
        {
            Err(at(1)(unknown("unit", unit, units::names())))
        }
        _ => Ok(Node::Call(function, nodes)),
    }
}
