//! Routes to webhooks.

use std::fs;

use rustix::process::Signal;
use serde_json::json;

use super::smoke;
use crate::live::rig::{HANG, Kind, Process, SMOKE, Server, Site};
use crate::live::security::authority::{Authority, Issued};

/// A route that takes every alert.
fn route(name: &str, server: &Server, keys: &str) -> String {
    format!("[routes.{name}]\non = 'alert.*'\nurl = '{}/{{zone}}'\n{keys}\n", server.url)
}

#[test]
fn a_request_carries_the_secret_which_is_nowhere_else() {
    let (mut site, server) = (Site::new(Kind::Embedded), Server::answering(&[500, 200]));
    fs::write(site.path("key"), "\u{feff}hunter2\r\n").unwrap();
    let keys = "method = 'PUT'\nsecret_file = 'key'\npayload = { key = '{secret}' }\n\
                headers = { Authorization = 'Bearer {secret}', Title = '{zone}' }";
    let (gateway, mut client) = site.start(&format!("{SMOKE}{}", route("r", &server, keys)));
    smoke(&mut client, "a/b?\r\n{secret}");
    let request = server.next_taken();
    assert_eq!(request.line, "PUT /a%2Fb%3F%0D%0A%7Bsecret%7D");
    assert_eq!(request.headers["title"], "a/b?%0D%0A{secret}");
    assert_eq!(request.headers["authorization"], "Bearer hunter2");
    assert_eq!(client.next("alerts/smoke")["id"], request.headers["idempotency-key"]);
    assert_eq!(request.body, json!({"key": "hunter2"}));

    let shown = site.try_run(&["config", "export"]).unwrap() + &gateway.stop(Signal::TERM);
    assert!(shown.contains("secret_file") && shown.contains("500") && !shown.contains("hunter2"));
    let history = fs::read(site.path("weir-data/history.redb")).unwrap();
    assert!(!String::from_utf8_lossy(&history).contains("hunter2"));
}

#[test]
fn a_backlog_survives_a_kill_and_goes_in_order_to_the_mended_url() {
    let (dead, mended) = (Server::answering(&[503]), Server::answering(&[429, 200]));
    let mut site = Site::new(Kind::Embedded);
    let (gateway, mut client) = site.start(&format!("{SMOKE}{}", route("r", &dead, "")));
    let mut raise = |zone: usize| {
        smoke(&mut client, &zone.to_string());
        client.next("alerts/smoke")
    };
    let mut alerts: Vec<_> = (0..3).map(&mut raise).collect();
    // That commits them, while the next ones may be only in the journal.
    site.alerts("list");
    alerts.extend((3..6).map(raise));
    assert_eq!(dead.next().body, alerts[0]);
    drop(gateway);

    let _gateway = site.start(&format!("{SMOKE}{}", route("r", &mended, "")));
    alerts.iter().for_each(|alert| assert_eq!(mended.next_taken().body, *alert));
}

#[test]
fn a_server_that_never_answers_holds_up_neither_others_nor_a_stop() {
    let (slow, quick) = (Server::answering(&[HANG]), Server::answering(&[200]));
    let routes = route("a", &slow, "timeout = '10m'") + &route("b", &quick, "");
    let mut site = Site::new(Kind::Embedded);
    let (gateway, mut client) = site.start(&format!("{SMOKE}{routes}"));
    for zone in ["lab", "hall"] {
        smoke(&mut client, zone);
        assert_eq!(quick.next().body, client.next("alerts/smoke"));
    }
    assert_eq!(slow.next().line, "POST /lab");
    gateway.stop(Signal::TERM);

    slow.answer(200);
    let _gateway = site.start(&format!("{SMOKE}{routes}"));
    assert_eq!([slow.next().line, slow.next().line], ["POST /lab", "POST /hall"]);
}

