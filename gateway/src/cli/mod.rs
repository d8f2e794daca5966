//! The command line: one file a command.

mod alerts;
mod backtest;
mod backup;
mod broker;
mod check;
mod config;
mod context;
mod data;
mod demo;
mod discover;
mod events;
mod load;
mod log;
mod manual;
mod password;
mod past;
mod places;
mod plugin;
mod print;
mod replay;
mod restore;
mod run;
mod site;
mod status;
mod systemd;
mod target;
mod test;
mod when;
mod why;

use std::io;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::error::ErrorKind;
use clap::{Parser, Subcommand};
use tracing::Level;

use self::log::LogFormat;
use crate::config::{ConfigError, render};
use crate::model::Printable;
use crate::mqtt::{OpenError, VisitError};
use crate::sandbox;

/// An edge gateway that puts sensor events back in time order and raises alerts from them.
#[derive(Parser)]
#[command(name = "weir", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Watch a simulated hospital floor raise a real alert, and be spared a false one
    Demo(demo::Args),
    /// Run the gateway
    Run(run::Args),
    /// Check a configuration and its plugins, and exit
    Check(check::Args),
    /// Run the rules over recorded events, as fast as it can
    Replay(replay::Args),
    /// Run the [[tests]] of a configuration
    Test(test::Args),
    /// Find out which device profiles fit the messages on a broker
    Discover(discover::Args),
    /// List alerts, and explain why they were raised
    Alerts(alerts::Args),
    /// Say why a rule did not fire
    Why(why::Args),
    /// List stored inputs and outputs, and explain one
    Events(events::Args),
    /// Show which alerts would come and go under another configuration
    Backtest(backtest::Args),
    /// Show how a gateway, its sources and its rules are doing
    Status(status::Args),
    /// Show the current value of each context
    Context(context::Args),
    /// Show and change the configuration of a gateway
    Config(config::Args),
    /// Look into a plugin, or add one to a gateway
    Plugin(plugin::Args),
    /// Copy all that a gateway has stored into one file, also while it runs
    Backup(backup::Args),
    /// Make a data folder from a backup
    Restore(restore::Args),
    /// Make the hash of a password, for a user of the embedded broker
    Password(password::Args),
    /// Print the script with which a shell completes these commands
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
    /// Write a man page for each command into a folder
    ManPages {
        /// The folder
        folder: PathBuf,
    },
    #[command(name = sandbox::COMPILE_COMMAND, hide = true)]
    Compile,
}

/// Runs the command that the process was called with.
///
/// The status is 2 for a wrong call or configuration, and 1 for any other failure.
pub fn main() -> ExitCode {
    let cli = Cli::parse();
    // The demo tells its own story, which the gateway's log would interrupt.
    let level = if matches!(cli.command, Command::Demo(_)) { Level::WARN } else { Level::INFO };
    let format =
        if let Command::Run(args) = &cli.command { args.log_format } else { LogFormat::Text };
    log::start(level, format);
    let result = match cli.command {
        Command::Demo(args) => demo::run(args),
        Command::Run(args) => run::run(args),
        Command::Check(args) => check::run(args),
        Command::Replay(args) => replay::run(args),
        Command::Test(args) => test::run(args),
        Command::Discover(args) => discover::run(args),
        Command::Alerts(args) => alerts::run(args),
        Command::Why(args) => why::run(args),
        Command::Events(args) => events::run(args),
        Command::Backtest(args) => backtest::run(args),
        Command::Status(args) => status::run(args),
        Command::Context(args) => context::run(args),
        Command::Config(args) => config::run(args),
        Command::Plugin(args) => plugin::run(args),
        Command::Backup(args) => backup::run(args),
        Command::Restore(args) => restore::run(args),
        Command::Password(args) => password::run(args),
        Command::Completions { shell } => manual::completions(shell),
        Command::ManPages { folder } => manual::man_pages(&folder),
        Command::Compile => sandbox::serve_compile(),
    };
    match (result, format) {
        (Ok(()), _) => ExitCode::SUCCESS,
        (Err(error), LogFormat::Text) => fail(&error),
        (Err(error), LogFormat::Json) => fail_in_log(&error),
    }
}

/// Whatever reads a log of JSON must get its last line too.
fn fail_in_log(error: &anyhow::Error) -> ExitCode {
    tracing::error!("{}", format!("{error:#}").trim_end());
    let is_of_call = error.is::<clap::Error>() || fault_of_configuration(error).is_some();
    if is_of_call { ExitCode::from(2) } else { ExitCode::FAILURE }
}

fn fail(error: &anyhow::Error) -> ExitCode {
    if let Some(wrong_call) = error.downcast_ref::<clap::Error>() {
        wrong_call.exit();
    }
    if let Some(error) = fault_of_configuration(error) {
        tell(error.as_error());
        return ExitCode::from(2);
    }
    // The reader has all that it wanted, as in `weir replay … | head`.
    if error
        .downcast_ref::<io::Error>()
        .is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
    {
        return ExitCode::SUCCESS;
    }
    let lines: Vec<String> =
        format!("{error:#}").lines().map(|line| Printable(line).to_string()).collect();
    tell(format_args!("error: {}", lines.join("\n")));
    ExitCode::FAILURE
}

fn fault_of_configuration(error: &anyhow::Error) -> Option<&ConfigError> {
    match (error.downcast_ref(), error.downcast_ref()) {
        (Some(OpenError::Settings(fault)), _)
        | (_, Some(VisitError::Open(OpenError::Settings(fault)))) => Some(fault),
        _ => error.downcast_ref(),
    }
}

/// An error that ends the command as any other wrong flag does.
fn wrong_call(message: impl std::fmt::Display) -> anyhow::Error {
    clap::Error::raw(ErrorKind::ValueValidation, format!("{message}\n")).into()
}

/// Writes a line to standard error, without the secrets of any file that it quotes. Unlike
/// `eprintln!`, it does not panic when that is closed.
fn tell(line: impl std::fmt::Display) {
    use io::Write;
    let _ = io::stderr().write_all(render::hide_in_excerpts(&format!("{line}\n")).as_bytes());
}

/// `1 rule`, `2 rules`.
fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
