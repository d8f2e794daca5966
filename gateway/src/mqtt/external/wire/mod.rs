//! One connection to a broker, the same for both versions of MQTT, which the library keeps apart.
//!
//! The library's own reconnecting is not used: it would send stale acknowledgements and forget
//! publications. Each connection starts from nothing.

mod v3;
mod v5;

use std::io;
use std::time::Duration;

use rumqttc::v5::mqttbytes::v5::PublishProperties;
use rumqttc::{NetworkOptions, TlsConfiguration, TlsError, Transport};

use super::Remote;
use crate::config::{MqttVersion, Qos};
use crate::mqtt::interest::Subscription;
use crate::mqtt::{Incoming, MAX_PACKET, Publication, Retention, tls};

/// A link that is cut in silence is noticed within twice this.
const KEEP_ALIVE: Duration = Duration::from_secs(15);
/// Room for an acknowledgement of every packet id, so that a request never has to wait.
const MAX_REQUESTS: usize = 1 << 17;
/// How long a broker gets to hang up after it has been told goodbye.
const GOODBYE: Duration = Duration::from_secs(2);

/// It has no `Debug`, so that it cannot end up in a log.
pub(super) struct Login {
    pub username: String,
    pub password: String,
}

/// How the bytes get to the broker.
struct Way<'a> {
    host: &'a str,
    transport: Transport,
    network: NetworkOptions,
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
    /// Both, for a while, in a session that leaves nothing behind.
    Visit,
}

impl Role<'_> {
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
    #[error("{0}")]
    Broken(String),
}

impl Failure {
    fn login() -> Self {
        Self::Refused("the login: check [mqtt] username and password_file".to_owned())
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

    fn handshake(error: TlsError) -> Self {
        let TlsError::Io(error) = error else { return Self::Tls(error.to_string()) };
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
pub(super) struct Terms {
    pub resumed: bool,
    pub max_packet: usize,
    pub retains: bool,
}

impl Terms {
    fn unlimited(resumed: bool) -> Self {
        Self { resumed, max_packet: MAX_PACKET as usize, retains: true }
    }
}

/// The broker's answer to one filter.
pub(super) enum Grant {
    Reliable,
    Unreliable,
    Refused(String),
}

/// What happened on the connection.
pub(super) enum Packet {
    Connected(Terms),
    Message {
        message: Incoming,
        packet_id: Option<u16>,
    },
    Unsubscribed,
    Subscribed(Vec<Grant>),
    Published(Result<(), String>),
    /// A message at QoS 0 has been written, and will get no answer.
    Sent,
    Other,
}

fn retention(retain_flag: bool) -> Retention {
    if retain_flag { Retention::Replayed } else { Retention::Live }
}

pub(super) struct Connection {
    pub requests: Requests,
    pub events: Events,
    pub terms: Terms,
}

impl Connection {
    pub async fn open(remote: &Remote, role: Role<'_>) -> Result<Self, Failure> {
        let mut network = NetworkOptions::new();
        network.set_tcp_nodelay(true);
        let (host, transport) = match &remote.tls {
            // A certificate names an address of IPv6 without its brackets.
            Some(tls) => (
                remote.url.host.trim_matches(['[', ']']),
                Transport::Tls(TlsConfiguration::Rustls(tls.settings().map_err(Failure::Tls)?)),
            ),
            None => (remote.url.host.as_str(), Transport::Tcp),
        };
        let way = Way { host, transport, network };
        let (requests, mut events) = match remote.version {
            MqttVersion::V3 => v3::client(remote, role, way),
            MqttVersion::V5 => v5::client(remote, role, way),
        };
        match events.next().await {
            Ok(Packet::Connected(terms)) => Ok(Self { requests, events, terms }),
            Ok(_) | Err(Failure::HungUp | Failure::Garbled(_)) => Err(Failure::unanswered(remote)),
            Err(failure) => Err(failure),
        }
    }

    /// Sends the requests that wait, and then says goodbye.
    pub async fn close(mut self) {
        let told = match &self.requests {
            Requests::V3(client) => client.try_disconnect().is_ok(),
            Requests::V5(client) => client.try_disconnect().is_ok(),
        };
        // Hanging up first could make the broker's system throw away what it has not read yet.
        let hung_up = async { while told && self.events.next().await.is_ok() {} };
        let _ = tokio::time::timeout(GOODBYE, hung_up).await;
    }
}

/// The receiving half. Requests go out, and the connection stays alive, only while it is polled.
pub(super) enum Events {
    V3(Box<rumqttc::EventLoop>),
    V5(Box<rumqttc::v5::EventLoop>),
}

impl Events {
    pub async fn next(&mut self) -> Result<Packet, Failure> {
        match self {
            Self::V3(events) => events.poll().await.map(v3::packet).map_err(v3::failure),
            Self::V5(events) => events.poll().await.map(v5::packet).map_err(v5::failure),
        }
    }
}

/// The sending half.
pub(super) enum Requests {
    V3(rumqttc::AsyncClient),
    V5(rumqttc::v5::AsyncClient),
}

impl Requests {
    pub fn subscribe(&self, filters: Vec<Subscription>) -> Result<(), Failure> {
        match self {
            Self::V3(client) => v3::subscribe(client, filters),
            Self::V5(client) => v5::subscribe(client, filters),
        }
    }

    pub fn unsubscribe(&self, filter: String) -> Result<(), Failure> {
        match self {
            Self::V3(client) => client.try_unsubscribe(filter).map_err(Failure::broken),
            Self::V5(client) => client.try_unsubscribe(filter).map_err(Failure::broken),
        }
    }

    pub fn acknowledge(&self, packet_id: u16) -> Result<(), Failure> {
        match self {
            Self::V3(client) => v3::acknowledge(client, packet_id),
            Self::V5(client) => v5::acknowledge(client, packet_id),
        }
    }

    pub fn publish(&self, publication: &Publication, may_retain: bool) -> Result<(), Failure> {
        self.publish_labelled(publication, may_retain, None)
    }

    /// Publishes with a user property, where the version has them.
    pub fn publish_labelled(
        &self,
        publication: &Publication,
        may_retain: bool,
        label: Option<(String, String)>,
    ) -> Result<(), Failure> {
        let Publication { topic, payload, retain, qos, correlation } = publication.clone();
        let (retain, reliable) = (retain && may_retain, qos == Qos::AtLeastOnce);
        match self {
            Self::V3(client) => client
                .try_publish(topic, v3::qos(reliable), retain, payload)
                .map_err(Failure::broken),
            Self::V5(client) => {
                let properties = PublishProperties {
                    correlation_data: correlation,
                    user_properties: Vec::from_iter(label),
                    ..Default::default()
                };
                client
                    .try_publish_with_properties(
                        topic,
                        v5::qos(reliable),
                        retain,
                        payload,
                        properties,
                    )
                    .map_err(Failure::broken)
            }
        }
    }
}
