//! From the bytes of a file to its text, through gzip and UTF-16. Both are told by content.

use std::io::{self, Cursor, Read};

use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

use crate::config::unmarked_utf16;

const GZIP: &[u8] = b"\x1f\x8b";

/// Files that are no text, by their first bytes, and what to do about each.
const OTHERS: [(&[u8], &str); 6] = [
    (b"PK\x03\x04", "it is a workbook or a zip archive; save it as CSV, or unpack it"),
    (b"\xd0\xcf\x11\xe0", "it is a workbook; save it as CSV"),
    (b"\x28\xb5\x2f\xfd", "it is packed with zstd; pipe it through zstdcat"),
    (b"\xfd7zX", "it is packed with xz; pipe it through xzcat"),
    (b"BZh9", "it is packed with bzip2; pipe it through bzcat"),
    (GZIP, "it is gzipped twice; pipe it through zcat"),
];

/// The text as UTF-8. Without an `encoding`, bytes that are not UTF-8 stay as they are.
pub fn open<'a>(
    bytes: impl Read + 'a,
    encoding: Option<&'static Encoding>,
) -> io::Result<Box<dyn Read + 'a>> {
    let (mut start, mut bytes) = peek(bytes)?;
    if start.starts_with(GZIP) {
        (start, bytes) = peek(MultiGzDecoder::new(bytes))?;
    }
    if let Some((_, advice)) = OTHERS.iter().find(|(magic, _)| start.starts_with(magic)) {
        return Err(io::Error::other(*advice));
    }
    let text = DecodeReaderBytesBuilder::new()
        .encoding(encoding.or_else(|| unmarked_utf16(&start)))
        .utf8_passthru(true)
        .strip_bom(true)
        .build(bytes);
    Ok(Box::new(text))
}

/// The first bytes, however slowly a pipe gives them, and a reader that still has them.
fn peek<'a>(mut bytes: impl Read + 'a) -> io::Result<(Vec<u8>, Box<dyn Read + 'a>)> {
    let mut start = Vec::new();
    bytes.by_ref().take(4).read_to_end(&mut start)?;
    Ok((start.clone(), Box::new(Cursor::new(start).chain(bytes))))
}
