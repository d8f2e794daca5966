//! `weir run`

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use tokio::signal::unix::{SignalKind, signal};
use tracing::info;

use super::broker::Overrides;
use super::load::ConfigPath;
use super::log::LogFormat;
use super::{places, systemd, wrong_call};
use crate::config::HttpListen;
use crate::daemon::{Gateway, Settings};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    config: ConfigPath,
    /// The data folder [default: ./weir-data, or with /etc/weir, /var/lib/weir]
    #[arg(long, env = "WEIR_DATA", value_name = "DIR")]
    data: Option<PathBuf>,
    /// Serve metrics and a health check at this address, or this port of loopback
    #[arg(long, env = "WEIR_HTTP", value_name = "ADDR")]
    http: Option<HttpListen>,
    /// How to write the log
    #[arg(long, env = "WEIR_LOG_FORMAT", value_name = "FORMAT", value_enum, default_value_t)]
    pub log_format: LogFormat,
    #[command(flatten)]
    overrides: Overrides,
}

pub fn run(Args { config, data, http, overrides, .. }: Args) -> anyhow::Result<()> {
    let is_named = data.is_some();
    let (config, data) = places::of_gateway(config.given, data);
    if !is_named && data == places::system_data() && is_of_another_user(&data) {
        return Err(wrong_call(format_args!(
            "{} belongs to the service, which `sudo systemctl start weir` starts; for a gateway of \
             your own, give --config and --data",
            data.display()
        )));
    }
    let rules = config.as_ref().map_or("no configuration".into(), |path| path.to_string_lossy());
    let started = format!("running with {rules}, and its data in {}", data.display());
    let name = overrides.name.clone().map(Into::into);
    let gateway =
        Gateway::open(Settings { config, name, connection: overrides.connection()?, http, data })?;
    let [terminate, interrupt, hang_up] = {
        let _runtime = gateway.runtime().enter();
        [SignalKind::terminate(), SignalKind::interrupt(), SignalKind::hangup()].map(signal)
    };
    let (mut terminate, mut interrupt, mut hang_up) = (terminate?, interrupt?, hang_up?);
    let reload = gateway.reloader();
    info!("{started}");
    gateway.runtime().spawn(systemd::serve(gateway.pulse()));
    gateway.run(async move {
        loop {
            tokio::select! {
                _ = terminate.recv() => break,
                _ = interrupt.recv() => break,
                _ = hang_up.recv() => reload(),
            }
        }
        systemd::stopping();
        info!("stopping");
    })?;
    info!("stopped");
    Ok(())
}

/// Root could write there, and would leave files that the service cannot.
fn is_of_another_user(folder: &Path) -> bool {
    folder.metadata().is_ok_and(|found| found.uid() != rustix::process::geteuid().as_raw())
}
