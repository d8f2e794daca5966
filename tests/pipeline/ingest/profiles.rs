//! The device profiles make the events in `devices/samples`.

#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

use std::collections::BTreeSet;
use std::fs;

use serde::Deserialize;
use serde_json::json;
use weir::config::Source;
use weir::model::{Message, Output, Record, Value};
use weir_devices::{PROFILES, Profile};

use crate::story::{Story, time};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

/// Shows each input as it arrives.
const ECHO: &str = "[rules.echo]
match = '*'
detection = 'immediate'
emit = 'echo'
data = { type = '{type}', source = '{source}', subject = '{subject}', zone = '{zone}', position = '{position}', at = '{time}', data = '{data}' }
";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    samples: Vec<Sample>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Sample {
    name: String,
    config: Option<String>,
    messages: Vec<Sent>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Sent {
    at: Option<f64>,
    topic: String,
    payload: String,
    #[serde(default)]
    retain: bool,
    #[serde(default)]
    events: Vec<String>,
}

fn samples(profile: &Profile) -> Vec<Sample> {
    let text = fs::read_to_string(format!("{ROOT}/devices/samples/{}.toml", profile.name));
    toml::from_str::<File>(&text.unwrap()).unwrap().samples
}

fn source(name: &str) -> String {
    format!("[sources.{name}]\nprofile = '{name}'\n")
}

/// An output as the samples write it.
fn brief(output: &Output, received: f64) -> Option<String> {
    if matches!(output, Output::Rejected(_)) {
        return Some("rejected".to_owned());
    }
    let echo = Value::from(output.published()?.data.clone());
    let mut text = format!("{} {}", echo.member("type"), echo.member("source"));
    for name in ["subject", "zone", "position"] {
        text.extend(echo.member(name).to_text().map(|value| format!(" {name}={value}")));
    }
    match echo.member("at") {
        Value::Time(at) if at == time(received) => {}
        Value::Time(at) => text += &format!(" at={}", (at - time(0.0)).secs()),
        other => panic!("{other} is no time"),
    }
    Some(format!("{text} {}", json!(echo.member("data"))).replace('"', ""))
}

/// Runs each sample under the configuration that is given for it, if one is.
fn run_samples(config: impl Fn(&Profile, Option<&str>) -> Option<String>) {
    let mut faults = String::new();
    for profile in PROFILES {
        let mut events = 0;
        for sample in samples(profile) {
            let Some(config) = config(profile, sample.config.as_deref()) else { continue };
            let (mut story, mut now) = (Story::new(&format!("{ECHO}{config}")), 0.0);
            for Sent { at, topic, payload, retain, events: wanted } in sample.messages {
                now = at.unwrap_or(now + 10.0);
                let before = story.outputs().len();
                story.record(&Record::Message(Message {
                    received: time(now),
                    topic: topic.as_str().into(),
                    payload: payload.into(),
                    retained: retain,
                    postmark: Default::default(),
                }));
                let made = story.outputs()[before..].iter().filter_map(|made| brief(made, now));
                let made: Vec<_> = made.collect();
                events += made.len();
                if made != wanted {
                    let name = &sample.name;
                    faults += &format!("{name}: {topic}\n  wanted {wanted:?}\n  got    {made:?}\n");
                }
            }
        }
        assert!(events > 0, "{} has no sample that makes an event", profile.name);
    }
    assert!(faults.is_empty(), "{faults}");
}

#[test]
fn each_makes_the_events_of_its_samples() {
    run_samples(|profile, more| Some(source(profile.name) + more.unwrap_or_default()));
}

#[test]
fn a_copy_of_its_file_does_the_same() {
    run_samples(|profile, more| more.is_none().then(|| profile.text.to_owned()));
}

#[test]
fn side_by_side_none_takes_the_messages_of_another() {
    let all: String = PROFILES.iter().map(|profile| source(profile.name)).collect();
    run_samples(|_, more| more.is_none().then(|| all.clone()));
}

#[test]
fn every_file_is_a_profile_that_the_manual_sets_up() {
    let manual = fs::read_to_string(format!("{ROOT}/docs/devices.md")).unwrap();
    for Profile { name, .. } in PROFILES {
        assert!(manual.contains(&format!("profile = {name:?}")), "{name}");
    }
    assert_eq!(fs::read_dir(format!("{ROOT}/devices/profiles")).unwrap().count(), PROFILES.len());
}

#[test]
fn a_profile_asks_only_for_the_topics_that_it_reads() {
    let filters = |name| {
        let sources = Source::of_profile(Profile::named(name).unwrap()).unwrap();
        let topics = sources.iter().flat_map(|source| &source.topics);
        Vec::from_iter(topics.map(ToString::to_string).collect::<BTreeSet<_>>())
    };
    assert_eq!(filters("rtl-433"), ["rtl_433/+/availability", "rtl_433/+/events"]);
    assert_eq!(
        filters("The Things Stack"),
        ["v3/+/devices/+/location/solved", "v3/+/devices/+/up"]
    );
    assert!(filters("esphome").iter().all(|filter| !filter.contains('#')));
}
