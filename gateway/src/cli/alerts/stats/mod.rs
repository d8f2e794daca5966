//! `weir alerts stats`

mod buckets;
mod chart;
mod export;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::Write;

use self::buckets::Buckets;
use super::filters;
use crate::cli::print::{self, Format};
use crate::cli::site::Site;
use crate::daemon::system_time;
use crate::model::{Duration, Time};
use crate::store::{Filter, Stats, Tally};

/// All that is printed.
struct Report {
    stats: Stats,
    /// None if there are no alerts.
    buckets: Option<Buckets>,
}

impl Report {
    /// Each bucket, empty ones included.
    fn over_time(&self) -> impl Iterator<Item = (Time, Tally)> + Clone {
        let starts = self.buckets.iter().flat_map(|buckets| &buckets.starts);
        starts.map(|start| (*start, self.stats.buckets.get(start).copied().unwrap_or_default()))
    }
}

pub fn print(
    out: &mut impl Write,
    filter: Filter,
    format: Format,
    site: &mut Site,
) -> anyhow::Result<()> {
    let report = report(&filter, site)?;
    match (format, &report.buckets) {
        (Format::Table, None) => filters::tell_none(&filter, site)?,
        (Format::Table, Some(buckets)) => chart::draw(out, &report, buckets, site)?,
        (Format::Json, _) => print::json(out, &export::object(&report))?,
        (Format::Csv, _) => print::csv(out, export::rows(&report))?,
    }
    Ok(())
}

fn report(filter: &Filter, site: &mut Site) -> anyhow::Result<Report> {
    let Some((oldest, newest)) = site.oldest(filter)?.zip(site.newest(filter, None)?) else {
        return Ok(Report { stats: Stats::default(), buckets: None });
    };
    // A span that was asked for is shown whole, as far as it has passed: quiet is news too.
    let first = filter.since.unwrap_or(oldest.raised);
    let end =
        filter.until.map(|until| until - Duration::TICK).or(filter.since.and(Some(Time::MAX)));
    let last = end.map_or(newest.raised, |end| end.min(system_time()).max(newest.raised));
    let buckets = Buckets::over(first, last, site.timezone());
    // What is raised meanwhile must not be counted in a bucket that does not hold it.
    let filter =
        Filter { since: Some(first), until: Some(last + Duration::TICK), ..filter.clone() };
    Ok(Report { stats: site.stats(&filter, &buckets.starts)?, buckets: Some(buckets) })
}

/// The groups with the most alerts first, and else by name.
fn noisiest<K>(groups: &BTreeMap<K, Tally>) -> Vec<(&K, &Tally)> {
    let mut groups: Vec<_> = groups.iter().collect();
    groups.sort_by_key(|(_, tally)| Reverse(tally.alerts()));
    groups
}

type Column = (&'static str, fn(&Tally) -> u64);

/// What is said of each group, in every format.
const COLUMNS: [Column; 8] = [
    ("alerts", Tally::alerts),
    ("critical", |tally| tally.critical),
    ("warning", |tally| tally.warning),
    ("info", |tally| tally.info),
    ("active", |tally| tally.active),
    ("unacked", |tally| tally.unacked),
    ("suppressed", |tally| tally.suppressed),
    ("reports", |tally| tally.reports),
];