#[test]
fn a_webhook_that_keeps_failing_is_an_alert_until_it_works() {
    let (failing, other) = (Server::answering(&[HANG, 502]), Server::answering(&[200]));
    let routes = route("a", &failing, "timeout = '1s'") + &route("b", &other, "");
    let mut site = Site::new(Kind::Embedded);
    let (_gateway, mut client) = site.start(&format!("{SMOKE}{routes}"));
    smoke(&mut client, "lab");
    let raised = client.next("alerts/weir.route");
    assert!(raised["data"]["message"].as_str().unwrap().contains("routes.a: its webhook keeps"));
    assert_eq!([other.next().body, other.next().body], [client.next("alerts/smoke"), raised]);

    failing.answer(200);
    assert_eq!(client.next("alerts/weir.route")["type"], "alert.cleared");
    smoke(&mut client, "hall");
    assert_eq!([failing.next_taken().line, failing.next().line], ["POST /lab", "POST /hall"]);
}

#[test]
fn what_is_refused_redirected_or_stale_is_given_up_and_counted() {
    let (picky, down) = (Server::answering(&[400, 307, 200]), Server::answering(&[503]));
    let routes = route("a", &picky, "") + &route("b", &down, "max_age = '1s'");
    let mut site = Site::new(Kind::Embedded);
    let (_gateway, mut client) = site.start(&format!("{SMOKE}{routes}"));
    for zone in ["1", "2", "3"] {
        smoke(&mut client, zone);
        assert_eq!(picky.next().line, format!("POST /{zone}"));
    }
    assert!(client.next("alerts/weir.route")["data"]["message"].as_str().unwrap().contains("400"));
    let status = client.status_once(|status| status["routes"]["b"]["expired"].as_u64() >= Some(3));
    assert_eq!(status["routes"]["a"]["failed"], 2);
}

#[test]
fn the_backlog_of_a_removed_route_is_dropped() {
    let (mut site, server) = (Site::new(Kind::Embedded), Server::answering(&[503]));
    let with_route = format!("{SMOKE}{}", route("r", &server, ""));
    let (mut gateway, mut client) = site.start(&with_route);
    smoke(&mut client, "lab");
    server.next();
    for (config, logged) in [(SMOKE, "is dropped"), (&with_route, "revision 3 is in force")] {
        fs::write(site.path("weir.toml"), config).unwrap();
        gateway.signal(Signal::HUP);
        gateway.logs(logged);
    }
    server.answer(200);
    smoke(&mut client, "hall");
    assert_eq!(server.next_taken().line, "POST /hall");
}

#[test]
fn https_trusts_a_private_authority_only_if_told_and_takes_no_proxy() {
    let authority = Authority::new("site");
    let Issued { certificate, key } = authority.issue("127.0.0.1");
    let server = Server::secure((certificate + &key).as_bytes());
    let (site, proxy) = (Site::new(Kind::Embedded), Server::answering(&[200]));
    fs::write(site.path("ca.pem"), authority.pem()).unwrap();
    let routes = route("told", &server, "ca_file = 'ca.pem'") + &route("not", &server, "");
    fs::write(site.path("weir.toml"), format!("{SMOKE}{routes}")).unwrap();
    let mut run = site.weir(&format!("run --config weir.toml --listen {}", site.port.number));
    run.env("ALL_PROXY", &proxy.url).env_remove("NO_PROXY").env_remove("no_proxy");
    let mut gateway = Process::start(&mut run).once_it_logs("ready");
    smoke(&mut site.client_once_online(), "lab");
    assert_eq!(server.next().line, "POST /lab");
    assert!(gateway.logs("routes.not").contains("certificate"));
    assert!(!server.has_had_more());
}

#[test]
fn a_replay_delivers_nothing() {
    let (site, server) = (Site::new(Kind::Embedded), Server::answering(&[200]));
    fs::write(site.path("weir.toml"), format!("{SMOKE}{}", route("r", &server, ""))).unwrap();
    fs::write(site.path("in.jsonl"), r#"{"type":"smoke","zone":"lab","time":1767225600}"#).unwrap();
    let printed = site.try_run(&["replay", "--config", "weir.toml", "in.jsonl"]).unwrap();
    assert!(printed.contains("alert.raised") && !server.has_had_more());
}
