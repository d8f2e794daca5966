//! Where a broker is, and which protocol it speaks, as people write them.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::str::FromStr;

const MQTT_PORT: u16 = 1883;
const MQTTS_PORT: u16 = 8883;
const HTTP_PORT: u16 = 9464;

/// The address of a broker, or those of the nodes of a cluster. It never holds a secret.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BrokerUrl(Vec<Node>);

impl BrokerUrl {
    /// At least one.
    pub fn nodes(&self) -> &[Node] {
        &self.0
    }

    /// Whether they are reached through TLS, as all are or none.
    pub fn has_tls(&self) -> bool {
        self.0.iter().any(|node| node.tls)
    }
}

impl FromStr for BrokerUrl {
    type Err = String;

    /// Commas part the nodes.
    fn from_str(text: &str) -> Result<Self, String> {
        // A password may hold a comma.
        if text.contains('@') {
            return Err("a login does not go in the URL; set username and password_file".to_owned());
        }
        let url = Self(text.split(',').map(str::parse).collect::<Result<_, _>>()?);
        if url.0.iter().any(|node| node.tls != url.has_tls()) {
            return Err("write mqtts:// before every node, or before none".to_owned());
        }
        Ok(url)
    }
}

impl fmt::Display for BrokerUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&Vec::from_iter(self.0.iter().map(Node::to_string)).join(","))
    }
}

/// One way in to a broker.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Node {
    /// A name or an address; one of IPv6 is in brackets.
    host: String,
    /// The TCP port.
    pub port: u16,
    tls: bool,
}

impl Node {
    /// As it is looked up, and named by a certificate: without brackets.
    pub fn host(&self) -> &str {
        self.host.trim_matches(['[', ']'])
    }
}

impl FromStr for Node {
    type Err = String;

    /// No message repeats the text, which may hold a password.
    fn from_str(text: &str) -> Result<Self, String> {
        let wrong =
            || "expected a URL such as mqtt://broker.lan:1883 or mqtts://broker.lan".to_owned();
        let (scheme, rest) = text.trim().split_once("://").unwrap_or(("mqtt", text.trim()));
        let tls = match scheme.to_ascii_lowercase().as_str() {
            "mqtt" | "tcp" => false,
            "mqtts" | "ssl" | "tls" => true,
            _ => return Err(wrong()),
        };
        let rest = rest.trim_end_matches('/');
        let (host, port) = match rest.rsplit_once(':').filter(|_| !rest.ends_with(']')) {
            Some((host, port)) => (host, port.parse().map_err(|_| wrong())?),
            None => (rest, if tls { MQTTS_PORT } else { MQTT_PORT }),
        };
        let is_name = host.chars().all(|char| char.is_alphanumeric() || "-._".contains(char));
        let is_address = format!("{host}:0").parse::<SocketAddr>().is_ok();
        if host.is_empty() || port == 0 || !(is_name || is_address) {
            return Err(wrong());
        }
        Ok(Self { host: host.to_owned(), port, tls })
    }
}

impl fmt::Display for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let scheme = if self.tls { "mqtts" } else { "mqtt" };
        write!(f, "{scheme}://{}:{}", self.host, self.port)
    }
}

/// Where the embedded broker listens. A port alone is one of loopback, and port 0 is any free one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Listen(pub SocketAddr);

impl Default for Listen {
    /// Loopback, where no login is needed.
    fn default() -> Self {
        Self((Ipv4Addr::LOCALHOST, MQTT_PORT).into())
    }
}

impl FromStr for Listen {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        local_address(text, MQTT_PORT).map(Self)
    }
}

/// Where metrics and the health check are served, written in the same way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HttpListen(pub SocketAddr);

impl FromStr for HttpListen {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        local_address(text, HTTP_PORT).map(Self)
    }
}

fn local_address(text: &str, usual_port: u16) -> Result<SocketAddr, String> {
    let numeric = text.replacen("localhost", "127.0.0.1", 1);
    let address = numeric
        .parse()
        .or_else(|_| numeric.parse().map(|host: IpAddr| (host, usual_port).into()))
        .or_else(|_| numeric.parse().map(|port: u16| (Ipv4Addr::LOCALHOST, port).into()));
    address.map_err(|_| format!("{text:?} is not an address such as 127.0.0.1:{usual_port}"))
}

/// A version of MQTT.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum MqttVersion {
    /// 3.1.1
    V3,
    /// 5, in which a broker sends a backlog at once and gives reasons for what it refuses.
    #[default]
    V5,
}

impl FromStr for MqttVersion {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text {
            // 4 is its number in the protocol, and the others are what other tools call it.
            "3.1.1" | "311" | "3" | "4" => Ok(Self::V3),
            "5" | "5.0" => Ok(Self::V5),
            _ => Err(format!("{text:?} is not a version of MQTT; write \"5\" or \"3.1.1\"")),
        }
    }
}
