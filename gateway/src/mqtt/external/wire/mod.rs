//! One connection to a broker, the same for both versions of MQTT, which the library keeps apart.
//!
//! The library only encodes and decodes. Its client makes a write for each acknowledgement, and its
//! reconnecting would send stale ones and forget publications. Each connection starts from nothing.

mod line;
mod v3;
mod v5;

use std::io;
use std::time::Duration;

use tokio::time::{Instant, Interval, MissedTickBehavior, interval_at, timeout};

use self::line::Line;
use super::Remote;
use super::nodes::Peer;
use crate::config::{MqttVersion, Qos};
use crate::mqtt::interest::Subscription;
use crate::mqtt::{Incoming, MAX_PACKET, Publication, Retention, tls};

/// In seconds. A link that is cut in silence is noticed within twice this.
const KEEP_ALIVE: u16 = 15;
/// How long a broker gets to hang up after it has been told goodbye.
const GOODBYE: Duration = Duration::from_secs(2);

/// It has no `Debug`, so that it cannot end up in a log.
pub(super) struct Login {
    pub username: String,
    pub password: String,
}

/// What a connection is for.
#[derive(Clone, Copy)]
pub(super) enum Role<'a> {
    /// Receiving, in a session that the broker keeps.
    Input,
    /// Ending that session, with whatever subscriptions it has.
    Forget,
    /// Publishing, with a last will or without.
    Output(Option<&'a Publication>),
    /// Both, in a session that leaves nothing behind.
    Visit,
}

impl<'a> Role<'a> {
    fn will(self) -> Option<&'a Publication> {
        if let Self::Output(will) = self { will } else { None }
    }

    fn client_id(self, remote: &Remote) -> String {
        match self {
            Self::Input | Self::Forget | Self::Visit => remote.client_id.clone(),
            Self::Output(_) => format!("{}-out", remote.client_id),
        }
    }
}

/// Why there is no connection.
#[derive(Debug, PartialEq, thiserror::Error)]
pub(super) enum Failure {
    #[error("the broker refused {0}")]
    Refused(String),
    #[error(
        "the broker hung up. If it does so again and again, another client may have the same \
         id: give each gateway its own [gateway] name or [mqtt] client_id"
    )]
    HungUp,
    #[error("{0}")]
    Tls(String),
    /// The other end reset the connection, or spoke no MQTT.
    #[error("{0}")]
    Garbled(String),
    /// Nothing is there.
    #[error("{0}")]
    Unreachable(String),
    #[error("{0}")]
    Broken(String),
}

impl Failure {
    fn login() -> Self {
        Self::Refused("the login: check [mqtt] username and password_file".to_owned())
    }

    pub fn unreachable(cause: impl ToString) -> Self {
        Self::Unreachable(cause.to_string())
    }

    fn broken(cause: impl ToString) -> Self {
        Self::Broken(cause.to_string())
    }

    fn io(error: io::Error) -> Self {
        use io::ErrorKind::{BrokenPipe, ConnectionReset, UnexpectedEof};
        match (tls::advice(&error), error.kind()) {
            (Some(advice), _) => Self::Tls(advice),
            (_, BrokenPipe | ConnectionReset | UnexpectedEof) => Self::Garbled(error.to_string()),
            _ => Self::broken(error),
        }
    }

    fn out_of_place() -> Self {
        Self::Garbled("a packet is out of place".to_owned())
    }

    fn handshake(error: io::Error) -> Self {
        match Self::io(error) {
            Self::Garbled(_) => Self::Tls(tls::NOT_TLS.to_owned()),
            other => other,
        }
    }

