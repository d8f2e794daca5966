//! The values that events hold and expressions yield.

use std::fmt;
use std::sync::Arc;

use crate::{Duration, Map, Number, Time};

/// Text that is cheap to clone. Up to 23 bytes need no allocation.
pub type Text = smol_str::SmolStr;

/// Any value. Cloning is cheap. `==` is exact; the language's looser one is [`Value::equals`].
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Value {
    /// What is missing.
    #[default]
    Null,
    /// True or false.
    Bool(bool),
    /// A finite number.
    Number(Number),
    /// Text.
    Text(Text),
    /// A moment.
    Time(Time),
    /// A span of time.
    Duration(Duration),
    /// Raw bytes.
    Bytes(Arc<[u8]>),
    /// A list.
    List(Arc<[Value]>),
    /// An object.
    Map(Arc<Map>),
}

impl Value {
    /// Whether the value is missing.
    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    /// Whether the value satisfies a condition, as only `true` does.
    pub fn is_true(&self) -> bool {
        matches!(self, Self::Bool(true))
    }

    /// The number that the value is, or that its text spells.
    pub fn as_number(&self) -> Option<Number> {
        match self {
            Self::Number(number) => Some(*number),
            Self::Text(text) => Number::parse(text),
            _ => None,
        }
    }

    /// [`Self::as_number`], as a float.
    pub fn as_f64(&self) -> Option<f64> {
        self.as_number().map(Number::as_f64)
    }

    /// The text, if the value is text.
    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            _ => None,
        }
    }

    /// The items, if the value is a list.
    pub fn as_list(&self) -> Option<&[Value]> {
        match self {
            Self::List(items) => Some(items),
            _ => None,
        }
    }

    /// The entries, if the value is an object.
    pub fn as_map(&self) -> Option<&Map> {
        match self {
            Self::Map(map) => Some(map),
            _ => None,
        }
    }

    /// The value as a template writes it, or nothing for null.
    pub fn to_text(&self) -> Option<Text> {
        match self {
            Self::Null => None,
            Self::Text(text) => Some(text.clone()),
            other => Some(smol_str::format_smolstr!("{other}")),
        }
    }

    /// An object's value of this name, or null.
    pub fn member(&self, name: &str) -> Value {
        self.as_map().and_then(|map| map.get(name)).cloned().unwrap_or_default()
    }

    /// How deeply the value nests: 0 for anything but a list or an object.
    pub fn depth(&self) -> usize {
        match self {
            Self::List(items) => 1 + items.iter().map(Self::depth).max().unwrap_or(0),
            Self::Map(map) => 1 + map.iter().map(|(_, value)| value.depth()).max().unwrap_or(0),
            _ => 0,
        }
    }
}

/// The form in text: null is nothing, a duration is seconds, bytes are hex, and a list is JSON.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => Ok(()),
            Self::Bool(value) => write!(f, "{value}"),
            Self::Number(number) => write!(f, "{number}"),
            Self::Text(text) => f.write_str(text),
            Self::Time(time) => write!(f, "{time}"),
            Self::Duration(duration) => write!(f, "{}", duration.secs()),
            Self::Bytes(bytes) => f.write_str(&data_encoding::HEXUPPER.encode(bytes)),
            Self::List(_) | Self::Map(_) => {
                f.write_str(&serde_json::to_string(self).map_err(|_| fmt::Error)?)
            }
        }
    }
}

macro_rules! value_from {
    ($($from:ty => |$value:ident| $make:expr;)*) => {$(
        impl From<$from> for Value {
            #[inline]
            fn from($value: $from) -> Self {
                $make
            }
        }
    )*};
}

value_from! {
    bool => |value| Self::Bool(value);
    Number => |value| Self::Number(value);
    i32 => |value| i64::from(value).into();
    i64 => |value| Self::Number(value.into());
    u64 => |value| Self::Number(value.into());
    usize => |value| (value as u64).into();
    f64 => |value| Number::from_f64(value).into();
    Text => |value| Self::Text(value);
    &str => |value| Self::Text(value.into());
    String => |value| Self::Text(value.into());
    Time => |value| Self::Time(value);
    Duration => |value| Self::Duration(value);
    Map => |value| Self::Map(Arc::new(value));
    Vec<Value> => |value| Self::List(value.into());
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

impl<T: Into<Value>> FromIterator<T> for Value {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self::List(items.into_iter().map(Into::into).collect())
    }
}
