//! `weir events`

mod list;
mod newest;
mod search;

use std::io::{self, BufWriter, Write};
use std::sync::Arc;

use anyhow::{Result, bail};
use clap::builder::NonEmptyStringValueParser;
use serde_json::json;

use self::search::Search;
use super::alerts::{self, Story};
use super::data::Asking;
use super::past::Past;
use super::print::excerpt;
use super::site::Site;
use super::when::When;
use crate::model::{Event, Printable};

/// How many of the events whose ids start alike are named.
const MOST_NAMED: usize = 10;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    asking: Asking,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List inputs and what rules made of them, newest first
    List(list::Args),
    /// Draw the events that led to one, down to the raw messages
    Explain {
        /// The event's id, or enough of its start
        #[arg(value_parser = NonEmptyStringValueParser::new())]
        id: String,
        /// Look no further back than this
        #[arg(long, value_name = "WHEN", allow_hyphen_values = true)]
        since: Option<When>,
    },
}

pub fn run(Args { command, asking: Asking { data, format } }: Args) -> Result<()> {
    let (mut past, mut out) = (Past::open(&data.path)?, BufWriter::new(io::stdout().lock()));
    match command {
        Command::List(args) => list::print(&mut out, args, format, &mut past)?,
        // The id of an alert is that of its `alert.raised` event.
        Command::Explain { id, since } => match past.site.case(&id) {
            Ok(case) if case.alert.id == id => {
                alerts::explain(&mut out, Story::of(&case), format, &past.site)?
            }
            _ => {
                let event = find(&id, since, &mut past)?;
                let trace = past.site.trace(event)?;
                alerts::explain(&mut out, Story::of_event(&trace), format, &past.site)?
            }
        },
    }
    Ok(out.flush()?)
}

/// The newest event with this id, or else the one whose id starts so.
fn find(id: &str, since: Option<When>, past: &mut Past) -> Result<Arc<Event>> {
    let start = id.to_owned();
    let search = Search {
        since: past.site.span(since, None)?.0,
        until: None,
        seeks_late: false,
        admits: Arc::new(move |event| event.id.starts_with(&start)),
        limit: Some(MOST_NAMED),
        enough: 1,
    };
    let found: Vec<_> = search.run(past)?.map(|it| Ok(it?.event)).collect::<Result<_>>()?;
    match (found.iter().find(|event| event.id == id), &found[..]) {
        (Some(event), _) | (None, [event]) => Ok(event.clone()),
        (None, []) => {
            bail!("no event has an id that starts with {id:?}; `weir events list` shows the ids")
        }
        (None, several) => {
            let line = |event: &Arc<Event>| {
                format!(
                    "\n  {}  {}",
                    Printable(&event.id),
                    excerpt(&summary(event, &past.site), 100)
                )
            };
            let lines = String::from_iter(several.iter().map(line));
            bail!("several events have an id that starts with {id:?}; give more of it{lines}")
        }
    }
}

/// An event in one line, as it is: it is not yet fit for a terminal.
pub fn summary(event: &Event, site: &Site) -> String {
    let parts = [
        Some(site.time(event.time)),
        Some(format!("{} from {}", event.kind, event.source)),
        event.subject.as_ref().map(|subject| format!("about {subject}")),
        event.zone.as_ref().map(|zone| format!("in {zone}")),
        (!event.data.is_empty()).then(|| json!(event.data).to_string()),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
}
