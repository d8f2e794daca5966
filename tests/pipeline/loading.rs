//! Plugins by themselves, with no pipeline: what kind each is, and what a rule says that it waits for.

#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

use std::path::Path;
use std::sync::LazyLock;

use serde_json::{Value as Json, json};
use weir::config::{Config, Limits};
use weir::model::{Batch, ContextReader, Entry, Event, Key, StreamPlace};
use weir::sandbox::{Kind, Plugin, Sandbox, Setup};
use weir_expr::pack;

use crate::story::time;

static SANDBOX: LazyLock<Sandbox> = LazyLock::new(|| {
    let cache = Path::new(env!("CARGO_TARGET_TMPDIR")).join("compiled");
    Sandbox::with(env!("CARGO_BIN_EXE_weir").into(), Some(cache)).unwrap()
});

pub fn load(component: &[u8]) -> Plugin {
    SANDBOX.load(component).unwrap()
}

pub fn standard(name: &str) -> Plugin {
    load(weir_plugins::STANDARD.iter().find(|(known, _)| *known == name).unwrap().1)
}

pub fn setup(settings: Json) -> Setup {
    let (settings, site) =
        (serde_json::from_value(settings).unwrap(), Config::parse(&[]).unwrap().site);
    Setup::decoder("test".into(), settings, Limits::default(), site)
}

#[test]
fn a_plugin_is_described_by_its_exports_and_imports() {
    for (name, kinds) in [
        ("presence", &[Kind::Pattern, Kind::Inspect][..]),
        ("throttle", &[Kind::Filter]),
        ("senml", &[Kind::Decoder]),
    ] {
        let description = standard(name).describe();
        assert_eq!(
            (&description.kinds[..], description.version.as_deref()),
            (kinds, Some("1.0.0"))
        );
        assert!(description.imports.contains(&"weir:plugin/types@1.0.0".to_owned()));
    }
    assert_eq!(load(b"\0asm\x0d\0\x01\0").describe().kinds, []);
}

#[test]
fn a_plugin_of_the_wrong_kind_is_told_where_it_goes() {
    assert_eq!(
        standard("senml").pattern(setup(json!({}))).err().unwrap().to_string(),
        "it is a decoder, so it goes in the `decoder` of a source, not under [rules]"
    );
    assert_eq!(
        standard("throttle").decoder(setup(json!({}))).err().unwrap().to_string(),
        "it is a filter, so it goes under [filters], not in the `decoder` of a source"
    );
}

#[test]
fn a_rule_says_what_it_waits_for_or_that_it_cannot_say() {
    let mut rule = standard("presence").pattern(setup(json!({}))).unwrap()(None).unwrap();
    let mut batch = Batch::default();
    for subject in ["ann", "bob"] {
        let (subject, zone) = (Some(subject.into()), Some("ward".into()));
        let read = Event { subject, zone, ..Event::new("read", time(0.0), "door") };
        let key = batch.append(|bytes| pack::write_value(&read.subject.clone().into(), bytes));
        let event = batch.append_event(&read);
        let place = StreamPlace { time: read.time, ..StreamPlace::default() };
        batch.entries.push(Entry { place, key, event, selectors: 1, ..Entry::default() });
    }
    rule.feed(&batch, &mut ContextReader::default()).unwrap();
    let bob = Key::new(&"bob".into());
    let [pending] = &rule.waiting(Some(&bob), 9).unwrap().unwrap()[..] else {
        panic!("wanted one")
    };
    assert!(pending.description.starts_with("in ward"));
    assert_eq!((&pending.key, pending.deadline), (&bob, Some(time(120.0))));
    assert_eq!(pending.held[0].subject.as_deref(), Some("bob"));
    assert_eq!([1, 9].map(|limit| rule.waiting(None, limit).unwrap().unwrap().len()), [1, 2]);

    let mute = load(include_bytes!("../fixtures/unruly.wasm")).pattern(setup(json!({}))).unwrap();
    assert!(mute(None).unwrap().waiting(None, 9).unwrap().is_none());
}
