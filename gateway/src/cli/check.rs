//! `weir check`

use std::io::{self, Write};

use super::broker::Overrides;
use super::counted;
use super::load::{self, ConfigArgument};
use crate::config::{self, Config};
use crate::mqtt::{Broker, Uplink};
use crate::sandbox::Sandbox;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    config: ConfigArgument,
    #[command(flatten)]
    overrides: Overrides,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let path = args.config.path()?;
    let documents = config::read(&path)?;
    let mut config = Config::parse_with(&documents, &Default::default(), None)?;
    config.gateway = args.overrides.name.clone().map_or(config.gateway, Into::into);
    let config = config.finish()?;
    Broker::check(&args.overrides.connection()?.or(config.connection.clone())?, &config.gateway)?;
    if let Some(upstream) = &config.upstream {
        Uplink::new(upstream, &config.gateway)?;
    }
    let parts = [
        (config.rules.len(), "rule"),
        (config.filters.len(), "filter"),
        (config.sources.iter().filter(|source| source.ordinal == 0).count(), "source"),
    ];
    let parts = parts.map(|(count, noun)| counted(count as u64, noun)).join(", ");
    load::check_every_mode(&config, &documents, &Sandbox::new()?)?;
    Ok(writeln!(io::stdout(), "{} is fine: {parts}", path.display())?)
}
