//! Templates: text with `{expressions}`, and lists and tables of such.

use std::fmt::Write;

use crate::room::{MAX_SIZE, Room};
use crate::{Dialect, Expr, MAX_DEPTH, Map, Scope, SyntaxError, Text, Value};

/// Something to fill in from a scope.
#[derive(Clone, Debug)]
pub struct Template(Shape);

#[derive(Clone, Debug)]
enum Shape {
    Constant(Value),
    /// A lone `{expression}`, whose value keeps its type.
    Single(Expr),
    /// Expressions, each after some text, and the text after the last.
    Text(Vec<(String, Expr)>, String),
    List(Vec<Template>),
    Table(Vec<(Text, Template)>),
}

impl Template {
    /// Parses text in which `{{` and `}}` are braces.
    pub fn parse(text: &str, dialect: Dialect) -> Result<Self, SyntaxError> {
        let (mut parts, mut literal, mut at) = (Vec::new(), String::new(), 0);
        while let Some(found) = text[at..].find(['{', '}']) {
            literal.push_str(&text[at..at + found]);
            let (brace, rest) = text[at + found..].split_at(1);
            at += found + 1;
            if brace == "}" || rest.starts_with(brace) {
                literal.push_str(brace);
                at += usize::from(rest.starts_with(brace));
                continue;
            }
            let (expr, len) =
                Expr::parse_prefix(rest, dialect).map_err(|error| error.shifted(at))?;
            let after = rest[len..].trim_start().strip_prefix('}');
            at = text.len()
                - after
                    .ok_or_else(|| {
                        SyntaxError::expected("`}` (a plain brace is `{{`)", text, at + len)
                    })?
                    .len();
            parts.push((std::mem::take(&mut literal), expr));
        }
        literal.push_str(&text[at..]);
        Ok(Self(match parts.as_slice() {
            [] => Shape::Constant(literal.into()),
            [(before, _)] if before.is_empty() && literal.is_empty() => {
                Shape::Single(parts.remove(0).1)
            }
            _ => Shape::Text(parts, literal),
        }))
    }

    /// Parses every text in a value. Anything else in it stands for itself.
    pub fn from_value(value: &Value, dialect: Dialect) -> Result<Self, SyntaxError> {
        if value.depth() > MAX_DEPTH {
            let message = format!("the template nests deeper than {MAX_DEPTH} levels");
            return Err(SyntaxError::new(message, 0..0));
        }
        let inner = |value: &Value| Self::from_value(value, dialect);
        Ok(Self(match value {
            Value::Text(text) => return Self::parse(text, dialect),
            Value::List(items) => Shape::List(items.iter().map(inner).collect::<Result<_, _>>()?),
            Value::Map(map) => Shape::Table(
                map.iter()
                    .map(|(name, value)| Ok((name.clone(), inner(value)?)))
                    .collect::<Result<_, _>>()?,
            ),
            other => Shape::Constant(other.clone()),
        }))
    }

    /// Its value, if it has no expression.
    pub fn constant(&self) -> Option<&Value> {
        if let Shape::Constant(value) = &self.0 { Some(value) } else { None }
    }

    /// Fills it in. A value that is too large or deep becomes null, and too long a text is cut.
    pub fn fill(&self, scope: &dyn Scope) -> Value {
        self.fill_with(&|expr| expr.eval(scope))
    }

    /// Fills it in likewise, for one who has the values of its expressions already.
    pub fn fill_with(&self, eval: &dyn Fn(&Expr) -> Value) -> Value {
        self.fill_inside(0, eval)
    }

    fn fill_inside(&self, levels: usize, eval: &dyn Fn(&Expr) -> Value) -> Value {
        let inner = |template: &Self| template.fill_inside(levels + 1, eval);
        match &self.0 {
            Shape::Constant(value) => value.clone(),
            Shape::Single(expr) => {
                Some(eval(expr)).filter(|value| Room::new().take(value, levels)).into()
            }
            Shape::Text(parts, end) => fill_text(parts, end, eval).into(),
            Shape::List(items) => items.iter().map(inner).collect(),
            Shape::Table(entries) => {
                Map::from_iter(entries.iter().map(|(name, entry)| (name.clone(), inner(entry))))
                    .into()
            }
        }
    }

    /// The expressions in it.
    pub fn expressions(&self) -> Vec<&Expr> {
        match &self.0 {
            Shape::Constant(_) => Vec::new(),
            Shape::Single(expr) => vec![expr],
            Shape::Text(parts, _) => parts.iter().map(|(_, expr)| expr).collect(),
            Shape::List(items) => items.iter().flat_map(Self::expressions).collect(),
            Shape::Table(entries) => {
                entries.iter().flat_map(|(_, entry)| entry.expressions()).collect()
            }
        }
    }
}

fn fill_text(parts: &[(String, Expr)], end: &str, eval: &dyn Fn(&Expr) -> Value) -> String {
    let mut text = String::new();
    for (before, expr) in parts {
        if text.len() <= MAX_SIZE {
            // Writing to a string cannot fail.
            let _ = write!(text, "{before}{}", eval(expr));
        }
    }
    text.push_str(end);
    text.truncate(text.floor_char_boundary(MAX_SIZE));
    text
}

/// The template that always gives this value, whatever text is in it.
impl From<Value> for Template {
    fn from(value: Value) -> Self {
        Self(Shape::Constant(value))
    }
}
