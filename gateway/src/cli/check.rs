//! `weir check`

use std::io::{self, Write};

use super::counted;
use super::load::{self, ConfigPath};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    config: ConfigPath,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let config = args.config.parse()?;
    let parts = [
        (config.rules.len(), "rule"),
        (config.filters.len(), "filter"),
        (config.sources.len(), "source"),
    ];
    let parts = parts.map(|(count, noun)| counted(count as u64, noun)).join(", ");
    load::program(config)?;
    Ok(writeln!(io::stdout(), "{} is fine: {parts}", args.config.path.display())?)
}
