//! The bytes of a message as a value, whatever format they are in.

use std::borrow::Cow;

use super::{cbor, json};
use crate::config::Format;
use crate::model::Value;

/// The value in a payload, or none if it is empty.
pub fn decode(bytes: &[u8], format: Format) -> Result<Option<Value>, String> {
    match (format, bytes.first()) {
        (_, None) => return Ok(None),
        (Format::Bytes, _) => return Ok(Some(Value::Bytes(bytes.into()))),
        // The heads of CBOR's lists and maps are bytes with which no UTF-8 starts.
        (Format::Cbor, _) | (Format::Auto, Some(0x80..=0xbf)) => {
            return cbor::value(bytes).map(Some);
        }
        (Format::Auto, Some(0xc0..)) if str::from_utf8(bytes).is_err() => {
            if let Ok(value) = cbor::value(bytes) {
                return Ok(Some(value));
            }
        }
        _ => {}
    }
    let text = text(bytes);
    match format {
        _ if text.is_empty() => Ok(None),
        Format::Text => Ok(Some(text.as_ref().into())),
        Format::Auto if !text.starts_with(['{', '[']) => {
            Ok(Some(json::value(&text).unwrap_or_else(|_| text.as_ref().into())))
        }
        _ => json::value(&text).map(Some).map_err(|error| error.to_string()),
    }
}

/// The text in a payload, without a byte order mark or the padding that firmware leaves.
#[inline]
pub fn text(bytes: &[u8]) -> Cow<'_, str> {
    let mut bytes = bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes).trim_ascii_start();
    while let [rest @ .., b'\0' | b' ' | b'\t'..=b'\r'] = bytes {
        bytes = rest;
    }
    str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed)
}

/// Enough of a payload to recognise it by.
pub fn excerpt(bytes: &[u8]) -> String {
    const LEN: usize = 200;
    let more = if bytes.len() > LEN { "…" } else { "" };
    format!("{}{more}", String::from_utf8_lossy(&bytes[..bytes.len().min(LEN)]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_payload_is_told_by_its_looks() {
        let cases: [(&[u8], Value); 8] = [
            (b"\xef\xbb\xbf 21.5\r\n\0\0", 21.5.into()),
            (b"007", "007".into()),
            (b"ON", "ON".into()),
            (b"true", true.into()),
            (b"nan", Value::Null),
            (b"\xe9t\xe9", "\u{fffd}t\u{fffd}".into()),
            (b"\xf9\x4d\x60", 21.5.into()),
            (b"\x81\x00", Value::from_iter([0])),
        ];
        for (bytes, value) in cases {
            assert_eq!(decode(bytes, Format::Auto), Ok(Some(value)));
        }
    }

    #[test]
    fn what_is_cut_short_is_rejected_and_what_is_empty_is_nothing() {
        assert!(decode(br#"{"temp":2"#, Format::Auto).is_err());
        assert!(decode(b"\xa1\x64temp", Format::Auto).is_err());
        assert_eq!(decode(b" \n\0", Format::Auto), Ok(None));
    }
}