    /// The broker gave no answer to a CONNECT, and so no reason.
    fn unanswered(remote: &Remote) -> Self {
        let of_tls = match &remote.tls {
            None => "if that port is one of TLS, write mqtts://",
            Some(tls) if tls.has_certificate() => "it may not trust [mqtt] cert_file",
            Some(_) => "if it wants a client certificate, set [mqtt] cert_file and key_file",
        };
        let of_version = match remote.version {
            MqttVersion::V3 => "",
            // What an older broker answers does not read as a packet of this version.
            MqttVersion::V5 => r#"; if it has no MQTT 5, set [mqtt] version = "3.1.1""#,
        };
        Self::Broken(format!("it hung up without an answer: {of_tls}{of_version}"))
    }
}

/// What the broker said on connecting.
#[derive(Clone, Copy)]
pub(super) struct Terms {
    pub resumed: bool,
    pub max_packet: usize,
    /// How many publications may wait for their answers.
    pub in_flight: usize,
    pub retains: bool,
    keep_alive: u16,
}

impl Terms {
    const UNLIMITED: Self = Self {
        resumed: false,
        max_packet: MAX_PACKET as usize,
        in_flight: u16::MAX as usize,
        retains: true,
        keep_alive: KEEP_ALIVE,
    };
}

/// The broker's answer to one filter.
pub(super) enum Grant {
    Reliable,
    Unreliable,
    Refused(String),
}

/// The broker's answer to a publication.
pub(super) enum Answer {
    Taken,
    /// Nobody has subscribed to its topic. Only MQTT 5 can say so.
    Unheard,
    Refused(String),
}

/// What the broker says.
pub(super) enum Packet {
    Connected(Terms),
    Message(Incoming),
    Unsubscribed,
    Subscribed(Vec<Grant>),
    /// The answer to the publication of this packet id.
    Published(u16, Answer),
    Pong,
}

/// What some bytes start with.
enum Read {
    Whole(Packet),
    /// A packet that lacks at least so many.
    Lacking(usize),
}

/// What the broker is told, with the packet id if it has one.
enum Request<'a> {
    Connect(&'a Remote, Role<'a>),
    Subscribe(u16, &'a [Subscription]),
    Unsubscribe(u16, String),
    /// With a user property, where the version has them.
    Publish(Option<u16>, Publication, Option<(String, String)>),
    Acknowledge(u16),
    Ping,
    Disconnect,
}

fn retention(retain_flag: bool) -> Retention {
    if retain_flag { Retention::Replayed } else { Retention::Live }
}

/// Requests are only queued. They go out, and the connection stays alive, while it is waited on.
pub(super) struct Connection {
    pub terms: Terms,
    pub peer: Peer,
    version: MqttVersion,
    line: Line,
    /// The bytes that the next packet was last seen to lack.
    lacking: usize,
    last_id: u16,
    pings: Interval,
    awaits_pong: bool,
}

impl Connection {
    pub async fn open(remote: &Remote, role: Role<'_>) -> Result<Self, Failure> {
        remote.nodes.first_to_answer(|peer| Self::greet(remote, peer, role)).await
    }

    async fn greet(remote: &Remote, peer: Peer, role: Role<'_>) -> Result<Self, Failure> {
        let mut connection = Self {
            terms: Terms::UNLIMITED,
            peer,
            version: remote.version,
            line: Line::open(remote, peer).await?,
            lacking: 1,
            last_id: 0,
            pings: pings(KEEP_ALIVE),
            awaits_pong: false,
        };
        connection.queue(Request::Connect(remote, role))?;
        match connection.next().await {
            Ok(Packet::Connected(terms)) => {
                Ok(Self { terms, pings: pings(terms.keep_alive), ..connection })
            }
            Ok(_) | Err(Failure::HungUp | Failure::Garbled(_)) => Err(Failure::unanswered(remote)),
            Err(failure) => Err(failure),
        }
    }

    /// Sends the requests that wait, and then says goodbye.
    pub async fn close(mut self) {
        let told = self.queue(Request::Disconnect).is_ok();
        // Hanging up first could make the broker's system throw away what it has not read yet.
        let hung_up = async { while told && self.next().await.is_ok() {} };
        let _ = timeout(GOODBYE, hung_up).await;
    }

