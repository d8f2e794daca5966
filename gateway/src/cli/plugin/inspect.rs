//! `weir plugin inspect`

use std::io::Write;
use std::path::Path;

use anyhow::{Context, anyhow};
use serde_json::{Value as Json, json};

use super::component;
use crate::cli::print::{self, Format};
use crate::config::Config;
use crate::model::Digest;
use crate::sandbox::{About, Description, Kind, Sandbox};

pub fn run(out: &mut impl Write, file: &Path, format: Format) -> anyhow::Result<()> {
    let standard = weir_plugins::STANDARD.iter().find(|(name, _)| file == *name && !file.is_file());
    let bytes = standard.map_or_else(|| component(file), |(_, bytes)| Ok(bytes.to_vec()))?;
    let plugin = Sandbox::new()?.load(&bytes);
    let plugin = plugin.with_context(|| format!("cannot use {}", file.display()))?;
    let Description { kinds, version: interface, imports } = plugin.describe();
    let kinds = Vec::from_iter(kinds.into_iter().filter(|it| *it != Kind::Inspect).map(Kind::name));
    anyhow::ensure!(!kinds.is_empty(), "{} exports no interface of weir:plugin", file.display());
    let about = plugin.about(Config::parse(&[])?.site).map_err(|fault| {
        anyhow!("{} failed to describe itself: {fault}{}", file.display(), fault.trace_lines())
    })?;
    let settings = |About { settings, .. }: &About| {
        Json::from_iter(settings.iter().map(|(name, help)| json!({ "name": name, "help": help })))
    };
    let facts = [
        ("kind", json!(kinds.join(", "))),
        ("summary", json!(about.as_ref().map(|about| &about.summary))),
        ("version", json!(about.as_ref().map(|about| &about.version))),
        ("interface", json!(interface)),
        ("settings", json!(about.as_ref().map(settings))),
        ("imports", json!(imports)),
        ("bytes", json!(bytes.len())),
        ("sha256", json!(Digest::of(&bytes).to_string())),
    ];
    Ok(match format {
        Format::Json => print::json(out, &Json::from_iter(facts)),
        Format::Csv => {
            let header = facts.each_ref().map(|(name, _)| json!(name));
            let row = facts.each_ref().map(|(_, value)| json!(lines(value).join("; ")));
            print::csv(out, [header, row])
        }
        Format::Table => {
            let rows = facts.iter().flat_map(|(name, value)| {
                let names = [*name].into_iter().chain(std::iter::repeat(""));
                names.zip(lines(value)).map(|(name, line)| [name.to_owned(), line])
            });
            print::table(out, rows)
        }
    }?)
}

/// A fact as text, with a line for each item of a list.
fn lines(fact: &Json) -> Vec<String> {
    match fact {
        Json::Null => vec!["(it does not say)".to_owned()],
        Json::Array(items) if items.is_empty() => vec!["none".to_owned()],
        Json::Array(items) => items.iter().flat_map(lines).collect(),
        Json::Object(parts) => vec![Vec::from_iter(parts.values().flat_map(lines)).join(": ")],
        Json::String(text) => vec![text.clone()],
        other => vec![other.to_string()],
    }
}
