//! The flags with which a command logs in to a broker.

use std::path::PathBuf;

use crate::config::{self, BrokerUrl, Checked, ConfigError, Connection, MqttVersion};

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
}

impl Login {
    pub fn connection(self) -> Connection {
        let Self { username, password_file, mqtt_version: version } = self;
        Connection { username, password_file, version, ..Connection::default() }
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
