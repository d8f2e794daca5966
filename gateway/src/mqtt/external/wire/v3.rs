//! The library's MQTT 3.1.1 client, in the words of the connection.

use rumqttc::{
    AsyncClient, ConnectReturnCode, ConnectionError, Event, Incoming, LastWill, MqttOptions,
    Outgoing, Publish, QoS, StateError, SubscribeFilter, SubscribeReasonCode, mqttbytes,
};

use super::{
    Events, Failure, Grant, KEEP_ALIVE, MAX_REQUESTS, Packet, Requests, Role, Terms, Way, retention,
};
use crate::mqtt::external::Remote;
use crate::mqtt::interest::Subscription;
use crate::mqtt::{self, MAX_PACKET};

const QOS: QoS = QoS::AtLeastOnce;

/// A broker of this version cannot say how many unanswered messages it takes. Common ones take this.
const IN_FLIGHT: u16 = 20;

pub(super) fn client(remote: &Remote, role: Role, way: Way) -> (Requests, Events) {
    let Way { host, transport, network } = way;
    let mut options = MqttOptions::new(role.client_id(remote), host, remote.url.port);
    options
        .set_transport(transport)
        .set_max_packet_size(MAX_PACKET as usize, MAX_PACKET as usize)
        .set_clean_session(!matches!(role, Role::Input))
        .set_inflight(IN_FLIGHT)
        .set_keep_alive(KEEP_ALIVE)
        .set_manual_acks(true);
    if let Role::Output(Some(will)) = role {
        options.set_last_will(LastWill::new(&will.topic, will.payload.clone(), QOS, will.retain));
    }
    if let Some(login) = &remote.login {
        options.set_credentials(&login.username, &login.password);
    }
    let (client, mut events) = AsyncClient::new(options, MAX_REQUESTS);
    events.set_network_options(network);
    (Requests::V3(client), Events::V3(Box::new(events)))
}

pub fn qos(reliable: bool) -> QoS {
    if reliable { QOS } else { QoS::AtMostOnce }
}

pub fn subscribe(client: &AsyncClient, filters: Vec<Subscription>) -> Result<(), Failure> {
    let filters = filters
        .into_iter()
        .map(|Subscription { filter, reliable, .. }| SubscribeFilter::new(filter, qos(reliable)));
    client.try_subscribe_many(filters).map_err(Failure::broken)
}

pub fn acknowledge(client: &AsyncClient, pkid: u16) -> Result<(), Failure> {
    client.try_ack(&Publish { pkid, ..Publish::new("", QOS, []) }).map_err(Failure::broken)
}

pub fn packet(event: Event) -> Packet {
    let incoming = match event {
        Event::Incoming(incoming) => incoming,
        Event::Outgoing(Outgoing::Publish(0)) => return Packet::Sent,
        Event::Outgoing(_) => return Packet::Other,
    };
    match incoming {
        Incoming::ConnAck(answer) => Packet::Connected(Terms::unlimited(answer.session_present)),
        Incoming::Publish(Publish { topic, payload, retain, qos, pkid, dup }) => {
            let packet_id = (qos == QOS).then_some(pkid);
            let message = mqtt::Incoming {
                topic: topic.into(),
                payload,
                retention: retention(retain),
                response: None,
                labels: Vec::new(),
                delivery: packet_id.map(|packet| mqtt::Delivery { sender: 0, packet, again: dup }),
            };
            Packet::Message { message, packet_id }
        }
        Incoming::UnsubAck(_) => Packet::Unsubscribed,
        Incoming::SubAck(answer) => {
            Packet::Subscribed(answer.return_codes.into_iter().map(grant).collect())
        }
        Incoming::PubAck(_) => Packet::Published(Ok(())),
        _ => Packet::Other,
    }
}

fn grant(code: SubscribeReasonCode) -> Grant {
    match code {
        SubscribeReasonCode::Failure => Grant::Refused("it gives no reason".to_owned()),
        SubscribeReasonCode::Success(QoS::AtMostOnce) => Grant::Unreliable,
        SubscribeReasonCode::Success(_) => Grant::Reliable,
    }
}

pub fn failure(error: ConnectionError) -> Failure {
    use ConnectReturnCode::{BadUserNamePassword, NotAuthorized};
    match error {
        ConnectionError::ConnectionRefused(BadUserNamePassword | NotAuthorized) => Failure::login(),
        ConnectionError::ConnectionRefused(code) => {
            Failure::Refused(format!("the connection ({code:?})"))
        }
        ConnectionError::MqttState(StateError::ConnectionAborted) => Failure::HungUp,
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
