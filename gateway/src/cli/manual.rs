//! `weir completions` and `weir man-pages`: the help of every command, for shells and for `man`.

use std::io::{self, Write};
use std::path::Path;

use anyhow::Context;
use clap::CommandFactory;
use clap_complete::Shell;

use super::Cli;

pub fn completions(shell: Shell) -> anyhow::Result<()> {
    // The library panics if it cannot write.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "weir", &mut script);
    Ok(io::stdout().write_all(&script)?)
}

pub fn man_pages(folder: &Path) -> anyhow::Result<()> {
    std::fs::create_dir_all(folder)
        .and_then(|()| clap_mangen::generate_to(without_values(Cli::command()), folder))
        .with_context(|| format!("cannot write to {}", folder.display()))
}

/// A page must not show what the variables held where it was made.
fn without_values(command: clap::Command) -> clap::Command {
    command.mut_args(|arg| arg.hide_env_values(true)).mut_subcommands(without_values)
}
