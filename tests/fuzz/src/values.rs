//! What must hold of every value and event, wherever it came from.

use std::ops::Range;

use weir_expr::pack::{self, Packed};
use weir_expr::{Event, Field, Fields, Time, Value};

/// Monday, 5 January 2026, 00:00 UTC.
pub const MONDAY: Time = Time::from_secs(1_767_571_200);

/// It crosses into a plugin unchanged.
pub fn packs(value: &Value) {
    assert_eq!(pack::read_value(&pack::value_bytes(value)).as_ref(), Ok(value));
}

/// It crosses into a plugin unchanged, and reads the same there without being unpacked.
pub fn crosses(event: &Event) {
    let bytes = pack::event_bytes(event);
    assert_eq!(pack::read_event(&bytes).as_ref(), Ok(event));
    for field in Field::ALL {
        assert_eq!(Packed(&bytes).field(field), event.field(field));
    }
    for (name, value) in event.data.iter().take(8) {
        assert_eq!(Packed(&bytes).data(name), *value);
    }
}

/// An error says something, and points at whole characters of the text that it is about.
pub fn explains(message: &str, span: Range<usize>, text: &str) {
    assert!(!message.is_empty());
    assert!(text.get(span.clone()).is_some(), "{message}: {span:?} is no part of {text:?}");
}

/// What comes before the first zero byte, and what comes after it.
pub fn halves(bytes: &[u8]) -> (&[u8], &[u8]) {
    let zero = bytes.iter().position(|byte| *byte == 0);
    zero.map_or((bytes, &[]), |at| (&bytes[..at], &bytes[at + 1..]))
}
