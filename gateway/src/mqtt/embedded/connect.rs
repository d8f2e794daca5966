//! A client's CONNECT, in the words of MQTT 5 whichever version it speaks.

use rmqtt_codec::types::Publish;
use rmqtt_codec::v3;
use rmqtt_codec::v5::{Connect, LastWill, PublishProperties};

/// How long an absent MQTT 3 client keeps its session. In MQTT 5 the client says.
const SESSION_SECS: u32 = 24 * 3_600;

pub fn of_v3(connect: v3::Connect) -> Connect {
    let will = |v3::LastWill { qos, retain, topic, message }| LastWill {
        qos,
        retain,
        topic,
        message,
        will_delay_interval_sec: None,
        correlation_data: None,
        message_expiry_interval: None,
        content_type: None,
        user_properties: Vec::new(),
        is_utf8_payload: None,
        response_topic: None,
    };
    Connect {
        clean_start: connect.clean_session,
        keep_alive: connect.keep_alive,
        session_expiry_interval_secs: if connect.clean_session { 0 } else { SESSION_SECS },
        last_will: connect.last_will.map(will),
        client_id: connect.client_id,
        username: connect.username,
        password: connect.password,
        ..Connect::default()
    }
}

/// The message that its will would be.
pub fn will(connect: &Connect) -> Option<Publish> {
    let will = connect.last_will.clone()?;
    let properties = PublishProperties {
        correlation_data: will.correlation_data,
        message_expiry_interval: will.message_expiry_interval,
        content_type: will.content_type,
        user_properties: will.user_properties,
        is_utf8_payload: will.is_utf8_payload.unwrap_or_default(),
        response_topic: will.response_topic,
        ..PublishProperties::default()
    };
    Some(Publish {
        dup: false,
        retain: will.retain,
        qos: will.qos,
        topic: will.topic,
        packet_id: None,
        payload: will.message,
        properties: Some(properties),
    })
}
