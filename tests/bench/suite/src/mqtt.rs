//! MQTT clients on loopback that add as little as they can to a measurement: one sends packets that
//! were encoded beforehand, and the other notes when each message comes.

use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, Shutdown, TcpStream};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;

use anyhow::{Result, bail, ensure};
use bytes::{Bytes, BytesMut};
use jiff::Timestamp;
use rumqttc::mqttbytes::Error;
use rumqttc::{Connect, ConnectReturnCode, Packet, PubAck, Publish, QoS, Subscribe};

use crate::process::PATIENCE;

const LARGEST: usize = 1 << 20;

/// Messages as they go over the wire.
#[derive(Default)]
pub struct Packets {
    bytes: BytesMut,
    last_id: u16,
}

impl Packets {
    pub fn add(&mut self, topic: &str, qos: QoS, payload: &str) -> Result<()> {
        self.last_id = self.last_id % u16::MAX + 1;
        Publish { pkid: self.last_id, ..Publish::new(topic, qos, payload) }
            .write(&mut self.bytes)?;
        Ok(())
    }

    /// Gives those added since the last time.
    pub fn take(&mut self) -> Bytes {
        self.bytes.split().freeze()
    }
}

pub struct Publisher(TcpStream);

impl Publisher {
    pub fn connect(port: u16) -> Result<Self> {
        let Link { stream, .. } = Link::open(port, &format!("publisher-{}", fastrand::u32(..)))?;
        let mut acknowledgements = stream.try_clone()?;
        acknowledgements.set_read_timeout(None)?;
        thread::spawn(move || io::copy(&mut acknowledgements, &mut io::sink()));
        Ok(Self(stream))
    }

    /// Sends as fast as the broker reads.
    pub fn send(&mut self, packets: &[u8]) -> Result<()> {
        Ok(self.0.write_all(packets)?)
    }
}

impl Drop for Publisher {
    fn drop(&mut self) {
        let _ = self.0.shutdown(Shutdown::Both);
    }
}

pub struct Message {
    pub topic: String,
    pub payload: Bytes,
    pub came: Timestamp,
}

pub struct Subscriber(Receiver<Message>);

impl Subscriber {
    /// Subscribes at QoS 1, for as long as the broker runs.
    pub fn connect(port: u16, filter: &str) -> Result<Self> {
        Self::at(QoS::AtLeastOnce, port, filter)
    }

    pub fn at(qos: QoS, port: u16, filter: &str) -> Result<Self> {
        let mut link = Link::open(port, &format!("subscriber-{}", fastrand::u32(..)))?;
        link.send(Packet::Subscribe(Subscribe { pkid: 1, ..Subscribe::new(filter, qos) }))?;
        let (inbox, messages) = mpsc::channel();
        while !matches!(link.pass_on(&inbox)?, Some(Packet::SubAck(_))) {}
        link.stream.set_read_timeout(None)?;
        thread::spawn(move || while link.pass_on(&inbox).is_ok() {});
        Ok(Self(messages))
    }

    /// The messages that have come since the last time.
    pub fn news(&self) -> impl Iterator<Item = Message> {
        self.0.try_iter()
    }
}

struct Link {
    stream: TcpStream,
    unread: BytesMut,
}

impl Link {
    fn open(port: u16, client: &str) -> Result<Self> {
        let stream = TcpStream::connect((Ipv4Addr::LOCALHOST, port))?;
        stream.set_nodelay(true)?;
        stream.set_read_timeout(Some(PATIENCE))?;
        stream.set_write_timeout(Some(PATIENCE))?;
        let mut link = Self { stream, unread: BytesMut::new() };
        // Longer than any run, so that it need not ping.
        link.send(Packet::Connect(Connect { keep_alive: 3_600, ..Connect::new(client) }))?;
        match link.receive()? {
            Packet::ConnAck(answer) if answer.code == ConnectReturnCode::Success => Ok(link),
            answer => bail!("the broker answers a connection with {answer:?}"),
        }
    }

    fn send(&mut self, packet: Packet) -> Result<()> {
        let mut bytes = BytesMut::new();
        packet.write(&mut bytes, LARGEST)?;
        Ok(self.stream.write_all(&bytes)?)
    }

    fn receive(&mut self) -> Result<Packet> {
        loop {
            match Packet::read(&mut self.unread, LARGEST) {
                Err(Error::InsufficientBytes(_)) => {}
                packet => return Ok(packet?),
            }
            let mut bytes = [0; 16_384];
            let length = self.stream.read(&mut bytes)?;
            ensure!(length > 0, "the broker has closed the connection");
            self.unread.extend_from_slice(&bytes[..length]);
        }
    }

    /// Receives a packet, and gives it back unless it is a message for the inbox.
    fn pass_on(&mut self, inbox: &Sender<Message>) -> Result<Option<Packet>> {
        let Publish { topic, payload, qos, pkid, .. } = match self.receive()? {
            Packet::Publish(message) => message,
            other => return Ok(Some(other)),
        };
        inbox.send(Message { topic, payload, came: Timestamp::now() })?;
        if qos == QoS::AtLeastOnce {
            self.send(Packet::PubAck(PubAck::new(pkid)))?;
        }
        Ok(None)
    }
}
