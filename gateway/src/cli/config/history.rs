//! `weir config history`

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::path::Path;

use serde::Serialize;
use serde_json::json;

use crate::cli::print::{self, Format};
use crate::cli::site::Site;
use crate::config;
use crate::model::{Address, Map, Revision, Time};
use crate::store::ledger::{Desk, Entry, Ledger};

/// How a revision differs from the one before it.
#[derive(Default, Serialize)]
struct Step {
    revision: u64,
    time: Time,
    origin: String,
    added: Vec<String>,
    changed: Vec<String>,
    removed: Vec<String>,
}

pub fn print(
    out: &mut impl Write,
    data: &Path,
    desk: &Desk,
    limit: usize,
    format: Format,
) -> anyhow::Result<()> {
    let (ledger, mut steps) = (Ledger::of(data), Vec::new());
    let mut next = ledger.head(desk)?;
    while let Some(entry) = next.filter(|_| limit == 0 || steps.len() < limit) {
        next = ledger.entry(entry.revision.number - 1)?;
        steps.push(Step::new(entry, next.as_ref().map(|before| &before.revision)));
    }
    match format {
        Format::Json => steps.iter().try_for_each(|step| print::json(out, step))?,
        Format::Csv => {
            let header = ["revision", "time", "origin", "changes"].map(|name| json!(name));
            let rows = steps.iter().map(|step| {
                [json!(step.revision), json!(step.time), json!(step.origin), json!(step.changes())]
            });
            print::csv(out, [header].into_iter().chain(rows))?;
        }
        Format::Table => {
            let site = Site::open(data)?;
            let time = format!("TIME ({})", site.timezone_name);
            let header = ["REVISION", &time, "ORIGIN", "CHANGES"].map(String::from);
            let rows = steps.iter().map(|step| {
                [
                    step.revision.to_string(),
                    site.time(step.time),
                    step.origin.clone(),
                    step.changes(),
                ]
            });
            print::table(out, [header].into_iter().chain(rows))?;
        }
    }
    Ok(())
}

impl Step {
    fn new(Entry { revision, at, origin }: Entry, before: Option<&Revision>) -> Self {
        let mut step = Self { revision: revision.number, time: at, origin, ..Self::default() };
        let (old, new) = (before.map(items).unwrap_or_default(), items(&revision));
        for address in old.keys().chain(new.keys()).collect::<BTreeSet<_>>() {
            let kind = match (old.get(address), new.get(address)) {
                (old, new) if old == new => continue,
                (None, _) => &mut step.added,
                (_, None) => &mut step.removed,
                _ => &mut step.changed,
            };
            kind.push(address.to_string());
        }
        step
    }

    fn changes(&self) -> String {
        let kinds =
            [("added", &self.added), ("changed", &self.changed), ("removed", &self.removed)];
        let told = kinds.into_iter().filter(|(_, items)| !items.is_empty());
        let told: Vec<_> =
            told.map(|(verb, items)| format!("{verb} {}", items.join(", "))).collect();
        if told.is_empty() { "no setting".to_owned() } else { told.join("; ") }
    }
}

fn items(revision: &Revision) -> BTreeMap<Address, Map> {
    let (listed, _) = config::list(revision).unwrap_or_default();
    listed.into_iter().map(|item| (item.address, item.settings)).collect()
}
