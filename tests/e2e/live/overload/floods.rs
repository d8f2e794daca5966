//! One chatty device beside a quiet one.

use std::io::Write;

use std::thread;

use rumqttc::QoS;

use super::peer::{Peer, encode, message};
use super::smoke;
use crate::live::rig::{Kind, SMOKE, Site};

with_brokers!(any: max_rate_drops_and_counts_the_excess_of_one_topic);

const NOISE: &str = r#"{"type":"noise"}"#;

fn max_rate_drops_and_counts_the_excess_of_one_topic(mut site: Site) {
    let (gateway, mut client) = site.start(&format!("gateway.max_rate = 2\n{SMOKE}"));
    let mut chatty = Peer::clean(&site, "chatty");
    (0..500).for_each(|_| chatty.publish("weir/main/in/chatty", false, NOISE));
    client.publish("weir/main/in/quiet", smoke("lab"));
    assert_eq!(client.next("alerts/smoke")["zone"], "lab");
    site.alert_with("weir.overload", &["weir/main/in/chatty", "max_rate"]);
    site.dropped_at_least(300);
    assert!(site.try_run(&["status"]).unwrap().contains("messages dropped"));
    gateway.stop(rustix::process::Signal::TERM);
    let counts = client.last_counts();
    assert_eq!(counts["received"].as_u64().unwrap() + counts["dropped"].as_u64().unwrap(), 501);
}

#[test]
fn a_quiet_device_raises_its_alerts_while_a_flood_goes_on() {
    let mut site = Site::new(Kind::Embedded);
    let (_gateway, mut client) = site.start(SMOKE);
    let mut chatty = Peer::clean(&site, "chatty");
    let socket = chatty.socket.try_clone().unwrap();
    let burst =
        encode(&message("weir/main/in/chatty", QoS::AtMostOnce, false, NOISE)).repeat(1_000);
    let flood = thread::spawn(move || while chatty.socket.write_all(&burst).is_ok() {});
    for zone in ["a", "b", "c"] {
        client.publish("weir/main/in/quiet", smoke(zone));
        assert_eq!(client.next("alerts/smoke")["zone"], zone);
    }
    assert!(!flood.is_finished());
    socket.shutdown(std::net::Shutdown::Both).unwrap();
    assert_eq!(site.dropped_at_least(0), 0);
}
