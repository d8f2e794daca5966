//! Discovery, as a Home Assistant that has just connected finds it.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::rig::{Client, SMOKE, Site, eventually};

with_brokers!(any: entities_follow_the_rules_through_changes_and_kills);
with_brokers!(@one other_weir_alone, OtherWeir, [], a_broker_that_has_forgotten_them_gets_them_again);

const ON: &str = "homeassistant.discovery = true\nsources.all = { topic = '#', type = 'any' }";
const HEAT: &str =
    "rules.heat = { match = 't', context = { name = 'heat', key = '{zone}', value = '{value}' } }";

/// Each retained entity by its name, with its retained state.
fn entities(site: &Site) -> BTreeMap<String, (Value, Value)> {
    let mut client = Client::mute(site.port.number);
    // A broker sends what it retains before it answers the next subscription.
    for filter in ["homeassistant/#", "weir/main/summary/#", "weir/main/context/#", "none"] {
        client.subscribe(filter);
    }
    let retained = client.rest().into_iter().filter(|message| message.retain);
    let retained: BTreeMap<_, Value> =
        retained.map(|it| (it.topic, serde_json::from_slice(&it.payload).unwrap())).collect();
    let configs = retained.iter().filter(|(topic, _)| topic.starts_with("homeassistant/"));
    let entity = |(_, config): (_, &Value)| {
        let state =
            retained.get(config["state_topic"].as_str().unwrap()).cloned().unwrap_or_default();
        (config["name"].as_str().unwrap().to_owned(), (config.clone(), state))
    };
    let entities: BTreeMap<_, _> = configs.clone().map(entity).collect();
    assert_eq!(entities.len(), configs.count(), "one is there twice: {retained:#?}");
    entities
}

fn once_there_are(site: &Site, names: &[&str]) -> BTreeMap<String, (Value, Value)> {
    let are_all = |found: &BTreeMap<String, (Value, Value)>| {
        found.keys().eq(names) && found.values().all(|(_, state)| !state.is_null())
    };
    eventually(|| Some(entities(site)).filter(are_all))
}

fn smoke_once(site: &Site, count: u64) -> Value {
    eventually(|| Some(entities(site).remove("smoke")?.1).filter(|state| state["count"] == count))
}

fn entities_follow_the_rules_through_changes_and_kills(mut site: Site) {
    let (gateway, mut client) = site.start(&[ON, SMOKE, HEAT].join("\n"));
    assert_eq!(once_there_are(&site, &["Gateway", "smoke"])["smoke"].1["state"], "OFF");
    client.send(json!([
        {"type": "smoke", "zone": "lab"},
        {"type": "smoke", "zone": "hall"},
        {"type": "t", "zone": "Küche/#", "value": 21.5},
    ]));
    let (config, state) =
        &once_there_are(&site, &["Gateway", "heat, Küche/#", "smoke"])["heat, Küche/#"];
    assert_eq!(
        (&config["state_class"], &state["data"]["value"]),
        (&json!("measurement"), &json!(21.5))
    );
    smoke_once(&site, 2);
    client.send(json!({"type": "t", "zone": "Küche/#", "value": true}));
    eventually(|| {
        entities(&site).remove("heat, Küche/#").filter(|it| it.0["payload_on"] == "True")
    });

    client.send(json!({"type": "smoke.gone", "zone": "lab"}));
    let smoke = smoke_once(&site, 1);
    assert_eq!((&smoke["state"], &smoke["alerts"][0]["zone"]), (&json!("ON"), &json!("hall")));

    // The file changes while the gateway is down.
    drop(gateway);
    let (gateway, _client) = site.start(&[ON, SMOKE].join("\n"));
    assert_eq!(once_there_are(&site, &["Gateway", "smoke"])["smoke"].1, smoke);
    std::fs::write(site.path("weir.toml"), SMOKE).unwrap();
    gateway.signal(rustix::process::Signal::HUP);
    once_there_are(&site, &[]);
    assert!(!site.try_run(&["events", "list", "--type=any"]).unwrap().contains("homeassistant"));
}

fn a_broker_that_has_forgotten_them_gets_them_again(mut site: Site) {
    let (_gateway, mut client) = site.start(&[ON, SMOKE].join("\n"));
    client.send(json!({"type": "smoke", "zone": "lab"}));
    let before = smoke_once(&site, 1);
    site.kill_broker();
    site.start_broker();
    assert_eq!(smoke_once(&site, 1), before);
}
