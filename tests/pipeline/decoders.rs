//! Decoders in the real sandbox: what they make of messages, and that a fault costs one message.

#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

use serde_json::{Value as Json, json};
use weir::model::plugin::{Decoded, GuardedDecoder, StartError};
use weir::model::{Duration, Message, Value};
use weir::sandbox::{Plugin, Setup};

use crate::loading::{load, setup, standard};
use crate::story::{assert_each_holds, time};

/// Names alias 7 `T`: a float, 20, in `degC`.
pub const BIRTH: &[u8] =
    b"\x12\x1f\x0a\x01T\x10\x07\x20\x09\x4a\x11\x0a\x07engUnit\x12\x06\x42\x04degC\x65\0\0\xa0\x41\x18\x00";

/// Alias 7 is 21.5.
pub const DATA: &[u8] = b"\x12\x07\x10\x07\x65\0\0\xac\x41\x18\x01";

fn start(plugin: &Plugin, setup: Setup) -> Result<GuardedDecoder, StartError> {
    GuardedDecoder::start(plugin.decoder(setup).unwrap())
}

fn decoder(name: &str, settings: Json) -> GuardedDecoder {
    start(&standard(name), setup(settings)).unwrap()
}

fn unruly() -> GuardedDecoder {
    let mut setup = setup(json!({}));
    (setup.limits.memory, setup.limits.time) = (32 << 20, Duration::from_secs(1));
    start(&load(include_bytes!("../fixtures/unruly-decoder.wasm")), setup).unwrap()
}

fn send(decoder: &mut GuardedDecoder, at: u32, topic: &str, payload: impl AsRef<[u8]>) -> Decoded {
    let (topic, payload) = (topic.into(), payload.as_ref().to_vec().into());
    decoder.decode(&Message {
        received: time(at.into()),
        topic,
        payload,
        retained: false,
        postmark: Default::default(),
    })
}

fn count(decoder: &mut GuardedDecoder, at: u32, topic: &str) -> Vec<Value> {
    send(decoder, at, topic, "").events
}

#[test]
fn a_senml_pack_becomes_events_and_a_bad_record_a_problem() {
    let pack = r#"[{"bu":"Cel","bv":20,"n":"temp","t":-1,"v":1.25},{"v":"hot"}]"#;
    let decoded = send(&mut decoder("senml", json!({})), 10, "senml/p3", pack);
    let data = json!({"value": 21.25, "unit": "°C", "name": "temp"});
    assert_eq!(
        json!(decoded.events),
        json!([{"type": "temperature", "time": time(9.0), "data": data}])
    );
    assert_eq!(decoded.problems, ["record 2: v must be a number"]);
}

#[test]
fn the_largest_message_keeps_within_the_limits() {
    let pack = format!("[{}{{\"v\":1}}]", r#"{"u":"K","v":294.6},"#.repeat(49_999));
    let mut setup = setup(json!({}));
    setup.limits.time = Duration::from_secs(600);
    let decoded = send(&mut start(&standard("senml"), setup).unwrap(), 0, "senml/p3", pack);
    assert_eq!((decoded.events.len(), decoded.problems), (50_000, vec![]));
}

#[test]
fn sparkplug_asks_for_the_birth_that_it_lacks_and_a_successor_remembers_it() {
    let mut old = decoder("sparkplug", json!({"rebirth": true}));
    let lost = send(&mut old, 0, "spBv1.0/g/NDATA/n", DATA);
    assert_each_holds(&lost.problems, &["alias 7"]);
    assert_eq!(lost.requests[0].topic, "spBv1.0/g/NCMD/n");
    assert_eq!(send(&mut old, 1, "spBv1.0/g/NBIRTH/n", BIRTH).events.len(), 2);

    let mut new = decoder("sparkplug", json!({"types": {"T": "oven"}}));
    assert!(new.succeed(&mut old));
    let sent = std::thread::spawn(move || send(&mut new, 2, "spBv1.0/g/NDATA/n", DATA));
    let data = json!({"value": 21.5, "unit": "°C", "name": "T"});
    assert_eq!(
        json!(sent.join().unwrap().events),
        json!([{"type": "oven", "source": "g/n", "data": data}])
    );
}

#[test]
fn a_state_that_cannot_be_read_changes_nothing() {
    let mut decoder = decoder("sparkplug", json!({}));
    send(&mut decoder, 0, "spBv1.0/g/NBIRTH/n", BIRTH);
    assert!(!decoder.succeed(&mut unruly()));
    assert_eq!(send(&mut decoder, 1, "spBv1.0/g/NDATA/n", DATA).events.len(), 1);
}

#[test]
fn a_wrong_setting_is_named() {
    let error = start(&standard("sparkplug"), setup(json!({"rebrith": true}))).err().unwrap();
    assert!(matches!(&error, StartError::Setting { key, .. } if key == "rebrith"));
    assert!(error.to_string().contains("did you mean \"rebirth\""), "{error}");
}

#[test]
fn each_kind_of_fault_costs_one_message() {
    let (mut decoder, mut seen) = (unruly(), 0);
    for (deed, cause) in [
        ("trap", "it trapped"),
        ("spin", "limits.time"),
        ("hog", "limits.memory"),
        ("flood", "more than 100000 events"),
        ("bloat", "more in one call than the gateway takes"),
        ("babble", "not CBOR"),
        ("shout", "cannot be published"),
    ] {
        // Enough for some faults to come before the first save, and others after.
        for _ in 0..100 {
            seen += 1;
            assert_eq!(count(&mut decoder, 0, "a"), [seen.into()], "before {deed}");
        }
        let failed = send(&mut decoder, 0, "a", deed);
        assert_each_holds(&failed.problems, &[cause]);
        assert!(failed.events.is_empty() && failed.requests.is_empty());
    }
    assert_eq!(send(&mut decoder, 0, "a", "refuse").problems, ["refused"]);
    send(&mut decoder, 0, "a", "trap");
    assert_eq!(count(&mut decoder, 0, "a"), [702.into()], "a rejection is no fault, and counts");
}

#[test]
fn a_topic_that_keeps_failing_is_turned_away_for_a_while_and_others_are_not() {
    let mut decoder = unruly();
    for at in 0..3 {
        send(&mut decoder, at, "bad", "trap");
    }
    assert_each_holds(&send(&mut decoder, 61, "bad", "").problems, &["3 times in a row"]);
    assert_eq!(count(&mut decoder, 61, "good"), [1.into()]);
    assert_eq!(count(&mut decoder, 62, "bad"), [2.into()]);
}

#[test]
fn a_decoder_that_cannot_save_goes_on_until_a_fault_costs_its_state() {
    let mut decoder = unruly();
    let problems: Vec<_> =
        (0..1_000).flat_map(|_| send(&mut decoder, 0, "a", "jam").problems).collect();
    assert_each_holds(&problems, &["failed to save"]);
    assert_eq!(count(&mut decoder, 0, "a"), [1_001.into()]);
    assert_each_holds(&send(&mut decoder, 0, "a", "trap").problems, &["it starts again"]);
    assert_eq!(count(&mut decoder, 0, "a"), [1.into()]);
}
