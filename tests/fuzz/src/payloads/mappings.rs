//! From a recording's line, or from messages and the sources that map them, to events.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use weir::config::{Config, plain_table};
use weir::ingest::{Arrival, Asides, Draft, Ingest, Line, Readers, Received, read_line};
use weir::model::{Document, Message, RecordId, is_reserved};
use weir_devices::{PROFILES, Profile};
use weir_expr::{Duration, Time, Value};

use super::{BREAK, messages, split, written};
use crate::project;
use crate::values::{MONDAY, crosses};

/// The sections that bear on how a message is read. None of them names a file.
const SECTIONS: [&str; 5] = ["sources", "site", "zones", "devices", "subjects"];

static BY_PROFILE: LazyLock<Vec<Config>> = LazyLock::new(|| {
    let of = |Profile { name, .. }: &Profile| config(&format!("sources.it.profile = '{name}'"));
    PROFILES.iter().map(|profile| of(profile).unwrap()).collect()
});

static PLAIN: LazyLock<Config> = LazyLock::new(|| {
    let text = "site.timezone = 'Europe/Rome'\ndevices.a = { zone = 'ward', clock_offset = '-1h' }";
    config(text).unwrap()
});

fn config(text: &str) -> Option<Config> {
    plain_table(text).filter(|it| it.iter().all(|(name, _)| SECTIONS.contains(&name.as_str())))?;
    let parsed = Config::parse(&[Document { name: "weir.toml".into(), text: text.to_owned() }]);
    parsed.map_err(|error| assert!(!error.to_string().is_empty())).ok()
}

pub fn line_seeds() -> Vec<Vec<u8>> {
    let files = project::files(&["examples"], "jsonl");
    let capture = r#"{"tst":"2026-01-05T01:00:00Z+0100","topic":"weir/main/in/a","retain":0,"payload":"{\"type\":\"t\"}"}"#;
    files.iter().flat_map(|file| file.lines()).chain([capture]).map(Vec::from).collect()
}

pub fn line(bytes: &[u8]) {
    let mut ingest = ingest(&PLAIN);
    read_line(bytes, &PLAIN.site.timezone, Some(MONDAY), |line| match line {
        Ok(Line::Event(draft, at)) => {
            complete(&ingest, draft, at.map_or(Received::After(None), Received::At));
        }
        Ok(Line::Capture(message)) => read(&mut ingest, &message),
        Err(reason) => assert!(!reason.is_empty()),
    });
}

/// The messages of each sample in a file of them.
fn samples(file: &str) -> Vec<Vec<u8>> {
    let message = |message: &Value| {
        let [topic, payload] = ["topic", "payload"].map(|name| message.member(name).to_string());
        written(&topic, payload.as_bytes())
    };
    let all =
        |it: &Value| it.member("messages").as_list().unwrap().iter().flat_map(message).collect();
    plain_table(file).unwrap().get("samples").unwrap().as_list().unwrap().iter().map(all).collect()
}

pub fn profile_seeds() -> Vec<Vec<u8>> {
    let files = project::files(&["devices/samples"], "toml");
    let marked = |(mark, file): (u8, &String)| {
        samples(file).into_iter().map(move |sample| [vec![mark], sample].concat())
    };
    (0..).zip(&files).flat_map(marked).collect()
}

/// A byte that picks a device profile, and then messages.
pub fn profile(bytes: &[u8]) {
    let [mark, rest @ ..] = bytes else { return };
    let mut ingest = ingest(&BY_PROFILE[usize::from(*mark) % BY_PROFILE.len()]);
    messages(rest).iter().for_each(|message| read(&mut ingest, message));
}

pub fn source_seeds() -> Vec<Vec<u8>> {
    let files = project::files(&["devices/samples"], "toml");
    let with_sample = |(profile, file): (&Profile, &String)| {
        let lines = profile.text.lines().filter(|line| !line.starts_with('#'));
        [lines.collect::<Vec<_>>().join("\n").as_bytes(), BREAK, &samples(file)[0]].concat()
    };
    let mut seeds: Vec<_> = PROFILES.iter().zip(&files).map(with_sample).collect();
    for document in project::documents().iter().filter(|it| !PROFILES.iter().any(|p| p.text == *it))
    {
        for table in document.split("\n\n").filter(|table| config(table).is_some()) {
            let topic =
                table.split('"').nth(1).unwrap_or_default().replace(['+', '#', '{', '}'], "a");
            seeds.push([table.as_bytes(), BREAK, &written(&topic, br#"{"value":1}"#)].concat());
        }
    }
    seeds
}

/// A configuration of sources, and then messages.
pub fn source(bytes: &[u8]) {
    let (text, rest) = split(bytes, BREAK);
    let Some(config) = str::from_utf8(text).ok().and_then(config) else { return };
    let mut ingest = ingest(&config);
    messages(rest).iter().for_each(|message| read(&mut ingest, message));
}

fn ingest(config: &Config) -> Ingest {
    let (sources, site) = (config.sources.clone(), config.site.clone());
    Ingest::new(Readers::new("main", sources, BTreeMap::new(), site, config.stability.clone()))
}

fn read(ingest: &mut Ingest, message: &Message) {
    ingest.command(message);
    let mut drafts = Vec::new();
    ingest.read(message, &mut drafts, &mut Asides::default());
    for mut draft in drafts.into_iter().flatten() {
        complete(ingest, &mut draft, Received::At(message.received));
    }
}

/// Checks an event that a decoder gave.
pub fn decoded(value: &Value, received: Time) {
    complete(&ingest(&PLAIN), &mut Draft::from_value(value).unwrap(), Received::At(received));
}

/// No input passes for an output, is far ahead of its arrival, or cannot be stored and published.
fn complete(ingest: &Ingest, draft: &mut Draft, received: Received) {
    let arrival = Arrival { record: RecordId(1), topic: &"topic".into(), received };
    let Ok(accepted) = ingest.complete(draft, arrival) else { return };
    let event = &accepted.input.event;
    assert!(!event.kind.is_empty() && !is_reserved(&event.kind) && event.rule().is_none());
    assert!(event.time - accepted.received <= Duration::from_secs(60), "{event:?}");
    crosses(event);
    serde_json::from_slice::<serde_json::Value>(&serde_json::to_vec(&**event).unwrap()).unwrap();
}
