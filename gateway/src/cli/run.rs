//! `weir run`

use std::path::PathBuf;

use tokio::signal::unix::{SignalKind, signal};
use tracing::{info, warn};

use super::data::DataDir;
use crate::config::{self, BrokerPlace, ConfigError, Connection, Listen, MqttVersion};
use crate::daemon::{Gateway, Settings};

#[derive(clap::Args)]
pub struct Args {
    /// A TOML file, or a folder of them. Without it the gateway has no rules
    #[arg(long, env = "WEIR_CONFIG", value_name = "PATH")]
    config: Option<PathBuf>,
    #[command(flatten)]
    data: DataDir,
    /// Use this broker, such as mqtt://broker.lan:1883, and not the embedded one
    // Plain text, since the parser would repeat a wrong value and any password in it.
    #[arg(long, env = "WEIR_BROKER", hide_env_values = true, value_name = "URL")]
    broker: Option<String>,
    /// Where the embedded broker listens; port 0 is any free one [default: 127.0.0.1:1883]
    #[arg(long, env = "WEIR_LISTEN", value_name = "ADDR", conflicts_with = "broker")]
    listen: Option<Listen>,
    /// The gateway's name in its topics, weir/NAME/… [default: main]
    #[arg(long, env = "WEIR_NAME", value_parser = name)]
    name: Option<String>,
    /// The login at an external broker
    #[arg(long, env = "WEIR_USERNAME", value_name = "NAME")]
    username: Option<String>,
    /// A file that holds its password
    #[arg(long, env = "WEIR_PASSWORD_FILE", value_name = "FILE")]
    password_file: Option<PathBuf>,
    /// The protocol to speak with an external broker: 5 or 3.1.1 [default: 5]
    #[arg(long, env = "WEIR_MQTT_VERSION", value_name = "VERSION")]
    mqtt_version: Option<MqttVersion>,
    /// The name of the gateway's session at an external broker [default: weir-NAME]
    #[arg(long, env = "WEIR_CLIENT_ID", value_name = "ID")]
    client_id: Option<String>,
}

fn name(text: &str) -> Result<String, String> {
    config::check_name(text).map(|()| text.to_owned())
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let url = args.broker.map(|url| url.parse()).transpose();
    let url = url.map_err(|message| ConfigError::new(format!("--broker: {message}")))?;
    let gateway = Gateway::open(Settings {
        documents: args.config.as_deref().map(config::read).transpose()?.unwrap_or_default(),
        name: args.name.map(Into::into),
        connection: Connection {
            place: url.map(BrokerPlace::External).or(args.listen.map(BrokerPlace::Embedded)),
            username: args.username,
            password_file: args.password_file,
            version: args.mqtt_version,
            client_id: args.client_id,
        },
        data: args.data.path,
    })?;
    let [terminate, interrupt, hang_up] = {
        let _runtime = gateway.runtime().enter();
        [SignalKind::terminate(), SignalKind::interrupt(), SignalKind::hangup()].map(signal)
    };
    let (mut terminate, mut interrupt, mut hang_up) = (terminate?, interrupt?, hang_up?);
    gateway.run(async move {
        loop {
            tokio::select! {
                _ = terminate.recv() => break,
                _ = interrupt.recv() => break,
                _ = hang_up.recv() => warn!("SIGHUP does nothing; restart to apply edited files"),
            }
        }
        info!("stopping");
    })?;
    info!("stopped");
    Ok(())
}
