//! `[mqtt]` and `[broker]`: the broker that a running gateway talks through.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::str::FromStr;

use super::{Checked, ConfigError, Item, Table};

const MQTT_PORT: u16 = 1883;
const NO_TLS: &str = "this release has no TLS; use mqtt://, through a local bridge or a tunnel \
                      if the network is not trusted";

/// How to reach the broker, as files or flags say it. What is not said is none.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Connection {
    /// Which broker.
    pub place: Option<BrokerPlace>,
    /// The login at an external broker.
    pub username: Option<String>,
    /// The file that holds its password.
    pub password_file: Option<PathBuf>,
    /// The protocol to speak with it.
    pub version: Option<MqttVersion>,
    /// The name of the gateway's session there.
    pub client_id: Option<String>,
}

/// Where the broker is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum BrokerPlace {
    /// In the gateway, listening here.
    Embedded(Listen),
    /// Elsewhere.
    External(BrokerUrl),
}

impl Default for BrokerPlace {
    /// Loopback, since the embedded broker asks for no login.
    fn default() -> Self {
        Self::Embedded(Listen((Ipv4Addr::LOCALHOST, MQTT_PORT).into()))
    }
}

impl Connection {
    pub(super) fn read(mqtt: Table, broker: Table) -> Checked<Self> {
        refuse(
            &mqtt,
            &["password"],
            "put it in a file of its own, and name that in password_file",
        )?;
        refuse(&mqtt, &["ca_file", "cert_file", "key_file"], NO_TLS)?;
        refuse(&broker, &["users"], "the embedded broker of this release has no logins")?;
        let mut mqtt = mqtt.only(&["url", "username", "password_file", "version", "client_id"])?;
        let url = mqtt.read("url", |url| {
            url.text()?.parse().map_err(|message: String| unquoted(url, &message))
        })?;
        let listen = broker.only(&["listen"])?.read("listen", |listen| match url {
            Some(_) => Err(listen.place.error("with [mqtt] url no embedded broker runs")),
            None => listen.parsed(),
        })?;
        let text = |item: &Item| item.name().map(String::from);
        Ok(Self {
            place: url.map(BrokerPlace::External).or(listen.map(BrokerPlace::Embedded)),
            username: mqtt.read("username", text)?,
            password_file: mqtt.read("password_file", |file| {
                let folder = Path::new(&file.place.document.name).parent().unwrap_or(Path::new(""));
                Ok(folder.join(file.text()?))
            })?,
            version: mqtt.read("version", Item::parsed)?,
            client_id: mqtt.read("client_id", text)?,
        })
    }

    /// These settings, and the others' where these say nothing.
    pub fn or(self, others: Self) -> Checked<Self> {
        let both = Self {
            place: self.place.or(others.place),
            username: self.username.or(others.username),
            password_file: self.password_file.or(others.password_file),
            version: self.version.or(others.version),
            client_id: self.client_id.or(others.client_id),
        };
        if both.password_file.is_some() && both.username.is_none() {
            return Err(ConfigError::new("mqtt.password_file: it needs a username beside it"));
        }
        if both.username.is_some() && !matches!(both.place, Some(BrokerPlace::External(_))) {
            tracing::warn!(
                "the username is for an external broker; the embedded one asks for no login"
            );
        }
        if both.client_id.as_deref() == Some("") {
            return Err(ConfigError::new(
                "mqtt.client_id: a session needs a name that is not empty",
            ));
        }
        Ok(both)
    }
}

/// Refuses keys that are known, and would do nothing.
pub(super) fn refuse(table: &Table, keys: &[&str], reason: &str) -> Checked<()> {
    match table.entries.iter().find(|entry| keys.contains(&entry.name.as_str())) {
        Some(entry) => Err(unquoted(&entry.item, reason)),
        None => Ok(()),
    }
}

/// An error that names its line without showing it, since the line may hold a secret.
fn unquoted(item: &Item, message: &str) -> ConfigError {
    ConfigError::new(item.place.error(message))
}

/// The address of a broker. It never holds a secret.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BrokerUrl {
    /// A name or an address; one of IPv6 is in brackets.
    pub host: String,
    /// The TCP port.
    pub port: u16,
}

impl FromStr for BrokerUrl {
    type Err = String;

