//! `weir plugin`

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::Context;
use serde_json::{Value as Json, json};

use super::config::confirm;
use super::data::DataDir;
use super::print::{self, Format};
use super::target::Target;
use crate::config::{self, ConfigError};
use crate::model::{Address, Digest, MAX_COMPONENT};
use crate::sandbox::{Description, Sandbox};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    data: DataDir,
    /// How to print
    #[arg(long, global = true, display_order = 101, value_enum, default_value_t = Format::Table)]
    format: Format,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Say what kind of plugin a component is, and what it imports
    Inspect {
        /// The component, or the name of a standard plugin
        file: PathBuf,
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

pub fn run(Args { command, data, format }: Args) -> anyhow::Result<()> {
    let out = &mut io::stdout().lock();
    match command {
        Command::Inspect { file } => inspect(out, &file, format)?,
        Command::Push { file, plugin, target } => {
            let stem = || file.file_stem().unwrap_or_default().to_string_lossy().into_owned();
            let item = format!("plugins/{}", plugin.unwrap_or_else(stem));
            let item: Address = item.parse().map_err(ConfigError::new)?;
            let verdict = target.send(&data.path, format!("config/{item}"), component(&file)?)?;
            confirm(out, &format!("{item} is set"), &verdict, format)?;
        }
    }
    Ok(out.flush()?)
}

fn inspect(out: &mut impl Write, file: &Path, format: Format) -> anyhow::Result<()> {
    let standard = weir_plugins::STANDARD.iter().find(|(name, _)| file == *name && !file.is_file());
    let bytes = standard.map_or_else(|| component(file), |(_, bytes)| Ok(bytes.to_vec()))?;
    let plugin = Sandbox::new()?.load(&bytes);
    let Description { kinds, version, imports } =
        plugin.with_context(|| format!("cannot use {}", file.display()))?.describe();
    anyhow::ensure!(!kinds.is_empty(), "{} exports no interface of weir:plugin", file.display());
    let facts = [
        ("exports", json!(kinds.iter().map(|kind| kind.name()).collect::<Vec<_>>())),
        ("version", json!(version)),
        ("imports", json!(imports)),
        ("bytes", json!(bytes.len())),
        ("sha256", json!(Digest::of(&bytes).to_string())),
    ];
    let plain = |value: &Json| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let text = |value: &Json| match value {
        Json::Array(items) => items.iter().map(plain).collect::<Vec<_>>().join(", "),
        other => plain(other),
    };
    Ok(match format {
        Format::Json => print::json(out, &Json::from_iter(facts)),
        Format::Csv => {
            let header = facts.each_ref().map(|(name, _)| json!(name));
            print::csv(out, [header, facts.each_ref().map(|(_, value)| json!(text(value)))])
        }
        Format::Table => {
            print::table(out, facts.map(|(name, value)| [name.to_owned(), text(&value)]))
        }
    }?)
}

fn component(file: &Path) -> anyhow::Result<Vec<u8>> {
    let bytes = config::read_up_to(file, MAX_COMPONENT as u64);
    let bytes = bytes.with_context(|| format!("cannot read {}", file.display()))?;
    // An empty one would remove the plugin.
    if !bytes.starts_with(b"\0asm") {
        anyhow::bail!(ConfigError::new(format!("{} is not a WebAssembly file", file.display())));
    }
    Ok(bytes)
}
