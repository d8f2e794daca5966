//! From `--config` to a program, for the commands that do not run a gateway.

use std::path::PathBuf;

use super::tell;
use crate::config::{self, Checked, Config};
use crate::pipeline::{Components, Program};
use crate::sandbox::Sandbox;

#[derive(clap::Args)]
pub struct ConfigPath {
    /// A TOML file, or a folder of them
    #[arg(id = "config", long, env = "WEIR_CONFIG", value_name = "PATH")]
    pub path: PathBuf,
}

impl ConfigPath {
    pub fn parse(&self) -> Checked<Config> {
        Config::parse(&config::read(&self.path)?)
    }
}

/// Checks a configuration against its plugins, and tells its warnings.
pub fn program(config: Config) -> anyhow::Result<Program> {
    let components = Components::gather(&config)?;
    let program = Program::check(config, &components, &Sandbox::new()?)?;
    program.warnings.iter().for_each(|warning| tell(warning.as_warning()));
    Ok(program)
}
