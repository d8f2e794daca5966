//! The bound on values that expressions and templates build.
//!
//! Nested calls can double a text at every level, and rules that feed rules can wrap or repeat a
//! value again and again. Without a bound it would fill any memory, or nest too deeply to unpack.

use crate::{MAX_DEPTH, Value};

/// The most bytes and items in a built value: enough for the largest message in hex.
pub(crate) const MAX_SIZE: usize = 2 << 20;

/// Enough to wrap the deepest message, and well within what JSON readers take.
const MAX_LEVELS: usize = MAX_DEPTH + MAX_DEPTH / 2;

/// What is left of [`MAX_SIZE`] for a value that is being built.
pub(crate) struct Room(usize);

impl Room {
    pub fn new() -> Self {
        Self(MAX_SIZE)
    }

    /// Whether there is room for `value` inside so many lists or objects. It stops looking as
    /// soon as there is none.
    pub fn take(&mut self, value: &Value, levels: usize) -> bool {
        let deeper = levels < MAX_LEVELS;
        match value {
            Value::Text(text) => self.spend(text.len()),
            Value::Bytes(bytes) => self.spend(bytes.len()),
            Value::List(items) => {
                deeper && items.iter().all(|item| self.spend(1) && self.take(item, levels + 1))
            }
            Value::Map(map) => {
                let mut entries = map.iter();
                deeper
                    && entries.all(|(name, value)| {
                        self.spend(1 + name.len()) && self.take(value, levels + 1)
                    })
            }
            _ => true,
        }
    }

    /// Whether there is room for one more item of the list that is being built.
    pub fn take_item(&mut self, item: &Value) -> bool {
        self.spend(1) && self.take(item, 1)
    }

    fn spend(&mut self, size: usize) -> bool {
        self.0.checked_sub(size).map(|left| self.0 = left).is_some()
    }
}
