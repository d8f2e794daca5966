//! Messages that come too late, cannot be read or are too large, and what they must not cost.

use rustix::process::Signal;
use serde_json::json;

use super::rig::{Kind, SMOKE, Site, in_millis};

with_brokers!(any:
    late_and_unreadable_messages_are_published_with_their_cause,
    what_is_too_large_or_deep_is_rejected_on_a_connection_that_stays,
);

fn late_and_unreadable_messages_are_published_with_their_cause(mut site: Site) {
    let (gateway, mut client) = site.start(SMOKE);
    client.send(json!({"type": "smoke", "zone": "lab", "time": in_millis(-120_000)}));
    assert_eq!(client.next("late")["zone"], "lab");
    assert_eq!(client.next("alerts/smoke")["late"], true);

    client.publish("weir/main/in/broken", r#"{"type": smoke"#);
    let rejected = client.next("rejected");
    assert_eq!(rejected["topic"], "weir/main/in/broken");
    assert_eq!(rejected["excerpt"], r#"{"type": smoke"#);
    assert!(rejected["reason"].as_str().unwrap().contains("JSON"), "{rejected}");

    gateway.stop(Signal::TERM);
    let counts = json!({"received": 2, "events": 1, "late": 1, "rejected": 1, "duplicates": 0, "dropped": 0});
    assert_eq!(client.last_counts(), counts);
}

fn what_is_too_large_or_deep_is_rejected_on_a_connection_that_stays(mut site: Site) {
    let (gateway, mut client) = site.start(SMOKE);
    for len in [(1 << 20) + 1, 20 << 20, 100 << 20] {
        client.publish("weir/main/in/camera", vec![b'x'; len]);
        let reason = client.next("rejected")["reason"].to_string();
        assert!(reason.contains(&len.to_string()) && reason.contains("1 MiB"), "{reason}");
    }
    client.publish("weir/main/in/deep", "[".repeat(500_000));
    assert!(client.next("rejected")["reason"].to_string().contains("64"));

    client.send(json!({"type": "smoke", "zone": "z".repeat(100_000)}));
    assert_eq!(client.next("alerts/smoke")["type"], "alert.raised");
    let log = gateway.stop(Signal::TERM);
    assert!(!log.contains("lost the connection"), "{log}");
    assert_eq!(client.last_counts()["rejected"], 4);
}

#[test]
fn every_late_event_of_a_flood_is_published_or_counted() {
    let mut site = Site::new(Kind::Embedded);
    let (_gateway, mut client) = site.start(SMOKE);
    client.send(json!(vec![json!({"type": "t", "time": in_millis(-120_000)}); 1000]));
    let (mut published, mut left_out) = (0, 0);
    while published + left_out < 1000 {
        left_out += client.next("late")["left_out"].as_u64().unwrap_or(0);
        published += 1;
    }
    assert_eq!((published, left_out), (101, 899));
}

#[test]
fn no_topic_brings_the_embedded_broker_down() {
    let mut site = Site::new(Kind::Embedded);
    let (_gateway, mut client) = site.start(SMOKE);
    for (zone, levels) in [("deep", "/".repeat(60_000)), ("dollar", "/$state".to_owned())] {
        let event = json!({"type": "smoke", "zone": zone, "source": "detector"});
        client.retain(&format!("weir/main/in{levels}"), &event.to_string());
        assert_eq!(client.next("alerts/smoke")["zone"], zone);
    }
}
