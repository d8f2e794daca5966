//! A persistent session outlasts the gateway's process.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::PermissionsExt;

use rumqttc::{Connect, Login};
use rustix::process::Signal;

use super::peer::{Peer, lasting};
use super::{ALERTS, smoke, until};
use crate::live::rig::{Client, Kind, Process, SMOKE, Site};

const FILE: &str = "weir-data/sessions";

/// A gateway from which the subscriber `pager` is absent.
fn with_absent_pager() -> (Site, Process, Client) {
    let mut site = Site::new(Kind::Embedded);
    let (gateway, client) = site.start(SMOKE);
    assert_eq!(Peer::lasting(&site, "pager").subscribe([ALERTS]), 1);
    (site, gateway, client)
}

fn raise(client: &mut Client, zone: &str) {
    client.publish("weir/main/in/a", smoke(zone));
    while client.next("alerts/smoke")["zone"] != zone {}
}

#[test]
fn an_absent_subscriber_gets_the_alerts_from_before_and_after_each_kill() {
    let (mut site, mut gateway, mut client) = with_absent_pager();
    for zone in ["a", "b", "c"] {
        raise(&mut client, zone);
        // A clean stop is sure to empty the outbox, so only the session has that alert.
        match zone {
            "b" => drop(gateway.stop(Signal::TERM)),
            _ => drop(gateway),
        }
        (gateway, client) = site.start(SMOKE);
    }
    raise(&mut client, "d");
    let mut pager = Peer::lasting(&site, "pager");
    assert!(pager.resumed);
    let mut zones = Vec::new();
    while zones.last().is_none_or(|zone| zone != "d") {
        zones.push(pager.next_zone());
    }
    zones.dedup();
    assert_eq!(zones, ["a", "b", "c", "d"]);
    assert_eq!(fs::metadata(site.path(FILE)).unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn only_what_was_not_acknowledged_comes_again() {
    let (mut site, gateway, mut client) = with_absent_pager();
    let mut pager = Peer::lasting(&site, "pager");
    raise(&mut client, "read");
    raise(&mut client, "unread");
    assert_eq!(pager.next_zone(), "read");
    let first = pager.peek();
    pager.ping();
    let again = Peer::lasting(&site, "pager").peek();
    assert_eq!((again.dup, again.pkid, again.payload), (true, first.pkid, first.payload));
    gateway.stop(Signal::TERM);
    let _gateway = site.start(SMOKE);
    assert_eq!(Peer::lasting(&site, "pager").next_zone(), "unread");
}

#[test]
fn a_subscriber_that_acknowledges_nothing_holds_up_no_other_and_misses_nothing() {
    let (mut site, gateway, mut client) = with_absent_pager();
    let _stuck = Peer::lasting(&site, "pager");
    let zones = BTreeSet::from_iter((0..600).map(|zone| zone.to_string()));
    let events = Vec::from_iter(zones.iter().map(smoke)).join(",");
    client.publish("weir/main/in/a", format!("[{events}]"));
    zones.iter().for_each(|_| drop(client.next("alerts/smoke")));
    drop(gateway);
    let _gateway = site.start(SMOKE);
    let (mut pager, mut got) = (Peer::lasting(&site, "pager"), BTreeSet::new());
    while got != zones {
        got.insert(pager.next_zone());
    }
}

#[test]
fn neither_a_clean_start_nor_another_username_gets_what_waits() {
    let login = Some(Login::new("other", ""));
    let (clean, other) = (Connect::new("pager"), Connect { login, ..lasting("pager") });
    for connect in [clean, other] {
        let (mut site, gateway, mut client) = with_absent_pager();
        raise(&mut client, "old");
        assert!(!Peer::with(&site, connect.clone()).resumed);
        gateway.stop(Signal::TERM);
        let (_gateway, mut client) = site.start(SMOKE);
        let mut pager = Peer::lasting(&site, "pager");
        pager.subscribe([ALERTS]);
        raise(&mut client, "new");
        assert_eq!((pager.resumed, pager.next_zone()), (false, "new".to_owned()));
    }
}

#[test]
fn a_torn_file_costs_only_its_tail_and_a_damaged_one_is_set_aside() {
    let (mut site, gateway, mut client) = with_absent_pager();
    raise(&mut client, "first");
    raise(&mut client, "second");
    gateway.stop(Signal::TERM);
    let mut bytes = fs::read(site.path(FILE)).unwrap();
    let aside = site.path(FILE).with_extension("damaged-1");
    fs::write(site.path(FILE), &bytes[..bytes.len() - 5]).unwrap();
    let gateway = site.start(SMOKE).0;
    assert_eq!(Peer::lasting(&site, "pager").next_zone(), "first");
    assert!(!aside.exists());
    drop(gateway);

    *bytes.last_mut().unwrap() ^= 1;
    fs::write(site.path(FILE), &bytes).unwrap();
    let _gateway = site.start(SMOKE);
    assert_eq!(Peer::lasting(&site, "pager").next_zone(), "first");
    site.alert_with("weir.storage", &["sessions.damaged-1"]);
    assert_eq!(fs::read(aside).unwrap(), bytes);
}

#[test]
fn a_file_that_cannot_be_written_stops_no_alert_and_heals() {
    let (mut site, gateway, _) = with_absent_pager();
    drop(gateway);
    let obstacle = site.path(FILE).with_extension("new");
    fs::create_dir(&obstacle).unwrap();
    let (gateway, mut client) = site.start(SMOKE);
    site.alert_with("weir.storage", &["cannot write", "sessions"]);
    raise(&mut client, "meanwhile");
    fs::remove_dir(obstacle).unwrap();
    let has_it = |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).contains("meanwhile");
    until(|| has_it(fs::read(site.path(FILE)).unwrap()).then_some(()));
    gateway.stop(Signal::TERM);
    let _gateway = site.start(SMOKE);
    assert_eq!(Peer::lasting(&site, "pager").next_zone(), "meanwhile");
}
