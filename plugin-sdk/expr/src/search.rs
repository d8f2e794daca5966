//! Looks for values in lists by the language's `==`, in time that grows only with their size.

use std::collections::BTreeSet;

use crate::{Key, Number, Text, Value};

/// A value that is read once, to be compared with many.
pub(crate) enum Wanted<'a> {
    /// With the number that it is or spells.
    Plain(&'a Value, Option<Number>),
    List(Vec<Wanted<'a>>),
    /// In order of name.
    Map(Vec<(&'a Text, Wanted<'a>)>),
}

impl<'a> Wanted<'a> {
    pub fn new(value: &'a Value) -> Self {
        match value {
            Value::List(items) => Self::List(items.iter().map(Self::new).collect()),
            Value::Map(map) => Self::Map(
                map.sorted().into_iter().map(|(name, value)| (name, Self::new(value))).collect(),
            ),
            plain => Self::Plain(plain, plain.as_number()),
        }
    }

    pub fn is(&self, other: &Value) -> bool {
        match (self, other) {
            (Self::Plain(_, number), Value::Number(other)) => *number == Some(*other),
            (Self::Plain(Value::Number(_), number), _) => *number == other.as_number(),
            (Self::Plain(value, _), _) => *value == other,
            (Self::List(wanted), Value::List(items)) if wanted.len() == items.len() => {
                wanted.iter().zip(items.iter()).all(|(wanted, item)| wanted.is(item))
            }
            (Self::Map(wanted), Value::Map(map)) if wanted.len() == map.len() => {
                wanted.iter().zip(map.sorted()).all(|((wanted_name, wanted), (name, value))| {
                    *wanted_name == name && wanted.is(value)
                })
            }
            _ => false,
        }
    }
}

/// Whether `list` is a list that holds `value`.
pub(crate) fn holds(list: &Value, value: &Value) -> bool {
    let wanted = Wanted::new(value);
    list.as_list().is_some_and(|items| items.iter().any(|item| wanted.is(item)))
}

/// The items that are not among the unwanted ones.
///
/// `'1'` and `'01'` both equal 1 but not each other, so no one index can serve. Two serve for
/// plain items; a list or an object is taken out only by its exact like.
pub(crate) fn except(items: &[Value], unwanted: &[Value]) -> Value {
    let packed = |value: &Value| Key::new(value).as_bytes().to_vec();
    let exact: BTreeSet<_> = unwanted.iter().map(packed).collect();
    let numbers: BTreeSet<_> = unwanted.iter().filter_map(Value::as_number).collect();
    let has = |value: &Value| exact.contains(Key::new(value).as_bytes());
    let is_unwanted = |item: &Value| match item {
        Value::Number(number) => numbers.contains(number),
        _ => has(item) || item.as_number().is_some_and(|number| has(&number.into())),
    };
    items.iter().filter(|item| !is_unwanted(item)).cloned().collect()
}
