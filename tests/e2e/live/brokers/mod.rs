//! Brokers of more than one process: a list of nodes, a Mosquitto bridge and a NATS cluster, with
//! the settings that `docs/growing.md` gives.

mod beds;
mod bridge;
mod cluster;
mod nats;
mod nodes;

use std::fs;
use std::time::Duration;

use rumqttc::{Event, MqttOptions, Packet, QoS};
use serde_json::Value;

use super::rig::{Process, Site, eventually};

const MANUAL: &str = include_str!("../../../../docs/growing.md");

/// The manual's block that has the first of these texts, with each replaced.
fn from_manual(replacements: &[(&str, String)]) -> String {
    let mut blocks = MANUAL.split("```").skip(1).step_by(2);
    let block = blocks.find(|block| block.contains(replacements[0].0)).unwrap();
    let (_language, block) = block.split_once('\n').unwrap();
    replacements.iter().fold(block.to_owned(), |block, (theirs, ours)| {
        assert!(block.contains(theirs), "no {theirs} in {block}");
        block.replace(theirs, ours)
    })
}

/// Starts a gateway whose configuration names its broker.
fn launch(site: &Site, config: &str) -> Process {
    fs::write(site.path("weir.toml"), config).unwrap();
    Process::start(&mut site.weir("run --config weir.toml"))
}

fn counts(site: &Site) -> Value {
    let status = site.try_run(&["status", "--format=json"]).unwrap();
    serde_json::from_str::<Value>(&status).unwrap()["counts"].take()
}

/// The gateway's counts, once one of them has reached a number.
fn counts_at(site: &Site, name: &str, least: u64) -> Value {
    eventually(|| Some(counts(site)).filter(|counts| counts[name].as_u64().unwrap() >= least))
}

/// What a dashboard that connects now is told on a topic below `weir/main/`. It subscribes at QoS 0,
/// which a cluster grants while a node is down.
fn retained(port: u16, levels: &str) -> Option<Value> {
    let options = MqttOptions::new("dashboard", "127.0.0.1", port);
    let (requests, mut connection) = rumqttc::Client::new(options, 1);
    requests.subscribe(format!("weir/main/{levels}"), QoS::AtMostOnce).unwrap();
    loop {
        let event = connection.recv_timeout(Duration::from_secs(5)).ok()?.ok()?;
        if let Event::Incoming(Packet::Publish(message)) = event {
            return message.retain.then(|| serde_json::from_slice(&message.payload).unwrap());
        }
    }
}

/// The broker at this port retains the active smoke alert and the status, and after a kill the will.
fn check_retained_topics(gateway: Process, port: u16) {
    let once_it_is =
        |state: &str| eventually(|| retained(port, "status").filter(|it| it["state"] == state));
    assert_eq!(eventually(|| retained(port, "active/smoke/lab"))["type"], "alert.raised");
    once_it_is("online");
    drop(gateway);
    assert_eq!(once_it_is("offline")["counts"], Value::Null);
}
