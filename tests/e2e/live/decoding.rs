//! A decoder that asks something of a device.

use rumqttc::QoS;

use super::rig::Site;

with_brokers!(any: data_without_a_birth_asks_its_node_for_a_rebirth);

/// Sparkplug's `seq` 5, in which alias 7 is 21.5.
const DATA: &[u8] =
    b"\x08\x80\x98\xae\xe9\xb8\x33\x12\x0e\x10\x07\x18\x80\x98\xae\xe9\xb8\x33\x65\x00\x00\xac\x41\x18\x05";

fn data_without_a_birth_asks_its_node_for_a_rebirth(mut site: Site) {
    let source = "sources.plant = { topic = 'spBv1.0/#', decoder = 'sparkplug', rebirth = true }";
    let (_gateway, mut node) = site.start(source);
    node.subscribe("spBv1.0/plant/NCMD/edge-1");
    node.publish("spBv1.0/plant/DDATA/edge-1/oven", DATA);
    let command = node.next_on("spBv1.0/plant/NCMD/edge-1");
    assert!(String::from_utf8_lossy(&command.payload).contains("Node Control/Rebirth"));
    assert_eq!((command.qos, command.retain), (QoS::AtMostOnce, false));
}
