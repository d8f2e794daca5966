//! `weir config` and `weir plugin`, on the gateway's machine and from another.

use std::fs;

use rustix::process::Signal;
use serde_json::{Value, json};
use weir::store::ledger::{Ledger, Pending, Request};

use super::{OPEN, PLUGIN};
use crate::live::rig::{Client, Kind, SMOKE, Site};

with_brokers!(any: changes_go_through_a_broker);

fn changes_go_through_a_broker(mut site: Site) {
    let (_gateway, mut client) = site.start(&format!("{OPEN}{SMOKE}"));
    fs::write(site.path("counter.wasm"), PLUGIN).unwrap();
    let url = format!("mqtt://127.0.0.1:{}", site.port.number);
    let run = |args: &[&str]| site.try_run(&[args, &["--broker", &url, "--data", "none"]].concat());

    assert!(run(&["plugin", "push", "counter.wasm"]).unwrap().contains("revision 2"));
    let (status, complaint) = run(&["config", "set", "rules/c", "plugin = 'conter'"]).unwrap_err();
    assert!(status == 2 && complaint.contains("did you mean \"counter\""), "{complaint}");
    run(&["config", "set", "rules/c", "plugin = 'counter'\nemit = 'counted'"]).unwrap();
    run(&["config", "remove", "rules/c"]).unwrap();
    assert!(run(&["config", "rollback"]).unwrap().contains("revision 5 is"));
    client.send(json!({"type": "anything"}));
    client.next("events/counted");
}

#[test]
fn what_is_in_force_is_shown_and_exported_whether_the_gateway_runs_or_not() {
    let mut site = Site::new(Kind::Embedded);
    let (gateway, _) = site.start(SMOKE);
    fs::write(site.path("counter.wasm"), PLUGIN).unwrap();
    site.try_run(&["plugin", "push", "counter.wasm"]).unwrap();
    let rule = r#"{"plugin": "counter", "alert": {"message": "\u001b[2J \"é\""}}"#;
    site.try_run(&["config", "set", "rules.count", rule]).unwrap();
    site.try_run(&["config", "set", "devices/floor1/door", "zone = 'hall'"]).unwrap();
    site.try_run(&["config", "remove", "devices/floor1/door"]).unwrap();
    gateway.stop(Signal::TERM);

    let history = site.try_run(&["config", "history", "--format", "json"]).unwrap();
    let history: Vec<Value> = history.lines().map(|line| line.parse().unwrap()).collect();
    assert_eq!(history[0]["removed"], json!(["devices/floor1/door"]));
    assert_eq!(history[2]["added"], json!(["rules/count"]));
    let shown = site.try_run(&["config", "get", "rules/count"]).unwrap();
    assert!(shown.contains(r#"alert = { message = "\u001b[2J \"é\"" }"#), "{shown}");

    fs::write(site.path("all.toml"), site.try_run(&["config", "export"]).unwrap()).unwrap();
    assert!(site.try_run(&["check", "all.toml"]).unwrap().contains("2 rules"));
    let (status, complaint) = site.try_run(&["config", "rollback"]).unwrap_err();
    assert!(status == 1 && complaint.contains("no gateway is running"), "{complaint}");
}

#[test]
fn rollbacks_go_on_backwards_and_a_rule_that_comes_back_alarms_of_what_still_holds() {
    let mut site = Site::new(Kind::Embedded);
    let (_gateway, mut client) = site.start("stability.window = '50ms'");
    client.set("rules/door", "match = 'first contact(open)'\nalert = {}");
    client.send(json!({"type": "contact", "open": true}));
    client.next("alerts/door");
    client.set("rules/door", "");
    assert_eq!(client.next("alerts/door")["type"], "alert.cleared");

    for (revision, change) in [(2, "alert.raised"), (1, "alert.cleared")] {
        let said = site.try_run(&["config", "rollback"]).unwrap();
        assert!(said.contains(&format!("back to revision {revision};")), "{said}");
        assert_eq!(client.next("alerts/door")["type"], change);
    }
}

#[test]
fn a_request_that_a_crash_cut_short_keeps_the_rights_of_its_sender() {
    let mut site = Site::new(Kind::Embedded);
    site.start("").0.stop(Signal::TERM);
    site.start(SMOKE).0.stop(Signal::TERM);
    let request = Request { levels: "command/rollback".into(), payload: "{}".into() };
    let pending = [false, true].map(|is_local| Pending { request: request.clone(), is_local });
    Ledger::of(&site.path("weir-data")).add_requests(0, &pending).unwrap();

    let mut gateway = site.launch(SMOKE, site.port.number);
    gateway.logs("only a command on the gateway's own machine");
    gateway.logs("revision 3 is in force (rollback to 1)");
}

#[test]
fn a_mistyped_removal_is_refused_each_time_and_leaves_no_trace() {
    let mut site = Site::new(Kind::Embedded);
    let (_gateway, _) = site.start(SMOKE);
    for _ in 0..2 {
        let (_, complaint) = site.try_run(&["config", "remove", "rules/smoek"]).unwrap_err();
        assert!(complaint.contains("did you mean \"rules/smoke\""), "{complaint}");
    }
    assert!(!site.try_run(&["config", "get"]).unwrap().contains("smoek"));
}

#[test]
fn only_a_change_that_passes_replaces_what_the_broker_retains() {
    let mut site = Site::new(Kind::Embedded);
    let (_gateway, mut client) = site.start("");
    let (topic, url) = ("weir/main/config/rules/a", format!("127.0.0.1:{}", site.port.number));
    client.retain(topic, "match = 'a'");
    for (table, retained) in [("mach = 'b'", "match = 'a'"), ("match = 'c'", "match = 'c'")] {
        let done = site.try_run(&["config", "set", "rules/a", table, "--broker", &url]);
        assert_eq!(done.is_ok(), table == retained);
        let mut newcomer = Client::mute(site.port.number);
        newcomer.subscribe(topic);
        assert_eq!(newcomer.next_on(topic).payload, retained);
    }
    let astray = site.try_run(&["config", "remove", "rules/a", "--broker", &url, "--name", "mian"]);
    assert!(astray.unwrap_err().1.contains("is --name right?"));
}
