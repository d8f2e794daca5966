//! The flags that say which alerts `list`, `stats` and `watch` are about.

use weir_expr::did_you_mean;

use crate::cli::site::Site;
use crate::cli::tell;
use crate::cli::when::When;
use crate::model::{Severity, Text};
use crate::store::Filter;

/// How many of the newest alerts are searched for the name of a rule that was meant.
const RECENT: usize = 1_000;

#[derive(clap::Args)]
#[group(skip)]
pub struct Filters {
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
    /// Only those that nobody has acknowledged
    #[arg(long)]
    unacked: bool,
}

impl Filters {
    /// Places the times by the clock and the site's zone.
    pub fn resolve(self, site: &Site) -> anyhow::Result<Filter> {
        let Self { since, until, rule, zone, subject, severity, active, unacked } = self;
        let (since, until) = site.span(since, until)?;
        Ok(Filter { since, until, rule, zone, subject, severity, active, unacked })
    }
}

/// Says that no alert meets a filter, and names the nearest rule if the history has none of its rule.
pub fn tell_none(filter: &Filter, site: &mut Site) -> anyhow::Result<()> {
    let of_rule = Filter { rule: filter.rule.clone(), ..Filter::default() };
    match &filter.rule {
        Some(rule) if site.newest(&of_rule, None)?.is_none() => {
            let recent = site.alerts(&Filter::default(), None, RECENT)?.alerts;
            let hint = did_you_mean(rule, recent.iter().map(|alert| alert.rule.as_str()));
            tell(format_args!("No alerts of this rule are in the history{hint}."));
        }
        _ => tell("No alerts."),
    }
    Ok(())
}
