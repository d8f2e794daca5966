//! An external broker that is away, and one that keeps messages for a gateway that is.

use std::time::Duration;

use rustix::process::Signal;
use serde_json::json;

use super::rig::{Client, Relay, SMOKE, Site, in_millis};

with_brokers!(external:
    the_gateway_waits_for_its_broker_and_outlives_it,
    an_alert_that_cannot_be_published_waits_even_through_a_kill,
    the_brokers_backlog_is_not_late_and_raises_no_false_alarm,
    a_subscription_of_an_earlier_configuration_brings_no_copies,
);

fn the_gateway_waits_for_its_broker_and_outlives_it(mut site: Site) {
    let mut gateway = site.launch(SMOKE, site.port.number).once_it_logs("waiting for the broker");
    site.start_broker();
    let mut client = site.client_once_online();
    client.send(json!({"type": "smoke", "zone": "lab"}));
    let raised = client.next("alerts/smoke");

    site.kill_broker();
    gateway.logs("lost the connection");
    site.start_broker();
    let mut client = site.client_once_online();
    assert_eq!(client.next("active/smoke/lab")["id"], raised["id"]);
    client.send(json!({"type": "smoke", "zone": "hall"}));
    client.next("active/smoke/hall");

    site.kill_broker();
    gateway.stop(Signal::TERM);
}

fn an_alert_that_cannot_be_published_waits_even_through_a_kill(mut site: Site) {
    site.start_broker();
    let relay = Relay::deaf_to_outputs(site.port.number);
    let mut gateway = site.launch(SMOKE, relay.port).once_it_logs("ready");
    let mut client = Client::connect(site.port.number);
    client.send(json!({"type": "smoke", "zone": "lab"}));
    gateway.logs("alert.raised");
    let stored = site.alerts("list");
    drop(gateway);

    let (_gateway, _) = site.start(SMOKE);
    assert_eq!(client.next("alerts/smoke")["id"], stored[0]["id"]);
}

fn the_brokers_backlog_is_not_late_and_raises_no_false_alarm(mut site: Site) {
    let config = r#"
        stability.window = "50ms"
        rules.ajar = { match = "open -> not close for 6s", by = "zone", late = "accept", alert = {} }
    "#;
    let (gateway, mut client) = site.start(config);
    let closed = in_millis(5_900);
    client.send(json!([{"type": "open", "zone": "hall"}, {"type": "open", "zone": "lab"}]));
    client.publish("weir/main/in/test", "{ to know when it has come");
    client.next("rejected");
    gateway.stop(Signal::TERM);
    client.last_counts();

    client.send(json!({"type": "close", "zone": "hall", "time": closed}));
    // Both deadlines pass while the gateway is down.
    std::thread::sleep(Duration::from_millis(6_200));
    let (gateway, _) = site.start(config);
    assert_eq!(client.next("alerts/ajar")["zone"], "lab");
    gateway.stop(Signal::TERM);
    assert_eq!(client.last_counts()["late"], 0);
}

fn a_subscription_of_an_earlier_configuration_brings_no_copies(mut site: Site) {
    let config = |topic| format!("{SMOKE}\nsources.s = {{ topic = '{topic}', type = 'smoke' }}");
    site.start(&config("lab/#")).0.stop(Signal::TERM);
    for (topic, forget) in [("lab/+", false), ("+/1", true)] {
        if forget {
            std::fs::remove_dir_all(site.path("weir-data")).unwrap();
        }
        let (gateway, mut client) = site.start(&config(topic));
        client.publish("lab/1", "{}");
        client.publish("weir/main/in/test", "{ to know when it has come");
        client.next("rejected");
        gateway.stop(Signal::TERM);
        assert_eq!(client.last_counts()["received"], 2, "{topic}");
    }
}
