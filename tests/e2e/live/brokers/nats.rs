//! The MQTT ports of a NATS cluster.

use std::thread::{self, sleep};
use std::time::Duration;

use rustix::process::Signal;
use serde_json::json;

use super::beds::{self, A_SECOND, Beds, RULES};
use super::cluster::Cluster;
use super::{check_retained_topics, counts_at, launch};
use crate::live::rig::{Client, Kind, SMOKE, Site, in_millis};

/// About as long as the other nodes take to elect new leaders.
const ELECTION: Duration = Duration::from_secs(10);

#[test]
#[ignore = "needs nats-server"]
fn the_gateway_outlives_its_own_node() {
    kill_a_node(0);
}

#[test]
#[ignore = "needs nats-server"]
fn the_gateway_outlives_another_node() {
    kill_a_node(1);
}

/// Kills the node that is so many places after the gateway's. One bed falls silent then.
fn kill_a_node(places: usize) {
    let (mut cluster, site) = (Cluster::start(), Site::new(Kind::Mosquitto311));
    let config = format!("stability.window = '3s'\n{RULES}\n{}", cluster.section());
    let mut gateway = launch(&site, &config);
    let own = cluster.node_in(&gateway.logs("connected to"));
    gateway.logs("ready");
    let survivor = cluster.ports[(own + 2) % 3].number;
    let beds = Beds::start(survivor, &site);

    cluster.kill((own + places) % 3);
    beds.silence_the_first();
    sleep(ELECTION);

    assert_eq!(beds::blamed(&site), ["bed-0"]);
    let tally = beds.stop();
    let counts = counts_at(&site, "events", tally.sent);
    assert_eq!(counts["events"], tally.sent);
    // What was on its way at the kill comes again, and out of order.
    assert!(counts["late"].as_u64().unwrap() <= tally.held_back + A_SECOND, "{counts}");
    check_retained_topics(gateway, survivor);
}

#[test]
#[ignore = "needs nats-server"]
fn no_marker_overtakes_the_backlog_of_a_gateway_that_was_down() {
    const DEVICES: u64 = 20;
    const EACH: u64 = 200;
    let (cluster, site) = (Cluster::start(), Site::new(Kind::Mosquitto311));
    let config = format!("{SMOKE}\n{}", cluster.section());
    launch(&site, &config).once_it_logs("ready").stop(Signal::TERM);
    let port = cluster.ports[1].number;
    thread::scope(|scope| {
        for name in 0..DEVICES {
            scope.spawn(move || {
                let mut device = Client::mute(port);
                for number in 0..EACH {
                    let id = format!("{name}-{number}");
                    device.send(json!({"type": "note", "id": id, "time": in_millis(0)}));
                }
            });
        }
    });
    let _gateway = launch(&site, &config).once_it_logs("ready");
    assert_eq!(counts_at(&site, "events", DEVICES * EACH)["late"], 0);
}

#[test]
#[ignore = "needs nats-server"]
fn a_topic_that_the_broker_hangs_up_on_is_spelt_otherwise_and_holds_up_no_alert() {
    let (cluster, site) = (Cluster::start(), Site::new(Kind::Mosquitto311));
    let config = format!("{SMOKE}\n{}", cluster.section());
    let mut gateway = launch(&site, &config).once_it_logs("ready");
    let mut client = Client::mute(cluster.ports[1].number);
    client.subscribe("weir/main/active/smoke/+");
    for zone in ["ward 3", "ward.4", "lab"] {
        client.send(json!({"type": "smoke", "zone": zone}));
    }
    gateway.logs("now written %20");
    client.next("active/smoke/lab");
    assert_eq!(client.next("active/smoke/ward%203")["zone"], "ward 3");
    // NATS takes dots from 2.10 on.
    let is_dotted = |topic: &str| topic.replace("%2E", ".").ends_with("/ward.4");
    assert!(client.rest().iter().any(|message| is_dotted(&message.topic)));
}

#[test]
#[ignore = "needs nats-server"]
fn such_a_topic_is_found_out_at_qos_0_too() {
    let (cluster, site) = (Cluster::start(), Site::new(Kind::Mosquitto311));
    let route =
        "[routes.siren]\non = 'alert.raised'\ntopic = 'sirens/{zone}'\npayload = 'ON'\nqos = 0";
    let config = format!("{SMOKE}\n{route}\n{}", cluster.section());
    let _gateway = launch(&site, &config).once_it_logs("ready");
    let mut client = Client::mute(cluster.ports[1].number);
    client.subscribe("sirens/+");
    client.send(json!({"type": "smoke", "zone": "ward 3"}));
    assert_eq!(client.next_on("sirens/ward%203").payload, "ON");
}
