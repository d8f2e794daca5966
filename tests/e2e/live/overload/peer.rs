//! An MQTT 3.1.1 client that does only what it is told: it need not read, nor acknowledge.

use std::collections::VecDeque;
use std::io::{Read, Write};
use std::net::{Ipv4Addr, TcpStream};

use bytes::BytesMut;
use rumqttc::mqttbytes::Error;
use rumqttc::{
    Connect, ConnectReturnCode, Packet, PubAck, Publish, QoS, Subscribe, SubscribeFilter,
    SubscribeReasonCode,
};
use serde_json::Value;

use crate::live::rig::{PATIENCE, Site};

pub struct Peer {
    pub socket: TcpStream,
    /// The broker had its session.
    pub resumed: bool,
    incoming: BytesMut,
    inbox: VecDeque<Publish>,
}

pub fn socket(site: &Site) -> TcpStream {
    let socket = TcpStream::connect((Ipv4Addr::LOCALHOST, site.port.number)).unwrap();
    socket.set_read_timeout(Some(PATIENCE)).unwrap();
    socket.set_nodelay(true).unwrap();
    socket
}

pub fn lasting(id: &str) -> Connect {
    Connect { clean_session: false, keep_alive: 0, ..Connect::new(id) }
}

pub fn message(topic: &str, qos: QoS, retain: bool, payload: impl Into<Vec<u8>>) -> Packet {
    let pkid = u16::from(qos != QoS::AtMostOnce);
    Packet::Publish(Publish { pkid, retain, ..Publish::new(topic, qos, payload) })
}

pub fn encode(packet: &Packet) -> BytesMut {
    let mut bytes = BytesMut::new();
    packet.write(&mut bytes, usize::MAX).unwrap();
    bytes
}

impl Peer {
    pub fn clean(site: &Site, id: &str) -> Self {
        Self::with(site, Connect { clean_session: true, ..lasting(id) })
    }

    pub fn lasting(site: &Site, id: &str) -> Self {
        Self::with(site, lasting(id))
    }

    pub fn with(site: &Site, connect: Connect) -> Self {
        let (incoming, inbox) = Default::default();
        let mut peer = Self { socket: socket(site), resumed: false, incoming, inbox };
        peer.write(Packet::Connect(connect));
        let Packet::ConnAck(answer) = peer.read() else { panic!("no CONNACK") };
        assert_eq!(answer.code, ConnectReturnCode::Success);
        Self { resumed: answer.session_present, ..peer }
    }

    pub fn write(&mut self, packet: Packet) {
        self.socket.write_all(&encode(&packet)).unwrap();
    }

    fn read(&mut self) -> Packet {
        loop {
            match Packet::read(&mut self.incoming, usize::MAX) {
                Err(Error::InsufficientBytes(_)) => {}
                packet => return packet.unwrap(),
            }
            let mut chunk = [0; 16 << 10];
            let len = self.socket.read(&mut chunk).unwrap();
            assert!(len > 0, "the broker has hung up");
            self.incoming.extend_from_slice(&chunk[..len]);
        }
    }

    /// The next packet that is no message.
    pub fn answer(&mut self) -> Packet {
        loop {
            match self.read() {
                Packet::Publish(message) => self.inbox.push_back(message),
                other => return other,
            }
        }
    }

    /// Returns once the broker has dealt with all that was written.
    pub fn ping(&mut self) {
        self.write(Packet::PingReq);
        while self.answer() != Packet::PingResp {}
    }

    /// Subscribes at QoS 1, and says how many filters were granted.
    pub fn subscribe(&mut self, filters: impl IntoIterator<Item = impl ToString>) -> usize {
        let filter = |path: String| SubscribeFilter::new(path, QoS::AtLeastOnce);
        let filters = filters.into_iter().map(|it| filter(it.to_string())).collect();
        self.write(Packet::Subscribe(Subscribe { pkid: 1, filters }));
        let Packet::SubAck(answer) = self.answer() else { panic!("no SUBACK") };
        answer.return_codes.iter().filter(|code| **code != SubscribeReasonCode::Failure).count()
    }

    pub fn publish(&mut self, topic: &str, retain: bool, payload: impl Into<Vec<u8>>) {
        self.write(message(topic, QoS::AtLeastOnce, retain, payload));
        assert_eq!(self.answer(), Packet::PubAck(PubAck::new(1)));
    }

    /// The next message, which is not acknowledged.
    pub fn peek(&mut self) -> Publish {
        self.inbox.pop_front().unwrap_or_else(|| match self.read() {
            Packet::Publish(message) => message,
            other => panic!("{other:?} in place of a message"),
        })
    }

    pub fn take(&mut self) -> Publish {
        let message = self.peek();
        if message.qos != QoS::AtMostOnce {
            self.write(Packet::PubAck(PubAck::new(message.pkid)));
        }
        message
    }

    /// The zone of the next alert for smoke.
    pub fn next_zone(&mut self) -> String {
        let mut messages = std::iter::repeat_with(|| self.take());
        let alert = messages.find(|message| message.topic == "weir/main/alerts/smoke").unwrap();
        let alert: Value = serde_json::from_slice(&alert.payload).unwrap();
        alert["zone"].as_str().unwrap().to_owned()
    }
}
