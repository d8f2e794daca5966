//! Routes to topics.

mod webhooks;

use rumqttc::QoS;
use rustix::process::Signal;
use serde_json::json;

use super::rig::{Client, Kind, SMOKE, Site};

with_brokers!(any:
    what_is_announced_goes_out_in_the_routes_shape,
    a_source_on_every_topic_hears_devices_and_never_a_route,
    routes_change_while_the_gateway_runs,
);

fn smoke(client: &mut Client, zone: &str) {
    client.send(json!({"type": "smoke", "zone": zone}));
}

fn what_is_announced_goes_out_in_the_routes_shape(mut site: Site) {
    let (gateway, mut client) = site.start(&format!(
        r#"{SMOKE}
        rules.trial = {{ match = "smoke", shadow = true, emit = "seen", alert = {{}} }}
        rules.inner = {{ match = "smoke", publish = false, emit = "seen" }}
        zones.lab.desk = "floor2/east"
        routes.pager = {{ on = "alert.raised", topic = "out/{{zone}}", payload = {{ by = "{{rule}}" }} }}
        routes.desk = {{ on = "*", topic = "{{zone.desk}}", payload = "ON", qos = 0 }}
        routes.fresh = {{ on = "alert.*(rule == 'smoke')", topic = "fresh", max_age = "1ms" }}
        routes.off = {{ on = "*", topic = "out/off", enabled = false }}"#
    ));
    client.subscribe("out/#");
    client.subscribe("floor2/#");
    smoke(&mut client, "lab");
    let (page, lamp) = (client.next_on("out/lab"), client.next_on("floor2/east"));
    assert_eq!((&*page.payload, page.qos), (&br#"{"by":"smoke"}"#[..], QoS::AtLeastOnce));
    assert_eq!((&*lamp.payload, lamp.qos), (&b"ON"[..], QoS::AtMostOnce));

    smoke(&mut client, "a/#");
    client.next_on("out/a%2F%23");
    let message = client.next("alerts/weir.route")["data"]["message"].take();
    assert_eq!(message, "routes.desk: a message is given up: the topic is empty");
    client.next_on("out/");
    gateway.stop(Signal::TERM);
    let routes = client.status_once(|status| status["state"] == "offline")["routes"].take();
    let counts = |delivered, expired, failed| json!({"delivered": delivered, "expired": expired, "failed": failed, "dropped": 0});
    let expected =
        json!({"desk": counts(1, 0, 1), "fresh": counts(0, 2, 0), "pager": counts(3, 0, 0)});
    assert_eq!(routes, expected);
}

fn a_source_on_every_topic_hears_devices_and_never_a_route(mut site: Site) {
    let config = |source: &str| {
        format!(
            r#"{SMOKE}
            gateway.control = "all"
            rules.heard = {{ match = "any", emit = "heard", data.value = "{{value}}" }}
            routes.lamp = {{ on = "alert.raised", topic = "lamp", payload = "{{zone}}", retain = true }}
            {source}"#
        )
    };
    let (gateway, mut client) = site.start(&config(""));
    client.subscribe("lamp");
    smoke(&mut client, "attic");
    client.next_on("lamp");
    let source = "topic = 'lamp/#'\nexcept = 'weir/#'\ntype = 'any'\nretained = true";
    assert_eq!(client.set("sources/all", source)["ok"], true);
    assert_eq!(client.set("sources/all", source.replace("lamp/", ""))["ok"], true);
    smoke(&mut client, "lab");
    client.next_on("lamp");
    for payload in ["lab", "dim"] {
        client.publish("lamp", payload);
        assert_eq!(client.next("events/heard")["data"]["value"], payload);
    }

    smoke(&mut client, "hall");
    client.next_on("lamp");
    drop(gateway);
    let (_gateway, mut client) = site.start(&config(""));
    client.publish("lamp", "last");
    // The restart may make the earlier outputs again.
    let values = std::iter::repeat_with(|| client.next("events/heard")["data"]["value"].take());
    let again: Vec<_> = values.take_while(|value| value != "last").collect();
    assert!(again.len() <= 2 && again.iter().all(|it| it == "lab" || it == "dim"), "{again:?}");
}

fn routes_change_while_the_gateway_runs(mut site: Site) {
    let rights = "gateway = { control = 'all', may_publish = 'pager/' }";
    let (_gateway, mut client) = site.start(&format!("{rights}\n{SMOKE}"));
    client.subscribe("pager/#");
    for (keys, reason) in [
        ("topic = 'doors/open'", "may_publish"),
        ("topic = 'weir/main/in/x'", "the gateway's own"),
        ("ca_file = 'ca.pem'", "only a file"),
    ] {
        let answer = client.set("routes/pager", format!("on = '*'\n{keys}"));
        assert!(answer["error"].as_str().unwrap().contains(reason), "{answer}");
    }
    for (level, zone) in [("old", "lab"), ("new", "hall")] {
        let route = format!("on = '*'\ntopic = 'pager/{level}'\npayload = '{{zone}}'");
        assert_eq!(client.set("routes/pager", route)["ok"], true);
        smoke(&mut client, zone);
        assert_eq!(client.next_on(&format!("pager/{level}")).payload, zone);
    }
    assert!(!client.has_had("old"));
}

#[test]
fn a_journal_that_is_run_again_uses_the_routes_of_its_time() {
    let config = |level| format!("{SMOKE}routes.r = {{ on = '*', topic = 'pager/{level}' }}");
    let mut site = Site::new(Kind::OtherWeir);
    let (gateway, mut client) = site.start(&config("old"));
    client.subscribe("pager/#");
    smoke(&mut client, "lab");
    let first = client.next_on("pager/old").payload;
    gateway.stop(Signal::TERM);
    std::fs::remove_file(site.path("weir-data/history.redb")).unwrap();
    std::fs::remove_dir_all(site.path("weir-data/checkpoints")).unwrap();

    let _gateway = site.start(&config("new"));
    assert_eq!(client.next_on("pager/old").payload, first);
    smoke(&mut client, "hall");
    assert!(str::from_utf8(&client.next_on("pager/new").payload).unwrap().contains("hall"));
}

#[test]
fn the_gateways_own_topics_are_those_of_the_name_that_it_runs_under() {
    let site = Site::new(Kind::Embedded);
    std::fs::write(site.path("w.toml"), "routes.r = { on = '*', topic = 'weir/b/in' }").unwrap();
    site.try_run(&["check", "--config", "w.toml"]).unwrap();
    let run = ["run", "--config", "w.toml", "--name", "b", "--listen", "0"];
    let (status, error) = site.try_run(&run).unwrap_err();
    assert!(status == 2 && error.contains("the gateway's own"), "{error}");
}
