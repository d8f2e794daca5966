//! From messages to events and alerts.

use rustix::process::Signal;
use serde_json::{Value, json};

use super::rig::{Client, Process, SMOKE, Site, in_millis};

with_brokers!(any:
    events_sent_out_of_order_raise_the_alert_of_their_true_order,
    a_deadline_falls_due_in_silence,
    an_alert_is_retained_under_its_key_until_it_clears,
    a_message_counts_once_and_the_gateways_own_never,
    cbor_and_a_last_will_are_inputs_too,
    a_rule_at_its_limit_says_so_in_an_alert_that_outlasts_a_restart,
    a_watch_misses_no_change_while_the_gateway_stops_and_starts,
    a_rule_is_explained_as_it_was_when_it_raised_the_alert,
);

fn events_sent_out_of_order_raise_the_alert_of_their_true_order(mut site: Site) {
    let (_gateway, mut client) = site.start(
        r#"
        stability.window = "5s"
        [rules.overheat]
        match = "ac.failure as f -> temperature(value > 35) as t"
        by = "zone"
        within = "1h"
        alert.message = "{zone} reached {t.value} after {f.source} failed"
        "#,
    );
    let now = in_millis(0);
    let failure =
        |zone, time| json!({"type": "ac.failure", "source": "ac-1", "zone": zone, "time": time});
    let heat =
        |zone, time| json!({"type": "temperature", "value": 36.5, "zone": zone, "time": time});
    // The hall was hot first and the lab failed first, and each is told the other way round.
    for event in
        [failure("hall", now + 1), heat("hall", now), heat("lab", now + 3), failure("lab", now + 2)]
    {
        client.send(event);
    }

    let raised = client.next("alerts/overheat");
    assert_eq!(raised["data"]["message"], "lab reached 36.5 after ac-1 failed");
    assert_eq!(site.alerts("list").len(), 1);
    let explain = format!("alerts explain {}", raised["id"].as_str().unwrap());
    let explained = String::from_utf8(site.weir(&explain).output().unwrap().stdout).unwrap();
    for shown in ["weir/main/in/test", r#"{"type":"ac.failure""#, r#"{"type":"temperature""#] {
        assert!(explained.contains(shown), "{explained}");
    }
}

fn a_deadline_falls_due_in_silence(mut site: Site) {
    let (_gateway, mut client) = site.start(
        r#"
        stability.window = "50ms"
        rules.ajar = { match = "door.open -> not door.close for 1s", by = "zone", emit = "door.ajar" }
        "#,
    );
    client.send(json!({"type": "door.open", "zone": "lab", "id": "opening"}));
    assert_eq!(client.next("events/door.ajar")["causes"], json!(["opening"]));
}

fn an_alert_is_retained_under_its_key_until_it_clears(mut site: Site) {
    let (_gateway, mut client) = site.start(SMOKE);
    let (zone, topic) = ("a/+/#\0", "active/smoke/a%2F%2B%2F%23%00");
    client.send(json!({"type": "smoke", "zone": zone}));
    let raised = client.next("alerts/smoke");
    client.next(topic);

    let mut dashboard = Client::connect(site.port.number);
    let mut active = dashboard.next(topic);
    assert_eq!((&active["id"], &active["zone"]), (&raised["id"], &json!(zone)));
    client.send(json!({"type": "smoke.gone", "zone": zone}));
    assert_eq!(client.next("alerts/smoke")["type"], "alert.cleared");
    while active != Value::Null {
        active = dashboard.next(topic);
    }
}

fn a_message_counts_once_and_the_gateways_own_never(mut site: Site) {
    let (gateway, mut client) = site.start(
        r##"
        stability.window = "50ms"
        sources.lab = { topic = ["lab/+/temp", "lab/bench/+"], type = "reading" }
        sources.rest = { topic = "#", except = ["lab/#", "weir/hub/#"], type = "other" }
        rules.echo = { match = "reading", emit = "echo", data = { value = "{value}" } }
        "##,
    );
    client.publish("lab/door", "wanted by no source");
    for value in [1, 2] {
        client.publish("lab/bench/temp", value.to_string());
        assert_eq!(client.next("events/echo")["data"]["value"], value);
    }
    gateway.stop(Signal::INT);
    assert_eq!(client.last_counts()["received"], 2);
}

