//! A list of nodes. Here they are relays to one broker, which takes nothing but Rust.

use serde_json::json;

use super::launch;
use crate::live::rig::{Client, Kind, Line, Port, Relay, SMOKE, Site, eventually};

fn url(ports: &[u16]) -> String {
    format!("url = {:?}", Vec::from_iter(ports.iter().map(|port| format!("127.0.0.1:{port}"))))
}

fn connected_to(relay: &Relay) -> String {
    format!("connected to mqtt://127.0.0.1:{} ", relay.port)
}

#[test]
fn the_gateway_goes_on_to_the_next_node_that_answers() {
    let mut site = Site::new(Kind::OtherWeir);
    site.start_broker();
    let (dead, [first, second]) = (Port::reserve(), [(); 2].map(|()| Relay::to(site.port.number)));
    let nodes = url(&[dead.number, first.port, second.port]);
    let mut gateway = launch(&site, &format!("{SMOKE}\nmqtt.{nodes}"));
    gateway.logs(&connected_to(&first));
    let mut client = site.client_once_online();

    first.set(Line::Reset);
    client.send(json!({"type": "smoke", "zone": "lab"}));
    gateway.logs(&connected_to(&second));
    assert_eq!(client.next("alerts/smoke")["zone"], "lab");
}

#[test]
fn the_gateway_stops_listening_to_a_node_at_which_it_cannot_publish() {
    let mut site = Site::new(Kind::OtherWeir);
    site.start_broker();
    let (lame, sound) = (Relay::deaf_to_outputs(site.port.number), Relay::to(site.port.number));
    sound.set(Line::Reset);
    let mut gateway = launch(&site, &format!("mqtt.{}", url(&[lame.port, sound.port])));
    gateway.logs(&connected_to(&lame));
    sound.set(Line::Open);
    gateway.logs(&connected_to(&sound));
    site.client_once_online();
}

#[test]
fn a_gateway_below_takes_a_list_too() {
    let (mut top, floor) = (Site::new(Kind::Embedded), Site::new(Kind::Embedded));
    let fire = "rules.fire = { match = 'alert.raised', alert = {} }";
    let _above = top.start(&format!("gateway.children = 'floor'\n{fire}"));
    let (dead, port) = (Port::reserve(), top.port.number);
    let upstream = format!("[upstream]\ngateway = 'main'\n{}", url(&[dead.number, port]));
    let config = format!("gateway.name = 'floor'\n{SMOKE}\n{upstream}");
    let _below = floor.launch(&config, floor.port.number).once_it_logs("ready");
    let smoke = json!({"type": "smoke", "zone": "lab"}).to_string();
    Client::mute(floor.port.number).publish("weir/floor/in/test", smoke);
    eventually(|| top.alerts("list --rule fire").pop());
}
