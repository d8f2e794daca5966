//! Each test sends far more than the gateway may keep, and looks at its peak of resident memory.
//! `--nocapture` shows the figures.

#![cfg(target_os = "linux")]

use std::io::{Read, Write};
use std::path::PathBuf;
use std::{fs, thread};

use rumqttc::QoS;

use super::peer::{Peer, encode, message, socket};
use super::{ALERTS, smoke};
use crate::live::rig::{Client, Kind, Process, SMOKE, Site};

struct Watched {
    _gateway: Process,
    client: Client,
    site: Site,
    at_rest: u64,
}

/// In MiB, of the gateway that runs in the site's folder.
fn peak(site: &Site) -> u64 {
    let folder = site.path("").canonicalize().unwrap();
    let is_gateway = |process: &PathBuf| {
        fs::read_link(process.join("cwd")).is_ok_and(|cwd| cwd == folder)
            && fs::read_to_string(process.join("cmdline")).is_ok_and(|it| it.contains("weir.toml"))
    };
    let process = fs::read_dir("/proc").unwrap().flatten().map(|it| it.path()).find(is_gateway);
    let status = fs::read_to_string(process.unwrap().join("status")).unwrap();
    let line = status.lines().find(|line| line.starts_with("VmHWM")).unwrap();
    line.split_whitespace().nth(1).unwrap().parse::<u64>().unwrap() >> 10
}

impl Watched {
    fn start(kind: Kind) -> Self {
        let mut site = Site::new(kind);
        let (gateway, client) = site.start(SMOKE);
        Self { at_rest: peak(&site), _gateway: gateway, client, site }
    }

    /// Checks that it still raises alerts, and has grown by less than so many MiB.
    fn has_grown_less_than(&mut self, ceiling: u64) {
        self.client.publish("weir/main/in/quiet", smoke("last"));
        while self.client.next("alerts/smoke")["zone"] != "last" {}
        let (test, grown) = (thread::current(), peak(&self.site) - self.at_rest);
        println!("{}: {} MiB at rest, and {grown} more", test.name().unwrap(), self.at_rest);
        assert!(grown < ceiling, "it has grown by {grown} MiB");
    }
}

