//! Stories of nodes that are born, speak and die. The decoder is saved and restored at each step.

use prost::Message as _;
use serde_json::Value as Json;
use weir_sdk::testing::{Decoded, Reader, Rig, at, json};
use weir_sdk::{Time, Value};

use crate::Sparkplug;
use crate::nodes::Nodes;
use crate::proto::{Metric, Payload, Properties, Property, Template, Wire};

struct Story(Reader<Sparkplug>);

impl Story {
    fn new(settings: Json) -> Self {
        Self(Rig::new(settings).decoder().unwrap())
    }

    /// Sends on `spBv1.0/g/<topic>`. Each event, problem and request comes back as a line.
    fn send(&mut self, secs: i32, topic: &str, seq: u64, metrics: &[Metric]) -> Vec<String> {
        let payload = Payload { seq: Some(seq), metrics: encoded(metrics), ..Payload::default() };
        self.0.restart();
        lines(self.0.decode(at(secs), &format!("spBv1.0/g/{topic}"), payload.encode_to_vec()))
    }
}

fn lines(Decoded { events, problems, requests }: Decoded) -> Vec<String> {
    let event = |event: Value| {
        let [time, source, kind, data] =
            ["time", "source", "type", "data"].map(|key| event.member(key));
        let time = if let Value::Time(time) = time {
            format!(" @{}", (time - Time::EPOCH).secs())
        } else {
            String::new()
        };
        format!("{source} {kind} {data}{time}").replace('"', "")
    };
    let requests = requests.into_iter().map(|request| format!("ask {}", request.topic));
    events.into_iter().map(event).chain(problems).chain(requests).collect()
}

fn encoded(metrics: &[Metric]) -> Vec<Vec<u8>> {
    metrics.iter().map(Metric::encode_to_vec).collect()
}

fn named(name: &str, alias: u64, datatype: u32, value: Wire) -> Metric {
    Metric { name: name.into(), datatype, ..aliased(alias, value) }
}

fn aliased(alias: u64, value: Wire) -> Metric {
    Metric { alias: Some(alias), value: Some(value), ..Metric::default() }
}

fn with(key: &str, property: Property, metric: Metric) -> Metric {
    Metric {
        properties: Some(Properties { keys: vec![key.into()], values: vec![property] }),
        ..metric
    }
}

fn heat(unit: &[u8]) -> Metric {
    with(
        "engUnit",
        Property { int: None, text: Some(unit.into()) },
        named("T", 7, 9, Wire::Float(70.7)),
    )
}

fn session(number: u64) -> [Metric; 1] {
    [named("bdSeq", 0, 4, Wire::Long(number))]
}

const NOTHING: [&str; 0] = [];
const ASKS: &str = "ask spBv1.0/g/NCMD/n";
const UNKNOWN_ALIAS: &str = "metric 1: no birth that was heard names the alias 7";

#[test]
fn data_is_read_by_the_names_datatypes_and_units_of_its_birth() {
    let mut story = Story::new(json!({}));
    assert_eq!(story.send(0, "NBIRTH/n", 3, &session(1)), ["g/n availability {online:true}"]);
    assert_eq!(
        story.send(0, "DBIRTH/n/oven", 4, &[heat(b"\xb0F")]),
        [
            "g/n/oven availability {online:true}",
            "g/n/oven temperature {value:21.5,unit:°C,name:T,birth:true}"
        ]
    );
    story.send(0, "DBIRTH/n/oven", 4, &[heat(b"C")]);
    let data = b"\x08\x80\x98\xae\xe9\xb8\x33\x12\x0e\x10\x07\x18\x80\x98\xae\xe9\xb8\x33\x65\0\0\xac\x41\x18\x05";
    assert_eq!(
        lines(story.0.decode(at(1), "spBv1.0/g/DDATA/n/oven", data)),
        ["g/n/oven temperature {value:21.5,unit:°C,name:T} @1767600000"]
    );
}

