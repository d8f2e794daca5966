//! These packs, then these events.

use serde_json::Value as Json;
use weir_sdk::testing::{Decoded, Rig, at, json};
use weir_sdk::{Time, Value};

use crate::Senml;

fn decode(settings: Json, payload: impl AsRef<[u8]>) -> Decoded {
    Rig::new(settings).decoder::<Senml>().unwrap().decode(at(1_000), "senml/p", payload)
}

/// Each event as its second, its type, and its position and data.
fn lines(decoded: &Decoded) -> Vec<String> {
    let line = |event: &Value| {
        let Value::Time(time) = event.member("time") else { panic!("{event} has no time") };
        let rest = format!("{}{}", event.member("position"), event.member("data"));
        format!(
            "{} {} {}",
            (time - Time::EPOCH).secs(),
            event.member("type"),
            rest.replace('"', "")
        )
    };
    decoded.events.iter().map(line).collect()
}

fn told(payload: impl AsRef<[u8]>) -> Vec<String> {
    let decoded = decode(json!({}), payload);
    assert_eq!(decoded.problems, [""; 0]);
    lines(&decoded)
}

#[test]
fn base_fields_hold_until_a_record_sets_them_anew() {
    let pack = r#"[{"bn":"a:","bt":1767600000,"bu":"Cel","bv":0.1},{"n":"t","v":0.2,"ut":60},
        {"n":"t","t":-0.25,"v":21},{"bn":"b:","bv":0,"bt":0,"n":"h","u":"%RH","v":48,"t":-60}]"#;
    assert_eq!(
        told(pack),
        [
            "1767600000 temperature {value:0.3,unit:°C,name:a:t,base:a:,update_within:60}",
            "1767599999.75 temperature {value:21.1,unit:°C,name:a:t,base:a:}",
            "940 humidity {value:48,unit:%,name:b:h,base:b:}",
        ]
    );
}

