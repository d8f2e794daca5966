//! Devices on one Mosquitto, the gateway on another, and a bridge between them that is cut.

use std::thread::sleep;

use serde_json::{Value, json};

use super::beds::{self, Beds, RULES};
use super::{check_retained_topics, counts, counts_at, from_manual};
use crate::live::rig::{Client, Kind, Line, Relay, SMOKE, Site, eventually, outage};

struct Outcome {
    counts: Value,
    blamed: Vec<String>,
}

/// One bed falls silent as the bridge is cut. Whatever the stability, each event counts once, the
/// gateway knows of no cut, and its retained topics cross the bridge.
fn cut_the_bridge(stability: &str) -> Outcome {
    let (mut site, mut ward) = (Site::new(Kind::Mosquitto), Site::new(Kind::Mosquitto));
    let (gateway, _) = site.start(&format!("{RULES}\n{stability}"));
    let relay = Relay::to(site.port.number);
    let bridge = from_manual(&[("broker.lan:1883", format!("127.0.0.1:{}", relay.port))]);
    ward.start_mosquitto(&format!("allow_anonymous true\n{bridge}"));
    ward.client_once_online();
    let beds = Beds::start(ward.port.number, &site);

    relay.set(Line::Reset);
    beds.silence_the_first();
    sleep(outage());
    // Mosquitto may send a message that comes while the bridge connects ahead of its queue.
    let sent = beds.stop().sent;
    relay.set(Line::Open);

    let counts = counts_at(&site, "events", sent);
    let blamed = beds::blamed(&site);
    assert_eq!(counts["events"], sent);
    assert!(site.alerts("list --rule weir.link").is_empty());
    check_retained_topics(gateway, ward.port.number);
    Outcome { counts, blamed }
}

#[test]
#[ignore = "needs mosquitto"]
fn a_cut_costs_nothing_to_a_gateway_that_waits_for_a_device_behind_the_bridge() {
    let Outcome { counts, blamed } =
        cut_the_bridge(&from_manual(&[("ward-clock", "bed-1".to_owned())]));
    assert_eq!(counts["late"], 0);
    assert_eq!(blamed, ["bed-0"]);
}

#[test]
#[ignore = "needs mosquitto"]
fn a_gateway_that_does_not_wait_loses_nothing_but_takes_a_cut_for_silence() {
    let Outcome { counts, blamed } = cut_the_bridge("stability.window = '500ms'");
    assert!(counts["late"].as_u64().unwrap() > beds::A_SECOND, "{counts}");
    assert_eq!(blamed, ["bed-0", "bed-1", "bed-2"]);
}

#[test]
#[ignore = "needs mosquitto"]
fn what_a_bridge_sends_again_counts_twice_unless_it_has_an_id() {
    let (mut site, mut ward) = (Site::new(Kind::Mosquitto), Site::new(Kind::Mosquitto));
    ward.start_broker();
    let mut device = Client::mute(ward.port.number);
    // This bridge fetches, since a relay can hold back only what goes towards the broker.
    let relay = Relay::to(ward.port.number);
    site.start_mosquitto(&format!(
        "allow_anonymous true\nconnection ward\naddress 127.0.0.1:{}\nrestart_timeout 1\n\
         topic weir/main/in/# in 1",
        relay.port
    ));
    let _gateway = site.start(SMOKE);
    eventually(|| {
        device.publish("weir/main/in/test", "{ to know when the bridge stands");
        (counts(&site)["rejected"] != 0).then_some(())
    });

    relay.set(Line::OneWay);
    device.send(json!([{"type": "note"}, {"type": "note", "id": "one"}]));
    counts_at(&site, "events", 2);
    relay.set(Line::Reset);
    relay.set(Line::Open);
    assert_eq!(counts_at(&site, "duplicates", 1)["events"], 3);
}
