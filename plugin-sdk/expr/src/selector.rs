//! Selectors: a type of event, and perhaps a condition. `temperature(value > 35)`.

use std::fmt;

use crate::{Dialect, Expr, SyntaxError, Text};

/// The types that a selector names.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum TypePattern {
    /// `*`: every input, but no output of a rule.
    Inputs,
    /// `sensor.*`: every type below this one.
    Below(Text),
    /// One type.
    Exact(Text),
}

impl TypePattern {
    /// Whether it names the type of an input, or of a rule's output if `derived`.
    pub fn matches(&self, kind: &str, derived: bool) -> bool {
        match self {
            Self::Inputs => !derived,
            Self::Below(parent) => {
                kind.strip_prefix(parent.as_str()).is_some_and(|rest| rest.starts_with('.'))
            }
            Self::Exact(name) => name == kind,
        }
    }

    /// Whether some type is named by both.
    pub fn overlaps(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Inputs, _) | (_, Self::Inputs) => true,
            (Self::Exact(name), pattern) | (pattern, Self::Exact(name)) => {
                pattern.matches(name, false)
            }
            (Self::Below(one), Self::Below(another)) => {
                one == another || self.matches(another, false) || other.matches(one, false)
            }
        }
    }

    /// Whether a type can be written without backticks: dotted names of letters, digits, `_` and `-`.
    pub fn is_plain(kind: &str) -> bool {
        kind.split('.').all(|level| !level.is_empty() && level.chars().all(in_name))
    }

    fn parse_prefix(text: &str) -> Result<(Self, usize), SyntaxError> {
        if let Some(quoted) = text.strip_prefix('`') {
            let len =
                quoted.find('`').ok_or_else(|| SyntaxError::new("this ` is never closed", 0..1))?;
            return Ok((Self::Exact(quoted[..len].into()), len + 2));
        }
        let ends = |(at, char): &(usize, char)| {
            text[*at..].starts_with("->") || !(in_name(*char) || matches!(char, '.' | '*'))
        };
        let name = &text[..text.char_indices().find(ends).map_or(text.len(), |(at, _)| at)];
        let pattern = match name.strip_suffix(".*") {
            _ if name.is_empty() => return Err(SyntaxError::expected("a type of event", text, 0)),
            _ if name == "*" => Self::Inputs,
            Some(parent) if Self::is_plain(parent) => Self::Below(parent.into()),
            None if Self::is_plain(name) => Self::Exact(name.into()),
            _ => {
                return Err(SyntaxError::new(
                    format!("`{name}` is not a type; write one like `door.open`, `door.*` or `*`"),
                    0..name.len(),
                ));
            }
        };
        Ok((pattern, name.len()))
    }
}

fn in_name(char: char) -> bool {
    char.is_alphanumeric() || matches!(char, '_' | '-')
}

impl fmt::Display for TypePattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Inputs => f.write_str("*"),
            Self::Below(parent) => write!(f, "{parent}.*"),
            Self::Exact(name) if Self::is_plain(name) => f.write_str(name),
            Self::Exact(name) => write!(f, "`{name}`"),
        }
    }
}

/// A type, and a condition that an event of it must meet.
#[derive(Clone, Debug)]
pub struct Selector {
    /// The types that it names.
    pub kind: TypePattern,
    /// What must hold of the event.
    pub condition: Option<Expr>,
}

impl Selector {
    /// Parses all of `text`.
    pub fn parse(text: &str, dialect: Dialect) -> Result<Self, SyntaxError> {
        let (selector, end) = Self::parse_prefix(text, dialect)?;
        if text[end..].trim().is_empty() {
            return Ok(selector);
        }
        let what = if selector.condition.is_some() {
            "the end of the selector"
        } else {
            "a condition in brackets"
        };
        Err(SyntaxError::expected(what, text, end))
    }

    /// Parses all of `text`, and refuses a condition that no event can meet.
    pub fn parse_possible(text: &str, dialect: Dialect) -> Result<Self, SyntaxError> {
        let selector = Self::parse(text, dialect)?;
        let checked = selector.condition.iter().try_for_each(|it| it.check_possible(&[]));
        checked.map_err(|error| SyntaxError::new(error.message, 0..text.len()))?;
        Ok(selector)
    }

    /// Parses the selector that `text` starts with, and says at which byte it ends.
    pub fn parse_prefix(text: &str, dialect: Dialect) -> Result<(Self, usize), SyntaxError> {
        let after_space = |at: usize| text.len() - text[at..].trim_start().len();
        let start = after_space(0);
        let (kind, len) =
            TypePattern::parse_prefix(&text[start..]).map_err(|error| error.shifted(start))?;
        let open = after_space(start + len);
        if !text[open..].starts_with('(') {
            return Ok((Self { kind, condition: None }, start + len));
        }
        let (condition, len) = Expr::parse_prefix(&text[open + 1..], dialect)
            .map_err(|error| error.shifted(open + 1))?;
        let close = after_space(open + 1 + len);
        if !text[close..].starts_with(')') {
            return Err(SyntaxError::expected("`)`", text, close));
        }
        Ok((Self { kind, condition: Some(condition) }, close + 1))
    }
}

/// Writes a form that parses back.
impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.condition {
            Some(condition) => write!(f, "{}({condition})", self.kind),
            None => write!(f, "{}", self.kind),
        }
    }
}
