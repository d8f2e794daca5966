//! `weir alerts watch`: follows the history's log of changes.

use std::io::{self, Write};
use std::path::Path;
use std::time::{Duration, Instant, SystemTime};

use serde_json::{Value as Json, json};

use super::show;
use crate::cli::print::{self, Format, excerpt};
use crate::cli::site::Site;
use crate::cli::tell;
use crate::daemon::system_time;
use crate::model::Printable;
use crate::store::{self, Change, ChangeKind, Filter};

/// How often the history's file is looked at, which the gateway does not notice.
const GLANCE: Duration = Duration::from_millis(200);

/// How long the gateway is asked at each glance after a write, whose commit shows only once synced.
const SETTLING: Duration = Duration::from_secs(2);

/// How often it is asked anyway, in case the file's time says nothing.
const AT_LEAST_EVERY: Duration = Duration::from_secs(5);

/// The most characters of a name, and of a message.
const MAX_TEXT: usize = 200;

/// Prints changes until it is interrupted or its reader has gone.
pub fn print(
    out: &mut impl Write,
    filter: Filter,
    format: Format,
    site: &mut Site,
    folder: &Path,
) -> anyhow::Result<()> {
    let mut bookmark = site.changes(&filter, None)?.next;
    match format {
        Format::Table => {
            let zone = Printable(&site.timezone_name);
            tell(format_args!("Watching alerts, with times in {zone}. Ctrl-C ends it."));
        }
        Format::Csv => {
            print::csv(out, [row(["change", "time"].map(Json::from), show::csv_header())])?
        }
        Format::Json => {}
    }
    let (mut pace, mut is_failing) = (Pace::new(folder), false);
    loop {
        out.flush()?;
        match site.changes(&filter, Some(bookmark)) {
            Ok(page) => {
                if std::mem::take(&mut is_failing) {
                    tell("The history can be read again.");
                }
                page.changes.iter().try_for_each(|change| print_one(out, change, format, site))?;
                bookmark = page.next;
                if page.more {
                    continue;
                }
            }
            // A gateway that runs a long journal again holds its history, and answers only later.
            Err(error) if !std::mem::replace(&mut is_failing, true) => {
                tell(format_args!("Still watching, but: {}", Printable(format!("{error:#}"))));
            }
            Err(_) => {}
        }
        out.flush()?;
        pace.wait();
    }
}

/// Says when it is worth asking again.
struct Pace<'a> {
    folder: &'a Path,
    written: Option<SystemTime>,
    /// When that was first seen.
    noticed: Instant,
}

impl<'a> Pace<'a> {
    fn new(folder: &'a Path) -> Self {
        Self { folder, written: store::last_written(folder), noticed: Instant::now() }
    }

    fn wait(&mut self) {
        let started = Instant::now();
        loop {
            std::thread::sleep(GLANCE);
            if store::last_written(self.folder) != self.written {
                *self = Self::new(self.folder);
            }
            if self.noticed.elapsed() < SETTLING || started.elapsed() >= AT_LEAST_EVERY {
                return;
            }
        }
    }
}

fn print_one(out: &mut impl Write, change: &Change, format: Format, site: &Site) -> io::Result<()> {
    let (kind, time) = (change.kind.name(), change.time.unwrap_or_else(system_time));
    let alert = &change.alert;
    match format {
        Format::Table => {
            let (time, severity, id) = (site.time(time), alert.severity, Printable(&alert.id));
            writeln!(out, "{time}  {kind:<10}  {severity:<8}  {id}  {}", story(change))
        }
        Format::Json => {
            let own = [("change", json!(kind)), ("time", json!(time))];
            print::json(out, &own.into_iter().chain(show::fields(alert)).collect::<Json>())
        }
        Format::Csv => print::csv(out, [row([json!(kind), json!(time)], show::csv_row(alert))]),
    }
}

fn row(own: [Json; 2], alert: impl IntoIterator<Item = Json>) -> impl Iterator<Item = Json> {
    own.into_iter().chain(alert)
}

/// What the alert is about, and what there is to say of the change.
fn story(Change { kind, alert, .. }: &Change) -> String {
    let remark = match kind {
        ChangeKind::Raised | ChangeKind::Suppressed => show::suppression(alert),
        ChangeKind::Acked => show::acked_by(alert),
        ChangeKind::Cleared => show::ending(alert),
        ChangeKind::Announced | ChangeKind::Escalated => None,
    };
    let text = |text: &str| excerpt(text, MAX_TEXT);
    let parts = [
        Some(text(&alert.rule)),
        alert.subject.as_deref().map(text),
        alert.zone.as_deref().map(|zone| format!("in {}", text(zone))),
    ];
    let about = parts.into_iter().flatten().collect::<Vec<_>>().join(" ");
    let remark = remark.map(|remark| format!(" ({})", text(&remark))).unwrap_or_default();
    format!("{about}: {}{remark}", text(&alert.message))
}
