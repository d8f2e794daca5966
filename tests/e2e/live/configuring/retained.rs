//! A configuration that a broker keeps, and gives in any order.

use rustix::process::Signal;
use serde_json::json;

use super::{OPEN, PLUGIN, assert_refused, revision};
use crate::live::rig::{Client, Kind, Site};

with_brokers!(external: retained_items_are_one_change_and_a_reconnect_does_not_undo_a_rollback);

fn retained_items_are_one_change_and_a_reconnect_does_not_undo_a_rollback(mut site: Site) {
    site.start_broker();
    let mut client = Client::connect(site.port.number);
    client.retain("weir/main/config/site", "mode = 'night'");
    client.retain("weir/main/config/modes/night", "rules.door.emit = 'intruder'");
    client.retain("weir/main/config/rules/door", "match = 'door'\nemit = 'visitor'");
    client.retain("weir/main/config/rules/bad", "match = '->'");
    client.retain("weir/main/config/stability", "window = '50ms'");
    let (gateway, mut client) = site.start(OPEN);
    for item in ["site", "modes/night", "rules/door", "stability"] {
        assert_eq!(revision(client.next(&format!("applied/{item}"))), 2, "{item}");
    }
    assert_refused(&client.next("applied/rules/bad"), "rules.bad.match");
    client.send(json!({"type": "door"}));
    client.next("events/intruder");

    client.retain("weir/main/config/rules/door", "match = 'gate'\nemit = 'visitor'");
    assert_eq!(revision(client.next("applied/rules/door")), 3);
    assert_eq!(revision(client.command("rollback", json!({}))), 4);
    gateway.stop(Signal::TERM);

    let (_gateway, mut client) = site.start(OPEN);
    assert_eq!(revision(client.set("zones/after-the-replay", "{}")), 5);
    client.send(json!({"type": "door"}));
    client.next("events/intruder");
}

#[test]
fn a_rule_that_comes_before_its_plugin_waits_for_it_even_through_a_restart() {
    let mut site = Site::new(Kind::Embedded);
    let (gateway, mut client) = site.start("stability.window = '50ms'");
    let answer = client.set("rules/count", "plugin = 'counter'\nemit = 'counted'");
    assert_eq!((&answer["ok"], &answer["waits_for"]), (&json!(false), &json!("plugins/counter")));
    gateway.stop(Signal::TERM);

    let (_gateway, mut client) = site.start("stability.window = '50ms'");
    assert_eq!(revision(client.set("plugins/counter", PLUGIN)), 2);
    while client.next("applied/rules/count")["ok"] == false {}
    client.send(json!({"type": "anything"}));
    client.next("events/counted");
    assert_refused(&client.set("plugins/counter", ""), "rules.count");
}

#[test]
fn a_source_that_is_added_gets_what_the_embedded_broker_retains_if_it_wants_that() {
    let mut site = Site::new(Kind::Embedded);
    let (_gateway, mut client) = site.start("rules.r = { match = 'level', emit = 'seen' }");
    client.retain("tank/1", "7");
    revision(client.set("sources/s", "topic = 'tank/+'\ntype = 'level'\nretained = true"));
    assert_eq!(client.next("events/seen")["source"], "tank/1");
}
