//! A gateway that is stopped or killed, and started again.

use rustix::process::Signal;
use serde_json::json;

use super::rig::{Kind, Process, SMOKE, Site};

with_brokers!(any:
    a_clean_stop_keeps_what_was_waiting_and_active,
    a_kill_keeps_what_was_waiting_and_active,
);

const BURGLARY: &str =
    r#"rules.burglary = { match = "glass -> motion", within = "1h", alert = {} }"#;

fn a_clean_stop_keeps_what_was_waiting_and_active(site: Site) {
    restart(site, |gateway| drop(gateway.stop(Signal::TERM)));
}

fn a_kill_keeps_what_was_waiting_and_active(site: Site) {
    restart(site, drop);
}

fn restart(mut site: Site, end: impl Fn(Process)) {
    let (gateway, mut client) = site.start(&format!("{SMOKE}\n{BURGLARY}"));
    client.send(json!({"type": "glass", "id": "pane"}));
    client.send(json!({"type": "flood"}));
    client.send(json!({"type": "smoke", "zone": "lab"}));
    let smoke = client.next("alerts/smoke");
    end(gateway);
    if site.kind != Kind::Embedded {
        client.status_once(|status| status["state"] == "offline");
    }

    // The new rule must not see the flood from before its time.
    let edited = format!("{SMOKE}\n{BURGLARY}\nrules.flood = {{ match = 'flood', alert = {{}} }}");
    let (gateway, mut client) = site.start(&edited);
    assert_eq!(client.next("active/smoke/lab")["id"], smoke["id"]);
    client.send(json!({"type": "flood", "id": "second"}));
    assert_eq!(client.next("alerts/flood")["causes"], json!(["second"]));
    client.send(json!({"type": "motion", "id": "step"}));
    assert_eq!(client.next("alerts/burglary")["causes"], json!(["pane", "step"]));
    end(gateway);

    // A third start runs the journal under both configurations.
    let (_gateway, _) = site.start(&edited);
    let rules: Vec<_> = site.alerts("list").iter().map(|alert| alert["rule"].clone()).collect();
    assert_eq!(rules, ["burglary", "flood", "smoke"]);
}

#[test]
fn what_was_delivered_and_stored_is_not_published_again() {
    let mut site = Site::new(Kind::OtherWeir);
    let (gateway, mut client) = site.start(SMOKE);
    client.send(json!({"type": "smoke", "zone": "lab"}));
    client.next("alerts/smoke");
    gateway.stop(Signal::TERM);

    let (_gateway, _) = site.start(SMOKE);
    client.send(json!({"type": "smoke", "zone": "hall"}));
    assert_eq!(client.next("alerts/smoke")["zone"], "hall");
}

#[test]
fn an_acknowledged_message_survives_a_kill_inside_the_window() {
    let mut site = Site::new(Kind::Embedded);
    let config = format!("storage.sync = 'always'\n{}", SMOKE.replace("50ms", "2s"));
    let (gateway, mut client) = site.start(&config);
    client.send(json!({"type": "smoke", "zone": "lab"}));
    drop(gateway);
    let (_gateway, mut client) = site.start(&config);
    assert_eq!(client.next("active/smoke/lab")["data"]["count"], 1);
}

#[test]
fn a_context_is_retained_and_published_again_at_a_start() {
    let mut site = Site::new(Kind::Embedded);
    let config = r#"
        stability.window = "50ms"
        rules.where = { match = "seen", context = { name = "room", key = "{subject}", value = "{zone}" } }
    "#;
    let (gateway, mut client) = site.start(config);
    client.send(json!({"type": "seen", "subject": "pump-4", "zone": "lab"}));
    let context = client.next("context/room/pump-4");
    assert_eq!(context["data"]["value"], "lab");
    gateway.stop(Signal::TERM);
    let (_gateway, mut client) = site.start(config);
    assert_eq!(client.next("context/room/pump-4"), context);
}

#[test]
fn the_alerts_of_a_removed_rule_are_cleared() {
    let mut site = Site::new(Kind::OtherWeir);
    let (gateway, mut client) = site.start(SMOKE);
    client.send(json!({"type": "smoke", "zone": "lab"}));
    client.next("alerts/smoke");
    gateway.stop(Signal::TERM);

    let (_gateway, _) = site.start("");
    assert_eq!(client.next("alerts/smoke")["type"], "alert.cleared");
    assert_eq!(site.alerts("list --active").len(), 0);
}

#[test]
fn an_edited_rule_is_warmed_up_at_a_start_and_again_when_the_journal_is_run() {
    let config = |within: &str| format!("{SMOKE}\n{}", BURGLARY.replace("1h", within));
    let mut site = Site::new(Kind::Embedded);
    let (gateway, mut client) = site.start(&config("1h"));
    client.send(json!({"type": "glass", "id": "pane"}));
    client.send(json!({"type": "smoke", "zone": "lab"}));
    client.next("alerts/smoke");
    drop(gateway);

    let (gateway, mut client) = site.start(&config("2h"));
    let rule = "match = 'glass -> motion'\nwithin = '3h'\nalert = {}";
    assert_eq!(client.set("rules/burglary", rule)["revision"], 3);
    drop(gateway);

    let (_gateway, mut client) = site.start(&config("2h"));
    client.send(json!({"type": "motion", "id": "step"}));
    assert_eq!(client.next("alerts/burglary")["causes"], json!(["pane", "step"]));
}
