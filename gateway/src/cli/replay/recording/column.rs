//! A column of a table or a key of JSON, and what its values have shown so far.

use std::cell::Cell;
use std::rc::Rc;

use super::cell::{self, Marks, Numeral};
use super::{Place, names, quoted};
use crate::model::{Text, Value};

pub type Warning = (Place, String);

/// Where some of a row's values come from, and the field that they go to.
pub struct Column {
    pub name: Text,
    pub field: Text,
    pub kind: Kind,
    pub marks: Cell<Marks>,
    had_number: Cell<bool>,
    /// What to say of its first text, should it prove a column of numbers.
    first_text: Cell<Option<Warning>>,
    had_text: Cell<bool>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Time,
    /// Text as it is written.
    Name,
    /// A cell that may be a number.
    Data,
    /// JSON says what its values are.
    Typed,
}

impl Column {
    /// A column of a table, or else a key of JSON.
    pub fn new(name: Text, field: Text, of_table: bool) -> Rc<Self> {
        let kind = match field.as_str() {
            field if names::is_time(field) => Kind::Time,
            _ if !of_table => Kind::Typed,
            "type" | "source" | "subject" | "zone" | "id" | "topic" | "payload" | "payload_hex" => {
                Kind::Name
            }
            _ => Kind::Data,
        };
        let (marks, had_number, first_text, had_text) = Default::default();
        Rc::new(Self { name, field, kind, marks, had_number, first_text, had_text })
    }

    /// A cell was a number. Text among numbers is warned of once, since no comparison will meet it.
    pub fn met_number(&self) -> Option<Warning> {
        self.had_number.set(true);
        self.first_text.take()
    }

    /// A cell was text, likewise. Ids are numbers and text by turns.
    pub fn met_text(&self, place: Place, text: &str) -> Option<Warning> {
        let may_be_id = text.bytes().all(|byte| byte.is_ascii_hexdigit());
        if may_be_id || cell::names_ids(&self.name) || self.had_text.replace(true) {
            return None;
        }
        let reason = format!("{} is not a number, and is read as text", quoted(text));
        self.first_text.set(Some((place, self.fault(&reason))));
        (self.had_number.get() || cell::is_dressed_number(text)).then(|| self.first_text.take())?
    }

    /// The value of a field whose columns have these `parts`: a date and a time of day join.
    pub fn join(&self, parts: &[Value]) -> Result<Value, String> {
        let is_missing = |part: &Value| match part.as_str() {
            _ if self.kind == Kind::Typed => false,
            Some(text) => text.is_empty() || self.kind != Kind::Name && cell::is_missing(text),
            None => part.is_null(),
        };
        match (parts, parts.iter().filter(|part| is_missing(part)).count()) {
            (_, missing) if missing == parts.len() => Ok(Value::Null),
            ([whole], _) => Ok(whole.clone()),
            (_, 0) => {
                let mut parts: Vec<_> = parts.iter().map(Value::to_string).collect();
                parts.sort_by_key(|part| (part.starts_with(['+', '-']), part.contains(':')));
                Ok(parts.join(" ").into())
            }
            _ => Err(self.fault("a part of the time is missing")),
        }
    }

    pub fn fault(&self, reason: &str) -> String {
        format!("column {}: {reason}", quoted(&self.name))
    }

    pub fn numeral(&self, value: &Value) -> Option<Numeral> {
        value.as_str().filter(|_| matches!(self.kind, Kind::Time | Kind::Data)).map(Numeral::of)
    }
}
