//! Evaluates the tree of an expression in a scope.

use crate::function;
use crate::room::Room;
use crate::syntax::{Name, Node, Path, Step};
use crate::{Field, Fields, Named, Scope, Section, Value};

pub(crate) fn eval(node: &Node, scope: &dyn Scope) -> Value {
    let value = |node: &Node| eval(node, scope);
    match node {
        Node::Literal(literal) => literal.clone(),
        Node::List(items) => {
            let mut room = Room::new();
            let items = items.iter().map(value).map(|item| room.take_item(&item).then_some(item));
            items.collect::<Option<Value>>().into()
        }
        Node::Path(path) => read(path, scope),
        Node::Access(base, steps) => descend(value(base), steps, scope),
        Node::Not(operand) => (!value(operand).is_true()).into(),
        Node::Negate(operand) => value(operand).negated(),
        Node::And(operands) => operands.iter().all(|(operand, _)| value(operand).is_true()).into(),
        Node::Or(operands) => operands.iter().any(|(operand, _)| value(operand).is_true()).into(),
        Node::Compare(comparison, sides) => match &**sides {
            [left, Node::Literal(right)] => comparison.holds(&value(left), right).into(),
            [left, right] => comparison.holds(&value(left), &value(right)).into(),
        },
        Node::Arithmetic(first, rest) => rest
            .iter()
            .fold(value(first), |left, (operator, right)| operator.apply(&left, &value(right))),
        Node::Call(function, arguments) => function.call(arguments, scope),
        Node::Matches(text, regex) => {
            value(text).as_str().is_some_and(|text| regex.is_match(text)).into()
        }
        Node::During(schedule, time) => {
            function::during(schedule, &time.as_deref().map_or_else(|| scope.now(), value), scope)
        }
        Node::Context(name, None) => scope.context(name, &Value::Null),
        Node::Context(name, Some(key)) => match value(key) {
            Value::Null => Value::Null,
            key => scope.context(name, &key),
        },
        Node::Aggregate(aggregate) => scope.aggregate(aggregate),
    }
}

fn read(path: &Path, scope: &dyn Scope) -> Value {
    match (scope.named(&path.root.text), path.steps.as_slice()) {
        (None, steps) => {
            scope.current().map_or(Value::Null, |event| read_event(event, &path.root, steps, scope))
        }
        (Some(Named::Event(event)), [Step::Member(name), steps @ ..]) => {
            read_event(event, name, steps, scope)
        }
        (Some(Named::Event(event)), steps) => descend(event.whole(), steps, scope),
        (Some(Named::Value(value)), steps) => descend(value, steps, scope),
    }
}

fn read_event(event: &dyn Fields, name: &Name, steps: &[Step], scope: &dyn Scope) -> Value {
    let Some(field) = name.field else { return descend(event.data(&name.text), steps, scope) };
    match (field, Section::of(field), steps) {
        (Field::Data, _, [Step::Member(key), steps @ ..]) => {
            descend(event.data(&key.text), steps, scope)
        }
        (_, Some(section), [Step::Member(attribute), steps @ ..]) => {
            let value = event
                .field(field)
                .as_str()
                .map(|name| scope.site().attribute(section, name, &attribute.text));
            descend(value.unwrap_or_default(), steps, scope)
        }
        _ => descend(event.field(field), steps, scope),
    }
}

fn descend(value: Value, steps: &[Step], scope: &dyn Scope) -> Value {
    steps.iter().fold(value, |value, step| match step {
        Step::Member(name) => value.member(&name.text),
        Step::Index(index) => item(&value, &eval(index, scope)).unwrap_or_default(),
    })
}

/// A negative index counts from the end.
fn item(value: &Value, index: &Value) -> Option<Value> {
    let place = |len: usize| {
        let index = index.as_number()?.as_integer()?;
        usize::try_from(if index < 0 { index + len as i128 } else { index }).ok()
    };
    match value {
        Value::List(items) => items.get(place(items.len())?).cloned(),
        Value::Bytes(bytes) => bytes.get(place(bytes.len())?).map(|byte| i64::from(*byte).into()),
        Value::Map(map) => map.get(&index.to_text()?).cloned(),
        _ => None,
    }
}
