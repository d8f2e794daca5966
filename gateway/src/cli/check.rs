//! `weir check`

use std::path::PathBuf;

use crate::config::{self, Config};

#[derive(clap::Args)]
pub struct Args {
    /// A TOML file, or a folder of them
    #[arg(long, env = "WEIR_CONFIG", value_name = "PATH")]
    config: PathBuf,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    Config::parse(&config::read(&args.config)?)?;
    Ok(())
}
