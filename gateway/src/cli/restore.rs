//! `weir restore`

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::backup::describe;
use super::data::DataDir;
use super::tell;
use crate::store::backup::{Restored, restore};

#[derive(clap::Args)]
pub struct Args {
    /// A file that `weir backup` wrote; - is standard input
    file: PathBuf,
    /// If the folder has data, move that aside
    #[arg(long)]
    replace: bool,
    #[command(flatten)]
    data: DataDir,
}

pub fn run(Args { file, replace, data: DataDir { path: data } }: Args) -> Result<()> {
    let (name, backup): (_, Box<dyn Read>) = if file == Path::new("-") {
        ("standard input".to_owned(), Box::new(io::stdin().lock()))
    } else {
        let opened = File::open(&file).with_context(|| format!("cannot open {}", file.display()));
        (file.display().to_string(), Box::new(opened?))
    };
    let Restored { contents, aside } =
        restore(backup, &data, replace).with_context(|| format!("cannot restore {name}"))?;
    let (what, taken) = (describe(&contents), contents.taken);
    tell(format_args!("Restored {what} into {}, as of {taken}.", data.display()));
    if let Some(aside) = aside {
        tell(format_args!("What was there is in {}, until you remove it.", aside.display()));
    }
    tell(
        "A gateway on this folder sends what was undelivered then, and takes over the session at \
         an external broker.\nStop the one that was backed up first.",
    );
    Ok(())
}
