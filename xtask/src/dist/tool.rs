//! Runs the programs that packaging leans on.

use std::env;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

/// Runs a command to its end, and gives what it printed. Its complaints go to the terminal.
pub fn output(command: &mut Command) -> Result<String> {
    let program = command.get_program().display().to_string();
    let output = command.env("LC_ALL", "C").stderr(Stdio::inherit()).output();
    let output = output.with_context(|| format!("cannot run {program}; is it installed?"))?;
    ensure!(output.status.success(), "{program} ended with {}", output.status);
    Ok(String::from_utf8(output.stdout)?)
}

pub fn run(command: &mut Command) -> Result<()> {
    output(command).map(drop)
}

pub fn cargo(root: &Path, subcommand: &str) -> Command {
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    cargo.current_dir(root).args([subcommand, "--locked"]);
    cargo
}
