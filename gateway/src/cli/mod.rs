//! The command line: one file a command.

use std::process::ExitCode;

use clap::Parser;

/// An edge gateway that puts sensor events back in time order and raises alerts from them.
#[derive(Parser)]
#[command(name = "weir", version)]
struct Cli {}

/// Runs the command that the process was called with.
pub fn main() -> ExitCode {
    Cli::parse();
    ExitCode::SUCCESS
}
