//! `weir alerts list`

use std::io::{self, Write};

use super::filters::{self, Filters};
use super::show;
use crate::cli::print::{self, Format};
use crate::cli::site::Site;
use crate::cli::tell;
use crate::model::Alert;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    #[command(flatten)]
    filters: Filters,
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
    let filter = args.filters.resolve(site)?;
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
    if from.is_some() && site.newest(&filter, from)?.is_some() {
        tell(format_args!("The list stops at {listed}; --limit 0 shows all."));
    } else if listed == 0 && format == Format::Table {
        filters::tell_none(&filter, site)?;
    }
    Ok(())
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
