//! An MQTT 5 client that names a topic for the answer.

use rumqttc::v5::mqttbytes::QoS;
use rumqttc::v5::mqttbytes::v5::PublishProperties;
use rumqttc::v5::{Client, Event, Incoming, MqttOptions};
use serde_json::Value;

use super::{OPEN, revision};
use crate::live::rig::{Kind, PATIENCE, Site};

#[test]
fn the_embedded_broker_carries_an_answer_to_a_response_topic() {
    ask(Site::new(Kind::Embedded));
}

#[test]
#[ignore = "needs mosquitto"]
fn mosquitto_carries_an_answer_to_a_response_topic() {
    ask(Site::new(Kind::Mosquitto));
}

fn ask(mut site: Site) {
    let (_gateway, _) = site.start(OPEN);
    let options = MqttOptions::new("panel", "127.0.0.1", site.port.number);
    let (client, mut connection) = Client::new(options, 4);
    let properties = PublishProperties {
        response_topic: Some("panel/answers".to_owned()),
        correlation_data: Some("call 7".into()),
        ..PublishProperties::default()
    };
    client.subscribe("panel/answers", QoS::AtLeastOnce).unwrap();
    let topic = "weir/main/config/zones/lab";
    client.publish_with_properties(topic, QoS::AtLeastOnce, false, "{}", properties).unwrap();
    let answer = loop {
        let event = connection.recv_timeout(PATIENCE).unwrap().unwrap();
        if let Event::Incoming(Incoming::Publish(answer)) = event {
            break answer;
        }
    };
    assert_eq!(answer.properties.unwrap().correlation_data.unwrap(), "call 7");
    assert_eq!(revision(serde_json::from_slice::<Value>(&answer.payload).unwrap()), 2);
}
