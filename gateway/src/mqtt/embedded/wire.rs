//! One client's packets. A packet's length is known before it is read, so a large one waits until
//! there is room for it. MQTT 3 is translated, so that the rest of the broker speaks only MQTT 5.

use std::num::NonZeroU16;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use bytes::{Buf, BytesMut};
use rmqtt_codec::error::{EncodeError, SendPacketError};
use rmqtt_codec::v5::{self, Packet};
use rmqtt_codec::{MqttCodec, v3};
use rmqtt_net::{MqttError, MqttStream};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, timeout_at};

use super::post::size;
use crate::model::{MAX_COMPONENT, MAX_MESSAGE};

/// A connection may hold a packet of this size without asking for room.
pub const SMALL: usize = 16 << 10;
/// The most that properties may take, or a packet that is no message.
const MAX_EXTRAS: usize = 64 << 10;
/// Enough for the topic and the properties of any message.
const HEAD: usize = 3 << 16;
/// From here on a message is no event, and at best a plugin.
pub const LARGE: usize = MAX_MESSAGE + HEAD;
/// The bytes for large packets, which the largest plugin fills. A larger one takes them all too.
pub const BULK: usize = MAX_COMPONENT + HEAD;
/// Up to here a message that is too large is still read, so that it is refused with its size. Of a
/// packet beyond this, only the head is kept.
pub const LARGEST: usize = 2 * MAX_COMPONENT;
/// The bytes for packets between small and large, in each direction.
const MIDDLE_ROOM: usize = 16 << 20;
/// A packet that has room must come at so many bytes a second, after a time of grace.
const SLOWEST: usize = 16 << 10;
const GRACE: Duration = Duration::from_secs(10);
const READ: usize = 4 << 10;

pub trait Socket: AsyncRead + AsyncWrite + Unpin + Send + 'static {}
impl<T: AsyncRead + AsyncWrite + Unpin + Send + 'static> Socket for T {}

/// The memory that all connections share for packets in one direction.
#[derive(Clone)]
pub struct Room {
    middle: Arc<Semaphore>,
    large: Arc<Semaphore>,
}

impl Room {
    pub fn new() -> Self {
        Self { middle: Semaphore::new(MIDDLE_ROOM).into(), large: Semaphore::new(BULK).into() }
    }

    async fn take(&self, bytes: usize) -> Result<OwnedSemaphorePermit> {
        let room = if bytes < LARGE { &self.middle } else { &self.large };
        Ok(room.clone().acquire_many_owned(bytes.min(BULK) as u32).await?)
    }
}

pub struct Received {
    pub packet: Packet,
    /// Its payload was too large, and is not all there.
    pub is_cut: bool,
    /// To be kept for as long as the packet is.
    pub room: Option<OwnedSemaphorePermit>,
}

/// Does the same with the stream of either version.
macro_rules! either {
    ($stream:expr, $it:ident => $action:expr) => {
        match &mut $stream {
            MqttStream::V3($it) => $action,
            MqttStream::V5($it) => $action,
        }
    };
}

pub struct Wire<S> {
    stream: MqttStream<S>,
    incoming: BytesMut,
    /// The room for the packet that is coming, and when that must be complete.
    room: Option<(OwnedSemaphorePermit, Instant)>,
    /// The bytes still to come of a packet that is too large.
    skip: usize,
    heard: Instant,
    patience: Duration,
    inbound: Room,
    outbound: Room,
}

impl<S: Socket> Wire<S> {
    /// Takes over after CONNECT. The client may be silent for `patience`, and takes packets of up
    /// to `limit` bytes.
    pub fn new(
        mut stream: MqttStream<S>,
        rooms: [Room; 2],
        patience: Duration,
        limit: u32,
    ) -> Self {
        let incoming = BytesMut::from(&either!(stream, it => it.io.read_buffer())[..]);
        either!(stream, it => (*it.io.read_buffer_mut(), *it.io.write_buffer_mut()) = Default::default());
        match either!(stream, it => it.io.codec_mut()) {
            MqttCodec::V3(codec) => codec.set_max_size(0),
            MqttCodec::V5(codec) => {
                codec.set_max_inbound_size(0);
                codec.set_max_outbound_size(limit);
            }
            MqttCodec::Version(_) => {}
        }
        let ([inbound, outbound], heard) = (rooms, Instant::now());
        Self { stream, incoming, room: None, skip: 0, heard, patience, inbound, outbound }
    }

