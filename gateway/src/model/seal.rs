//! Marks the events that plugins are given, so that a cause can be told from an invention without
//! a memory of them all. It is a checksum, which stops a mistake and not a forger. Plugins keep
//! sealed events in their saved state, so its form never changes.

use weir_expr::pack;
use xxhash_rust::xxh3::xxh3_64;

use super::Event;

/// In CBOR: the key `seal`, and the head of a whole number of four bytes.
const ENTRY: &[u8] = b"\x64seal\x1a";

/// Appends a packed event with one more entry, which is a checksum of all before it.
#[inline]
pub fn write(event: &Event, out: &mut Vec<u8>) {
    let start = out.len();
    pack::write_event(event, out);
    // The head of a map of under 24 entries is one byte that holds their number.
    out[start] += 1;
    out.extend_from_slice(ENTRY);
    let sum = checksum(&out[start..]);
    out.extend_from_slice(&sum);
}

/// Whether these are the bytes that [`write`] gave.
pub fn is_whole(bytes: &[u8]) -> bool {
    bytes.split_last_chunk().is_some_and(|(event, sum)| checksum(event) == *sum)
}

#[inline]
fn checksum(bytes: &[u8]) -> [u8; 4] {
    (xxh3_64(bytes) as u32).to_be_bytes()
}
