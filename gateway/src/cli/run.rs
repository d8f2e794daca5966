//! `weir run`

use std::path::{Path, PathBuf};

use tokio::signal::unix::{SignalKind, signal};
use tracing::info;

use super::broker::Overrides;
use super::data::DataDir;
use crate::config::{self, Config, Connection};
use crate::daemon::{Gateway, Settings};
use crate::model::topic::TopicFilter;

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
    let routed = config.as_deref().and_then(routed_topics).unwrap_or_default();
    let gateway = Gateway::open(Settings {
        config,
        name: overrides.name.clone().map(Into::into),
        connection: Connection { routed, ..overrides.connection()? },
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

/// The topics of the routes in these files, if there are users to keep from them. Faults are left
/// for the gateway to tell, and so is a pipe, which can be read only once.
fn routed_topics(path: &Path) -> Option<Vec<TopicFilter>> {
    let documents = (path.is_file() || path.is_dir()).then(|| config::read(path))?.ok()?;
    let has_users = documents.iter().any(|file| file.text.contains("password_hash"));
    let config = has_users.then(|| Config::parse_with(&documents, &Default::default(), None))?;
    Some(config.ok()?.routed_topics())
}
