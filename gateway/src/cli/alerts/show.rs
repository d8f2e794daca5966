//! `weir alerts show`, and the fields that an alert has in JSON and CSV.

use std::io::{self, Write};

use serde_json::{Value as Json, json};

use crate::cli::print::{self, Format};
use crate::cli::site::Site;
use crate::model::{Alert, Printable};

type Field = (&'static str, fn(&Alert) -> Json);

/// Scripts rely on these, so they are spelt out here and do not follow [`Alert`].
const FIELDS: [Field; 12] = [
    ("id", |alert| json!(alert.id)),
    ("rule", |alert| json!(alert.rule)),
    ("severity", |alert| json!(alert.severity)),
    ("message", |alert| json!(alert.message)),
    ("zone", |alert| json!(alert.zone)),
    ("subject", |alert| json!(alert.subject)),
    ("raised", |alert| json!(alert.raised)),
    ("cleared", |alert| json!(alert.cleared)),
    ("acked", |alert| json!(alert.acked)),
    ("suppressed", |alert| json!(alert.suppressed)),
    ("count", |alert| json!(alert.count)),
    ("key", |alert| json!(key(alert))),
];

pub fn print(out: &mut impl Write, alert: &Alert, format: Format, site: &Site) -> io::Result<()> {
    match format {
        Format::Table => details(out, alert, site),
        Format::Json => print::json(out, &object(alert)),
        Format::Csv => print::csv(out, [csv_header(), csv_row(alert)]),
    }
}

pub fn object(alert: &Alert) -> Json {
    FIELDS.iter().map(|(name, value)| (*name, value(alert))).collect()
}

pub fn csv_header() -> [Json; FIELDS.len()] {
    FIELDS.map(|(name, _)| name.into())
}

pub fn csv_row(alert: &Alert) -> [Json; FIELDS.len()] {
    FIELDS.map(|(_, value)| value(alert))
}

/// The parts of its key, if it has any.
pub fn key(alert: &Alert) -> Option<String> {
    Some(alert.key.parts().join(", ")).filter(|key| !key.is_empty())
}

/// `active` or `cleared`, and what else holds.
pub fn state(alert: &Alert) -> String {
    let words = [
        Some(if alert.cleared.is_some() { "cleared" } else { "active" }),
        alert.acked.map(|_| "acked"),
        alert.suppressed.then_some("suppressed"),
    ];
    words.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

/// One line for each thing that is known.
fn details(out: &mut impl Write, alert: &Alert, site: &Site) -> io::Result<()> {
    let times = [Some(alert.raised), alert.acked, alert.cleared].into_iter().flatten();
    let format = format!("%F %T{}", site.offset_format(times));
    let time = |time| format!("{} {}", site.local(time).strftime(&format), site.timezone_name);
    let lines = [
        ("id", Some(alert.id.to_string())),
        ("rule", Some(alert.rule.to_string())),
        ("description", alert.description.as_deref().map(str::to_owned)),
        ("severity", Some(alert.severity.to_string())),
        ("message", Some(alert.message.to_string())),
        ("zone", alert.zone.as_deref().map(str::to_owned)),
        ("subject", alert.subject.as_deref().map(str::to_owned)),
        ("key", key(alert)),
        ("state", Some(state(alert))),
        ("raised", Some(time(alert.raised))),
        ("acked", alert.acked.map(time)),
        ("cleared", alert.cleared.map(|at| format!("{}, after {}", time(at), at - alert.raised))),
        ("count", Some(alert.count.to_string())),
    ];
    let mut known = lines.into_iter().filter_map(|(name, value)| Some((name, value?)));
    known.try_for_each(|(name, value)| writeln!(out, "{name:<13}{}", Printable(value)))
}