#[test]
fn each_datatype_reads_as_it_is_meant() {
    for (datatype, wire, wanted) in [
        (1, Wire::Int(0xe9), "-23"),
        (2, Wire::Int(4_294_967_209), "-87"),
        (2, Wire::Int(65_449), "-87"),
        (3, Wire::Int(u32::MAX), "-1"),
        (4, Wire::Long(u64::MAX), "-1"),
        (5, Wire::Int(0xffff_ffc8), "200"),
        (7, Wire::Long(4_294_967_209), "4294967209"),
        (8, Wire::Long(u64::MAX), "18446744073709551615"),
        (9, Wire::Float(36.6), "36.6"),
        (10, Wire::Double(f64::NAN), "null"),
        (12, Wire::Text(b"idle".into()), "idle"),
        (13, Wire::Long(1_767_600_000_000), "2026-01-05T08:00:00Z"),
        (23, Wire::Bytes(vec![0xa9, 0xff, 1, 0]), "[-87,1]"),
        (26, Wire::Bytes(vec![0xff]), "[255]"),
        (32, Wire::Bytes(vec![3, 0, 0, 0, 0xa0]), "[true,false,true]"),
        (33, Wire::Bytes(b"a\0b\0".into()), "[a,b]"),
    ] {
        let mut story = Story::new(json!({}));
        story.send(0, "NBIRTH/n", 0, &[named("x", 1, datatype, wire.clone())]);
        let told = story.send(1, "NDATA/n", 1, &[aliased(1, wire)]);
        assert_eq!(told, [format!("g/n measurement {{value:{wanted},name:x}}")]);
    }
}

#[test]
fn the_members_of_a_template_are_metrics_and_a_definition_is_none() {
    let template = |metric, is_definition| {
        Wire::Template(Template { metrics: encoded(&[metric]), is_definition })
    };
    let mut story = Story::new(json!({}));
    let birth = [
        named("Pump", 1, 19, template(heat(b"C"), true)),
        named("P1", 2, 19, template(heat(b"C"), false)),
    ];
    assert_eq!(story.send(0, "NBIRTH/n", 0, &birth).len(), 2);
    let member = Metric { name: "T".into(), value: Some(Wire::Float(3.0)), ..Metric::default() };
    assert_eq!(
        story.send(1, "NDATA/n", 1, &[aliased(2, template(member, false))]),
        ["g/n temperature {value:3,unit:°C,name:P1/T}"]
    );
    let deep = (0..50).fold(heat(b"C"), |inner, _| named("a", 1, 19, template(inner, false)));
    assert!(story.send(2, "NBIRTH/n", 0, &[deep])[1].contains("deeper than 8"));
}

#[test]
fn stored_and_doubtful_values_are_not_passed_off_as_current_ones() {
    let stored =
        |timestamp| Metric { is_historical: true, timestamp, ..aliased(7, Wire::Float(1.0)) };
    let stale =
        with("Quality", Property { int: Some(500), text: None }, aliased(7, Wire::Float(0.0)));
    let told = |settings| {
        let mut story = Story::new(settings);
        story.send(0, "NBIRTH/n", 0, &[heat(b"C")]);
        story.send(9, "NDATA/n", 1, &[stored(Some(2_000)), stale.clone(), stored(None)])
    };
    let doubtful = "g/n temperature {value:null,unit:°C,name:T,quality:500}";
    assert_eq!(
        told(json!({})),
        [
            "g/n temperature {value:1,unit:°C,name:T,historical:true} @2",
            doubtful,
            "metric 3: \"T\" is historical, and has no time"
        ]
    );
    assert_eq!(told(json!({ "historical": "drop" })), [doubtful]);
}

