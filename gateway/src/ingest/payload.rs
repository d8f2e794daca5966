//! The bytes of a message as a value, whatever format they are in.

use std::borrow::Cow;

use encoding_rs::Encoding;

use super::{cbor, json};
use crate::config::Format;
use crate::model::Value;

/// A payload that is decoded at most once in each format, however many mappings read it.
pub(super) struct Decoded<'a> {
    bytes: &'a [u8],
    by_format: [Option<Result<Option<Value>, String>>; Format::Bytes as usize + 1],
}

impl<'a> Decoded<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, by_format: Default::default() }
    }

    pub fn as_format(&mut self, format: Format) -> Result<Option<Value>, String> {
        self.by_format[format as usize].get_or_insert_with(|| decode(self.bytes, format)).clone()
    }
}

/// The value in a payload, or none if it is empty.
pub fn decode(bytes: &[u8], format: Format) -> Result<Option<Value>, String> {
    match (format, bytes.first()) {
        (_, None) => return Ok(None),
        (Format::Bytes, _) => return Ok(Some(Value::Bytes(bytes.into()))),
        // The heads of CBOR's lists and maps are bytes with which no UTF-8 starts.
        (Format::Cbor, _) | (Format::Auto, Some(0x80..=0xbf)) => {
            return cbor::value(bytes).map(Some);
        }
        (_, Some(0xfe..)) if let Some((utf16, _)) = Encoding::for_bom(bytes) => {
            return decode(utf16.decode(bytes).0.as_bytes(), format);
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
        Format::Auto if is_hex_id(&text) => Ok(Some(text.as_ref().into())),
        Format::Auto if !text.starts_with(['{', '[']) => {
            Ok(Some(json::value(&text).unwrap_or_else(|_| text.as_ref().into())))
        }
        _ => json::value(&text).map(Some).map_err(|error| error.to_string()),
    }
}

/// Some cards have an id such as `4512E200`, which JSON would take for a number.
fn is_hex_id(text: &str) -> bool {
    text.len() >= 8
        && text.bytes().all(|byte| byte.is_ascii_hexdigit())
        && text.contains(['e', 'E'])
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
        let cases: [(&[u8], Value); 12] = [
            (b"\xef\xbb\xbf 21.5\r\n\0\0", 21.5.into()),
            (b"007", "007".into()),
            (b"4512E200", "4512E200".into()),
            (b"12e34567", "12e34567".into()),
            (b"1e3", 1_000.into()),
            (b"\xff\xfe[\x007\0]\0\r\0\n\0", Value::from_iter([7])),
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
