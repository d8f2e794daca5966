//! An operator who acknowledges, clears and silences alerts.

use std::fs;

use rustix::process::Signal;
use serde_json::json;

use super::rig::{Kind, SMOKE, Site};

#[test]
fn the_start_of_an_id_is_enough_here_and_through_the_broker() {
    let mut site = Site::new(Kind::Embedded);
    let (_gateway, mut client) = site.start(SMOKE);
    client.send(json!({"type": "smoke", "zone": "lab"}));
    let id = client.next("active/smoke/lab")["id"].as_str().unwrap().to_owned();

    site.try_run(&["alerts", "ack", &id[..5], "--by", "porter", "--note", "toast"]).unwrap();
    let active = client.next("active/smoke/lab");
    assert_eq!((&active["id"], &active["data"]["acked"]), (&json!(id), &json!(true)));
    let url = format!("127.0.0.1:{}", site.port.number);
    site.try_run(&["alerts", "clear", &id[..5], "--broker", &url, "--data", "none"]).unwrap();
    let alert = &site.alerts("list")[0];
    assert!(alert["acked_by"] == "porter" && alert["cleared"].is_string(), "{alert}");

    let (status, complaint) = site.try_run(&["alerts", "ack", "xyz"]).unwrap_err();
    assert!(status == 1 && complaint.contains("no alert has an id"), "{complaint}");
}

#[test]
fn an_alert_that_has_cleared_can_still_be_acknowledged() {
    let mut site = Site::new(Kind::Embedded);
    let (_gateway, mut client) = site.start(SMOKE);
    client.send(json!({"type": "smoke", "zone": "lab"}));
    client.send(json!({"type": "smoke.gone", "zone": "lab"}));
    let id = client.next("alerts/smoke")["id"].clone();
    client.next("alerts/smoke");
    assert_eq!(site.alerts("list --unacked").len(), 1);
    assert_eq!(client.command("ack", json!({"alert": id}))["ok"], true);
    assert_eq!((site.alerts("list --unacked").len(), site.alerts("list --active").len()), (0, 0));
}

#[test]
fn a_silence_survives_a_kill_and_what_it_kept_back_is_announced_at_its_end() {
    let mut site = Site::new(Kind::Embedded);
    let (gateway, _) = site.start(SMOKE);
    let silence = |site: &Site, rule, span| {
        site.try_run(&["alerts", "silence", "--rule", rule, "--for", span])
    };
    assert!(silence(&site, "smok", "1h").unwrap_err().1.contains("did you mean \"smoke\""));
    silence(&site, "smoke", "1h").unwrap();
    drop(gateway);

    let (_gateway, mut client) = site.start(SMOKE);
    client.send(json!({"type": "smoke", "zone": "lab"}));
    while site.alerts("list").is_empty() {}
    assert_eq!(site.alerts("list")[0]["suppressed"], true);
    silence(&site, "smoke", "0s").unwrap();
    assert_eq!(client.next("alerts/smoke")["type"], "alert.raised");
}

#[test]
fn a_retained_command_is_not_obeyed() {
    let mut site = Site::new(Kind::Embedded);
    let (_gateway, mut client) = site.start(SMOKE);
    client.retain("weir/main/command/silence", r#"{"rule": "smoke", "for": "1h"}"#);
    assert_eq!(client.next("applied/command/silence")["ok"], false);
    client.send(json!({"type": "smoke", "zone": "lab"}));
    client.next("alerts/smoke");
}

#[test]
fn the_gateways_own_alerts_are_handled_like_any_other() {
    let mut site = Site::new(Kind::Embedded);
    let (mut gateway, mut client) = site.start(SMOKE);
    let silence = |span| json!({"rule": "weir.config", "for": span});
    assert_eq!(client.command("silence", silence("1h"))["ok"], true);
    fs::write(site.path("weir.toml"), "[rulez]").unwrap();
    gateway.signal(Signal::HUP);
    gateway.logs("stays");
    assert_eq!(client.command("silence", silence("0s"))["ok"], true);
    let id = client.next("alerts/weir.config")["id"].clone();
    assert!(site.alerts("list")[0]["suppressed_why"].as_str().unwrap().contains("silence"));

    for (verb, change) in [("ack", "alert.acked"), ("clear", "alert.cleared")] {
        assert_eq!(client.command(verb, json!({"alert": id, "by": "it"}))["ok"], true);
        let told = client.next("alerts/weir.config");
        assert_eq!((&told["type"], &told["data"]["by"]), (&json!(change), &json!("it")));
    }
}
