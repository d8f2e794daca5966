//! `weir alerts`

mod explain;
mod list;
mod show;
#[cfg(test)]
mod tests;

use std::io::{self, BufWriter, Write};

use clap::builder::NonEmptyStringValueParser;

use super::data::DataDir;
use super::print::Format;
use super::site::Site;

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
    /// List alerts, newest first
    List(list::Args),
    /// Show one alert
    Show(Which),
    /// Draw the events that led to an alert, down to the raw messages
    Explain(Which),
}

#[derive(clap::Args)]
struct Which {
    /// The alert's id, or enough of its start
    #[arg(value_parser = NonEmptyStringValueParser::new())]
    id: String,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    print(args, &mut BufWriter::new(io::stdout().lock()))
}

fn print(args: Args, out: &mut impl Write) -> anyhow::Result<()> {
    let mut site = Site::open(&args.data.path)?;
    match args.command {
        Command::List(list) => list::print(out, list, args.format, &mut site)?,
        Command::Show(Which { id }) => {
            show::print(out, &site.case(&id)?.alert, args.format, &site)?
        }
        Command::Explain(Which { id }) => {
            explain::print(out, &site.case(&id)?, args.format, &site)?
        }
    }
    Ok(out.flush()?)
}
