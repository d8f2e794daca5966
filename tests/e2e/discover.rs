//! `weir discover`. What it prints must pass `weir check`, and make events of the same capture.

use std::fs;
use std::process::Stdio;

use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRunner};
use rustix::process::Signal;
use serde_json::{Value, json};
use weir::config::plain_table;
use weir_devices::PROFILES;

use crate::live::rig::{Client, Kind, Process, Site};
use crate::ran::Ran;

const ECHO: &str = "\n[rules.echo]\nmatch = '*'\nemit = 'echo'\ndata.was = '{type}'\n";
const READ: &str = r#"{"tagInventoryEvent":{"epcHex":"01","antennaPort":1}}"#;

struct Found {
    site: Site,
    config: String,
    report: String,
}

fn discover(messages: &[(impl AsRef<str>, impl AsRef<str>)]) -> Found {
    let line = |(topic, payload): &(_, _)| {
        let (topic, payload): (&str, &str) = (AsRef::as_ref(topic), AsRef::as_ref(payload));
        format!("{}\n", json!({"tst": "2026-01-05T00:00:10Z", "topic": topic, "payload": payload}))
    };
    let site = Site::new(Kind::Embedded);
    fs::write(site.path("in.jsonl"), messages.iter().map(line).collect::<String>()).unwrap();
    let ran = Ran::new(&mut site.weir("discover in.jsonl"));
    let (report, config) = (ran.stderr.clone(), ran.printed());
    assert!(!(report.clone() + &config).contains(|char: char| char.is_control() && char != '\n'));
    fs::write(site.path("weir.toml"), &config).unwrap();
    Ran::new(&mut site.weir("check weir.toml")).printed();
    Found { site, config, report }
}

impl Found {
    /// The type and source of each event that the printed file makes of the capture, in order of name.
    fn events(&self) -> Vec<String> {
        fs::write(self.site.path("echo.toml"), self.config.clone() + ECHO).unwrap();
        let echoes = Ran::new(&mut self.site.weir("replay --config echo.toml in.jsonl")).objects();
        let brief = |it: &Value| format!("{} {}", it["data"]["was"], it["source"]).replace('"', "");
        let mut events = Vec::from_iter(echoes.iter().map(brief));
        events.sort();
        events
    }

    fn sources(&self) -> Value {
        json!(plain_table(&self.config).unwrap().get("sources"))
    }
}

#[test]
fn the_samples_of_each_profile_are_taken_for_that_profile_and_no_other() {
    for profile in PROFILES {
        let path =
            format!("{}/../devices/samples/{}.toml", env!("CARGO_MANIFEST_DIR"), profile.name);
        let file = json!(plain_table(&fs::read_to_string(path).unwrap()).unwrap());
        let samples = file["samples"].as_array().unwrap().iter();
        let messages = samples.flat_map(|sample| sample["messages"].as_array().unwrap());
        let text = |message: &Value, key| message[key].as_str().unwrap_or_default().to_owned();
        let found =
            discover(&Vec::from_iter(messages.map(|it| (text(it, "topic"), text(it, "payload")))));
        let sources = found.sources();
        let mut named = sources.as_object().unwrap().values().filter_map(|it| it.get("profile"));
        assert!(named.all(|name| name == profile.name), "{}", found.config);
        assert_eq!(sources[profile.name]["profile"], profile.name);
        assert!(!found.events().is_empty());
    }
}

