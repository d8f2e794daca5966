//! Functions on text and bytes.

use data_encoding::{BASE64, BASE64_NOPAD, HEXUPPER, HEXUPPER_PERMISSIVE};
use regex_lite::{Regex, RegexBuilder};

use crate::Value;
use crate::room::MAX_SIZE;

/// The cost of a search is the text's length times the compiled pattern's size, so that is bounded.
const MAX_REGEX: usize = 1 << 16;

/// The bound on that product, for a pattern that may come from a message just as the text does.
const MAX_SEARCH: usize = 1 << 30;

pub(crate) fn regex(pattern: &str) -> Result<Regex, regex_lite::Error> {
    RegexBuilder::new(pattern).size_limit(MAX_REGEX).build()
}

/// Searches with a pattern that was not known beforehand.
pub(super) fn matches(text: &str, pattern: &str) -> bool {
    let limit = MAX_REGEX.min(MAX_SEARCH / text.len().max(1));
    RegexBuilder::new(pattern).size_limit(limit).build().is_ok_and(|regex| regex.is_match(text))
}

pub(super) fn text(value: &Value) -> Value {
    match value {
        Value::Bytes(bytes) => String::from_utf8_lossy(bytes).as_ref().into(),
        other => other.to_text().into(),
    }
}

pub(super) fn split(text: &str, separator: &str) -> Value {
    text.split(separator).filter(|part| !separator.is_empty() || !part.is_empty()).collect()
}

/// Null items are left out, and so is the result if all are.
pub(super) fn join(items: &[Value], separator: &str) -> Option<String> {
    let mut parts = items.iter().filter_map(Value::to_text);
    let first = parts.next()?.to_string();
    parts.try_fold(first, |text, part| (text.len() <= MAX_SIZE).then(|| text + separator + &part))
}

pub(super) fn replace(text: &str, old: &str, new: &str) -> Option<String> {
    let growth = text.matches(old).count().saturating_mul(new.len().saturating_sub(old.len()));
    (text.len().saturating_add(growth) <= MAX_SIZE).then(|| text.replace(old, new))
}

/// Bytes or a whole number to hex digits, and hex digits to bytes.
pub(super) fn hex(value: &Value) -> Option<Value> {
    match value {
        Value::Bytes(bytes) => Some(HEXUPPER.encode(bytes).into()),
        Value::Number(number) => {
            u64::try_from(number.as_integer()?).ok().map(|whole| format!("{whole:X}").into())
        }
        Value::Text(text) => {
            HEXUPPER_PERMISSIVE.decode(text.as_bytes()).ok().map(|bytes| Value::Bytes(bytes.into()))
        }
        _ => None,
    }
}

/// Bytes to base64, and base64 of either alphabet, padded or not, to bytes.
pub(super) fn base64(value: &Value) -> Option<Value> {
    match value {
        Value::Bytes(bytes) => Some(BASE64.encode(bytes).into()),
        Value::Text(text) => {
            let standard = text.trim_end_matches('=').replace('-', "+").replace('_', "/");
            BASE64_NOPAD.decode(standard.as_bytes()).ok().map(|bytes| Value::Bytes(bytes.into()))
        }
        _ => None,
    }
}
