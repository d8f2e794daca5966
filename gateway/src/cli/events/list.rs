//! `weir events list`

use std::io::{self, Write};
use std::sync::Arc;

use anyhow::Result;
use serde_json::{Value as Json, json};
use weir_expr::{Dialect, Selector, TypePattern};

use super::newest::Found;
use super::search::Search;
use crate::cli::past::Past;
use crate::cli::print::{self, Format};
use crate::cli::site::Site;
use crate::cli::tell;
use crate::cli::when::When;
use crate::model::{Event, Text};

/// Those of CSV.
const COLUMNS: [&str; 13] = [
    "id",
    "time",
    "type",
    "source",
    "subject",
    "zone",
    "position",
    "rule",
    "late",
    "received",
    "dropped_by",
    "causes",
    "data",
];

/// So many rows are laid out together.
const PAGE: usize = 1_000;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// Only those from then on: 2h, yesterday, 2026-01-05, 08:30, "2026-01-05 08:30"
    #[arg(long, value_name = "WHEN", allow_hyphen_values = true)]
    since: Option<When>,
    /// Only those up to then. A day counts whole
    #[arg(long, value_name = "WHEN", allow_hyphen_values = true)]
    until: Option<When>,
    /// Only those of this type. `sensor.*` is every type below `sensor`, and `*` every input
    #[arg(long = "type", value_name = "TYPE")]
    kind: Option<Text>,
    /// Only those from this device
    #[arg(long)]
    source: Option<Text>,
    /// Only those about this subject
    #[arg(long)]
    subject: Option<Text>,
    /// Only those in this zone
    #[arg(long)]
    zone: Option<Text>,
    /// Only those that were late
    #[arg(long)]
    late: bool,
    /// At most this many; 0 is all
    #[arg(long, value_name = "N", default_value_t = 100)]
    limit: usize,
}

pub fn print(out: &mut impl Write, args: Args, format: Format, past: &mut Past) -> Result<()> {
    let Args { since, until, kind, source, subject, zone, late, limit } = args;
    let (since, until) = past.site.span(since, until)?;
    let is_of_alerts = kind.as_ref().is_some_and(|kind| kind.starts_with("alert."));
    let kind = kind.map(|kind| match Selector::parse(&kind, Dialect::INPUT) {
        Ok(Selector { kind, condition: None }) => kind,
        _ => TypePattern::Exact(kind),
    });
    let admits = move |event: &Event| {
        kind.as_ref().is_none_or(|kind| kind.matches(&event.kind, event.rule().is_some()))
            && source.as_ref().is_none_or(|source| *source == event.source)
            && (subject.is_none() || subject == event.subject)
            && (zone.is_none() || zone == event.zone)
            && (event.late || !late)
    };
    // One more tells whether there are more.
    let wanted = (limit > 0).then_some(limit.saturating_add(1));
    let search = Search {
        since,
        until,
        seeks_late: late,
        admits: Arc::new(admits),
        limit: wanted,
        enough: limit,
    };
    let mut events = search.run(past)?;
    if format == Format::Csv {
        print::csv(out, [COLUMNS.map(Json::from)])?;
    }
    let (mut listed, limit) = (0, if limit == 0 { usize::MAX } else { limit });
    loop {
        let page: Vec<_> = events.by_ref().take(PAGE.min(limit - listed)).collect::<Result<_>>()?;
        if page.is_empty() {
            break;
        }
        print_page(out, &page, format, &past.site)?;
        listed += page.len();
    }
    out.flush()?;
    if events.next().is_some() {
        tell(format_args!("The list stops at {listed}; --limit 0 shows all."));
    } else if is_of_alerts {
        tell("Alerts are listed by `weir alerts list`.");
    } else if listed == 0 && format == Format::Table {
        tell("No events.");
    }
    Ok(())
}

fn print_page(out: &mut impl Write, page: &[Found], format: Format, site: &Site) -> io::Result<()> {
    match format {
        Format::Table => {
            let time = format!("TIME ({})", site.timezone_name);
            let header = ["ID", &time, "TYPE", "SOURCE", "SUBJECT", "ZONE", "NOTE", "DATA"];
            let rows = page.iter().map(|found| table_row(found, site));
            print::table(out, [header.map(str::to_owned)].into_iter().chain(rows))
        }
        Format::Json => page.iter().try_for_each(|found| print::json(out, &object(found))),
        Format::Csv => {
            let row = |object: Json| COLUMNS.map(|name| object[name].clone());
            print::csv(out, page.iter().map(object).map(row))
        }
    }
}

/// The event as it is published, with what is known of its way.
fn object(found: &Found) -> Json {
    let mut object = json!(found.event);
    for (name, value) in
        [("received", json!(found.received())), ("dropped_by", json!(found.dropped_by))]
    {
        if !value.is_null() {
            object[name] = value;
        }
    }
    object
}

fn table_row(Found { event, dropped_by }: &Found, site: &Site) -> [String; 8] {
    let notes = [
        event.rule().map(|rule| format!("by {rule}")),
        event.late.then(|| "late".to_owned()),
        dropped_by.as_ref().map(|filter| format!("dropped by {filter}")),
    ];
    let notes = Some(Vec::from_iter(notes.into_iter().flatten()).join(", "));
    let or_dash = |text: Option<&str>| text.filter(|it| !it.is_empty()).unwrap_or("-").to_owned();
    [
        event.id.to_string(),
        site.time(event.time),
        event.kind.to_string(),
        event.source.to_string(),
        or_dash(event.subject.as_deref()),
        or_dash(event.zone.as_deref()),
        or_dash(notes.as_deref()),
        json!(event.data).to_string(),
    ]
}
