//! Keys: the values by which a rule keeps things apart.

use std::borrow::Borrow;
use std::cmp::Ordering;
use std::fmt;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::{Value, pack};

/// A packed value, so that equal numbers are one key and text is never the same key as a number.
///
/// Keys are ordered as text. A key of several parts is a list, and the one key of a rule
/// without `by` is the empty list.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Key(SmallVec<[u8; 24]>);

impl Key {
    /// The key of a rule that has one key for all.
    pub fn all() -> Self {
        Self::new(&Value::List([].into()))
    }

    /// The key that is this value. The order of an object's names makes no difference.
    pub fn new(value: &Value) -> Self {
        Self::from_bytes(&pack::key_bytes(value))
    }

    /// The key that is this packed value.
    #[inline]
    pub fn from_bytes(bytes: &[u8]) -> Self {
        Self(SmallVec::from_slice(bytes))
    }

    /// The packed value.
    #[inline]
    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    /// The value, or null if the bytes hold none.
    pub fn value(&self) -> Value {
        pack::read_value(&self.0).unwrap_or_default()
    }

    /// Each part as text; none for the key for all.
    pub fn parts(&self) -> Vec<String> {
        match self.value() {
            Value::List(parts) => parts.iter().map(Value::to_string).collect(),
            single => vec![single.to_string()],
        }
    }

    fn as_text(&self) -> Option<&str> {
        minicbor::Decoder::new(&self.0).str().ok()
    }
}

/// For hash tables only: bytes are not ordered as keys are, so a `BTreeMap` would miss them.
impl Borrow<[u8]> for Key {
    fn borrow(&self) -> &[u8] {
        &self.0
    }
}

impl Ord for Key {
    fn cmp(&self, other: &Self) -> Ordering {
        match (self.as_text(), other.as_text()) {
            (Some(left), Some(right)) => left.cmp(right),
            _ if self == other => Ordering::Equal,
            _ => self.parts().cmp(&other.parts()),
        }
        .then_with(|| self.0.cmp(&other.0))
    }
}

impl PartialOrd for Key {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.parts().join(", "))
    }
}

impl fmt::Debug for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Key({self})")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_numbers_are_one_key_and_text_is_another() {
        assert_eq!(Key::new(&22.into()), Key::new(&22.0.into()));
        assert_ne!(Key::new(&22.into()), Key::new(&"22".into()));
    }

    #[test]
    fn keys_are_ordered_as_text() {
        let mut keys = [
            Key::new(&"b".into()),
            Key::new(&9.into()),
            Key::new(&"ab".into()),
            Key::new(&10.into()),
        ];
        keys.sort();
        assert_eq!(keys.map(|key| key.to_string()), ["10", "9", "ab", "b"]);
    }
}
