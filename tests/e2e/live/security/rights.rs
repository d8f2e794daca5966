//! Who gets in to the embedded broker, and what each may do.

use std::fs;
use std::process::Command;

use rumqttc::v5::mqttbytes::QoS;
use rumqttc::v5::mqttbytes::v5::LastWill;
use rustix::process::Signal;
use serde_json::json;

use super::caller::Caller;
use super::{PASSWORD, user};
use crate::live::rig::{Kind, Process, SMOKE, Site};
use crate::manual::{ROOT, blocks};

const SMOKE_IN_LAB: &str = r#"{"type": "smoke", "zone": "lab"}"#;
const RULE: &str = r#"{"match": "a", "emit": "b"}"#;
const ALERTS: &str = "weir/main/alerts/smoke";
const OUTPUTS: [&str; 10] = [
    "alerts/x",
    "active/x",
    "events/x",
    "context/x",
    "applied/x",
    "status",
    "tick",
    "late",
    "rejected",
    "other",
];

fn staff() -> String {
    let roles = [("wall", "dashboard"), ("nurse", "operator"), ("root", "admin")];
    user("probe", "") + &roles.map(|(name, role)| user(name, &format!("role = '{role}'"))).concat()
}

/// What holds on any broker that is set up as the manual says.
fn roles_keep_to_their_own(site: &Site) {
    let [mut probe, mut wall, mut nurse, mut root] =
        ["probe", "wall", "nurse", "root"].map(|name| site.call(name));
    assert!(wall.subscribe("#") && root.subscribe("#") && nurse.subscribe("weir/main/applied/#"));
    while root.until("weir/main/status").0["state"] != "online" {}
    for caller in [&mut probe, &mut wall, &mut nurse, &mut root] {
        for topic in OUTPUTS.map(|levels| format!("weir/main/{levels}")) {
            assert!(!caller.transmit(&topic, "{}", true, None), "{topic}");
        }
    }
    for caller in [&mut probe, &mut wall, &mut nurse] {
        assert!(!caller.publish("weir/main/config/rules/r", RULE));
        assert!(!caller.publish("weir/main/command/rollback", "{}"));
    }
    assert!(!probe.publish("weir/main/command/silence", r#"{"for": "1h"}"#));
    assert!(!wall.publish("weir/main/in/wall", SMOKE_IN_LAB));

    assert!(root.publish("weir/main/config/rules/r", RULE));
    assert_eq!(root.until("weir/main/applied/rules/r").0["revision"], 2);
    assert!(probe.publish("weir/main/in/probe", SMOKE_IN_LAB));
    let (alert, before) = wall.until(ALERTS);
    let is_due = |topic: &String| topic.ends_with("/status") || topic.contains("/active/smoke");
    assert!(before.iter().all(is_due), "{before:?}");
    assert!(nurse.publish("weir/main/command/ack", &json!({"alert": alert["id"]}).to_string()));
    let (answer, before) = nurse.until("weir/main/applied/command/ack");
    assert_eq!((&answer["ok"], before.len()), (&json!(true), 0));
    assert!(Caller::refusal(site.options("")).contains("NotAuthorized"));
}

#[test]
fn each_role_can_do_its_job_and_no_more() {
    let site = Site::new(Kind::Embedded);
    let _gateway = site.serve(&format!("{SMOKE}{}", staff()));
    roles_keep_to_their_own(&site);
    assert!(!site.call("probe").subscribe("#"));
}

#[test]
#[ignore = "needs mosquitto"]
fn the_manuals_rights_for_mosquitto_do_the_same() {
    let mut site = Site::new(Kind::Mosquitto);
    let page = fs::read_to_string(format!("{ROOT}/docs/security.md")).unwrap();
    site.write_private("acl", blocks(&page, "acl").next().unwrap().1);
    let hash = weir::mqtt::hash_password(PASSWORD.as_bytes(), 1000.try_into().unwrap()).unwrap();
    let names = ["weir", "probe", "wall", "nurse", "root"];
    site.write_private("passwords", names.map(|name| format!("{name}:{hash}\n")).concat());
    site.write_private("secret", PASSWORD);
    let [passwords, acl] = ["passwords", "acl"].map(|name| site.path(name).display().to_string());
    site.start_mosquitto(&format!("password_file {passwords}\nacl_file {acl}"));
    let login = "gateway.control = 'all'\nmqtt = { username = 'weir', password_file = 'secret' }";
    let _gateway = site.launch(&format!("{login}{SMOKE}"), site.port.number);
    roles_keep_to_their_own(&site);

    let mut wall = site.call("wall");
    wall.subscribe("weir/main/alerts/#");
    let mut options = site.options("probe");
    options.set_last_will(LastWill::new("weir/main/alerts/x", "{}", QoS::AtLeastOnce, false, None));
    drop(Caller::connect(options));
    site.call("probe").publish("weir/main/in/probe", r#"{"type": "smoke", "zone": "hall"}"#);
    assert_eq!(wall.until(ALERTS).1, [""; 0]);
}

#[test]
fn what_is_denied_is_neither_stored_nor_kept_and_does_not_flood_the_log() {
    let site = Site::new(Kind::Embedded);
    let users =
        user("probe", "publish = 'weir/{gateway}/in/{user}'") + &user("all", "subscribe = '#'");
    let gateway = site.serve(&format!("{SMOKE}{users}"));
    let mut probe = site.call("probe");
    for _ in 0..300 {
        assert!(!probe.transmit("weir/main/in/other", SMOKE_IN_LAB, true, None));
    }
    let mut all = site.call("all");
    assert!(all.subscribe("#") && !all.publish("weir/main/in/all", SMOKE_IN_LAB));
    assert!(probe.publish("weir/main/in/probe", r#"{"type": "smoke", "zone": "hall"}"#));
    let (alert, before) = all.until(ALERTS);
    assert!(alert["zone"] == "hall" && !before.contains(&"weir/main/in/other".to_owned()));
    let log = gateway.stop(Signal::TERM);
    assert!((1..100).contains(&log.matches("dropped a message of the user \"probe\"").count()));
    assert_eq!(site.alerts("list").len(), 1);
}

#[test]
fn no_will_answer_route_or_special_topic_is_a_way_round() {
    let site = Site::new(Kind::Embedded);
    let route = "routes.pager = { on = 'alert.raised', topic = 'pager/{zone}' }\n";
    let _gateway = site.serve(&format!("{SMOKE}{route}{}", staff()));
    let with_will = |topic: &str| {
        let mut options = site.options("probe");
        options.set_last_will(LastWill::new(topic, SMOKE_IN_LAB, QoS::AtLeastOnce, false, None));
        options
    };
    let (mut probe, mut root) = (site.call("probe"), site.call("root"));
    for topic in [
        ALERTS,
        "weir/main/config/site",
        "pager/lab",
        "$delayed/1/weir/main/status",
        "$share/a/weir/main/status",
    ] {
        assert!(Caller::refusal(with_will(topic)).contains("NotAuthorized"), "{topic}");
        assert!(!probe.publish(topic, "{}"), "{topic}");
    }
    assert!(root.subscribe("#"));
    for reply in [ALERTS, "weir/main/other", "pager/lab"] {
        assert!(!root.transmit("weir/main/config/rules/r", RULE, false, Some(reply)), "{reply}");
    }
    assert!(root.transmit("weir/main/config/rules/r", RULE, false, Some("replies/root")));
    assert_eq!(root.until("replies/root").0["ok"], true);
    drop(Caller::connect(with_will("weir/main/in/probe")).unwrap());
    assert_eq!(root.until("pager/lab").0["zone"], "lab");
}

#[test]
fn a_session_is_its_users_alone() {
    let site = Site::new(Kind::Embedded);
    let _gateway = site.serve(&format!("{SMOKE}{}", staff()));
    let lasting = |user| {
        let mut options = site.options_as(user, "screen");
        options.set_clean_start(false).set_session_expiry_interval(Some(3600));
        options
    };
    let mut wall = Caller::connect(lasting("wall")).unwrap();
    assert!(wall.subscribe(ALERTS));
    assert!(Caller::refusal(lasting("probe")).contains("NotAuthorized"));
    drop(wall);
    site.call("probe").publish("weir/main/in/a", SMOKE_IN_LAB);
    for options in
        [lasting("probe"), site.options_as("probe", "screen"), site.options_as("probe", "nurse")]
    {
        assert!(Caller::refusal(options).contains("NotAuthorized"));
    }
    assert_eq!(Caller::connect(lasting("wall")).unwrap().until(ALERTS).0["zone"], "lab");
}

#[test]
fn a_wrong_login_is_refused_and_beside_users_the_anonymous_are_devices() {
    let site = Site::new(Kind::Embedded);
    let _gateway = site.serve(&format!("broker.allow_anonymous = true\n{}", staff()));
    for (name, password) in [("probe", "guess"), ("probe", ""), ("nobody", PASSWORD)] {
        let mut options = site.options(name);
        options.set_credentials(name, password);
        assert!(Caller::refusal(options).contains("BadUserNamePassword"));
    }
    let mut anonymous = site.call("");
    assert!(anonymous.publish("lab/temp", "1") && !anonymous.subscribe("#"));
    assert!(!anonymous.publish("weir/main/config/rules/r", RULE));
}

#[test]
fn the_hashes_that_the_command_prints_let_their_users_in() {
    let site = Site::new(Kind::Embedded);
    site.write_private("typed", format!("{PASSWORD}\r\n"));
    let typed = site.weir("password").stdin(fs::File::open(site.path("typed")).unwrap()).output();
    let typed = String::from_utf8(typed.unwrap().stdout).unwrap();
    assert!(typed.starts_with("$7$210000$"));
    assert_eq!(site.outcome("password").0, 2);
    let (_, generated) = site.outcome("password --generate");
    let (password, hash) = generated.split_once('\n').unwrap();
    let _gateway = site
        .serve(&format!("[broker.users]\na.password_hash = {typed:?}\nb.password_hash = {hash:?}"));
    let mut options = site.options("b");
    options.set_credentials("b", password);
    assert!(site.call("a").publish("a", "1") && Caller::connect(options).is_ok());
}

#[test]
#[ignore = "needs mosquitto"]
fn a_hash_from_mosquitto_lets_its_user_in() {
    let site = Site::new(Kind::Embedded);
    let mut command = Command::new("mosquitto_passwd");
    assert!(
        command
            .args(["-b", "-c"])
            .arg(site.path("all"))
            .args(["a", PASSWORD])
            .status()
            .unwrap()
            .success()
    );
    let line = fs::read_to_string(site.path("all")).unwrap();
    let _gateway = site.serve(&format!("broker.users.a.password_hash = {:?}", &line["a:".len()..]));
    assert!(site.call("a").publish("a", "1"));
}

#[test]
fn beyond_loopback_it_listens_only_with_users_or_when_told() {
    let site = Site::new(Kind::Embedded);
    site.write_private("weir.toml", "");
    for command in ["run", "check"] {
        let (status, log) =
            site.outcome(&format!("{command} --config weir.toml --listen 0.0.0.0:0"));
        assert!(status == 2 && log.contains("--allow-anonymous") && log.contains("users"), "{log}");
    }
    assert!(!site.path("weir-data").exists());

    let run = format!("run --config weir.toml --listen 0.0.0.0:{}", site.port.number);
    let gateway = Process::start(site.weir(&run).env("WEIR_ALLOW_ANONYMOUS", "1"));
    let gateway = gateway.once_it_logs("without a login");
    let mut anonymous = site.call("");
    assert!(anonymous.subscribe("#") && !anonymous.publish(ALERTS, "{}"));
    assert!(anonymous.publish("weir/main/config/rules/r", RULE));
    let (answer, _) = anonymous.until("weir/main/applied/rules/r");
    drop(gateway);
    assert!(answer["error"].as_str().unwrap().contains("[gateway] control"));

    site.write_private("weir.toml", user("probe", ""));
    Process::start(&mut site.weir(&run)).logs("in the clear");
}