    /// Waits for the next packet. It may be cancelled.
    pub async fn next(&mut self) -> Result<Packet, Failure> {
        loop {
            match self.arrived()? {
                Some(packet) => return Ok(packet),
                None => self.advance().await?,
            }
        }
    }

    /// The next packet, if it has been read already.
    pub fn arrived(&mut self) -> Result<Option<Packet>, Failure> {
        let read = match self.version {
            MqttVersion::V3 => v3::read(&mut self.line.incoming)?,
            MqttVersion::V5 => v5::read(&mut self.line.incoming)?,
        };
        let (packet, lacking) = match read {
            Read::Whole(packet) => (Some(packet), 1),
            Read::Lacking(count) => (None, count),
        };
        self.lacking = lacking;
        self.awaits_pong &= !matches!(packet, Some(Packet::Pong));
        Ok(packet)
    }

    /// Waits until all requests are sent, or more may have arrived. It may be cancelled.
    pub async fn advance(&mut self) -> Result<(), Failure> {
        tokio::select! {
            biased;
            _ = self.pings.tick() => match std::mem::replace(&mut self.awaits_pong, true) {
                true => Err(Failure::broken("the broker does not answer a ping")),
                false => self.queue(Request::Ping),
            },
            advanced = self.line.advance(self.lacking) => advanced,
        }
    }

    /// Waits until the broker has read all requests, also those that it does not answer.
    pub async fn settle(&mut self) -> Result<(), Failure> {
        // The answer to an earlier ping would say nothing of them.
        self.pong().await?;
        self.pings.reset();
        self.awaits_pong = true;
        self.queue(Request::Ping)?;
        self.pong().await
    }

    async fn pong(&mut self) -> Result<(), Failure> {
        while self.awaits_pong {
            self.next().await?;
        }
        Ok(())
    }

    /// Whether some requests have yet to go out.
    pub fn is_sending(&self) -> bool {
        self.line.is_sending()
    }

    /// Nothing will be sent until more answers have come.
    pub fn expect_more(&self) {
        self.line.expect_more();
    }

    pub fn subscribe(&mut self, filters: &[Subscription]) -> Result<(), Failure> {
        let id = self.next_id();
        self.queue(Request::Subscribe(id, filters))
    }

    pub fn unsubscribe(&mut self, filter: String) -> Result<(), Failure> {
        let id = self.next_id();
        self.queue(Request::Unsubscribe(id, filter))
    }

    pub fn acknowledge(&mut self, packet_id: u16) -> Result<(), Failure> {
        self.queue(Request::Acknowledge(packet_id))
    }

    /// Publishes with a user property, where the version has them. Gives the packet id of the
    /// answer, if one is to come. The caller keeps to [`Terms::in_flight`].
    pub fn publish(
        &mut self,
        message: &Publication,
        label: Option<(String, String)>,
    ) -> Result<Option<u16>, Failure> {
        let id = (message.qos == Qos::AtLeastOnce).then(|| self.next_id());
        let retain = message.retain && self.terms.retains;
        self.queue(Request::Publish(id, Publication { retain, ..message.clone() }, label))?;
        Ok(id)
    }

    fn next_id(&mut self) -> u16 {
        self.last_id = self.last_id % u16::MAX + 1;
        self.last_id
    }

    fn queue(&mut self, request: Request) -> Result<(), Failure> {
        match self.version {
            MqttVersion::V3 => v3::write(request, &mut self.line.outgoing),
            MqttVersion::V5 => v5::write(request, &mut self.line.outgoing, self.terms.max_packet),
        }
    }
}

fn pings(keep_alive: u16) -> Interval {
    let period = Duration::from_secs(keep_alive.into());
    let mut pings = interval_at(Instant::now() + period, period);
    pings.set_missed_tick_behavior(MissedTickBehavior::Delay);
    pings
}
