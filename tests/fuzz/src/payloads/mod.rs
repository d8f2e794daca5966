//! What devices and recordings send. An input's first byte says how the rest is read.

pub(crate) mod decoders;
mod formats;
mod mappings;

use weir::model::Message;
use weir_expr::Duration;

use crate::harness::Parts;
use crate::values::MONDAY;

/// Stands between the parts of an input. A zero byte would not do, since binary payloads hold them.
const BREAK: &[u8] = b"\n~~\n";

const PARTS: Parts = Parts(&[
    (formats::payload, formats::payload_seeds),
    (formats::packed, formats::packed_seeds),
    (mappings::line, mappings::line_seeds),
    (mappings::profile, mappings::profile_seeds),
    (mappings::source, mappings::source_seeds),
    (decoders::senml, decoders::senml_seeds),
    (decoders::sparkplug, decoders::sparkplug_seeds),
]);

/// The seeds of each reader.
pub fn seeds() -> Vec<Vec<u8>> {
    PARTS.seeds()
}

/// Checks one input.
pub fn check(bytes: &[u8]) {
    PARTS.check(bytes);
}

/// What comes before the first `mark`, and what comes after it.
fn split<'a>(bytes: &'a [u8], mark: &[u8]) -> (&'a [u8], &'a [u8]) {
    let found = bytes.windows(mark.len()).position(|window| window == mark);
    found.map_or((bytes, &[]), |at| (&bytes[..at], &bytes[at + mark.len()..]))
}

/// Each part is a topic, a line break and a payload. A `!` before the topic makes it retained.
pub(crate) fn messages(mut bytes: &[u8]) -> Vec<Message> {
    let mut messages = Vec::new();
    while !bytes.is_empty() && messages.len() < 16 {
        let part;
        (part, bytes) = split(bytes, BREAK);
        let (topic, payload) = split(part, b"\n");
        messages.push(Message {
            received: MONDAY + Duration::from_secs(10 + messages.len() as i64),
            topic: String::from_utf8_lossy(topic.strip_prefix(b"!").unwrap_or(topic)).into(),
            payload: payload.to_vec().into(),
            retained: topic.starts_with(b"!"),
            postmark: Default::default(),
        });
    }
    messages
}

/// The form that [`messages`] reads.
fn written(topic: &str, payload: &[u8]) -> Vec<u8> {
    [topic.as_bytes(), b"\n", payload, BREAK].concat()
}
