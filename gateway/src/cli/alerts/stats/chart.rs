//! Stats for people: a bar for each bucket, and the tables below it.

use std::collections::BTreeMap;
use std::io::{self, Write};

use super::{Buckets, COLUMNS, Report, noisiest};
use crate::cli::site::Site;
use crate::cli::{counted, print};
use crate::model::{Duration, Printable};
use crate::store::{Tally, Waits};

/// The length of the longest bar. With its time and count, it fits in 80 columns.
const WIDTH: u64 = 40;

/// How many rules, and how many zones, are named.
const TOP: usize = 10;

pub fn draw(
    out: &mut impl Write,
    report: &Report,
    buckets: &Buckets,
    site: &Site,
) -> io::Result<()> {
    let stats = &report.stats;
    let Tally { critical, warning, info, active, unacked, suppressed, .. } = stats.total;
    let alerts = counted(stats.total.alerts(), "alert");
    writeln!(out, "{alerts}: █ {critical} critical, ▒ {warning} warning, ░ {info} info")?;
    writeln!(out, "{active} active, {unacked} not acknowledged, {suppressed} suppressed")?;

    writeln!(out, "\nRaised per {} ({})", buckets.name, Printable(&site.timezone_name))?;
    let most = report.over_time().map(|(_, tally)| tally.alerts()).max().unwrap_or_default();
    let digits = most.to_string().len();
    let has_hours = buckets.format.ends_with(['R', 'T']);
    let offset = if has_hours { site.offset_format(buckets.starts.iter().copied()) } else { "" };
    let format = format!("{}{offset}", buckets.format);
    for (start, tally) in report.over_time() {
        let start = site.local(start).strftime(&format).to_string();
        let line = format!("{start}  {:>digits$}  {}", tally.alerts(), bar(&tally, most));
        writeln!(out, "{}", line.trim_end())?;
    }

    top(out, "rule", &stats.rules, |rule| rule)?;
    top(out, "zone", &stats.zones, |zone| zone.as_deref().unwrap_or("-"))?;
    writeln!(out)?;
    let header = ["TIME UNTIL", "ALERTS", "MEDIAN", "90%", "LONGEST"].map(str::to_owned);
    let rows = [waits("acknowledged", &stats.until_acked), waits("cleared", &stats.until_cleared)];
    print::table(out, [header].into_iter().chain(rows))
}

/// Each severity that is there gets a mark, so that one critical alert shows in a flood of others.
fn bar(tally: &Tally, most: u64) -> String {
    let part = |(mark, count): (&str, u64)| {
        let length = (count * WIDTH + most / 2) / most.max(1);
        mark.repeat(length.max(count.min(1)) as usize)
    };
    [("█", tally.critical), ("▒", tally.warning), ("░", tally.info)].map(part).concat()
}

fn top<K>(
    out: &mut impl Write,
    noun: &str,
    groups: &BTreeMap<K, Tally>,
    name: impl Fn(&K) -> &str,
) -> io::Result<()> {
    let header = [noun].into_iter().chain(COLUMNS.map(|(name, _)| name)).map(str::to_uppercase);
    let rows = noisiest(groups).into_iter().take(TOP).map(|(key, tally)| {
        let counts = COLUMNS.map(|(_, count)| count(tally).to_string());
        [name(key).to_owned()].into_iter().chain(counts).collect()
    });
    writeln!(out)?;
    print::table(out, [header.collect::<Vec<_>>()].into_iter().chain(rows))?;
    match groups.len().saturating_sub(TOP) {
        0 => Ok(()),
        more => writeln!(out, "and {}", counted(more as u64, &format!("more {noun}"))),
    }
}

fn waits(name: &str, waits: &Waits) -> [String; 5] {
    let [median, most, longest] = [waits.percentile(50), waits.percentile(90), waits.longest()]
        .map(|wait| wait.map_or("-".to_owned(), |wait| brief(wait).to_string()));
    [name.to_owned(), waits.count().to_string(), median, most, longest]
}

/// A wait in its two largest units.
fn brief(wait: Duration) -> Duration {
    let unit = match wait.micros() / 1_000_000 {
        ..1 => Duration::from_millis(1),
        1..3_600 => Duration::from_secs(1),
        3_600..86_400 => Duration::from_secs(60),
        86_400.. => Duration::from_secs(3_600),
    };
    Duration::from_micros(
        (wait.micros().saturating_add(unit.micros() / 2)) / unit.micros() * unit.micros(),
    )
}
