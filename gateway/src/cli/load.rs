//! From `--config` to a program, for the commands that do not run a gateway.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::{places, tell, wrong_call};
use crate::config::{Checked, Config};
use crate::model::{Document, Overrides, Text};
use crate::pipeline::{Components, Program};
use crate::sandbox::Sandbox;

#[derive(clap::Args)]
pub struct ConfigPath {
    /// A TOML file, or a folder of them [default: ./weir.toml, or else /etc/weir]
    #[arg(id = "config", long, env = "WEIR_CONFIG", value_name = "PATH")]
    pub given: Option<PathBuf>,
}

impl ConfigPath {
    /// The one that is given, or else the usual one if there is one.
    pub fn find(&self) -> Option<PathBuf> {
        self.given.clone().or_else(places::config)
    }

    /// The same, for a command that cannot do without.
    pub fn path(&self) -> anyhow::Result<PathBuf> {
        self.find().ok_or_else(|| {
            wrong_call(
                "there is no ./weir.toml and no /etc/weir; name a configuration with --config",
            )
        })
    }
}

/// The configuration of a command that has no other argument.
#[derive(clap::Args)]
pub struct ConfigArgument {
    /// The same as --config
    path: Option<PathBuf>,
    #[command(flatten)]
    config: ConfigPath,
}

impl ConfigArgument {
    pub fn path(&self) -> anyhow::Result<PathBuf> {
        self.path.clone().map_or_else(|| self.config.path(), Ok)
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