#[test]
fn profiles_are_found_under_other_prefixes_and_a_reader_on_any_topic() {
    let found = discover(&[
        ("home/z2m/hall/door", r#"{"contact":false,"linkquality":80}"#),
        ("home/z2m/fridge", r#"{"temperature":4,"linkquality":70}"#),
        ("home/z2m/fridge/set", "{}"),
        ("home/z2m/bridge/info", "{}"),
        ("site/rfid/dock/events", READ),
        ("gates/north", READ),
        ("gates/south", READ),
        ("oven/tele/SENSOR", r#"{"DS18B20":{"Temperature":80},"TempUnit":"C"}"#),
        ("oven/tele/STATE", r#"{"Uptime":"1"}"#),
        ("weir/main/status", r#"{"state":"online"}"#),
    ]);
    let told = ["contact hall/door", "tag.read dock", "tag.read north", "tag.read south"];
    assert_eq!(
        found.events(),
        [&told[..], &["temperature fridge", "temperature oven/DS18B20"]].concat()
    );
    assert_eq!(
        found.sources()["zigbee2mqtt"],
        json!({"profile": "zigbee2mqtt", "topic": "home/z2m"})
    );
    let fit = "under home/z2m: 2 messages on 2 topics\n    2 devices: contact, temperature";
    assert!(
        found.report.contains(fit) && found.report.contains("Unrecognised: nothing"),
        "{}",
        found.report
    );
}

#[test]
fn what_any_device_might_say_claims_no_profile() {
    let mut messages = vec![
        ("pump/status", "online"),
        ("fan/online", "true"),
        ("lab/a/climate", r#"{"temperature":21}"#),
        ("lab/b/climate", r#"{"temperature":22}"#),
        ("flat/den/sensor/temperature", "20.5"),
    ];
    let found = discover(&messages);
    assert!(found.report.contains("Recognised: nothing"), "{}", found.report);
    assert!(
        found.report.contains("lab/{source}/climate: 2 messages on 2 topics\n    as in lab/a/")
    );
    assert_eq!(found.config.matches("A GUESS").count(), 2);
    assert_eq!(
        found.events(),
        ["climate a", "climate b", "temperature flat/den/sensor/temperature"]
    );

    messages.extend([("node/sensor/room/state", "20"), ("node/status", "online")]);
    let esphome = json!({"profile": "esphome", "except": ["pump/status"]});
    assert_eq!(discover(&messages).sources()["esphome"], esphome);
}

#[test]
fn decoders_are_found_by_topic_and_by_shape() {
    let found = discover(&[
        ("spBv1.0/g/NBIRTH/n", "\x18\0"),
        ("probes/p1", r#"[{"n":"t","u":"Cel","v":4}]"#),
        ("probes/p2", r#"[{"n":"t","u":"Cel","v":5}]"#),
        ("probes/p3", r#"[{"name":"t","v":5}]"#),
    ]);
    assert_eq!(
        found.events(),
        ["availability g/n", "p3 probes/p3", "temperature p1", "temperature p2"]
    );
}

#[test]
fn any_topic_gets_a_source_that_reads_it() {
    let level = "[ab1\"'{}\\\\\\x00\\x1b\\x7f\n\u{202e}é .=\\[]{0,3}|\\{source\\}|alert|weir\\.x";
    let topic = prop::collection::vec(level, 1..4).prop_map(|levels| levels.join("/"));
    let payload =
        prop::sample::select(vec!["1.5", "{\"{a}\\n\":\"\u{9b}'''\"}", "[{\"type\":\"alert.x\"}]"]);
    let messages = prop::collection::btree_map(
        topic.prop_filter("empty", |it| !it.is_empty()),
        payload,
        1..30,
    );
    let config = ProptestConfig {
        cases: 8,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 0,
        ..Default::default()
    };
    let property = |messages: std::collections::BTreeMap<String, &str>| {
        let found = discover(&Vec::from_iter(messages.clone()));
        prop_assert!(found.events().len() >= messages.len(), "{}", found.config);
        Ok(())
    };
    TestRunner::new(config).run(&messages, property).unwrap();
}

#[test]
fn numbered_devices_share_one_source() {
    let found = discover(&[("dev1/level", "1"), ("dev2/level", "2")]);
    assert_eq!(found.sources(), json!({"level": {"topic": "{source}/level", "type": "level"}}));
}

#[test]
fn a_flood_of_topics_leaves_room_for_the_rest() {
    let mut messages = Vec::from_iter((0..5_010).map(|job| (format!("jobs/{job}"), "done")));
    messages.push(("tele/oven/LWT".to_owned(), "Online"));
    let found = discover(&messages);
    assert!(found.report.contains("no room to look at 10 more messages"), "{}", found.report);
    assert_eq!(found.sources(), json!({"tasmota": {"profile": "tasmota"}}));
}

#[test]
fn it_listens_to_a_broker_until_the_time_is_up_or_it_is_interrupted() {
    let mut site = Site::new(Kind::OtherWeir);
    site.start_broker();
    Client::mute(site.port.number).retain("zigbee2mqtt/door", r#"{"contact":true}"#);
    Client::mute(site.port.number).retain("gate", READ);
    let listen =
        |span| site.weir(&format!("discover --broker 127.0.0.1:{} --for {span}", site.port.number));
    let config = Ran::new(&mut listen("2s")).printed();
    let sources = json!(plain_table(&config).unwrap().get("sources"));
    assert_eq!(sources["zigbee2mqtt"], json!({"profile": "zigbee2mqtt", "retained": true}));
    assert_eq!(sources["impinj"]["retained"], false, "an old read is never news");

    let listening = Process::start(listen("1h").stdout(Stdio::null())).once_it_logs("Listening");
    listening.signal(Signal::INT);
    assert!(listening.end().1.contains("Heard "));
}
