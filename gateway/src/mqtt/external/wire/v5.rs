//! The library's MQTT 5 client, in the words of the connection.

use rumqttc::Outgoing;
use rumqttc::v5::mqttbytes::v5::{
    ConnAck, ConnectReturnCode, DisconnectReasonCode, Filter, LastWill, PubAckReason, Publish,
    SubscribeReasonCode,
};
use rumqttc::v5::mqttbytes::{self, QoS};
use rumqttc::v5::{AsyncClient, ConnectionError, Event, Incoming, MqttOptions, StateError};

use super::{
    Events, Failure, Grant, KEEP_ALIVE, MAX_REQUESTS, Packet, Requests, Role, Terms, Way, retention,
};
use crate::mqtt::external::Remote;
use crate::mqtt::interest::Subscription;
use crate::mqtt::{self, MAX_BATCH, MAX_PACKET, Response};

const QOS: QoS = QoS::AtLeastOnce;

/// The seconds for which the broker keeps the session of a gateway that is away: a week.
const SESSION_EXPIRY: u32 = 7 * 24 * 3600;

pub(super) fn client(remote: &Remote, role: Role, way: Way) -> (Requests, Events) {
    let Way { host, transport, network } = way;
    let mut options = MqttOptions::new(role.client_id(remote), host, remote.url.port);
    options
        .set_transport(transport)
        .set_network_options(network)
        .set_manual_acks(true)
        .set_max_packet_size(Some(MAX_PACKET))
        .set_outgoing_inflight_upper_limit(MAX_BATCH as u16)
        .set_keep_alive(KEEP_ALIVE);
    if let Some(login) = &remote.login {
        options.set_credentials(&login.username, &login.password);
    }
    match role {
        // What a broker may not send at once it queues, and what it cannot queue it drops.
        Role::Input => options
            .set_clean_start(false)
            .set_session_expiry_interval(Some(SESSION_EXPIRY))
            // No more than are recognised when they come again.
            .set_receive_maximum(Some(16_384)),
        Role::Forget | Role::Output(None) | Role::Visit => options.set_clean_start(true),
        Role::Output(Some(will)) => options.set_last_will(LastWill::new(
            &will.topic,
            &*will.payload,
            QOS,
            will.retain,
            None,
        )),
    };
    let (client, events) = AsyncClient::new(options, MAX_REQUESTS);
    (Requests::V5(client), Events::V5(Box::new(events)))
}

pub fn qos(reliable: bool) -> QoS {
    if reliable { QOS } else { QoS::AtMostOnce }
}

pub fn subscribe(client: &AsyncClient, filters: Vec<Subscription>) -> Result<(), Failure> {
    let filters = filters
        .into_iter()
        .map(|Subscription { filter, reliable, .. }| Filter::new(filter, qos(reliable)));
    client.try_subscribe_many(filters).map_err(Failure::broken)
}

pub fn acknowledge(client: &AsyncClient, pkid: u16) -> Result<(), Failure> {
    client.try_ack(&Publish { pkid, qos: QOS, ..Publish::default() }).map_err(Failure::broken)
}

pub fn packet(event: Event) -> Packet {
    match event {
        Event::Incoming(Incoming::Publish(message)) => Packet::Message {
            packet_id: (message.qos == QOS).then_some(message.pkid),
            message: incoming(message),
        },
        Event::Incoming(Incoming::UnsubAck(_)) => Packet::Unsubscribed,
        Event::Incoming(Incoming::PubAck(answer)) => Packet::Published(match answer.reason {
            PubAckReason::Success | PubAckReason::NoMatchingSubscribers => Ok(()),
            reason => Err(format!("{reason:?}")),
        }),
        Event::Incoming(Incoming::SubAck(answer)) => {
            Packet::Subscribed(answer.return_codes.into_iter().map(grant).collect())
        }
        Event::Incoming(Incoming::ConnAck(answer)) => Packet::Connected(terms(answer)),
        Event::Outgoing(Outgoing::Publish(0)) => Packet::Sent,
        _ => Packet::Other,
    }
}

fn incoming(message: Publish) -> mqtt::Incoming {
    let Publish { topic, payload, retain, properties, qos, pkid, dup } = message;
    let delivery = (qos == QOS).then_some(mqtt::Delivery { sender: 0, packet: pkid, again: dup });
    let properties = properties.unwrap_or_default();
    let (correlation, labels) = (properties.correlation_data, properties.user_properties);
    let response = properties.response_topic.map(|topic| Response { topic, correlation });
    let topic = String::from_utf8_lossy(&topic).into();
    mqtt::Incoming { topic, payload, retention: retention(retain), response, labels, delivery }
}

fn terms(answer: ConnAck) -> Terms {
    let mut terms = Terms::unlimited(answer.session_present);
    if let Some(limits) = answer.properties {
        terms.max_packet = limits.max_packet_size.map_or(terms.max_packet, |size| size as usize);
        terms.retains = limits.retain_available != Some(0);
    }
    terms
}

fn grant(code: SubscribeReasonCode) -> Grant {
    match code {
        SubscribeReasonCode::Success(QoS::AtMostOnce) => Grant::Unreliable,
        SubscribeReasonCode::Success(_) => Grant::Reliable,
        reason => Grant::Refused(format!("{reason:?}")),
    }
}

pub fn failure(error: ConnectionError) -> Failure {
    use ConnectReturnCode::{BadUserNamePassword, NotAuthorized, UnsupportedProtocolVersion};
    match error {
        ConnectionError::ConnectionRefused(BadUserNamePassword | NotAuthorized) => Failure::login(),
        ConnectionError::ConnectionRefused(UnsupportedProtocolVersion) => {
            Failure::Refused(r#"MQTT 5: set [mqtt] version = "3.1.1""#.to_owned())
        }
        ConnectionError::ConnectionRefused(code) => {
            Failure::Refused(format!("the connection ({code:?})"))
        }
        ConnectionError::MqttState(
            StateError::ConnectionAborted
            | StateError::ServerDisconnect {
                reason_code: DisconnectReasonCode::SessionTakenOver,
                ..
            },
        ) => Failure::HungUp,
        ConnectionError::Tls(error) => Failure::handshake(error),
        ConnectionError::Io(error)
        | ConnectionError::MqttState(
            StateError::Io(error) | StateError::Deserialization(mqttbytes::Error::Io(error)),
        ) => Failure::io(error),
        ConnectionError::MqttState(StateError::Deserialization(error)) => {
            Failure::Garbled(error.to_string())
        }
        other => Failure::broken(other),
    }
}