#[test]
fn a_death_counts_once_for_its_own_birth_and_takes_the_devices_with_it() {
    let mut story = Story::new(json!({}));
    story.send(0, "NBIRTH/n", 0, &session(2));
    story.send(0, "DBIRTH/n/a", 1, &[]);
    story.send(0, "DBIRTH/n/b", 2, &[]);
    assert_eq!(story.send(1, "DDEATH/n/b", 3, &[]), ["g/n/b availability {online:false}"]);
    assert_eq!(story.send(2, "NDEATH/n", 0, &session(1)), NOTHING);
    assert_eq!(
        story.send(3, "NDEATH/n", 0, &session(2)),
        ["g/n availability {online:false}", "g/n/a availability {online:false}"]
    );
    assert_eq!(story.send(4, "NDEATH/n", 0, &session(2)), NOTHING);
    assert_eq!(story.send(5, "NDATA/n", 1, &[]), ["g/n availability {online:true}"]);
    assert_eq!(story.send(6, "NDEATH/n", 0, &session(3)), ["g/n availability {online:false}"]);
    assert_eq!(story.send(7, "NDEATH/m", 0, &session(9)), ["g/m availability {online:false}"]);
}

#[test]
fn a_new_birth_ends_the_old_aliases_even_if_it_cannot_be_read() {
    let mut story = Story::new(json!({}));
    story.send(0, "DBIRTH/n/a", 1, &[heat(b"C")]);
    assert!(
        lines(story.0.decode(at(1), "spBv1.0/g/NBIRTH/n", b"\x12\x7f"))[0]
            .starts_with("not Sparkplug B")
    );
    assert_eq!(story.send(2, "DDATA/n/a", 2, &[aliased(7, Wire::Float(1.0))]), [UNKNOWN_ALIAS]);
}

#[test]
fn a_rebirth_is_asked_for_only_if_allowed_and_not_too_often() {
    let data = [aliased(7, Wire::Float(1.0))];
    assert_eq!(Story::new(json!({})).send(0, "NDATA/n", 0, &data), [UNKNOWN_ALIAS]);
    let mut story = Story::new(json!({ "rebirth": true, "rebirth_every": "10s" }));
    let asks =
        |secs: &i32| story.send(*secs, "NDATA/n", *secs as u64, &data).contains(&ASKS.into());
    assert_eq!((0..25).filter(asks).collect::<Vec<_>>(), [0, 10, 20]);

    let payload = Payload { metrics: encoded(&data), ..Payload::default() }.encode_to_vec();
    let request = story.0.decode(at(1), "far/spBv1.0/g/NDATA/n", payload).requests.remove(0);
    assert_eq!(request.topic, "far/spBv1.0/g/NCMD/n");
    assert_eq!(
        request.payload,
        b"\x08\xe8\x07\x12\x1a\x0a\x14Node Control/Rebirth\x20\x0b\x70\x01"
    );
}

#[test]
fn only_a_gap_that_does_not_fill_asks_for_a_rebirth() {
    let mut story = Story::new(json!({ "rebirth": true }));
    story.send(0, "NBIRTH/n", 254, &session(1));
    for (secs, seq) in [(1, 255), (2, 0), (3, 2), (4, 1), (9, 3), (9, 3), (20, 4), (21, 6), (22, 7)]
    {
        assert_eq!(story.send(secs, "NDATA/n", seq, &[]), NOTHING, "{secs}");
    }
    assert_eq!(story.send(23, "NDATA/other", 0, &[]), [ASKS]);
    assert_eq!(story.send(24, "NDATA/n", 9, &[]), NOTHING);
    assert_eq!(story.send(82, "NDATA/n", 10, &[]), NOTHING);
    assert_eq!(story.send(83, "NDATA/n", 11, &[]), [ASKS]);
    let died = story.send(84, "NDEATH/n", 0, &session(2));
    assert_eq!(died, ["g/n availability {online:false}"], "a birth may have been in the gap");
}

