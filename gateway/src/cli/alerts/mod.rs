//! `weir alerts`

mod explain;
mod filters;
mod handle;
mod list;
mod show;
mod stats;
#[cfg(test)]
mod tests;
mod watch;

use std::io::{self, BufWriter, Write};

use clap::builder::NonEmptyStringValueParser;

pub use self::explain::Story;
use self::filters::Filters;
use super::data::DataDir;
use super::print::Format;
use super::site::Site;
use super::wrong_call;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    data: DataDir,
    /// How to print
    #[arg(long, global = true, display_order = 101, value_enum, default_value_t = Form::Table)]
    format: Form,
}

/// The formats of every command, and those that draw a graph.
#[derive(Clone, Copy, clap::ValueEnum)]
enum Form {
    /// For people, with times in the site's zone
    Table,
    /// One object a line, with times in UTC
    Json,
    /// With a header, and times in UTC
    Csv,
    /// A graph for Graphviz (explain only)
    Dot,
    /// A Mermaid flowchart (explain only)
    Mermaid,
}

impl Form {
    fn plain(self) -> anyhow::Result<Format> {
        match self {
            Self::Table => Ok(Format::Table),
            Self::Json => Ok(Format::Json),
            Self::Csv => Ok(Format::Csv),
            Self::Dot | Self::Mermaid => {
                Err(wrong_call("only `explain` draws a graph; give --format table, json or csv"))
            }
        }
    }
}

#[derive(clap::Subcommand)]
enum Command {
    /// List alerts, newest first
    List(list::Args),
    /// Show one alert
    Show(Which),
    /// Draw the events that led to an alert, down to the raw messages
    Explain(Which),
    /// Chart alerts over time, and name the noisiest rules and zones
    Stats(Filters),
    /// Print each change of an alert as it happens
    Watch(Filters),
    /// Acknowledge an alert
    Ack(handle::OneAlert),
    /// Clear an alert by hand
    Clear(handle::OneAlert),
    /// Keep alerts from being announced for a time
    Silence(handle::Silence),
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

/// Prints what led to an alert or an event.
pub fn explain(out: &mut impl Write, story: Story, format: Format, site: &Site) -> io::Result<()> {
    let form = match format {
        Format::Table => Form::Table,
        Format::Json => Form::Json,
        Format::Csv => Form::Csv,
    };
    explain::print(out, story, form, site)
}

fn print(Args { command, data, format }: Args, out: &mut impl Write) -> anyhow::Result<()> {
    let (data, site) = (&data.path, || Site::open(&data.path));
    match command {
        Command::List(list) => list::print(out, list, format.plain()?, &mut site()?)?,
        Command::Show(Which { id }) => {
            let mut site = site()?;
            show::print(out, &site.case(&id)?.alert, format.plain()?, &site)?
        }
        Command::Explain(Which { id }) => {
            let mut site = site()?;
            explain::print(out, Story::of(&site.case(&id)?), format, &site)?
        }
        Command::Stats(filters) => {
            let mut site = site()?;
            stats::print(out, filters.resolve(&site)?, format.plain()?, &mut site)?
        }
        Command::Watch(filters) => {
            let mut site = site()?;
            watch::print(out, filters.resolve(&site)?, format.plain()?, &mut site, data)?
        }
        Command::Ack(one) => one.order("ack", "acknowledged").give(out, data, format.plain()?)?,
        Command::Clear(one) => one.order("clear", "cleared").give(out, data, format.plain()?)?,
        Command::Silence(silence) => silence.order().give(out, data, format.plain()?)?,
    }
    Ok(out.flush()?)
}