    pub fn is_v5(&self) -> bool {
        matches!(self.stream, MqttStream::V5(_))
    }

    /// The next packet. It may be cancelled.
    pub async fn next(&mut self) -> Result<Received> {
        loop {
            let skipped = self.skip.min(self.incoming.len());
            self.incoming.advance(skipped);
            self.skip -= skipped;
            if let Some((len, digits)) = varint(self.incoming.get(1..).unwrap_or_default())? {
                ensure!(len <= MAX_EXTRAS || self.incoming[0] >> 4 == 3, "a packet is too large");
                let kept = if len > LARGEST { HEAD } else { len };
                if kept > SMALL && self.room.is_none() {
                    let room = self.inbound.take(kept).await?;
                    let time = GRACE + Duration::from_secs((kept / SLOWEST) as u64);
                    self.room = Some((room, Instant::now() + time));
                    self.heard = Instant::now();
                    self.incoming = copy(&self.incoming, 1 + digits + kept);
                }
                if self.incoming.len() > digits + kept {
                    return self.decode(1 + digits, kept, len).await;
                }
            }
            if self.room.is_none() {
                self.incoming.reserve(READ);
            }
            let silent = self.heard + self.patience;
            let deadline = self.room.as_ref().map_or(silent, |(_, due)| silent.min(*due));
            let socket = either!(self.stream, it => it.io.get_mut());
            let read = timeout_at(deadline, socket.read_buf(&mut self.incoming)).await;
            ensure!(read.context("it is silent or too slow")?? > 0, "it has hung up");
            self.heard = Instant::now();
        }
    }

    /// Each packet gets a buffer of its own, so that one which is kept holds no more than itself.
    async fn decode(&mut self, header: usize, kept: usize, len: usize) -> Result<Received> {
        let (room, end) = (self.room.take().map(|(room, _)| room), header + kept);
        let is_v5_message = self.is_v5() && self.incoming[0] >> 4 == 3;
        if let [high, low, rest @ ..] = &self.incoming[header..end]
            && is_v5_message
        {
            let id = if self.incoming[0] & 0b110 == 0 { 0 } else { 2 };
            let rest = rest.get(usize::from(u16::from_be_bytes([*high, *low])) + id..);
            let properties = varint(rest.unwrap_or_default())?.unwrap_or_default().0;
            ensure!(properties <= MAX_EXTRAS, "the properties of a message are too large");
        }
        let mut frame = match room {
            Some(_) => {
                let rest = BytesMut::from(&self.incoming[end..]);
                std::mem::replace(&mut self.incoming, rest)
            }
            None => copy(&self.incoming.split_to(end), end),
        };
        frame.truncate(end);
        if kept < len {
            // Its length has four digits, and that of the head has three.
            let header = [frame[0], 0x80, 0x80, (HEAD >> 14) as u8];
            frame.advance(1);
            frame[..4].copy_from_slice(&header);
            self.skip = len - kept;
        }
        // The library reads no socket, and does not wait, while its buffer holds a whole packet.
        either!(self.stream, it => *it.io.read_buffer_mut() = frame);
        let packet = match &mut self.stream {
            MqttStream::V3(stream) => stream.recv(GRACE).await?.and_then(from_v3),
            MqttStream::V5(stream) => stream.recv(GRACE).await?,
        };
        either!(self.stream, it => *it.io.read_buffer_mut() = BytesMut::new());
        Ok(Received {
            packet: packet.context("a packet is out of place")?,
            is_cut: kept < len,
            room,
        })
    }

    /// Sends a packet, unless it is larger than the client takes.
    pub async fn send(&mut self, packet: Packet) -> Result<bool> {
        let bytes = if let Packet::Publish(publish) = &packet { size(publish) } else { 0 };
        let _room = if bytes > SMALL { Some(self.outbound.take(bytes).await?) } else { None };
        let sent = match &mut self.stream {
            MqttStream::V5(stream) => stream.send(packet).await,
            MqttStream::V3(stream) => match to_v3(packet) {
                Some(packet) => stream.send(packet).await,
                None => Ok(()),
            },
        };
        let buffer = either!(self.stream, it => it.io.write_buffer_mut());
        if bytes > READ && buffer.is_empty() {
            *buffer = BytesMut::new();
        }
        match sent.as_ref().map_err(|error| error.downcast_ref()) {
            Err(Some(MqttError::SendPacket(SendPacketError::Encode(
                EncodeError::OverMaxPacketSize { .. },
            )))) => Ok(false),
            _ => sent.map(|()| true),
        }
    }

