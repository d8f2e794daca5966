//! The library's packets of MQTT 5, in the words of the connection.

use bytes::BytesMut;
use rumqttc::v5::mqttbytes::v5::{
    ConnAck, Connect, ConnectProperties, ConnectReturnCode, Disconnect, DisconnectReasonCode,
    Filter, LastWill, Login, Packet as Raw, PingReq, PubAck, PubAckReason, Publish,
    PublishProperties, Subscribe, SubscribeReasonCode, Unsubscribe,
};
use rumqttc::v5::mqttbytes::{Error, QoS};

use super::{Answer, Failure, Grant, KEEP_ALIVE, Packet, Read, Request, Role, Terms, retention};
use crate::model::{Printable, Text};
use crate::mqtt::external::Remote;
use crate::mqtt::{self, MAX_PACKET, Publication, Response};

const QOS: QoS = QoS::AtLeastOnce;

/// The seconds for which the broker keeps the session of a gateway that is away: a week.
const SESSION_EXPIRY: u32 = 7 * 24 * 3600;

/// What a broker may not send at once it queues, and what it cannot queue it drops. No more than
/// this are recognised when they come again.
const RECEIVE_MAXIMUM: u16 = 16_384;

pub fn write(request: Request, bytes: &mut BytesMut, max_packet: usize) -> Result<(), Failure> {
    let packet = match request {
        Request::Connect(remote, role) => connect(remote, role),
        Request::Subscribe(pkid, filters) => {
            let filters = filters.iter().map(|it| Filter::new(&it.filter, qos(it.reliable)));
            Raw::Subscribe(Subscribe { pkid, filters: filters.collect(), properties: None })
        }
        Request::Unsubscribe(pkid, filter) => {
            Raw::Unsubscribe(Unsubscribe { pkid, filters: vec![filter], properties: None })
        }
        Request::Publish(id, Publication { topic, payload, retain, correlation, .. }, label) => {
            let properties = Some(PublishProperties {
                correlation_data: correlation,
                user_properties: Vec::from_iter(label),
                ..Default::default()
            });
            let (topic, qos, pkid) = (topic.into(), qos(id.is_some()), id.unwrap_or(0));
            Raw::Publish(Publish { dup: false, qos, retain, topic, pkid, payload, properties })
        }
        Request::Acknowledge(pkid) => Raw::PubAck(PubAck::new(pkid, None)),
        Request::Ping => Raw::PingReq(PingReq),
        Request::Disconnect => {
            Raw::Disconnect(Disconnect::new(DisconnectReasonCode::NormalDisconnection))
        }
    };
    packet.write(bytes, Some(max_packet as u32)).map(drop).map_err(Failure::broken)
}

fn connect(remote: &Remote, role: Role) -> Raw {
    let is_input = matches!(role, Role::Input);
    let connect = Connect {
        keep_alive: KEEP_ALIVE,
        client_id: role.client_id(remote),
        clean_start: !is_input,
        properties: Some(ConnectProperties {
            max_packet_size: Some(MAX_PACKET),
            session_expiry_interval: is_input.then_some(SESSION_EXPIRY),
            receive_maximum: is_input.then_some(RECEIVE_MAXIMUM),
            ..Default::default()
        }),
    };
    let will = role.will().map(|it| LastWill::new(&it.topic, &*it.payload, QOS, it.retain, None));
    let login = remote.login.as_ref().map(|login| Login::new(&login.username, &login.password));
    Raw::Connect(connect, will, login)
}

fn qos(reliable: bool) -> QoS {
    if reliable { QOS } else { QoS::AtMostOnce }
}

pub fn read(bytes: &mut BytesMut) -> Result<Read, Failure> {
    let packet = match Raw::read(bytes, Some(MAX_PACKET)) {
        Ok(packet) => packet,
        Err(Error::InsufficientBytes(count)) => return Ok(Read::Lacking(count)),
        Err(error) => return Err(Failure::Garbled(error.to_string())),
    };
    Ok(Read::Whole(match packet {
        Raw::ConnAck(answer) => Packet::Connected(terms(answer)?),
        Raw::Publish(message) => Packet::Message(incoming(message)),
        Raw::UnsubAck(_) => Packet::Unsubscribed,
        Raw::PubAck(PubAck { pkid, reason, .. }) => {
            let answer = match reason {
                PubAckReason::Success => Answer::Taken,
                PubAckReason::NoMatchingSubscribers => Answer::Unheard,
                reason => Answer::Refused(format!("{reason:?}")),
            };
            Packet::Published(pkid, answer)
        }
        Raw::SubAck(answer) => {
            Packet::Subscribed(answer.return_codes.into_iter().map(grant).collect())
        }
        Raw::PingResp(_) => Packet::Pong,
        Raw::Disconnect(goodbye) => return Err(dismissal(goodbye)),
        _ => return Err(Failure::out_of_place()),
    }))
}

fn incoming(message: Publish) -> mqtt::Incoming {
    let Publish { topic, payload, retain, properties, qos, pkid, dup } = message;
    let delivery = (qos == QOS).then_some(mqtt::Delivery { sender: 0, packet: pkid, again: dup });
    let (response, labels) = properties.map_or_else(Default::default, |properties| {
        let (correlation, labels) = (properties.correlation_data, properties.user_properties);
        (properties.response_topic.map(|topic| Response { topic, correlation }), labels)
    });
    let topic =
        str::from_utf8(&topic).map_or_else(|_| String::from_utf8_lossy(&topic).into(), Text::from);
    mqtt::Incoming { topic, payload, retention: retention(retain), response, labels, delivery }
}

fn terms(ConnAck { session_present, code, properties }: ConnAck) -> Result<Terms, Failure> {
    use ConnectReturnCode::*;
    match code {
        Success => {}
        BadUserNamePassword | NotAuthorized => return Err(Failure::login()),
        UnsupportedProtocolVersion => {
            return Err(Failure::Refused(r#"MQTT 5: set [mqtt] version = "3.1.1""#.to_owned()));
        }
        code => return Err(Failure::Refused(format!("the connection ({code:?})"))),
    }
    let most = Terms { resumed: session_present, ..Terms::UNLIMITED };
    Ok(properties.map_or(most, |limits| Terms {
        max_packet: limits.max_packet_size.map_or(most.max_packet, |size| size as usize),
        in_flight: limits.receive_max.map_or(most.in_flight, |count| count.max(1).into()),
        keep_alive: limits.server_keep_alive.filter(|secs| *secs > 0).unwrap_or(most.keep_alive),
        retains: limits.retain_available != Some(0),
        ..most
    }))
}

fn grant(code: SubscribeReasonCode) -> Grant {
    match code {
        SubscribeReasonCode::Success(QoS::AtMostOnce) => Grant::Unreliable,
        SubscribeReasonCode::Success(_) => Grant::Reliable,
        reason => Grant::Refused(format!("{reason:?}")),
    }
}

fn dismissal(Disconnect { reason_code, properties }: Disconnect) -> Failure {
    if reason_code == DisconnectReasonCode::SessionTakenOver {
        return Failure::HungUp;
    }
    let words = properties.and_then(|it| it.reason_string).map(|it| format!(": {}", Printable(it)));
    Failure::Broken(format!("the broker ended it ({reason_code:?}{})", words.unwrap_or_default()))
}
