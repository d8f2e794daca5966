//! `weir run`

use std::path::PathBuf;

use tokio::signal::unix::{SignalKind, signal};
use tracing::info;

use super::broker::Overrides;
use super::data::DataDir;
use crate::daemon::{Gateway, Settings};

#[derive(clap::Args)]
pub struct Args {
    /// A TOML file, or a folder of them. Without it the gateway has no rules
    #[arg(long, env = "WEIR_CONFIG", value_name = "PATH")]
    config: Option<PathBuf>,
    #[command(flatten)]
    data: DataDir,
    #[command(flatten)]
    overrides: Overrides,
}

pub fn run(Args { config, data, overrides }: Args) -> anyhow::Result<()> {
    let gateway = Gateway::open(Settings {
        config,
        name: overrides.name.clone().map(Into::into),
        connection: overrides.connection()?,
        data: data.path,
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
