use serde_json::json;

use super::Gateway;
use crate::live::rig::in_millis;

const RULE: &str = r#"rules.busy = { plugin = "window", on = "e", over = "1h", emit = "n" }"#;

#[test]
fn it_shows_sources_silences_own_alerts_and_what_each_rule_costs() {
    let wrong = json!({"type": "e", "source": "fast\u{1b}", "time": in_millis(7_200_000)});
    let mut gateway = Gateway::after(RULE, json!([wrong]));
    let small = gateway.objects("status")[0]["rules"][0]["usage"]["state_bytes"].as_u64();
    gateway.run("alerts silence --zone lab --for 1h").printed();
    gateway.feed(json!([{"type": "e"}, {"type": "e"}]));

    let status = gateway.objects("status").remove(0);
    assert_eq!([&status["state"], &status["process"]], ["online", "running"]);
    assert_eq!(status["counts"]["events"], 5);
    assert_eq!(status["alerts"][0]["rule"], "weir.clock");
    assert_eq!(status["silences"][0]["zone"], "lab");
    let usage = &status["rules"][0]["usage"];
    assert!(usage["busy"].as_f64() > Some(0.0) && usage["state_bytes"].as_u64() > small, "{usage}");
    assert_eq!(usage["inputs"], 3);
    let table = gateway.run("status").printed();
    assert!(table.contains(" ahead\n") && table.contains("window 50ms") && !table.contains('\x1b'));
    assert!(gateway.run("status --format csv").printed().contains("\ncounts.events,5\n"));

    gateway.stop();
    let last = gateway.objects("status").remove(0);
    assert_eq!([&last["state"], &last["process"]], ["offline", "stopped"]);
    assert_eq!(last["counts"], status["counts"]);
    assert!(gateway.run("status").printed().contains("its last clean stop"));
}

#[test]
fn after_a_kill_it_says_so_and_the_input_is_still_there() {
    let mut gateway = Gateway::after(RULE, json!([{"type": "e"}]));
    gateway.process = None;
    assert!(gateway.run("status").printed().contains("it was killed"));
    assert_eq!(gateway.objects("events list --type e").len(), 1);
}
