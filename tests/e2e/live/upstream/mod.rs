//! Gateways below a gateway.

mod campus;

use std::fs;

use rustix::process::Signal;
use serde_json::{Value, json};

use super::rig::{Kind, Line, Relay, SMOKE, Site, eventually};

with_brokers!(any: alerts_wait_below_through_a_cut_and_a_kill_and_are_explained_above);
with_brokers!(@one embedded_alone, Embedded, [], what_the_gateway_above_does_not_expect_yet_is_kept);
with_brokers!(@one hub_alone, OtherWeir, [], what_the_gateway_above_does_not_expect_yet_is_kept);
with_brokers!(@one mosquitto_alone, Mosquitto, [ignore = "needs mosquitto"],
    what_the_gateway_above_does_not_expect_yet_is_kept
);

const ABOVE: &str = r#"
    gateway.children = "floor"
    stability.max_window = "10m"
    rules.fire = { match = "alert.raised(rule == 'smoke')", by = "zone", alert = { message = "on {gateway}" } }
"#;

/// The configuration of a gateway `floor`, which finds the gateway `main` at this port.
fn below(port: u16) -> String {
    format!(
        "gateway.name = 'floor'\n{SMOKE}\n[upstream]\nurl = '127.0.0.1:{port}'\ngateway = 'main'\n"
    )
}

fn smoke(floor: &Site, zone: &str) {
    let event = json!({"type": "smoke", "zone": zone}).to_string();
    super::rig::Client::mute(floor.port.number).publish("weir/floor/in/test", event);
}

fn link_alert(site: &Site) -> Value {
    eventually(|| site.alerts("list --rule weir.link --active").pop())
}

fn alerts_wait_below_through_a_cut_and_a_kill_and_are_explained_above(mut top: Site) {
    let (_above, mut client) = top.start(ABOVE);
    let (floor, relay) = (Site::new(Kind::Embedded), Relay::to(top.port.number));
    let start = || floor.launch(&below(relay.port), floor.port.number).once_it_logs("ready");
    let gateway = start();
    let status =
        || serde_json::from_str::<Value>(&top.try_run(&["status", "--format=json"]).unwrap());
    eventually(|| (status().unwrap()["children"][0]["link"] == "up").then_some(()));

    relay.set(Line::Reset);
    smoke(&floor, "lab");
    assert!(link_alert(&floor)["message"].as_str().unwrap().contains("the gateway above"));
    let cut = client.next("alerts/weir.link");
    assert!(cut["data"]["message"].as_str().unwrap().contains("floor is not heard"), "{cut}");
    drop(gateway);
    let gateway = start();
    relay.set(Line::Open);

    let (fire, raised) = (client.next("alerts/fire"), floor.alerts("list --rule smoke").remove(0));
    assert_eq!((&fire["time"], &fire["late"]), (&raised["raised"], &Value::Null));
    assert_eq!((&fire["causes"][0], &fire["data"]["message"]), (&raised["id"], &json!("on floor")));
    assert_eq!(client.next("alerts/weir.link")["type"], "alert.cleared");
    eventually(|| floor.alerts("list --rule weir.link --active").is_empty().then_some(()));

    let id = fire["id"].as_str().unwrap();
    assert_eq!(top.alerts(&format!("explain {id}"))[0]["causes"][0]["held_by"], "floor");
    let tree = top.try_run(&["alerts", "explain", id]).unwrap();
    let (_, advice) =
        tree.split_once("the gateway floor holds the rest; there, run `weir ").unwrap();
    let command: Vec<_> = advice.split('`').next().unwrap().split(' ').collect();
    assert!(floor.try_run(&command).unwrap().contains("weir/floor/in/test"));
    gateway.stop(Signal::TERM);
    assert_eq!(status().unwrap()["counts"]["events"], 1);
}

fn what_the_gateway_above_does_not_expect_yet_is_kept(mut top: Site) {
    let (unaware, _) = top.start("");
    let floor = Site::new(Kind::Embedded);
    let _below = floor.launch(&below(top.port.number), floor.port.number).once_it_logs("ready");
    smoke(&floor, "lab");
    assert!(link_alert(&floor)["message"].as_str().unwrap().contains("nobody listens"));
    unaware.stop(Signal::TERM);
    let _above = top.start(ABOVE);
    eventually(|| top.alerts("list --rule fire").pop());
}

#[test]
fn two_children_of_one_name_are_found_out() {
    let mut top = Site::new(Kind::Embedded);
    let _above = top.start(ABOVE);
    let twins = [Kind::Embedded; 2].map(Site::new);
    let _below = twins
        .each_ref()
        .map(|it| it.launch(&below(top.port.number), it.port.number).once_it_logs("ready"));
    eventually(|| twins.iter().find_map(|it| it.alerts("list --rule weir.link").pop()));
}

#[test]
fn only_a_childs_own_login_speaks_for_it_and_what_is_refused_waits() {
    let (top, floor) = (Site::new(Kind::Embedded), Site::new(Kind::Embedded));
    let hash = weir::mqtt::hash_password(b"secret", 1_000.try_into().unwrap()).unwrap();
    let user =
        |name| format!("broker.users.{name} = {{ password_hash = '{hash}', role = 'gateway' }}");
    let config = [ABOVE.to_owned(), user("floor"), user("cellar")].join("\n");
    let _above = top.launch(&config, top.port.number).once_it_logs("ready");
    fs::write(floor.path("password"), "secret").unwrap();
    let start = |user: &str| {
        let login =
            format!("username = '{user}'\npassword_file = 'password'\nclient_id = '{user}'");
        floor.launch(&(below(top.port.number) + &login), floor.port.number).once_it_logs("ready")
    };

    let gateway = start("cellar");
    smoke(&floor, "lab");
    assert!(link_alert(&floor)["message"].as_str().unwrap().contains("NotAuthorized"));
    assert!(top.alerts("list --rule fire").is_empty());
    gateway.stop(Signal::TERM);
    let _gateway = start("floor");
    eventually(|| top.alerts("list --rule fire").pop());
}
