//! Prints what a backtest has found.

use std::io::{self, Write};
use std::ops::Range;

use serde_json::{Value as Json, json};

use super::compare::{Change, Difference, Outcome, Summary};
use crate::cli::print::{self, Format};
use crate::cli::site::Site;
use crate::cli::{counted, tell};
use crate::model::Time;

/// Those of JSON and CSV, on which scripts rely.
const FIELDS: [&str; 8] =
    ["change", "raised", "rule", "key", "severity", "message", "suppressed", "id"];

pub fn print(
    out: &mut impl Write,
    outcome: &Outcome,
    span: Range<Time>,
    format: Format,
    site: &Site,
) -> io::Result<()> {
    let rows = outcome.differences.iter().map(fields);
    match format {
        Format::Table => return describe(out, outcome, span, site),
        Format::Json => rows
            .into_iter()
            .try_for_each(|row| print::json(out, &FIELDS.into_iter().zip(row).collect::<Json>()))?,
        Format::Csv => print::csv(out, [FIELDS.map(Json::from)].into_iter().chain(rows))?,
    }
    tell(verdict(outcome, span, site));
    Ok(())
}

fn fields(Difference { change, raised, rule, key, alert, stored }: &Difference) -> [Json; 8] {
    let key = Some(key.to_string()).filter(|key| !key.is_empty());
    [
        json!(change),
        json!(raised),
        json!(rule),
        json!(key),
        json!(alert.severity),
        json!(alert.message),
        json!(alert.suppressed),
        json!(stored),
    ]
}

fn verdict(outcome: &Outcome, span: Range<Time>, site: &Site) -> String {
    let count = |change| outcome.differences.iter().filter(|it| it.change == change).count() as u64;
    let [new, gone, changed] = [Change::New, Change::Gone, Change::Changed].map(count);
    let found = match new + gone + changed {
        0 => "No difference".to_owned(),
        _ => format!(
            "{} would come, {gone} would go and {changed} would change",
            counted(new, "alert")
        ),
    };
    let (from, to) = (site.time(span.start), site.time(span.end));
    let mut text = format!("{found} in the input from {from} to {to} ({}).", site.timezone_name);
    if outcome.inherited > 0 {
        text += &format!(
            "\nThe configuration in force differs from the history in the same way in {}, as it \
             has changed since, or remembers further back; --all lists those too.",
            counted(outcome.inherited, "alert")
        );
    }
    text
}

fn describe(
    out: &mut impl Write,
    outcome: &Outcome,
    span: Range<Time>,
    site: &Site,
) -> io::Result<()> {
    writeln!(out, "{}", verdict(outcome, span, site))?;
    let rules = outcome.rules.iter().map(|(rule, summary)| {
        let Summary { history, candidate, new, gone, changed } = summary;
        let cells: [&dyn ToString; 6] = [rule, history, candidate, new, gone, changed];
        cells.map(ToString::to_string)
    });
    print::section(out, ["RULE", "HISTORY", "CANDIDATE", "NEW", "GONE", "CHANGED"], rules)?;
    let rows = outcome.differences.iter().map(
        |Difference { change, raised, rule, key, alert, stored }| {
            let change = match change {
                Change::New => "new",
                Change::Gone => "gone",
                Change::Changed => "changed",
            };
            [
                format!("{change}{}", if alert.suppressed { ", suppressed" } else { "" }),
                site.time(*raised),
                rule.to_string(),
                Some(key.to_string())
                    .filter(|key| !key.is_empty())
                    .unwrap_or_else(|| "-".to_owned()),
                alert.severity.to_string(),
                stored.as_deref().unwrap_or("-").to_owned(),
                alert.message.to_string(),
            ]
        },
    );
    print::section(out, ["CHANGE", "RAISED", "RULE", "KEY", "SEVERITY", "ID", "MESSAGE"], rows)
}
