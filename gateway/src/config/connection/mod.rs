//! `[mqtt]` and `[broker]`: the broker that a running gateway talks through.

mod address;
#[cfg(test)]
mod tests;
mod users;

use std::path::{Path, PathBuf};

use tracing::warn;

pub use self::address::{BrokerUrl, HttpListen, Listen, MqttVersion};
use self::users::User;
use super::{Checked, ConfigError, Item, Table};
use crate::model::topic::TopicFilter;

const MQTT_KEYS: &[&str] = &["url", "username", "password_file", "version", "client_id"];
const BROKER_KEYS: &[&str] = &["listen", "users", "allow_anonymous"];
const TLS_KEYS: &[&str] = &["ca_file", "cert_file", "key_file"];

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
    /// Whether one filter is to bring all that the gateway reads, and so in one order.
    pub one_subscription: bool,
    /// For TLS to it.
    pub client_tls: TlsFiles,
    /// For TLS on the embedded broker.
    pub server_tls: TlsFiles,
    /// The logins of the embedded broker.
    pub users: Vec<User>,
    /// Whether it takes clients without a login even if it has users, or listens beyond loopback.
    pub allow_anonymous: Option<bool>,
    /// The topics of routes, which a user's bare `#` leaves out.
    pub routed: Vec<TopicFilter>,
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
    fn default() -> Self {
        Self::Embedded(Listen::default())
    }
}

/// The files of one end of TLS.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TlsFiles {
    /// The authorities that may vouch for the other end.
    pub ca_file: Option<PathBuf>,
    /// The certificate of this end, and those that lead to its authority.
    pub cert_file: Option<PathBuf>,
    /// Its private key.
    pub key_file: Option<PathBuf>,
}

impl Connection {
    pub(super) fn read(mqtt: Table, broker: Table) -> Checked<Self> {
        let (client, mut mqtt) = Self::read_client(mqtt, &["one_subscription"])?;
        let mut broker = only(broker, BROKER_KEYS)?;
        if let (Some(_), Some(entry)) = (&client.place, broker.entries.first()) {
            return Err(unquoted(&entry.item, "with [mqtt] url no embedded broker runs"));
        }
        let listen = broker.read("listen", Item::parsed)?;
        Ok(Self {
            one_subscription: mqtt.read("one_subscription", Item::flag)?.unwrap_or(false),
            server_tls: TlsFiles::read(&mut broker)?,
            users: broker.read("users", User::read_all)?.unwrap_or_default(),
            allow_anonymous: broker.read("allow_anonymous", Item::flag)?,
            place: client.place.or(listen.map(BrokerPlace::Embedded)),
            ..client
        })
    }

    /// Reads the way to an external broker, and leaves the `other` keys in the table.
    pub(super) fn read_client(table: Table, other: &[&str]) -> Checked<(Self, Table)> {
        refuse(
            &table,
            &["password"],
            "put it in a file of its own, and name that in password_file",
        )?;
        let mut table = only(table, &[MQTT_KEYS, other].concat())?;
        let url = table.read("url", |url| {
            url.each(Item::text)?
                .join(",")
                .parse()
                .map_err(|message: String| unquoted(url, &message))
        })?;
        let text = |item: &Item| item.name().map(String::from);
        let client = Self {
            place: url.map(BrokerPlace::External),
            username: table.read("username", text)?,
            password_file: table.read("password_file", path)?,
            version: table.read("version", Item::parsed)?,
            client_id: table.read("client_id", text)?,
            client_tls: TlsFiles::read(&mut table)?,
            ..Self::default()
        };
        Ok((client, table))
    }

    /// These settings, and the others' where these say nothing, if they make sense together.
    pub fn or(self, others: Self) -> Checked<Self> {
        let both = Self {
            place: self.place.or(others.place),
            username: self.username.or(others.username),
            password_file: self.password_file.or(others.password_file),
            version: self.version.or(others.version),
            client_id: self.client_id.or(others.client_id),
            one_subscription: self.one_subscription || others.one_subscription,
            client_tls: self.client_tls.or(others.client_tls, "mqtt")?,
            server_tls: self.server_tls.or(others.server_tls, "broker")?,
            users: [self.users, others.users].concat(),
            allow_anonymous: self.allow_anonymous.or(others.allow_anonymous),
            routed: [self.routed, others.routed].concat(),
        };
        if both.password_file.is_some() && both.username.is_none() {
            return Err(ConfigError::new("mqtt.password_file: it needs a username beside it"));
        }
        if both.client_id.as_deref() == Some("") {
            return Err(ConfigError::new(
                "mqtt.client_id: a session needs a name that is not empty",
            ));
        }
        match both.place.clone().unwrap_or_default() {
            BrokerPlace::Embedded(listen) => both.check_embedded(listen),
            BrokerPlace::External(url) => both.check_external(&url),
        }
        .map_err(ConfigError::new)?;
        Ok(both)
    }

