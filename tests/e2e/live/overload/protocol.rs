//! The embedded broker as any MQTT client expects it.

use std::time::Duration;

use rumqttc::v5::mqttbytes::QoS as NewQoS;
use rumqttc::v5::mqttbytes::v5 as new;
use rumqttc::{Connect, LastWill, Packet, PubComp, PubRec, PubRel, QoS, v5};

use super::peer::{Peer, lasting, message};
use crate::live::rig::{Kind, PATIENCE, SMOKE, Site};

#[test]
fn a_dollar_hides_a_topic_from_wildcards_only_in_the_first_level() {
    let mut site = Site::new(Kind::Embedded);
    let _gateway = site.start(SMOKE);
    let (mut early, mut device) = (Peer::clean(&site, "early"), Peer::clean(&site, "device"));
    assert_eq!(early.subscribe(["homie/+/$state", "+/lamp/#", "a/#/b", "$share/g/a"]), 2);
    device.publish("$hidden/lamp/state", true, "ready");
    device.publish("homie/lamp/$state", true, "ready");
    device.publish("homie/lamp/end", false, "");
    assert_eq!([early.take().topic, early.take().topic], ["homie/lamp/$state", "homie/lamp/end"]);
    let mut late = Peer::clean(&site, "late");
    late.subscribe(["+/lamp/+"]);
    let kept = late.take();
    assert_eq!((&*kept.topic, kept.retain), ("homie/lamp/$state", true));
}

#[test]
fn a_message_at_qos_2_that_is_sent_again_is_passed_on_once() {
    let mut site = Site::new(Kind::Embedded);
    let _gateway = site.start(SMOKE);
    let mut watcher = Peer::clean(&site, "watcher");
    watcher.subscribe(["door"]);
    for payload in ["open", "shut"] {
        for _ in 0..2 {
            let mut device = Peer::lasting(&site, "device");
            device.write(message("door", QoS::ExactlyOnce, false, payload));
            assert_eq!(device.answer(), Packet::PubRec(PubRec::new(1)));
        }
        let mut device = Peer::lasting(&site, "device");
        device.write(Packet::PubRel(PubRel::new(1)));
        assert_eq!(device.answer(), Packet::PubComp(PubComp::new(1)));
    }
    assert_eq!([watcher.take().payload, watcher.take().payload], ["open", "shut"]);
}

#[test]
fn a_will_is_sent_for_silence_but_not_for_a_goodbye_or_a_resumed_session() {
    let mut site = Site::new(Kind::Embedded);
    let _gateway = site.start(SMOKE);
    let mut watcher = Peer::clean(&site, "watcher");
    watcher.subscribe(["will"]);
    let device = |will: &str, keep_alive| {
        let last_will = Some(LastWill::new("will", will, QoS::AtLeastOnce, false));
        Peer::with(&site, Connect { last_will, keep_alive, ..lasting("device") })
    };
    let _replaced = device("replaced", 0);
    device("polite", 0).write(Packet::Disconnect);
    let _silent = device("silent", 1);
    assert_eq!(watcher.take().payload, "silent");
}

#[test]
fn mqtt_5_has_its_properties_its_limit_on_packets_and_its_delayed_will() {
    let mut site = Site::new(Kind::Embedded);
    let _gateway = site.start(SMOKE);
    let options = |id| v5::MqttOptions::new(id, "127.0.0.1", site.port.number);
    let mut small = options("small");
    small.set_max_packet_size(Some(200));
    let (client, mut connection) = v5::Client::new(small, 8);
    let mut next = || loop {
        match connection.recv_timeout(PATIENCE).unwrap().unwrap() {
            v5::Event::Incoming(new::Packet::Publish(message)) => return message,
            _ => continue,
        }
    };
    let id = new::SubscribeProperties { id: Some(7), user_properties: Vec::new() };
    let mut device = Peer::clean(&site, "device");
    device.publish("t/large", true, [0; 300]);
    client.subscribe_with_properties("t/#", NewQoS::AtLeastOnce, id).unwrap();
    let user_properties = vec![("unit".to_owned(), "K".to_owned())];
    let sent = new::PublishProperties { user_properties, ..Default::default() };
    client.publish_with_properties("t/a", NewQoS::AtLeastOnce, false, "1", sent.clone()).unwrap();
    let got = next().properties.unwrap();
    assert_eq!(
        (got.user_properties, got.subscription_identifiers),
        (sent.user_properties, vec![7])
    );

    let mortal = |id, delay: Duration| {
        let properties = new::LastWillProperties {
            delay_interval: Some(delay.as_secs() as u32),
            payload_format_indicator: None,
            message_expiry_interval: None,
            content_type: None,
            response_topic: None,
            correlation_data: None,
            user_properties: Vec::new(),
        };
        let mut options = options(id);
        options.set_last_will(new::LastWill::new(
            "t/will",
            id,
            NewQoS::AtLeastOnce,
            false,
            Some(properties),
        ));
        options.set_session_expiry_interval(Some(3_600));
        let (_client, mut connection) = v5::Client::new(options, 1);
        connection.recv().unwrap().unwrap();
    };
    mortal("patient", PATIENCE * 2);
    mortal("hasty", Duration::from_secs(1));
    assert_eq!(next().payload, "hasty");
}
