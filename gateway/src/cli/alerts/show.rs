//! `weir alerts show`, and the fields that an alert has in JSON and CSV.

use std::io::{self, Write};

use serde_json::{Value as Json, json};

use crate::cli::counted;
use crate::cli::print::{self, Format};
use crate::cli::site::Site;
use crate::model::{Alert, Handling, Printable, Signature, Suppression, Text, Time};

type Field = (&'static str, fn(&Alert) -> Json);

/// Scripts rely on these, so they are spelt out here and do not follow [`Alert`].
const FIELDS: [Field; 18] = [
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
    ("suppressed_why", |alert| json!(alert.handling.suppression.as_ref().map(reason))),
    ("escalations", |alert| json!(alert.handling.escalations)),
    ("acked_by", |alert| json!(alert.handling.acked.as_ref().map(|signed| &signed.by))),
    ("acked_note", |alert| json!(alert.handling.acked.as_ref().map(|signed| &signed.note))),
    ("cleared_by", |alert| json!(alert.handling.cleared.as_ref().map(|signed| &signed.by))),
    ("cleared_note", |alert| json!(alert.handling.cleared.as_ref().map(|signed| &signed.note))),
];

pub fn print(out: &mut impl Write, alert: &Alert, format: Format, site: &Site) -> io::Result<()> {
    match format {
        Format::Table => details(out, alert, site),
        Format::Json => print::json(out, &object(alert)),
        Format::Csv => print::csv(out, [csv_header(), csv_row(alert)]),
    }
}

pub fn fields(alert: &Alert) -> impl Iterator<Item = (&'static str, Json)> {
    FIELDS.iter().map(move |(name, value)| (*name, value(alert)))
}

pub fn object(alert: &Alert) -> Json {
    fields(alert).collect()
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
        (alert.handling.escalations > 0).then_some("escalated"),
    ];
    words.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

/// Why it is suppressed, or last was: `by its hold`.
fn reason(suppression: &Suppression) -> String {
    match suppression {
        Suppression::Silence(signed) => noted(suppression.to_string(), signed.note.as_ref()),
        _ => suppression.to_string(),
    }
}

/// That it is suppressed and why, if it is.
pub fn suppression(alert: &Alert) -> Option<String> {
    let why = alert.handling.suppression.as_ref().map(|why| format!(" {}", reason(why)));
    alert.suppressed.then(|| format!("suppressed{}", why.unwrap_or_default()))
}

/// Who acknowledged it and why, as far as they said.
pub fn acked_by(alert: &Alert) -> Option<String> {
    let Signature { by, note } = alert.handling.acked.as_ref()?;
    match by {
        Some(by) => Some(noted(format!("by {by}"), note.as_ref())),
        None => note.as_deref().map(str::to_owned),
    }
}

/// How long it lasted, and who cleared it if somebody did.
pub fn ending(alert: &Alert) -> Option<String> {
    let by_hand = alert.handling.cleared.as_ref().map(|Signature { by, note }| {
        noted(format!("by {}", by.as_deref().unwrap_or("hand")), note.as_ref())
    });
    Some(joined(format!("after {}", alert.cleared? - alert.raised), by_hand))
}

/// What the gateway and its operators have done about it, each under its name.
pub fn handling(alert: &Alert, time: impl Fn(Time) -> String) -> Vec<(&'static str, String)> {
    let Handling { suppression, released, escalations, .. } = &alert.handling;
    let until = released.filter(|_| !alert.suppressed).map(|at| format!("until {}", time(at)));
    let times = || format!("{}, to {}", counted(*escalations, "time"), alert.severity);
    let lines = [
        ("suppressed", suppression.as_ref().map(|why| joined(reason(why), until))),
        ("escalated", (*escalations > 0).then(times)),
        ("acked", alert.acked.map(|at| joined(time(at), acked_by(alert)))),
        ("cleared", alert.cleared.map(|at| joined(time(at), ending(alert)))),
    ];
    lines.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
}

fn noted(text: String, note: Option<&Text>) -> String {
    note.map(|note| format!("{text}: {note}")).unwrap_or(text)
}

fn joined(text: String, more: Option<String>) -> String {
    more.map(|more| format!("{text}, {more}")).unwrap_or(text)
}

/// One line for each thing that is known.
fn details(out: &mut impl Write, alert: &Alert, site: &Site) -> io::Result<()> {
    let times = [alert.handling.released, alert.acked, alert.cleared];
    let times = times.into_iter().flatten().chain([alert.raised]);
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
        ("count", Some(alert.count.to_string())),
        ("raised", Some(time(alert.raised))),
    ];
    let known = lines.into_iter().filter_map(|(name, value)| Some((name, value?)));
    let mut lines = known.chain(handling(alert, time));
    lines.try_for_each(|(name, value)| writeln!(out, "{name:<13}{}", Printable(value)))
}
