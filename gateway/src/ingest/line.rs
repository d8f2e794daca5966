//! One line of a recording: events, or an MQTT message as `mosquitto_sub -F %j` or `%J` writes it.

use std::borrow::Cow;

use data_encoding::HEXLOWER_PERMISSIVE;
use encoding_rs::WINDOWS_1252;
use jiff::tz::TimeZone;

use super::{Draft, json, payload, read_time, too_large};
use crate::model::{MAX_MESSAGE, Message, Time, Value};

/// A longer integer is read as text, so a greater number was written as a float.
const BEYOND_INTEGERS: f64 = u64::MAX as f64;

/// What a line holds, or one item of a line that is a list.
#[derive(Debug)]
pub enum Line<'a> {
    /// An event, and when it arrived if the line says.
    Event(&'a mut Draft, Option<Time>),
    /// A captured message.
    Capture(Message),
}

/// Hands over what one line holds, which is nothing if it is blank. A time that names no zone is
/// read in `zone`, as `near` to that time as it can be.
#[inline]
pub fn read_line(
    bytes: &[u8],
    zone: &TimeZone,
    near: Option<Time>,
    mut take: impl FnMut(Result<Line, String>),
) {
    let text = json_text(bytes);
    let mut hand_over = |draft: Result<&mut Draft, String>| {
        let mut line = draft.and_then(|draft| finish(draft, bytes.len(), zone, near));
        if let (Ok(Line::Capture(message)), Cow::Owned(_)) = (&mut line, &text)
            && let Some(payload) = raw_payload(bytes)
        {
            message.payload = payload.into();
        }
        take(line);
    };
    match text.as_bytes().first() {
        None => {}
        Some(b'[') => match json::value(&text) {
            Ok(list) => {
                for item in list.as_list().into_iter().flatten() {
                    hand_over(Draft::from_value(item).as_mut().map_err(std::mem::take));
                }
            }
            Err(error) => hand_over(Err(error.to_string())),
        },
        Some(_) => {
            let mut draft = Draft::default();
            let mut rounded = None;
            let read = json::entries(&text, |name, value| {
                if matches!(&value, Value::Number(number) if number.as_f64() > BEYOND_INTEGERS) {
                    rounded =
                        ["subject", "source", "id"].into_iter().find(|id| *id == name).or(rounded);
                }
                draft.set(name, value);
            });
            hand_over(match (read, rounded) {
                (Err(error), _) => Err(error.to_string()),
                (Ok(()), Some(name)) => Err(format!(
                    "{name:?} is a number with an exponent or a point, as a spreadsheet rounds a long id; write its digits in quotes"
                )),
                (Ok(()), None) => Ok(&mut draft),
            });
        }
    }
}

/// The JSON of a line as a value.
pub fn line_value(bytes: &[u8]) -> Result<Value, String> {
    json::value(&json_text(bytes)).map_err(|error| error.to_string())
}

/// The text of a line of a file. One with no sign of UTF-8 is in the code page of Windows in the West.
pub fn line_text(bytes: &[u8]) -> Cow<'_, str> {
    match String::from_utf8_lossy(bytes) {
        Cow::Owned(_) if bytes.utf8_chunks().all(|chunk| chunk.valid().is_ascii()) => {
            WINDOWS_1252.decode_without_bom_handling(bytes).0
        }
        text => text,
    }
}

#[inline]
fn json_text(bytes: &[u8]) -> Cow<'_, str> {
    match payload::text(bytes) {
        Cow::Owned(_) => payload::text(line_text(bytes).as_bytes()).into_owned().into(),
        text => text,
    }
}

/// The payload of a capture that is not UTF-8. `mosquitto_sub` writes the bytes of CBOR as they
/// are, and reading each as one character keeps them.
fn raw_payload(line: &[u8]) -> Option<Vec<u8>> {
    let text: String = line.iter().copied().map(char::from).collect();
    let payload = json::value(&text).ok()?.member("payload");
    payload.as_str()?.chars().map(|char| u8::try_from(char).ok()).collect()
}

/// The bytes of a `payload_hex`, which may have spaces between them.
fn from_hex(hex: &Value) -> Result<Vec<u8>, String> {
    let digits = hex.as_str().map(|text| text.replace(' ', ""));
    let bytes = digits.and_then(|digits| HEXLOWER_PERMISSIVE.decode(digits.as_bytes()).ok());
    bytes.ok_or_else(|| "\"payload_hex\" is not a text of two hex digits for each byte".to_owned())
}

#[inline]
fn finish<'a>(
    draft: &'a mut Draft,
    len: usize,
    zone: &TimeZone,
    near: Option<Time>,
) -> Result<Line<'a>, String> {
    let is_event = draft.has_type();
    let mut take = |name: &str| {
        let index = draft.flat.iter().position(|(key, _)| key == name)?;
        Some(draft.flat.remove(index).1).filter(|value| !value.is_null())
    };
    let received = take("received")
        .or_else(|| take("tst"))
        .map(|time| read_time(&time, zone, near))
        .transpose();
    let received = received.map_err(|reason| format!("its arrival time {reason}"))?;
    let topic = if is_event { None } else { take("topic") };
    match topic.and_then(|topic| topic.to_text()) {
        Some(topic) => Ok(Line::Capture(Message {
            received: received
                .or(near)
                .ok_or("the message has no \"tst\", and no line before it has a time")?,
            topic,
            payload: match take("payload_hex") {
                Some(hex) => from_hex(&hex)?.into(),
                None => take("payload").unwrap_or_default().to_string().into(),
            },
            retained: take("retain")
                .is_some_and(|retain| retain.is_true() || retain == Value::from(1)),
            postmark: Default::default(),
        })),
        None if len > MAX_MESSAGE => Err(too_large(len as u64)),
        None => Ok(Line::Event(draft, received)),
    }
}