    fn check_embedded(&self, Listen(address): Listen) -> Result<(), String> {
        if let Some(key) = self.client_tls.first_key() {
            return Err(format!(
                "mqtt.{key}: it is for an mqtts:// url; the embedded broker's goes in [broker]"
            ));
        }
        if self.server_tls.ca_file.is_some() && self.server_tls.cert_file.is_none() {
            return Err("broker.ca_file: it needs a cert_file and a key_file beside it".to_owned());
        }
        if self.username.is_some() {
            warn!("the username is for an external broker, and the embedded one runs");
        }
        match (self.users.is_empty(), self.allow_anonymous) {
            (true, None | Some(false)) if !address.ip().is_loopback() => Err(format!(
                "anyone who can reach {address} could publish events and read alerts. Give the \
                 broker logins in [broker.users] (`weir password` makes their hashes), or say that \
                 it is to be open with [broker] allow_anonymous = true or --allow-anonymous"
            )),
            (true, Some(false)) => {
                Err("broker.allow_anonymous: without [broker.users] nobody could connect".into())
            }
            _ => Ok(()),
        }
    }

    fn check_external(&self, url: &BrokerUrl) -> Result<(), String> {
        if let Some(key) = self.client_tls.first_key().filter(|_| !url.has_tls()) {
            return Err(format!("mqtt.{key}: {url} has no TLS; write mqtts:// to use it"));
        }
        if !self.users.is_empty() || self.server_tls.first_key().is_some() {
            warn!("[broker] is not used: it is for {url} to say who may do what");
        }
        Ok(())
    }
}

impl TlsFiles {
    fn read(table: &mut Table) -> Checked<Self> {
        Ok(Self {
            ca_file: table.read("ca_file", path)?,
            cert_file: table.read("cert_file", path)?,
            key_file: table.read("key_file", path)?,
        })
    }

    fn or(self, others: Self, section: &str) -> Checked<Self> {
        let both = Self {
            ca_file: self.ca_file.or(others.ca_file),
            cert_file: self.cert_file.or(others.cert_file),
            key_file: self.key_file.or(others.key_file),
        };
        if both.cert_file.is_some() != both.key_file.is_some() {
            return Err(ConfigError::new(format!(
                "{section}: cert_file and key_file go together, and may name the same file"
            )));
        }
        Ok(both)
    }

    fn first_key(&self) -> Option<&'static str> {
        let files = [&self.ca_file, &self.cert_file, &self.key_file];
        TLS_KEYS.iter().zip(files).find_map(|(key, file)| file.as_ref().map(|_| *key))
    }

    /// The files of the certificate and of its key.
    pub fn identity(&self) -> Option<(&Path, &Path)> {
        self.cert_file.as_deref().zip(self.key_file.as_deref())
    }
}

/// A file, found from the folder of the one that names it.
fn path(item: &Item) -> Checked<PathBuf> {
    let name = item.text()?;
    if name.contains("-----") {
        return Err(unquoted(item, "expected the name of a file, and not what it holds"));
    }
    Ok(Path::new(&item.place.document.name).parent().unwrap_or(Path::new("")).join(name))
}

/// Refuses any key but these and those of TLS. The line of an unknown one may be a misspelt password's.
fn only(table: Table, keys: &[&str]) -> Checked<Table> {
    table.only(&[keys, TLS_KEYS].concat()).map_err(ConfigError::new)
}

/// Refuses keys that are known, without showing their lines.
fn refuse(table: &Table, keys: &[&str], reason: &str) -> Checked<()> {
    match table.entries.iter().find(|entry| keys.contains(&entry.name.as_str())) {
        Some(entry) => Err(unquoted(&entry.item, reason)),
        None => Ok(()),
    }
}

/// An error that names its line without showing it, since the line may hold a secret.
fn unquoted(item: &Item, message: &str) -> ConfigError {
    ConfigError::new(item.place.error(message))
}
