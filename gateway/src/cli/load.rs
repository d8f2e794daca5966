//! From `--config` to a program, for the commands that do not run a gateway.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::tell;
use crate::config::{self, Checked, Config};
use crate::model::{Document, Overrides, Text};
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

/// The configuration of a command that has no other argument.
#[derive(clap::Args)]
pub struct ConfigArgument {
    /// A TOML file, or a folder of them
    #[arg(required_unless_present = "config")]
    path: Option<PathBuf>,
    /// The same, as other commands take it
    #[arg(long, env = "WEIR_CONFIG", value_name = "PATH")]
    config: Option<PathBuf>,
}

impl ConfigArgument {
    pub fn path(&self) -> &Path {
        self.path.as_deref().or(self.config.as_deref()).unwrap_or(Path::new(""))
    }
}

/// Checks a configuration against its plugins, and tells its warnings.
pub fn program(config: Config) -> anyhow::Result<Program> {
    let program = check(config, &Sandbox::new()?)?;
    program.warnings.iter().for_each(|warning| tell(warning.as_warning()));
    Ok(program)
}

/// Checks a configuration against its plugins as it stands and in each other mode, and tells each
/// warning once. Gives the types of event that the rules make in any of them.
pub fn check_every_mode(
    config: &Config,
    documents: &[Document],
    sandbox: &Sandbox,
) -> Checked<BTreeSet<Text>> {
    let Program { warnings, mut makes, .. } = check(config.clone(), sandbox)?;
    warnings.iter().for_each(|warning| tell(warning.as_warning()));
    let mut told: BTreeSet<_> = warnings.iter().map(ToString::to_string).collect();
    for mode in &config.other_modes {
        let program = Config::parse_with(documents, &Overrides::new(), Some(mode.clone()))
            .and_then(|config| check(config, sandbox))
            .map_err(|error| error.in_mode(mode))?;
        let new = program.warnings.into_iter().filter(|warning| told.insert(warning.to_string()));
        new.for_each(|warning| tell(warning.in_mode(mode).as_warning()));
        makes.extend(program.makes);
    }
    Ok(makes)
}

fn check(config: Config, sandbox: &Sandbox) -> Checked<Program> {
    let components = Components::gather(&config)?;
    Program::check(config, &components, sandbox)
}