    /// No message repeats the text, which may hold a password.
    fn from_str(text: &str) -> Result<Self, String> {
        let wrong = || "expected a URL such as mqtt://broker.lan:1883".to_owned();
        if text.contains('@') {
            return Err("a login does not go in the URL; set username and password_file".to_owned());
        }
        let (scheme, rest) = text.trim().split_once("://").unwrap_or(("mqtt", text.trim()));
        match scheme.to_ascii_lowercase().as_str() {
            "mqtt" | "tcp" => {}
            "mqtts" | "ssl" | "tls" => return Err(NO_TLS.to_owned()),
            _ => return Err(wrong()),
        }
        let rest = rest.trim_end_matches('/');
        let (host, port) = match rest.rsplit_once(':').filter(|_| !rest.ends_with(']')) {
            Some((host, port)) => (host, port.parse().map_err(|_| wrong())?),
            None => (rest, MQTT_PORT),
        };
        let is_name = host.chars().all(|char| char.is_alphanumeric() || "-._".contains(char));
        let is_address = format!("{host}:0").parse::<SocketAddr>().is_ok();
        if host.is_empty() || port == 0 || !(is_name || is_address) {
            return Err(wrong());
        }
        Ok(Self { host: host.to_owned(), port })
    }
}

impl fmt::Display for BrokerUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "mqtt://{}:{}", self.host, self.port)
    }
}

/// Where the embedded broker listens. A port alone is one of loopback, and port 0 is any free one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Listen(pub SocketAddr);

impl FromStr for Listen {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let numeric = text.replacen("localhost", "127.0.0.1", 1);
        let address = numeric
            .parse()
            .or_else(|_| numeric.parse().map(|host: IpAddr| (host, MQTT_PORT).into()))
            .or_else(|_| numeric.parse().map(|port: u16| (Ipv4Addr::LOCALHOST, port).into()));
        address.map(Self).map_err(|_| format!("{text:?} is not an address such as 127.0.0.1:1883"))
    }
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Config;
    use crate::model::Document;

    fn parse(text: &str) -> Checked<Config> {
        Config::parse(&[Document { name: "etc/weir.toml".to_owned(), text: text.to_owned() }])
    }

    #[test]
    fn a_url_is_read_as_people_write_it() {
        for (text, url) in [
            ("broker.lan", "mqtt://broker.lan:1883"),
            ("tcp://10.0.0.2:1884/", "mqtt://10.0.0.2:1884"),
            ("MQTT://[::1]", "mqtt://[::1]:1883"),
        ] {
            assert_eq!(text.parse::<BrokerUrl>().unwrap().to_string(), url);
        }
        for text in ["", "mqtt://", "http://a", "a:0", "a:65536", "a/b", "::1"] {
            assert!(text.parse::<BrokerUrl>().is_err(), "{text}");
        }
    }

    #[test]
    fn a_password_in_the_wrong_place_is_refused_without_being_shown() {
        for line in ["url = 'mqtt://weir:hunter2@broker'", "password = 'hunter2'"] {
            let error = parse(&format!("[mqtt]\n{line}")).unwrap_err().as_error();
            assert!(error.contains("password_file") && error.contains("weir.toml:2"), "{error}");
            assert!(!error.contains("hunter2"), "{error}");
        }
    }

    #[test]
    fn settings_that_would_do_nothing_are_refused() {
        for (text, reason) in [
            ("mqtt.url = 'mqtts://broker'", "no TLS"),
            ("mqtt.ca_file = 'ca.pem'", "no TLS"),
            ("mqtt.url = 'broker'\nbroker.listen = 1884", "no embedded broker"),
        ] {
            assert!(parse(text).unwrap_err().to_string().contains(reason), "{text}");
        }
    }

    #[test]
    fn flags_win_over_files_key_by_key() {
        let files = parse("[mqtt]\nurl = 'a'\nusername = 'weir'\npassword_file = 'secret'");
        let place = Some(BrokerPlace::External("b".parse().unwrap()));
        let flags = Connection { place: place.clone(), ..Connection::default() };
        let both = flags.or(files.unwrap().connection).unwrap();
        assert_eq!((both.place, both.password_file), (place, Some("etc/secret".into())));
    }
}