    /// Adds an answer to what the next flush sends. Many share one write that way.
    pub fn answer(
        &mut self,
        answer: Answer,
        id: NonZeroU16,
        refusal: Option<v5::PublishAckReason>,
    ) {
        let reason = refusal.filter(|_| self.is_v5()).map(|reason| reason as u8);
        let buffer = either!(self.stream, it => it.io.write_buffer_mut());
        buffer.extend([answer as u8, 2 + u8::from(reason.is_some())]);
        buffer.extend(id.get().to_be_bytes().into_iter().chain(reason));
    }

    pub async fn flush(&mut self) -> Result<()> {
        either!(self.stream, it => it.flush().await)
    }
}

/// The first byte of a packet that answers a client's message.
#[derive(Clone, Copy, PartialEq)]
pub enum Answer {
    Acknowledged = 0x40,
    Received = 0x50,
    Complete = 0x70,
}

/// With the few bytes to spare that the codec asks for.
fn copy(bytes: &[u8], capacity: usize) -> BytesMut {
    let mut copy = BytesMut::with_capacity(capacity + 5);
    copy.extend_from_slice(bytes);
    copy
}

/// The number at the start and how many bytes it has, if they are all there.
fn varint(bytes: &[u8]) -> Result<Option<(usize, usize)>> {
    match bytes.iter().take(4).position(|byte| byte & 0x80 == 0) {
        Some(last) => {
            let digits = bytes[..=last].iter().rev();
            Ok(Some((digits.fold(0, |sum, byte| sum << 7 | usize::from(byte & 0x7f)), last + 1)))
        }
        None if bytes.len() < 4 => Ok(None),
        None => bail!("a length is malformed"),
    }
}

fn from_v3(packet: v3::Packet) -> Option<Packet> {
    let user_properties = Vec::new();
    Some(match packet {
        v3::Packet::Publish(publish) => Packet::Publish(publish),
        v3::Packet::PublishAck { packet_id } => {
            Packet::PublishAck(v5::PublishAck { packet_id, ..Default::default() })
        }
        v3::Packet::PublishRelease { packet_id } => {
            Packet::PublishRelease(v5::PublishAck2 { packet_id, ..Default::default() })
        }
        v3::Packet::Subscribe { packet_id, topic_filters } => {
            let options = |qos| v5::SubscriptionOptions { qos, ..Default::default() };
            let topic_filters = topic_filters.into_iter().map(|it| (it.0, options(it.1))).collect();
            Packet::Subscribe(v5::Subscribe { packet_id, id: None, user_properties, topic_filters })
        }
        v3::Packet::Unsubscribe { packet_id, topic_filters } => {
            Packet::Unsubscribe(v5::Unsubscribe { packet_id, user_properties, topic_filters })
        }
        v3::Packet::PingRequest => Packet::PingRequest,
        v3::Packet::Disconnect => Packet::Disconnect(v5::Disconnect::default()),
        _ => return None,
    })
}

fn to_v3(packet: Packet) -> Option<v3::Packet> {
    use v3::{ConnectAckReason as Old, SubscribeReturnCode as Code};
    use v5::{ConnectAckReason as New, SubscribeAckReason as Grant};
    Some(match packet {
        Packet::Publish(publish) => v3::Packet::Publish(publish),
        Packet::ConnectAck(ack) => v3::Packet::ConnectAck(v3::ConnectAck {
            session_present: ack.session_present,
            return_code: match ack.reason_code {
                New::Success => Old::ConnectionAccepted,
                New::ClientIdentifierNotValid => Old::IdentifierRejected,
                New::BadUserNameOrPassword => Old::BadUserNameOrPassword,
                New::NotAuthorized => Old::NotAuthorized,
                _ => Old::ServiceUnavailable,
            },
        }),
        Packet::SubscribeAck(v5::SubscribeAck { packet_id, status, .. }) => {
            let status = status.into_iter().map(|grant| match grant {
                Grant::GrantedQos0 => Code::Success(rmqtt_codec::types::QoS::AtMostOnce),
                Grant::GrantedQos1 => Code::Success(rmqtt_codec::types::QoS::AtLeastOnce),
                _ => Code::Failure,
            });
            v3::Packet::SubscribeAck { packet_id, status: status.collect() }
        }
        Packet::UnsubscribeAck(ack) => v3::Packet::UnsubscribeAck { packet_id: ack.packet_id },
        Packet::PingResponse => v3::Packet::PingResponse,
        _ => return None,
    })
}
