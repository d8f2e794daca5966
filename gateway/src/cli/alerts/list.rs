//! `weir alerts list`

use std::io::{self, Write};

use weir_expr::did_you_mean;

use super::show;
use crate::cli::print::{self, Format};
use crate::cli::site::Site;
use crate::cli::tell;
use crate::cli::when::When;
use crate::daemon::system_time;
use crate::model::{Alert, Severity, Text};
use crate::store::Filter;

/// How many of the newest alerts are searched for the name of a rule that was meant.
const RECENT: usize = 1_000;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// Only those raised from then on: 2h, yesterday, 2026-01-05, 08:30, "2026-01-05 08:30"
    #[arg(long, value_name = "WHEN", allow_hyphen_values = true)]
    since: Option<When>,
    /// Only those raised up to then. A day counts whole
    #[arg(long, value_name = "WHEN", allow_hyphen_values = true)]
    until: Option<When>,
    /// Only those of this rule
    #[arg(long)]
    rule: Option<Text>,
    /// Only those in this zone
    #[arg(long)]
    zone: Option<Text>,
    /// Only those about this subject
    #[arg(long)]
    subject: Option<Text>,
    /// Only those of this severity: info, warning or critical
    #[arg(long)]
    severity: Option<Severity>,
    /// Only those that have not cleared
    #[arg(long)]
    active: bool,
    /// Only those that nobody has acknowledged, which is all: Weir has no way to acknowledge one
    #[arg(long)]
    unacked: bool,
    /// At most this many; 0 is all
    #[arg(long, value_name = "N", default_value_t = 100)]
    limit: usize,
}

pub fn print(
    out: &mut impl Write,
    args: Args,
    format: Format,
    site: &mut Site,
) -> anyhow::Result<()> {
    let limit = if args.limit == 0 { usize::MAX } else { args.limit };
    let filter = args.filter(site)?;
    if format == Format::Csv {
        print::csv(out, [show::csv_header()])?;
    }
    let (mut listed, mut from) = (0, None);
    loop {
        let page = site.alerts(&filter, from, limit - listed)?;
        print_page(out, &page.alerts, format, site)?;
        (listed, from) = (listed + page.alerts.len(), page.next);
        if from.is_none() || listed >= limit {
            break;
        }
    }
    out.flush()?;
    if from.is_some() {
        tell(format_args!("The list stops at {listed}; --limit 0 shows all."));
    } else if listed == 0 && format == Format::Table {
        let hint = filter.rule.map(|rule| rule_hint(rule, site)).transpose()?;
        tell(format_args!("No alerts{}.", hint.unwrap_or_default()));
    }
    Ok(())
}

/// Names the nearest rule, if the history has no alert of this one.
fn rule_hint(rule: Text, site: &mut Site) -> anyhow::Result<String> {
    let recent = site.alerts(&Filter::default(), None, RECENT)?.alerts;
    let hint = did_you_mean(&rule, recent.iter().map(|alert| alert.rule.as_str()));
    let (filter, mut from) = (Filter { rule: Some(rule), ..Filter::default() }, None);
    loop {
        let page = site.alerts(&filter, from, 1)?;
        if !page.alerts.is_empty() {
            return Ok(String::new());
        }
        from = page.next;
        if from.is_none() {
            return Ok(format!(" of this rule are in the history{hint}"));
        }
    }
}

impl Args {
    fn filter(self, site: &Site) -> Result<Filter, jiff::Error> {
        let Self { since, until, rule, zone, subject, severity, active, unacked, limit: _ } = self;
        let now = site.local(system_time());
        let since = since.map(|when| when.span(&now)).transpose()?.map(|span| span.start);
        let until = until.map(|when| when.span(&now)).transpose()?.map(|span| span.end);
        Ok(Filter { since, until, rule, zone, subject, severity, active, unacked })
    }
}

fn print_page(
    out: &mut impl Write,
    alerts: &[Alert],
    format: Format,
    site: &Site,
) -> io::Result<()> {
    match format {
        Format::Table if alerts.is_empty() => Ok(()),
        Format::Table => {
            let raised = format!("RAISED ({})", site.timezone_name);
            let header = [
                "ID", &raised, "SEVERITY", "STATE", "RULE", "ZONE", "SUBJECT", "KEY", "COUNT",
                "MESSAGE",
            ];
            let rows = alerts.iter().map(|alert| table_row(alert, site));
            print::table(out, [header.map(str::to_owned)].into_iter().chain(rows))
        }
        Format::Json => alerts.iter().try_for_each(|alert| print::json(out, &show::object(alert))),
        Format::Csv => print::csv(out, alerts.iter().map(show::csv_row)),
    }
}

fn table_row(alert: &Alert, site: &Site) -> [String; 10] {
    [
        alert.id.to_string(),
        site.time(alert.raised),
        alert.severity.to_string(),
        show::state(alert),
        alert.rule.to_string(),
        alert.zone.as_deref().unwrap_or("-").to_owned(),
        alert.subject.as_deref().unwrap_or("-").to_owned(),
        show::key(alert).unwrap_or_else(|| "-".to_owned()),
        alert.count.to_string(),
        alert.message.to_string(),
    ]
}
