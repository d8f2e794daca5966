//! JSON, CBOR and text as devices write them, and Weir's own packed form.

use weir::ingest::{line_value, read_payload};
use weir_expr::pack::{self, Packed};
use weir_expr::{Duration, Event, Fields, Key, MAX_DEPTH, Value};

use crate::project;
use crate::values::{MONDAY, crosses, packs};

/// The payloads of the device samples.
fn samples() -> Vec<Value> {
    let payloads = project::values().into_iter().map(|message| message.member("payload"));
    payloads.filter_map(|it| read_payload(it.as_str()?.as_bytes()).ok()?).collect()
}

pub fn payload_seeds() -> Vec<Vec<u8>> {
    let both = |value: &Value| [value.to_string().into_bytes(), cbor(&serde_json::json!(value))];
    samples().iter().flat_map(both).collect()
}

pub fn payload(bytes: &[u8]) {
    if let Ok(Some(value)) = read_payload(bytes) {
        assert!(value.depth() <= MAX_DEPTH);
        packs(&value);
        let written = serde_json::to_vec(&value).unwrap();
        assert_eq!(serde_json::to_vec(&line_value(&written).unwrap()).unwrap(), written);
    }
    let Ok(strict) = serde_json::from_slice::<serde_json::Value>(bytes) else { return };
    let wanted: Value = serde_json::from_slice(bytes).unwrap();
    match line_value(bytes) {
        Ok(value) => assert!(alike(&value, &wanted, 0.0), "{value:?} is not {wanted:?}"),
        Err(reason) => return assert!(reason.contains("deeper"), "{reason}"),
    }
    if wanted.depth() > 0 {
        // A float that fits in 32 bits is read as the shortest decimal that it stands for.
        let value = read_payload(&cbor(&strict)).unwrap().unwrap();
        assert!(alike(&value, &wanted, f32::EPSILON.into()), "{value:?} is not {wanted:?}");
    }
}

pub fn cbor(value: &impl serde::Serialize) -> Vec<u8> {
    let mut bytes = Vec::new();
    ciborium::into_writer(value, &mut bytes).unwrap();
    bytes
}

/// Equal, but for an integer beyond 64 bits, which Weir keeps as text and serde_json rounds.
fn alike(ours: &Value, strict: &Value, tolerance: f64) -> bool {
    match (ours, strict) {
        (Value::Text(digits), Value::Number(rounded)) => {
            digits.len() > 19 && digits.parse() == Ok(rounded.as_f64())
        }
        (Value::Number(ours), Value::Number(strict)) if strict.as_integer().is_none() => {
            let size = strict.as_f64().abs().max(f32::MIN_POSITIVE.into());
            (ours.as_f64() - strict.as_f64()).abs() <= tolerance * size
        }
        (Value::List(ours), Value::List(strict)) => {
            ours.len() == strict.len()
                && ours.iter().zip(strict.iter()).all(|(a, b)| alike(a, b, tolerance))
        }
        (Value::Map(ours), Value::Map(strict)) => {
            let mut pairs = ours.iter().zip(strict.iter());
            ours.len() == strict.len()
                && pairs.all(|(a, b)| a.0 == b.0 && alike(a.1, b.1, tolerance))
        }
        _ => ours == strict,
    }
}

pub fn packed_seeds() -> Vec<Vec<u8>> {
    let event = |value: &Value| {
        let mut event = Event::new("reading", MONDAY, "probe");
        event.data =
            [("value", value.clone()), ("for", Duration::DAY.into())].into_iter().collect();
        (event.id, event.causes) = ("e2".into(), vec!["e1".into()]);
        pack::event_bytes(&event)
    };
    samples().iter().step_by(8).map(event).collect()
}

pub fn packed(bytes: &[u8]) {
    if let Ok(value) = pack::read_value(bytes) {
        packs(&value);
        assert_eq!(Key::new(&value).value(), value);
    }
    if let Ok(event) = pack::read_event(bytes) {
        crosses(&event);
    }
    pack::read_nth(bytes, 2).iter().for_each(packs);
    Packed(bytes).whole();
    Key::from_bytes(bytes).parts();
}
