//! `weir plugin`

mod check;
mod inspect;
mod new;

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::Context;

use super::config::confirm;
use super::data::Asking;
use super::target::Target;
use crate::config::{self, ConfigError};
use crate::model::{Address, MAX_COMPONENT};
use crate::sandbox;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    asking: Asking,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Make a project for a plugin, with a sample rule and tests
    New(new::Args),
    /// Try plugins for what authors get wrong: batch sizes, saved state and the order of reports
    Check(check::Args),
    /// Show the kind, version, settings and imports of a plugin
    Inspect {
        /// The component, or the name of a standard plugin
        file: PathBuf,
    },
    /// Make a component of the core Wasm module that a compiler has built
    Wrap {
        /// The module
        module: PathBuf,
        /// The file to write
        component: PathBuf,
        /// What it is, if it has no generated bindings that say so
        #[arg(long)]
        kind: Option<Kind>,
    },
    /// Add a plugin to the running gateway, or replace one
    Push {
        /// The component
        file: PathBuf,
        /// The name by which rules use it [default: the file's, without .wasm]
        #[arg(value_name = "NAME")]
        plugin: Option<String>,
        #[command(flatten)]
        target: Box<Target>,
    },
}

/// What an author can write.
#[derive(Clone, Copy, clap::ValueEnum)]
enum Kind {
    /// Turns events and the passing of time into reports
    Pattern,
    /// Passes, drops or rewrites events
    Filter,
    /// Turns the bytes of messages into events
    Decoder,
}

impl From<Kind> for sandbox::Kind {
    fn from(kind: Kind) -> Self {
        match kind {
            Kind::Pattern => Self::Pattern,
            Kind::Filter => Self::Filter,
            Kind::Decoder => Self::Decoder,
        }
    }
}

pub fn run(Args { command, asking: Asking { data, format } }: Args) -> anyhow::Result<()> {
    let out = &mut io::stdout().lock();
    match command {
        Command::New(args) => new::run(out, args)?,
        Command::Check(args) => check::run(out, args)?,
        Command::Inspect { file } => inspect::run(out, &file, format)?,
        Command::Wrap { module, component: path, kind } => {
            let wrapped = sandbox::wrap(component(&module)?, kind.map(Into::into));
            let wrapped = wrapped.with_context(|| format!("cannot wrap {}", module.display()))?;
            fs::write(&path, wrapped)
                .with_context(|| format!("cannot write {}", path.display()))?;
        }
        Command::Push { file, plugin, target } => {
            let bytes = component(&file)?;
            let stem = || file.file_stem().unwrap_or_default().to_string_lossy().into_owned();
            let item = format!("plugins/{}", plugin.unwrap_or_else(stem));
            let item: Address = item.parse().map_err(ConfigError::new)?;
            let verdict = target.send(&data.path, format!("config/{item}"), bytes)?;
            confirm(out, &format!("{item} is set"), &verdict, format)?;
        }
    }
    Ok(out.flush()?)
}

fn component(file: &Path) -> anyhow::Result<Vec<u8>> {
    let bytes = config::read_up_to(file, MAX_COMPONENT as u64);
    let bytes = bytes.with_context(|| format!("cannot read {}", file.display()))?;
    // An empty one would remove the plugin.
    if !bytes.starts_with(b"\0asm") {
        let hint = "give the .wasm file that the project's ./build.sh makes";
        anyhow::bail!(ConfigError::new(format!(
            "{} is not a WebAssembly file; {hint}",
            file.display()
        )));
    }
    Ok(bytes)
}
