//! `weir check`

use std::io::{self, Write};

use super::counted;
use super::load::{self, ConfigArgument};
use crate::config::{self, Config};
use crate::sandbox::Sandbox;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    config: ConfigArgument,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let documents = config::read(args.config.path())?;
    let config = Config::parse(&documents)?;
    let parts = [
        (config.rules.len(), "rule"),
        (config.filters.len(), "filter"),
        (config.sources.iter().filter(|source| source.ordinal == 0).count(), "source"),
    ];
    let parts = parts.map(|(count, noun)| counted(count as u64, noun)).join(", ");
    load::check_every_mode(&config, &documents, &Sandbox::new()?)?;
    Ok(writeln!(io::stdout(), "{} is fine: {parts}", args.config.path().display())?)
}
