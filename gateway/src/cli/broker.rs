//! The flags that say which broker to use, and how to log in to it.

use std::path::PathBuf;

use clap::builder::BoolishValueParser;

use crate::config::{
    self, BrokerPlace, BrokerUrl, Checked, ConfigError, Connection, Listen, MqttVersion,
};

#[derive(clap::Args)]
pub struct Login {
    /// The login at an external broker
    #[arg(long, env = "WEIR_USERNAME", value_name = "NAME", display_order = 111)]
    username: Option<String>,
    /// A file that holds its password
    #[arg(long, env = "WEIR_PASSWORD_FILE", value_name = "FILE", display_order = 112)]
    password_file: Option<PathBuf>,
    /// The protocol to speak with an external broker: 5 or 3.1.1 [default: 5]
    #[arg(long, env = "WEIR_MQTT_VERSION", value_name = "VERSION", display_order = 113)]
    mqtt_version: Option<MqttVersion>,
    /// The authorities to trust at an mqtts:// broker, in PEM [default: the system's]
    #[arg(long, env = "WEIR_CA_FILE", value_name = "FILE", display_order = 113)]
    ca_file: Option<PathBuf>,
    /// A client certificate to show it, in PEM
    #[arg(long, env = "WEIR_CERT_FILE", value_name = "FILE", display_order = 113)]
    cert_file: Option<PathBuf>,
    /// The key of that certificate, in PEM
    #[arg(long, env = "WEIR_KEY_FILE", value_name = "FILE", display_order = 113)]
    key_file: Option<PathBuf>,
}

impl Login {
    fn connection(self) -> Connection {
        let Self { username, password_file, mqtt_version: version, ca_file, cert_file, key_file } =
            self;
        let mut connection =
            Connection { username, password_file, version, ..Connection::default() };
        let tls = &mut connection.client_tls;
        (tls.ca_file, tls.cert_file, tls.key_file) = (ca_file, cert_file, key_file);
        connection
    }

    /// The login of a command that visits this broker.
    pub fn at(self, url: &BrokerUrl) -> Checked<Connection> {
        let place = Some(BrokerPlace::External(url.clone()));
        self.connection().or(Connection { place, ..Connection::default() })
    }
}

/// The flags that override a gateway's name, `[mqtt]` and `[broker]`.
#[derive(clap::Args)]
pub struct Overrides {
    /// Use this broker, such as mqtts://broker.lan:8883, and not the embedded one. Commas part the
    /// nodes of a cluster
    #[arg(long, env = "WEIR_BROKER", hide_env_values = true, value_name = "URL")]
    broker: Option<String>,
    /// Where the embedded broker listens; port 0 is any free one [default: 127.0.0.1:1883]
    #[arg(long, env = "WEIR_LISTEN", value_name = "ADDR", conflicts_with = "broker")]
    listen: Option<Listen>,
    /// Let clients in to the embedded broker without a login, even beyond loopback
    #[arg(long, env = "WEIR_ALLOW_ANONYMOUS", value_parser = BoolishValueParser::new())]
    allow_anonymous: bool,
    /// The gateway's name in its topics, weir/NAME/… [default: main]
    #[arg(long, env = "WEIR_NAME", value_parser = gateway_name)]
    pub name: Option<String>,
    #[command(flatten)]
    login: Login,
    /// The name of the gateway's session at an external broker [default: weir-NAME]
    #[arg(long, env = "WEIR_CLIENT_ID", value_name = "ID")]
    client_id: Option<String>,
}

impl Overrides {
    pub fn connection(self) -> Checked<Connection> {
        let url = self.broker.as_deref().map(url).transpose()?;
        Ok(Connection {
            place: url.map(BrokerPlace::External).or(self.listen.map(BrokerPlace::Embedded)),
            client_id: self.client_id,
            allow_anonymous: self.allow_anonymous.then_some(true),
            ..self.login.connection()
        })
    }
}

/// The value of `--broker`. It is taken as plain text first, since the parser of flags would repeat
/// a wrong value and any password in it.
pub fn url(text: &str) -> Checked<BrokerUrl> {
    text.parse().map_err(|message| ConfigError::new(format!("--broker: {message}")))
}

/// The name of a gateway, as a flag gives it.
pub fn gateway_name(text: &str) -> Result<String, String> {
    config::check_name(text).map(|()| text.to_owned())
}
