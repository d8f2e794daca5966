//! The library's packets of MQTT 3.1.1, in the words of the connection.

use bytes::BytesMut;
use rumqttc::mqttbytes::Error;
use rumqttc::{
    ConnAck, Connect, ConnectReturnCode, LastWill, Login, Packet as Raw, PubAck, Publish, QoS,
    Subscribe, SubscribeFilter, SubscribeReasonCode, Unsubscribe,
};

use super::{Answer, Failure, Grant, KEEP_ALIVE, Packet, Read, Request, Role, Terms, retention};
use crate::mqtt::external::Remote;
use crate::mqtt::{self, MAX_PACKET, Publication};

const QOS: QoS = QoS::AtLeastOnce;

/// A broker of this version cannot say how many unanswered messages it takes. Common ones take this.
const IN_FLIGHT: usize = 20;

pub fn write(request: Request, bytes: &mut BytesMut) -> Result<(), Failure> {
    let packet = match request {
        Request::Connect(remote, role) => Raw::Connect(connect(remote, role)),
        Request::Subscribe(pkid, filters) => {
            let filters =
                filters.iter().map(|it| SubscribeFilter::new(it.filter.clone(), qos(it.reliable)));
            Raw::Subscribe(Subscribe { pkid, filters: filters.collect() })
        }
        Request::Unsubscribe(pkid, filter) => {
            Raw::Unsubscribe(Unsubscribe { pkid, topics: vec![filter] })
        }
        Request::Publish(id, Publication { topic, payload, retain, .. }, _) => {
            let (qos, pkid) = (qos(id.is_some()), id.unwrap_or(0));
            Raw::Publish(Publish { dup: false, qos, retain, topic, pkid, payload })
        }
        Request::Acknowledge(pkid) => Raw::PubAck(PubAck::new(pkid)),
        Request::Ping => Raw::PingReq,
        Request::Disconnect => Raw::Disconnect,
    };
    packet.write(bytes, MAX_PACKET as usize).map(drop).map_err(Failure::broken)
}

fn connect(remote: &Remote, role: Role) -> Connect {
    Connect {
        keep_alive: KEEP_ALIVE,
        clean_session: !matches!(role, Role::Input),
        last_will: role.will().map(|it| LastWill::new(&it.topic, &*it.payload, QOS, it.retain)),
        login: remote.login.as_ref().map(|login| Login::new(&login.username, &login.password)),
        ..Connect::new(role.client_id(remote))
    }
}

fn qos(reliable: bool) -> QoS {
    if reliable { QOS } else { QoS::AtMostOnce }
}

pub fn read(bytes: &mut BytesMut) -> Result<Read, Failure> {
    let packet = match Raw::read(bytes, MAX_PACKET as usize) {
        Ok(packet) => packet,
        Err(Error::InsufficientBytes(count)) => return Ok(Read::Lacking(count)),
        Err(error) => return Err(Failure::Garbled(error.to_string())),
    };
    Ok(Read::Whole(match packet {
        Raw::ConnAck(answer) => Packet::Connected(terms(answer)?),
        Raw::Publish(Publish { topic, payload, retain, qos, pkid, dup }) => {
            Packet::Message(mqtt::Incoming {
                topic: topic.into(),
                payload,
                retention: retention(retain),
                response: None,
                labels: Vec::new(),
                delivery: (qos == QOS).then_some(mqtt::Delivery {
                    sender: 0,
                    packet: pkid,
                    again: dup,
                }),
            })
        }
        Raw::UnsubAck(_) => Packet::Unsubscribed,
        Raw::SubAck(answer) => {
            Packet::Subscribed(answer.return_codes.into_iter().map(grant).collect())
        }
        Raw::PubAck(answer) => Packet::Published(answer.pkid, Answer::Taken),
        Raw::PingResp => Packet::Pong,
        _ => return Err(Failure::out_of_place()),
    }))
}

fn terms(ConnAck { session_present, code }: ConnAck) -> Result<Terms, Failure> {
    use ConnectReturnCode::{BadUserNamePassword, NotAuthorized, Success};
    match code {
        Success => Ok(Terms { resumed: session_present, in_flight: IN_FLIGHT, ..Terms::UNLIMITED }),
        BadUserNamePassword | NotAuthorized => Err(Failure::login()),
        code => Err(Failure::Refused(format!("the connection ({code:?})"))),
    }
}

fn grant(code: SubscribeReasonCode) -> Grant {
    match code {
        SubscribeReasonCode::Failure => Grant::Refused("it gives no reason".to_owned()),
        SubscribeReasonCode::Success(QoS::AtMostOnce) => Grant::Unreliable,
        SubscribeReasonCode::Success(_) => Grant::Reliable,
    }
}
