//! MQTT 3.1.1 packet by packet, for trials that must know what was acknowledged and choose what is
//! sent again.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{Ipv4Addr, TcpStream};

use bytes::BytesMut;
use rumqttc::mqttbytes::Error;
use rumqttc::{Connect, ConnectReturnCode, Packet, PubAck, Publish, QoS, Subscribe};

/// A connection to a broker on loopback.
pub struct Wire {
    pub stream: TcpStream,
    incoming: BytesMut,
    outgoing: BytesMut,
}

impl Wire {
    /// Connects, with a session that the broker keeps if `persistent`.
    pub fn connect(port: u16, client: &str, persistent: bool) -> io::Result<Self> {
        let mut wire = Self::over(TcpStream::connect((Ipv4Addr::LOCALHOST, port))?);
        wire.stream.set_nodelay(true)?;
        let connect = Connect { keep_alive: 0, clean_session: !persistent, ..Connect::new(client) };
        wire.queue(Packet::Connect(connect));
        wire.flush()?;
        match wire.read()? {
            Packet::ConnAck(answer) if answer.code == ConnectReturnCode::Success => Ok(wire),
            other => Err(io::Error::other(format!("the broker answers {other:?}"))),
        }
    }

    /// Over a stream that is connected, such as a clone of another's.
    pub fn over(stream: TcpStream) -> Self {
        Self { stream, incoming: BytesMut::new(), outgoing: BytesMut::new() }
    }

    /// Subscribes at QoS 1, and drops what comes before the answer.
    pub fn subscribe(&mut self, filter: &str) -> io::Result<()> {
        let subscribe = Subscribe { pkid: 1, ..Subscribe::new(filter, QoS::AtLeastOnce) };
        self.queue(Packet::Subscribe(subscribe));
        while !matches!(self.read()?, Packet::SubAck(_)) {}
        Ok(())
    }

    /// Queues a sender's message of this number, at QoS 1, and gives its packet id.
    pub fn publish(&mut self, number: u64, topic: &str, payload: &str, dup: bool) -> u16 {
        let pkid = (number % u64::from(u16::MAX)) as u16 + 1;
        let message = Publish { pkid, dup, ..Publish::new(topic, QoS::AtLeastOnce, payload) };
        self.queue(Packet::Publish(message));
        pkid
    }

    /// The next message. Its acknowledgement goes out only when more is asked for.
    pub fn message(&mut self) -> io::Result<Publish> {
        loop {
            if let Packet::Publish(message) = self.read()? {
                return Ok(message);
            }
        }
    }

    /// The packet id of the next message that the broker acknowledges.
    pub fn acknowledged(&mut self) -> io::Result<u16> {
        loop {
            if let Packet::PubAck(ack) = self.read()? {
                return Ok(ack.pkid);
            }
        }
    }

    /// Sends what is queued.
    pub fn flush(&mut self) -> io::Result<()> {
        self.stream.write_all(&self.outgoing.split())
    }

    fn queue(&mut self, packet: Packet) {
        packet.write(&mut self.outgoing, usize::MAX).expect("the packet is well formed");
    }

    fn read(&mut self) -> io::Result<Packet> {
        loop {
            match Packet::read(&mut self.incoming, usize::MAX) {
                Err(Error::InsufficientBytes(_)) => self.flush()?,
                Ok(Packet::Publish(message)) if message.qos == QoS::AtLeastOnce => {
                    self.queue(Packet::PubAck(PubAck::new(message.pkid)));
                    return Ok(Packet::Publish(message));
                }
                packet => return packet.map_err(io::Error::other),
            }
            let mut chunk = [0; 8192];
            match self.stream.read(&mut chunk) {
                Ok(0) => return Err(ErrorKind::UnexpectedEof.into()),
                Ok(length) => self.incoming.extend_from_slice(&chunk[..length]),
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
    }
}
