//! What keeps a gateway from running, and what it says then.

use std::fs;
use std::process::Command;

use rustix::process::Signal;
use serde_json::json;

use super::rig::{Client, Kind, Process, SMOKE, Site};

#[test]
fn a_wrong_configuration_is_refused_before_anything_is_touched() {
    let site = Site::new(Kind::Embedded);
    let config = "[rules.r]\nmatch = 'a -> b'\nwhithin = '1m'\nemit = 'c'";
    let (status, log) = site.launch(config, site.port.number).end();
    assert_eq!(status, Some(2));
    assert!(log.contains("weir.toml:3") && log.contains("\"within\""), "{log}");
    assert!(!site.path("weir-data").exists());
}

#[test]
fn a_forgotten_config_flag_clears_no_alert() {
    let mut site = Site::new(Kind::Embedded);
    let (gateway, mut client) = site.start(SMOKE);
    client.send(json!({"type": "smoke", "zone": "lab"}));
    client.next("alerts/smoke");
    gateway.stop(Signal::TERM);
    std::fs::rename(site.path("weir.toml"), site.path("site.toml")).unwrap();
    let (status, log) = Process::start(&mut site.weir("run --listen 0")).end();
    assert!(status == Some(2) && log.contains("last ran with weir.toml"), "{log}");
    assert_eq!(site.alerts("list --active").len(), 1);
}

#[test]
fn a_port_or_a_folder_in_use_is_named_with_what_to_do() {
    let site = Site::new(Kind::Embedded);
    let mut first = Process::start(&mut site.weir("run --listen 127.0.0.1:0"));
    let line = first.logs("listens on 127.0.0.1:");
    let port = line.rsplit(':').next().unwrap();

    let (status, log) =
        Process::start(&mut site.weir(&format!("run --data b --listen {port}"))).end();
    assert!(status == Some(1) && log.contains("in use") && log.contains("--broker"), "{log}");
    assert!(!site.path("b").exists());
    let (status, log) = Process::start(&mut site.weir("run --listen 0")).end();
    assert!(status == Some(1) && log.contains("in use") && log.contains("--data"), "{log}");
}

#[test]
fn a_password_in_the_url_is_refused_and_not_repeated() {
    let site = Site::new(Kind::OtherWeir);
    let url = format!("mqtt://weir:hunter2@127.0.0.1:{}", site.port.number);
    let (status, log) = Process::start(site.weir("run").env("WEIR_BROKER", url)).end();
    assert!(
        status == Some(2) && log.contains("password_file") && !log.contains("hunter2"),
        "{log}"
    );
}

#[test]
fn the_client_speaks_mqtt_311_on_request() {
    let mut site = Site::new(Kind::OtherWeir);
    let (_gateway, mut client) = site.start(&format!("mqtt.version = '3.1.1'\n{SMOKE}"));
    client.send(json!({"type": "smoke", "zone": "lab"}));
    assert_eq!(client.next("alerts/smoke")["zone"], "lab");
}

#[test]
fn a_refused_subscription_is_named_and_the_gateway_is_not_online() {
    let mut site = Site::new(Kind::OtherWeir);
    site.start_broker();
    // A topic this deep is one that the embedded broker will not serve.
    let topic = ["a"; 130].join("/");
    let config = format!("sources.deep = {{ topic = '{topic}', type = 't' }}");
    let mut gateway = site.launch(&config, site.port.number);
    assert!(gateway.logs("refused the subscription").contains(&topic));
    let status =
        Client::connect(site.port.number).status_once(|status| status["state"] != "catching_up");
    assert_eq!((&status["state"], &status["refused"]), (&json!("offline"), &json!([topic])));
}

#[test]
#[ignore = "needs mosquitto"]
fn an_output_too_large_for_the_broker_holds_up_no_alert() {
    for kind in [Kind::Mosquitto, Kind::Mosquitto311] {
        let mut site = Site::new(kind);
        site.start_mosquitto("allow_anonymous true\nmax_packet_size 100000");
        let twice = "rules.twice = { match = 'note', emit = 'two', data.text = '{text}{text}' }";
        let (mut gateway, mut client) = site.start(&format!("{SMOKE}\n{twice}"));
        client.send(json!({"type": "note", "text": "x".repeat(60_000)}));
        client.send(json!({"type": "smoke", "zone": "lab"}));
        assert_eq!(client.next("alerts/smoke")["zone"], "lab");
        gateway.logs("weir/main/events/two are not published");
    }
}

#[test]
#[ignore = "needs mosquitto"]
fn a_refused_login_and_a_refused_publication_are_told_without_the_password() {
    let mut site = Site::new(Kind::Mosquitto);
    let (passwords, rights) = (site.path("passwords"), site.path("rights"));
    let mut hash = Command::new("mosquitto_passwd");
    assert!(
        hash.args(["-b", "-c"])
            .arg(&passwords)
            .args(["weir", "hunter2"])
            .status()
            .unwrap()
            .success()
    );
    fs::write(&rights, "user weir\ntopic read #\n").unwrap();
    site.start_mosquitto(&format!(
        "password_file {}\nacl_file {}",
        passwords.display(),
        rights.display()
    ));

    for (password, told) in [
        ("hunter3\n", "refused the login"),
        ("hunter2\r\n", "refused a message on weir/main/status"),
    ] {
        fs::write(site.path("secret"), password).unwrap();
        let config = "[mqtt]\nusername = 'weir'\npassword_file = 'secret'";
        let log = site.launch(config, site.port.number).once_it_logs(told).stop(Signal::TERM);
        assert!(!log.contains("hunter"), "{log}");
    }
}