fn flood(kind: Kind, qos: QoS) {
    let mut watched = Watched::start(kind);
    let mut device = Peer::clean(&watched.site, "device");
    let event = |len| format!(r#"{{"type":"noise"}}{}"#, " ".repeat(len));
    let (small, large) = (event(0), event(500_000));
    for n in 0..20_000 {
        let payload = if n % 100 == 0 { &large } else { &small };
        device.write(message(&format!("weir/main/in/{}", n % 10), qos, false, &**payload));
    }
    device.ping();
    watched.has_grown_less_than(80);
}

#[test]
fn a_flood_at_qos_0() {
    flood(Kind::Embedded, QoS::AtMostOnce);
}

#[test]
fn a_flood_at_qos_1() {
    flood(Kind::Embedded, QoS::AtLeastOnce);
}

#[test]
fn a_flood_from_an_external_broker() {
    flood(Kind::OtherWeir, QoS::AtMostOnce);
}

#[test]
fn subscribers_that_do_not_read_lose_a_flood_but_not_the_alert_before_it() {
    let mut watched = Watched::start(Kind::Embedded);
    let Watched { site, client, .. } = &mut watched;
    Peer::lasting(site, "absent").subscribe([ALERTS, "camera/#"]);
    let mut deaf = Peer::clean(site, "deaf");
    deaf.subscribe(["camera/#"]);
    client.publish("weir/main/in/a", smoke("lab"));
    client.next("alerts/smoke");
    let mut camera = Peer::clean(site, "camera");
    (0..20_000).for_each(|n| camera.publish(&format!("camera/{n}"), false, vec![0; 10_000]));
    site.alert_with("weir.overload", &["subscriber deaf"]);
    assert_eq!(Peer::lasting(site, "absent").next_zone(), "lab");
    watched.has_grown_less_than(80);
    assert!(watched.site.dropped_at_least(30_000) < 40_000);
}

#[test]
fn ever_new_retained_topics_push_out_no_alert_and_no_older_one() {
    let mut watched = Watched::start(Kind::Embedded);
    let Watched { site, client, .. } = &mut watched;
    client.publish("weir/main/in/a", smoke("lab"));
    client.next("active/smoke/lab");
    let mut device = Peer::clean(site, "hoarder");
    device.publish("weir/main/active/smoke/lab", true, "");
    for n in 0..50_000 {
        device.write(message(&format!("kept/{n}"), QoS::AtMostOnce, true, vec![0; 2_000]));
    }
    device.publish("kept/0", true, "changed");
    device.subscribe(["kept/0", "weir/main/active/smoke/#", "weir/main/status"]);
    assert_eq!(device.take().payload, "changed");
    let topics = std::iter::repeat_with(|| device.take()).filter(|it| it.retain).map(|it| it.topic);
    assert_eq!(Vec::from_iter(topics.take(2)), ["weir/main/active/smoke/lab", "weir/main/status"]);
    site.alert_with("weir.overload", &["retained", "hoarder"]);
    watched.has_grown_less_than(40);
    watched.site.dropped_at_least(40_000);
}

#[test]
fn ever_new_sessions_and_subscriptions_push_out_no_older_subscriber() {
    let mut watched = Watched::start(Kind::Embedded);
    let site = &watched.site;
    Peer::lasting(site, "pager").subscribe([ALERTS]);
    for n in 0..10_300 {
        Peer::lasting(site, &format!("device-{n}")).subscribe([format!("to/{n}")]);
    }
    assert!(!Peer::lasting(site, "device-10200").resumed);
    for n in 0..200 {
        let mut greedy = Peer::lasting(site, &format!("greedy-{n}"));
        let filters = (0..5).map(|m| format!("{n}/{m}/{}", "x".repeat(60_000)));
        assert_eq!(filters.map(|filter| greedy.subscribe([filter])).sum::<usize>(), 4);
    }
    site.alert_with("weir.overload", &["subscription", "greedy-0"]);
    watched.has_grown_less_than(80);
    assert_eq!(Peer::lasting(&watched.site, "pager").next_zone(), "last");
}

#[test]
fn huge_packets_take_turns_and_one_beyond_the_limit_is_skipped() {
    let mut watched = Watched::start(Kind::Embedded);
    let site = &watched.site;
    let packet = |mib: usize| encode(&message("bulk", QoS::AtLeastOnce, false, vec![0; mib << 20]));
    let (largest, beyond) = (packet(64), packet(129));
    thread::scope(|scope| {
        for (n, packet) in [&largest, &largest, &largest, &largest, &beyond].into_iter().enumerate()
        {
            let mut device = Peer::clean(site, &format!("bulky-{n}"));
            scope.spawn(move || {
                device.socket.write_all(packet).unwrap();
                assert!(matches!(device.answer(), rumqttc::Packet::PubAck(_)));
                device.ping();
            });
        }
    });
    site.alert_with("weir.overload", &["very large", "bulky-4"]);
    watched.has_grown_less_than(120);
    assert_eq!(watched.site.dropped_at_least(1), 1);
    let answer = watched.client.set("plugins/large", vec![0; weir::model::MAX_COMPONENT]);
    assert_eq!(answer["ok"], false, "it is no component, but it has arrived");
}

#[test]
fn connections_that_never_finish_connect_make_way_for_one_that_does() {
    let mut watched = Watched::start(Kind::Embedded);
    let site = &watched.site;
    let mut boaster = socket(site);
    boaster.write_all(b"\x10\xff\xff\xff\x7f\0\x04MQTT\x04\x02\0\0").unwrap();
    assert_eq!(boaster.read(&mut [0]).unwrap(), 0);
    let files = rustix::process::getrlimit(rustix::process::Resource::Nofile);
    let files = rustix::process::Rlimit { current: files.maximum, ..files };
    rustix::process::setrlimit(rustix::process::Resource::Nofile, files).unwrap();
    let stranger = |_| {
        let mut socket = socket(site);
        socket.write_all(b"\x10\xff\x7f\0\x04MQTT\x04\x02\0\0").unwrap();
        socket.write_all(&[0; 16_000]).map(|()| socket).unwrap()
    };
    let _strangers = Vec::from_iter((0..1_500).map(stranger));
    Peer::clean(site, "device").ping();
    site.alert_with("weir.overload", &["connections", "127.0.0.1"]);
    watched.has_grown_less_than(80);
}
