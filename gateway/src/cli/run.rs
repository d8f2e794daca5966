//! `weir run`

use std::path::PathBuf;

use tokio::signal::unix::{SignalKind, signal};
use tracing::info;

use super::broker::{self, Login};
use super::data::DataDir;
use crate::config::{BrokerPlace, Connection, Listen};
use crate::daemon::{Gateway, Settings};

#[derive(clap::Args)]
pub struct Args {
    /// A TOML file, or a folder of them. Without it the gateway has no rules
    #[arg(long, env = "WEIR_CONFIG", value_name = "PATH")]
    config: Option<PathBuf>,
    #[command(flatten)]
    data: DataDir,
    /// Use this broker, such as mqtt://broker.lan:1883, and not the embedded one
    #[arg(long, env = "WEIR_BROKER", hide_env_values = true, value_name = "URL")]
    broker: Option<String>,
    /// Where the embedded broker listens; port 0 is any free one [default: 127.0.0.1:1883]
    #[arg(long, env = "WEIR_LISTEN", value_name = "ADDR", conflicts_with = "broker")]
    listen: Option<Listen>,
    /// The gateway's name in its topics, weir/NAME/… [default: main]
    #[arg(long, env = "WEIR_NAME", value_parser = broker::gateway_name)]
    name: Option<String>,
    #[command(flatten)]
    login: Login,
    /// The name of the gateway's session at an external broker [default: weir-NAME]
    #[arg(long, env = "WEIR_CLIENT_ID", value_name = "ID")]
    client_id: Option<String>,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let url = args.broker.as_deref().map(broker::url).transpose()?;
    let gateway = Gateway::open(Settings {
        config: args.config,
        name: args.name.map(Into::into),
        connection: Connection {
            place: url.map(BrokerPlace::External).or(args.listen.map(BrokerPlace::Embedded)),
            client_id: args.client_id,
            ..args.login.connection()
        },
        data: args.data.path,
    })?;
    let [terminate, interrupt, hang_up] = {
        let _runtime = gateway.runtime().enter();
        [SignalKind::terminate(), SignalKind::interrupt(), SignalKind::hangup()].map(signal)
    };
    let (mut terminate, mut interrupt, mut hang_up) = (terminate?, interrupt?, hang_up?);
    let reload = gateway.reloader();
    gateway.run(async move {
        loop {
            tokio::select! {
                _ = terminate.recv() => break,
                _ = interrupt.recv() => break,
                _ = hang_up.recv() => reload(),
            }
        }
        info!("stopping");
    })?;
    info!("stopped");
    Ok(())
}