#[test]
fn retained_births_teach_in_any_order_and_ask_for_nothing() {
    let mut story = Story::new(json!({ "rebirth": true }));
    story.0.retained = true;
    assert_eq!(story.send(0, "DDATA/n/a", 9, &[aliased(7, Wire::Float(1.0))]), [UNKNOWN_ALIAS]);
    story.send(0, "DBIRTH/n/a", 1, &[heat(b"C")]);
    story.send(0, "NBIRTH/n", 0, &session(1));
    story.0.retained = false;
    for secs in [50, 51, 52, 53] {
        let told = story.send(secs, "DDATA/n/a", secs as u64, &[aliased(7, Wire::Float(1.0))]);
        assert_eq!(told, ["g/n/a temperature {value:1,unit:°C,name:T}"]);
    }
}

#[test]
fn past_the_limit_the_quietest_node_is_forgotten() {
    let mut story = Story::new(json!({ "limits": { "keys": 4 } }));
    let data = [aliased(7, Wire::Float(1.0))];
    story.send(0, "NBIRTH/a", 0, &[heat(b"C")]);
    story.send(1, "NBIRTH/b", 0, &[heat(b"C")]);
    story.send(2, "NDATA/a", 1, &data);
    story.send(3, "NBIRTH/c", 0, &[heat(b"C")]);
    assert!(story.send(4, "NDATA/a", 2, &data)[0].contains("temperature"));
    assert_eq!(story.send(5, "NDATA/b", 1, &data), [UNKNOWN_ALIAS]);
    for number in 0..300 {
        let metrics: Vec<_> =
            (0..9).map(|alias| named("x", alias, 11, Wire::Boolean(true))).collect();
        story.send(6, &format!("DBIRTH/{}/{number}", number / 100), 0, &metrics);
        assert!(story.0.plugin.nodes.save().len() < 150);
    }
}

#[test]
fn commands_and_the_states_of_hosts_are_passed_over_and_damage_never_panics() {
    let mut story = Story::new(json!({ "rebirth": true }));
    for topic in ["spBv1.0/STATE/scada", "spBv1.0/g/NCMD/n", "spBv1.0/g/DCMD/n/d"] {
        assert_eq!(story.0.decode(at(0), topic, "{}"), Decoded::default());
    }
    assert!(lines(story.0.decode(at(0), "spBv1.0/g/DDATA/n", "x"))[0].contains("its topic is not"));
    let metrics = encoded(&[heat(b"C"), named("a", 1, 32, Wire::Bytes(vec![9, 0, 0, 0, 1, 2]))]);
    let birth = Payload { metrics, seq: Some(0), ..Payload::default() }.encode_to_vec();
    for (index, byte) in (0..birth.len()).flat_map(|index| (0..=255).map(move |byte| (index, byte)))
    {
        let damaged = [&birth[..index], &[byte], &birth[index + 1..]].concat();
        assert!(story.0.decode(at(0), "spBv1.0/g/NBIRTH/n", damaged).events.len() <= 3);
    }
}

#[test]
fn an_alias_with_two_names_stands_for_neither() {
    let mut story = Story::new(json!({}));
    story.send(0, "NBIRTH/n", 0, &[heat(b"C"), named("U", 7, 9, Wire::Float(1.0))]);
    let told = story.send(1, "NDATA/n", 1, &[aliased(7, Wire::Float(1.0))]);
    assert_eq!(told, ["metric 1: its birth gives the alias 7 to several names"]);
}

#[test]
fn state_that_lists_a_node_twice_or_miscounts_it_is_not_read() {
    let mut story = Story::new(json!({}));
    story.send(0, "NDEATH/n", 0, &[]);
    let saved = story.0.plugin.nodes.save();
    let [version, 1, node @ ..] = &saved[..] else { panic!("wanted one node") };
    let mut miscounted = saved.clone();
    // The count follows the name, which has its length before it, and the number of devices.
    miscounted[2 + 1 + usize::from(node[0]) + 1] = 5;
    let twice = [&[*version, 2], node, node].concat();
    let read = [saved, miscounted, twice].map(|saved| Nodes::restore(&saved).is_some());
    assert_eq!(read, [true, false, false]);
}