fn cbor_and_a_last_will_are_inputs_too(mut site: Site) {
    let (_gateway, mut client) = site.start(SMOKE);
    let mut cbor = Vec::new();
    ciborium::into_writer(&json!({"type": "smoke", "zone": "lab"}), &mut cbor).unwrap();
    client.publish("weir/main/in/detector", cbor);
    assert_eq!(client.next("alerts/smoke")["zone"], "lab");
    Client::die(site.port.number, "weir/main/in/detector", r#"{"type":"smoke","zone":"hall"}"#);
    assert_eq!(client.next("alerts/smoke")["zone"], "hall");
}

fn a_rule_at_its_limit_says_so_in_an_alert_that_outlasts_a_restart(mut site: Site) {
    let config = r#"
        stability.window = "50ms"
        rules.pair = { match = "a -> b", by = "zone", within = "1h", emit = "pair", limits.keys = 1 }
        "#;
    let (gateway, mut client) = site.start(config);
    for (kind, zone) in [("a", "lab"), ("a", "hall"), ("b", "lab"), ("b", "hall")] {
        client.send(json!({"type": kind, "zone": zone}));
    }
    let raised = client.next("alerts/weir.limit");
    assert!(
        raised["data"]["message"].as_str().unwrap().starts_with("rules.pair: it holds too much")
    );
    assert_eq!(client.next("events/pair")["zone"], "hall");

    gateway.stop(Signal::TERM);
    let (_gateway, mut client) = site.start(config);
    assert_eq!(client.next("active/weir.limit/rules.pair")["id"], raised["id"]);
    assert_eq!(site.alerts("list --active").len(), 1);
}

fn a_watch_misses_no_change_while_the_gateway_stops_and_starts(mut site: Site) {
    let (gateway, mut client) = site.start(SMOKE);
    let smoke = |client: &mut Client, kind: &str, zone: &str| {
        client.send(json!({"type": kind, "zone": zone}));
        client.next("alerts/smoke");
    };
    smoke(&mut client, "smoke", "earlier");
    // A process is followed by its standard error, so the output goes there too.
    let weir = site.weir("alerts watch");
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", r#"exec "$@" >&2"#, "sh"]).arg(weir.get_program()).args(weir.get_args());
    shell.arg("--data").arg(site.path("weir-data"));
    let mut watch = Process::start(&mut shell).once_it_logs("Watching");
    let mut sees = |change: &str, zone: &str| {
        let line = watch.logs("smoke in ");
        assert!(line.contains(change) && line.contains(&format!("in {zone}:")), "{line:?}");
    };

    smoke(&mut client, "smoke", "lab\x1b[2J");
    smoke(&mut client, "smoke.gone", "lab\x1b[2J");
    gateway.stop(Signal::TERM);
    sees("raised", r"lab\u{1b}[2J");
    sees("cleared", r"lab\u{1b}[2J");

    let (gateway, mut client) = site.start(SMOKE);
    smoke(&mut client, "smoke", "hall");
    drop(gateway);
    let (_gateway, mut client) = site.start(SMOKE);
    client.send(json!({"type": "smoke.gone", "zone": "earlier"}));
    sees("raised", "hall");
    sees("cleared", "earlier");
}

fn a_rule_is_explained_as_it_was_when_it_raised_the_alert(mut site: Site) {
    let config = |limit| {
        format!(
            "stability.window = '50ms'\nrules.hot = {{ match = 't(value > {limit})', alert = {{}} }}"
        )
    };
    // The second start makes no new configuration, and drops the outputs of the first.
    for (limit, source) in [(35, "a"), (35, "b"), (38, "c")] {
        let (gateway, mut client) = site.start(&config(limit));
        client.send(json!({"type": "t", "value": 40, "source": source}));
        while client.next("alerts/hot")["source"] != source {}
        gateway.stop(Signal::TERM);
    }
    let alerts = site.alerts("list --rule hot");
    assert_eq!(alerts.len(), 3);
    for (alert, limit) in alerts.iter().zip([38, 35, 35]) {
        let tree = site.alerts(&format!("explain {}", alert["id"].as_str().unwrap()));
        let text = tree[0]["rule_text"].as_str().unwrap();
        assert!(text.starts_with("[rules.hot]") && text.contains(&format!("> {limit}")), "{text}");
    }
}
