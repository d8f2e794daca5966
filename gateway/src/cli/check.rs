//! `weir check`

use std::io::{self, Write};

use super::broker::Overrides;
use super::counted;
use super::load::{self, ConfigArgument};
use crate::config::{self, Config};
use crate::mqtt::Broker;
use crate::sandbox::Sandbox;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    config: ConfigArgument,
    #[command(flatten)]
    overrides: Overrides,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let documents = config::read(args.config.path())?;
    let config = Config::parse(&documents)?;
    let gateway = args.overrides.name.clone().unwrap_or_else(|| config.gateway.to_string());
    Broker::check(&args.overrides.connection()?.or(config.connection.clone())?, &gateway)?;
    let parts = [
        (config.rules.len(), "rule"),
        (config.filters.len(), "filter"),
        (config.sources.iter().filter(|source| source.ordinal == 0).count(), "source"),
    ];
    let parts = parts.map(|(count, noun)| counted(count as u64, noun)).join(", ");
    load::check_every_mode(&config, &documents, &Sandbox::new()?)?;
    Ok(writeln!(io::stdout(), "{} is fine: {parts}", args.config.path().display())?)
}
