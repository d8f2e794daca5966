//! A gateway that is changed while it runs.

mod busy;
mod commands;
mod refused;
mod response;
mod retained;

use std::fs;

use rustix::process::Signal;
use serde_json::{Value, json};

use super::rig::{Client, Kind, Process, SMOKE, Site};

with_brokers!(any: a_site_is_set_up_through_mqtt_alone_and_survives_a_restart);

const OPEN: &str = "gateway.control = 'all'\n";
const PLUGIN: &[u8] = include_bytes!("../../../fixtures/unruly.wasm");

/// Starts a gateway with no rules. Only on another's broker does it need a file, to let MQTT in.
fn start_bare(site: &mut Site) -> (Process, Client) {
    if site.kind != Kind::Embedded {
        return site.start(OPEN);
    }
    let mut run = site.weir(&format!("run --listen {}", site.port.number));
    (Process::start(&mut run).once_it_logs("ready"), site.client_once_online())
}

#[track_caller]
fn revision(answer: Value) -> u64 {
    assert_eq!(answer["ok"], true, "{answer}");
    answer["revision"].as_u64().unwrap()
}

#[track_caller]
fn assert_refused(answer: &Value, reason: &str) {
    let error = answer["error"].as_str().unwrap_or_default();
    assert!(answer["ok"] == false && error.contains(reason), "{answer}");
}

fn a_site_is_set_up_through_mqtt_alone_and_survives_a_restart(mut site: Site) {
    let (gateway, mut client) = start_bare(&mut site);
    let zone = r#"{"circle": {"x": 0, "y": 0, "radius": 5}, "floor": 2}"#;
    let source = "topic = 'beds/{source}'\ntype = 'fall'\nposition = '{at}'";
    let rule = json!({
        "plugin": "counter",
        "on": "fall",
        "by": "zone",
        "emit": "counted",
        "data": {"seen": "{seen}"},
        "alert": {"message": "fall {seen} on floor {zone.floor}", "latch": true},
    });
    assert_eq!(revision(client.set("stability", "window = '50ms'")), 2);
    assert_eq!(revision(client.set("zones/ward", zone)), 3);
    assert_eq!(revision(client.set("sources/beds", source)), 4);
    assert_eq!(revision(client.set("plugins/counter", PLUGIN)), 5);
    assert_eq!(revision(client.set("rules/fall", rule.to_string())), 6);

    let fall = r#"{"at": {"x": 1, "y": 1}}"#;
    client.publish("beds/7", fall);
    let raised = client.next("alerts/fall");
    assert_eq!(raised["data"]["message"], "fall 1 on floor 2");
    assert_eq!(
        client.command("ack", json!({"alert": raised["id"], "by": "night shift"}))["ok"],
        true
    );
    assert_eq!(client.next("alerts/fall")["type"], "alert.acked");
    gateway.stop(Signal::TERM);

    let (_gateway, mut client) = start_bare(&mut site);
    assert_eq!(revision(client.next("applied/rules/fall")), 6);
    assert_eq!(client.next("active/fall/ward")["id"], raised["id"]);
    assert!(site.alerts("list --active")[0]["acked"].is_string());
    client.publish("beds/7", fall);
    let counted = client.next("events/counted");
    assert_eq!((&counted["zone"], &counted["data"]["seen"]), (&json!("ward"), &json!(2)));
}

#[test]
fn sighup_applies_edited_files_and_a_faulty_one_changes_nothing() {
    let mut site = Site::new(Kind::Embedded);
    let (mut gateway, mut client) = site.start(SMOKE);
    fs::write(site.path("weir.toml"), "rules.flood = { mtach = 'flood' }").unwrap();
    gateway.signal(Signal::HUP);
    assert!(gateway.logs("revision 1 stays").contains("weir.toml:1"));
    client.send(json!({"type": "smoke", "zone": "lab"}));
    client.next("alerts/smoke");

    let flood = "sources.f = { topic = 'drain', type = 'flood' }\nrules.flood = { match = 'flood', alert = {} }";
    fs::write(site.path("weir.toml"), format!("{SMOKE}\n{flood}\nstorage.sync = '2s'")).unwrap();
    gateway.signal(Signal::HUP);
    gateway.logs("[storage] has changed, and that takes a restart");
    gateway.logs("revision 2 is in force");
    client.publish("drain", "1");
    client.next("alerts/flood");
    assert_eq!(site.alerts("list --active").len(), 2);
}

#[test]
fn an_item_overrides_the_files_until_it_is_removed() {
    let mut site = Site::new(Kind::Embedded);
    let (_gateway, mut client) = site.start(SMOKE);
    assert_refused(&client.set("rules/smoke", ""), "defined at weir.toml:3");
    let answer = client.set("rules/smoke", "match = 'smoke'\nemit = 'puff'");
    assert!(answer["warnings"][0].as_str().unwrap().contains("overrides"), "{answer}");
    client.send(json!({"type": "smoke", "zone": "lab"}));
    client.next("events/puff");

    assert_eq!(revision(client.set("rules/smoke", "")), 3);
    client.send(json!({"type": "smoke", "zone": "hall"}));
    assert_eq!(client.next("alerts/smoke")["zone"], "hall");
}

#[test]
fn an_item_that_edited_files_no_longer_allow_does_not_keep_the_gateway_from_starting() {
    let mut site = Site::new(Kind::Embedded);
    let (gateway, mut client) = site.start(SMOKE);
    revision(client.set("modes/drill", "rules.smoke.enabled = false"));
    gateway.stop(Signal::TERM);
    let (_gateway, mut client) = site.start("");
    assert_refused(&client.next("applied/modes/drill"), "set aside");
}

#[test]
fn a_change_that_was_acknowledged_survives_a_kill() {
    let mut site = Site::new(Kind::Embedded);
    let (gateway, mut client) = site.start("");
    for zone in 0..20 {
        client.publish(&format!("weir/main/config/zones/z{zone}"), "{}");
    }
    drop(gateway);
    let (_gateway, mut client) = site.start("");
    assert_eq!(revision(client.next("applied/zones/z19")), 21);
}
