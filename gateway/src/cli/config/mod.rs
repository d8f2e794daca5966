//! `weir config`

mod history;
mod show;

use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::Context;
use serde_json::json;

use super::data::Asking;
use super::print::{self, Format};
use super::target::Target;
use crate::config::{self, ConfigError};
use crate::daemon::{ROLLBACK, Verdict};
use crate::model::{Address, MAX_MESSAGE, Revision};
use crate::store::Folder;
use crate::store::ledger::{Desk, Ledger};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    asking: Asking,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the items in force, or show some
    Get {
        /// A section or an item, such as rules or rules/overheat
        item: Option<String>,
        #[command(flatten)]
        when: AsOf,
    },
    /// Set an item in the running gateway
    #[command(
        after_help = "Example:\n  weir config set rules/smoke '{\"match\": \"smoke\", \"alert\": {}}'"
    )]
    Set {
        /// Such as rules/overheat, zones/lab, site or stability
        #[arg(value_parser = address)]
        item: Address,
        /// Its whole table, as JSON or TOML. Without it or --file, standard input
        value: Option<String>,
        /// A file that holds the table
        #[arg(long, value_name = "FILE", conflicts_with = "value")]
        file: Option<PathBuf>,
        #[command(flatten)]
        target: Target,
    },
    /// Remove an item that was set; one of that name in the files is then in force again
    Remove {
        /// Such as rules/overheat
        #[arg(value_parser = address)]
        item: Address,
        #[command(flatten)]
        target: Target,
    },
    /// List the revisions, newest first, with what each changed
    History {
        /// At most so many; 0 is all
        #[arg(long, default_value_t = 20)]
        limit: usize,
    },
    /// Go back to a revision, as a new one
    Rollback {
        /// Its number [default: one step further back]
        revision: Option<u64>,
        #[command(flatten)]
        target: Target,
    },
    /// Print all that is in force as one file
    Export {
        #[command(flatten)]
        when: AsOf,
    },
}

#[derive(clap::Args)]
struct AsOf {
    /// As it was in this revision
    #[arg(long, value_name = "NUMBER")]
    revision: Option<u64>,
}

/// `rules/overheat`, or as a file's heading has it, `rules.overheat`.
fn levels(text: &str) -> String {
    match text.find(['/', '.']) {
        Some(end) => format!("{}/{}", &text[..end], &text[end + 1..]),
        None => text.to_owned(),
    }
}

fn address(text: &str) -> Result<Address, String> {
    levels(text).parse()
}

pub fn run(Args { command, asking: Asking { data, format } }: Args) -> anyhow::Result<()> {
    let (data, out) = (&data.path, &mut BufWriter::new(io::stdout().lock()));
    match command {
        Command::Get { item, when } => {
            let (desk, revision) = stored(data, when.revision)?;
            let desk = if revision.number == desk.head { desk } else { Desk::default() };
            show::get(out, &revision, &desk, item.as_deref().map(levels), format)?;
        }
        Command::Export { when } => show::export(out, &stored(data, when.revision)?.1, data)?,
        Command::History { limit } => {
            history::print(out, data, &stored(data, None)?.0, limit, format)?
        }
        Command::Set { item, value, file, target } => {
            let table = table(&item, value, file.as_deref())?;
            let verdict = target.send(data, format!("config/{item}"), table)?;
            confirm(out, &format!("{item} is set"), &verdict, format)?;
        }
        Command::Remove { item, target } => {
            let verdict = target.send(data, format!("config/{item}"), "")?;
            confirm(out, &format!("{item} is removed"), &verdict, format)?;
        }
        Command::Rollback { revision, target } => {
            let payload = json!({ "revision": revision }).to_string();
            let verdict = target.send(data, ROLLBACK.to_owned(), payload)?;
            confirm(
                out,
                &format!("rolled back to revision {}", verdict.restores.unwrap_or_default()),
                &verdict,
                format,
            )?;
        }
    }
    Ok(out.flush()?)
}

/// Says that a change is made.
pub fn confirm(
    out: &mut impl Write,
    what: &str,
    verdict: &Verdict,
    format: Format,
) -> io::Result<()> {
    match (format, verdict.revision) {
        (Format::Json, _) => print::json(out, verdict),
        (Format::Csv, revision) => {
            print::csv(out, [[json!("ok"), json!("revision")], [json!(true), json!(revision)]])
        }
        (Format::Table, Some(revision)) => writeln!(out, "{what}; revision {revision} is in force"),
        (Format::Table, None) => writeln!(out, "{what}"),
    }
}

fn table(item: &Address, value: Option<String>, file: Option<&Path>) -> anyhow::Result<String> {
    if item.is_plugin() {
        anyhow::bail!(ConfigError::new("a plugin is set with `weir plugin push FILE`"));
    }
    let table = match (value.filter(|value| value != "-"), file) {
        (Some(value), _) => value,
        (None, Some(file)) => config::read(file)?.into_iter().map(|file| file.text).collect(),
        (None, None) => {
            let (mut text, limit) = (String::new(), MAX_MESSAGE as u64 + 1);
            io::stdin().take(limit).read_to_string(&mut text).context("cannot read the input")?;
            text
        }
    };
    // An empty payload would remove the item.
    if table.trim().is_empty() {
        let advice =
            "the table is empty; write {} for one without keys, or use `weir config remove`";
        anyhow::bail!(ConfigError::new(advice));
    }
    Ok(table)
}

/// The desk of a data folder, and one of its revisions: by default, that in force.
pub fn stored(data: &Path, number: Option<u64>) -> anyhow::Result<(Desk, Revision)> {
    Folder::purpose_of(data)?;
    let ledger = Ledger::of(data);
    let desk = ledger.desk()?;
    anyhow::ensure!(desk.head > 0, "no gateway has run on {}", data.display());
    let number = number.unwrap_or(desk.head);
    let entry = ledger.entry(number)?.filter(|_| number <= desk.head).with_context(|| {
        format!("there is no revision {number}; `weir config history` lists those that are kept")
    })?;
    Ok((desk, entry.revision))
}
