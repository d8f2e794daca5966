//! `weir context`, and what shadow rules leave in the history.

use std::fs;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::live::rig::{Kind, Site};
use crate::ran::Ran;

const ROOMS: &str = r#"
    stability.window = "50ms"
    site.timezone = "+01:00"
    rules.night = { match = "dusk", context = { name = "night" } }
    [rules.where]
    match = "seen"
    context = { name = "room", key = "{subject}", value = "{zone}" }
    limits.keys = 2
    [rules.trial]
    shadow = true
    match = "seen"
    context = { name = "room", key = "{subject}", value = "nowhere" }
    alert = { message = "{subject} was seen" }
"#;

fn seen(subject: &str, zone: &str) -> Value {
    json!({"type": "seen", "subject": subject, "zone": zone})
}

/// Replays events a second apart.
fn replay(site: &Site, events: impl IntoIterator<Item = Value>) {
    let line = |(second, mut event): (usize, Value)| {
        event["time"] = format!("2026-01-05T08:00:{second:02}Z").into();
        format!("{event}\n")
    };
    let lines: String = events.into_iter().enumerate().map(line).collect();
    fs::write(site.path("events.jsonl"), lines).unwrap();
    fs::write(site.path("weir.toml"), ROOMS).unwrap();
    run(site, "replay --config weir.toml events.jsonl --data weir-data").printed();
}

fn run(site: &Site, args: &str) -> Ran {
    Ran::new(&mut site.weir(args))
}

fn rooms(site: &Site) -> Vec<String> {
    let values = run(site, "context room --format json").objects();
    let room =
        |value: &Value| Some(format!("{} {}", value["key"].as_str()?, value["value"].as_str()?));
    values.iter().map(|value| room(value).unwrap()).collect()
}

#[test]
fn each_value_is_listed_with_the_time_of_its_last_change() {
    let site = Site::new(Kind::Embedded);
    let dusk = json!({"type": "dusk"});
    replay(
        &site,
        [seen("bo", "hall"), seen("=al", "lab"), seen("bo", "lab"), seen("bo", "lab"), dusk],
    );
    assert_eq!(
        run(&site, "context").printed(),
        "NAME   KEY  VALUE  SINCE (+01:00)       RULE\n\
         night  -    true   2026-01-05 09:00:04  night\n\
         room   =al  lab    2026-01-05 09:00:01  where\n\
         room   bo   lab    2026-01-05 09:00:02  where\n"
    );
    assert_eq!(
        run(&site, "context room --format csv").printed(),
        "name,key,value,previous,since,rule\n\
         room,'=al,lab,,2026-01-05T08:00:01Z,where\n\
         room,bo,lab,hall,2026-01-05T08:00:02Z,where\n"
    );
    assert!(run(&site, "context rom").stderr.contains("\"rom\" has no value"));
}

#[test]
fn a_replay_replaces_the_values_of_the_one_before() {
    let site = Site::new(Kind::Embedded);
    replay(&site, [seen("al", "lab")]);
    replay(&site, [seen("bo", "hall")]);
    assert_eq!(rooms(&site), ["bo hall"]);
}

#[test]
fn a_running_and_a_stopped_gateway_list_only_the_values_that_it_still_holds() {
    let mut site = Site::new(Kind::Embedded);
    let (gateway, mut client) = site.start(ROOMS);
    for subject in ["al", "bo", "cy"] {
        client.send(seen(subject, "lab"));
        client.next(&format!("context/room/{subject}"));
    }
    assert_eq!(client.next("context/room/al"), Value::Null);
    assert_eq!(rooms(&site), ["bo lab", "cy lab"]);
    gateway.stop(Signal::TERM);
    assert_eq!(rooms(&site), ["bo lab", "cy lab"]);
}

#[test]
fn a_shadow_rules_alert_is_listed_as_suppressed_and_explained() {
    let site = Site::new(Kind::Embedded);
    replay(&site, [seen("al", "lab")]);
    assert!(run(&site, "alerts list").printed().contains("active, suppressed"));
    let id = site.alerts("list")[0]["id"].as_str().unwrap().to_owned();
    let tree = run(&site, &format!("alerts explain {id}")).printed();
    assert!(tree.contains("suppressed") && tree.contains("seen  al  in lab"), "{tree}");
}

#[test]
fn a_shadow_rules_alert_is_never_published_even_at_a_start() {
    let config = r#"
        stability.window = "50ms"
        rules.trial = { match = "seen", alert = {}, shadow = true }
        rules.witness = { match = "seen", alert = {} }
    "#;
    let mut site = Site::new(Kind::Embedded);
    let (gateway, mut client) = site.start(config);
    client.send(seen("al", "lab"));
    client.next("active/witness/al");
    gateway.stop(Signal::TERM);
    assert!(!client.has_had("trial"));

    let (_gateway, mut client) = site.start(config);
    client.next("active/witness/al");
    client.send(seen("bo", "lab"));
    client.next("active/witness/bo");
    assert!(!client.has_had("trial"));
}
