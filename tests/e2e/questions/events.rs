use serde_json::json;

use super::{Gateway, column};
use crate::live::rig::in_millis;

const LEVELS: &str = r#"
    filters.sane = { plugin = "transform", on = "heat", keep = "value < 999" }
    rules.hot = { match = "heat(value > 35)", emit = "hot", publish = false }
    rules.fire = { match = "hot -> smoke", within = "1h", emit = "fire", alert = {} }
"#;

#[test]
fn inputs_and_outputs_are_listed_newest_first() {
    let events = json!([
        {"type": "heat", "value": 36, "zone": "lab"},
        {"type": "heat", "value": 999, "source": "broken"},
        {"type": "unwanted", "subject": "\u{1b}[2J", "time": in_millis(-3_600_000)},
    ]);
    let mut gateway = Gateway::after(LEVELS, events);
    let all = gateway.objects("events list --limit 0");
    let types = json!(["marker.seen", "marker", "heat", "hot", "heat", "unwanted"]);
    assert_eq!(column(&all, "type"), types);
    assert_eq!(all[3]["causes"], json!([all[4]["id"]]));
    assert_eq!(all[2]["dropped_by"], "sane");
    assert!(!gateway.run("events list").printed().contains('\x1b'));

    gateway.stop();
    for (flags, rows) in [
        ("--limit 100", 0..6),
        ("--limit 2", 0..2),
        ("--type marker.*", 0..1),
        ("--source broken", 2..3),
        ("--zone lab", 3..5),
        ("--late", 5..6),
        ("--since 30m", 0..5),
        ("--until 30m --late", 5..6),
    ] {
        assert_eq!(gateway.objects(&format!("events list {flags}")), all[rows], "{flags}");
    }
}

#[test]
fn any_event_is_explained_by_the_id_that_alerts_show() {
    let events = json!([{"type": "heat", "value": 36}, {"type": "smoke"}, {"type": "unwanted"}]);
    let mut gateway = Gateway::after(LEVELS, events);
    let alert = gateway.client.next("alerts/fire");
    let explain = |id: &str| gateway.objects(&format!("events explain {id}")).remove(0);

    let hot = explain(&alert["causes"][0].as_str().unwrap()[..8]);
    assert_eq!((&hot["type"], &hot["causes"][0]["data"]["value"]), (&json!("hot"), &json!(36)));
    assert!(hot["rule_text"].as_str().unwrap().contains("value > 35"));
    let smoke = explain(alert["causes"][1].as_str().unwrap());
    assert_eq!(smoke["raw"]["payload"], r#"{"type":"smoke"}"#);
    assert_eq!(explain(alert["id"].as_str().unwrap())["alert"]["rule"], "fire");
    let unwanted = gateway.objects("events list --type unwanted").remove(0);
    assert_eq!(explain(unwanted["id"].as_str().unwrap())["raw"]["topic"], "weir/main/in/test");
    assert_eq!(gateway.run("events explain nothing").status, Some(1));
}