#[test]
fn a_time_counts_from_now_only_below_two_to_the_28th() {
    let times = told(r#"[{"bt":268435455,"v":1},{"t":1,"v":1}]"#);
    assert_eq!(times, ["268436455 measurement {value:1}", "268435456 measurement {value:1}"]);
}

#[test]
fn units_and_names_give_the_type_and_only_when_they_are_sure() {
    for (record, wanted) in [
        (json!({"n": "x", "u": "K", "v": 294.65}), "temperature {value:21.5,unit:°C"),
        (json!({"n": "x", "u": "hPa", "v": 1013.2}), "pressure {value:101320,unit:Pa"),
        (json!({"n": "x", "u": "mV", "v": "3300"}), "voltage {value:3.3,unit:V"),
        (json!({"n": "x", "u": "C", "v": 2}), "measurement {value:2,unit:C"),
        (json!({"n": "roomCO2", "u": "ppm", "v": 800}), "co2 {value:800"),
        (json!({"n": "co", "u": "ppm", "v": 8}), "measurement {value:8"),
        (json!({"n": "battery", "u": "/", "v": 0.07}), "battery {value:7,unit:%"),
        (json!({"n": "battery", "u": "%", "v": 1}), "measurement {value:1"),
        (json!({"n": "tempSetpoint", "u": "Cel", "v": 80}), "measurement {value:80"),
        (json!({"n": "max:temp", "u": "Cel", "v": 80}), "temperature {value:80"),
        (json!({"n": "x", "u": "W", "s": 90, "bs": 10}), "measurement {sum:100,unit:W"),
        (json!({"n": "hall/motion", "vb": true}), "motion {active:true"),
        (json!({"n": "door_2_closed", "vb": true}), "contact {open:false"),
        (json!({"n": "door", "vb": true}), "measurement {value:true"),
        (json!({"n": "relay", "vb": false}), "switch {on:false"),
        (json!({"n": "tag", "vd": "-_8"}), "measurement {value:FBFF"),
        (json!({"n": "n", "bv": 1, "v": u64::MAX - 1}), "measurement {value:18446744073709551615"),
    ] {
        let lines = told(json!([record]).to_string());
        assert!(lines.len() == 1 && lines[0].starts_with(&format!("1000 {wanted}")), "{lines:?}");
    }
}

#[test]
fn settings_say_what_a_device_does_not() {
    let settings = json!({"units": {"t": "°F"}, "types": {"di1": "contact", "b:di1": "motion"}});
    let pack =
        r#"[{"n":"a:t","v":70.7},{"n":"cat","v":1},{"n":"a:di1","v":1},{"n":"b:di1","v":0}]"#;
    assert_eq!(
        lines(&decode(settings, pack)),
        [
            "1000 temperature {value:21.5,unit:°C,name:a:t}",
            "1000 measurement {value:1,name:cat}",
            "1000 contact {open:true,name:a:di1}",
            "1000 motion {active:false,name:b:di1}",
        ]
    );
    assert!(Rig::new(json!({"types": {"a": "b c"}})).decoder::<Senml>().is_err());
}

#[test]
fn coordinates_of_one_device_and_time_make_a_position() {
    let pack =
        r#"[{"n":"a:y","u":"lat","v":45},{"n":"b:x","u":"lon","v":1},{"n":"a:x","u":"lon","v":9}]"#;
    assert_eq!(
        told(pack),
        ["1000 position {lat:45,lon:9}{}", "1000 measurement {value:1,unit:lon,name:b:x}"]
    );
}

#[test]
fn json_as_devices_send_it_reads_like_clean_json() {
    let messy = "\u{feff} [{\"n\":\"a\\\":nan,\\\\\",\"u\":\"Cel\",\"v\": -NaN ,\"x\":[1]}]\r\n\0";
    let decoded = decode(json!({}), messy);
    let data = decoded.events[0].member("data");
    assert_eq!((data.member("name"), data.member("value")), ("a\":nan,\\".into(), Value::Null));
    assert_eq!(decode(json!({}), " "), Decoded::default());
}

/// A list and a map of no stated length, with a float of 32 bits, a decimal fraction, one of 16 bits.
const CBOR: &[u8] =
    b"\x9f\xbf\x21\x62a:\x23\x63Cel\x00\x61t\x02\xfa\x42\x12\x66\x66\x18\x63\x81\x01\xff\
    \xa2\x06\x20\x02\xc4\x82\x21\x19\x08\x66\xa1\x02\xf9\x3e\x00\xa2\x01\x60\x08\x42\x01\x02\xff";

#[test]
fn cbor_gives_the_events_that_json_does() {
    let json = r#"[{"bn":"a:","bu":"Cel","n":"t","v":36.6},{"t":-1,"v":21.5},{"v":1.5},{"u":"","vd":"AQI"}]"#;
    assert_eq!(told(CBOR).len(), 4);
    assert_eq!(told(CBOR), told(json));
}

#[test]
fn cbor_that_is_cut_short_is_rejected_and_damage_never_panics() {
    for at in 1..CBOR.len() {
        assert_eq!(decode(json!({}), &CBOR[..at]).problems.len(), 1, "{at}");
        for byte in 0..=255 {
            let damaged = decode(json!({}), [&CBOR[..at], &[byte], &CBOR[at + 1..]].concat());
            assert!(damaged.events.len() <= 8);
        }
    }
}

#[test]
fn a_bad_record_costs_only_itself() {
    let decoded =
        decode(json!({}), r#"[{"v":"hot"},{"v":1,"vb":true},{"n":"a"},{"v":2},{"v":1,"t":1e30}]"#);
    assert_eq!(lines(&decoded), ["1000 measurement {value:2}"]);
    assert_eq!(decoded.problems.len(), 4);
    assert_eq!(decoded.problems[0], "record 1: v must be a number");
}

#[test]
fn a_pack_that_may_mean_something_else_is_rejected_whole() {
    let many = format!("[{}{{}}]", "{},".repeat(50_000));
    for (pack, reason) in [
        (r#"[{"v":1},{"v":1,"scale_":2}]"#, "must be understood"),
        (r#"[{"bver":11,"v":1}]"#, "version 11"),
        (r#"[{"v":1},{"bt":"noon"},{"v":2}]"#, "record 2: bt must be a number"),
        (r#"[{"v":1}"#, "not SenML"),
        (&"[".repeat(100_000), "not SenML"),
        (&many, "the limit is 50000"),
    ] {
        let Decoded { events, problems, .. } = decode(json!({}), pack);
        assert!(events.is_empty() && problems[0].contains(reason), "{problems:?}");
    }
}
