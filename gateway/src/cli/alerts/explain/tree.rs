//! Draws an alert's evidence as a tree.

use std::io::{self, Write};

use jiff::civil::Date;

use super::Payload;
use crate::cli::alerts::show;
use crate::cli::print::excerpt;
use crate::cli::site::Site;
use crate::model::{Duration, Origin, Printable, Time};
use crate::store::{Branch, Case, RawMessage};

/// The most characters that are drawn of a payload or of an event's data.
const MAX_CONTENT: usize = 400;

pub fn draw(out: &mut impl Write, case: &Case, site: &Site) -> io::Result<()> {
    let alert = &case.alert;
    let (rule, message) = (Printable(&alert.rule), excerpt(&alert.message, MAX_CONTENT));
    writeln!(out, "{} {rule}: {message}", alert.severity)?;
    if let Some(description) = &alert.description {
        writeln!(out, "{}", Printable(description))?;
    }
    let (id, state, zone) =
        (Printable(&alert.id), show::state(alert), Printable(&site.timezone_name));
    writeln!(out, "Alert {id}, {state}, count {}. Times are in {zone}.", alert.count)?;
    let trees = [Some(&case.raised_by), case.cleared_by.as_ref()].into_iter().flatten();
    let offset_format = site.offset_format(trees.clone().flat_map(|tree| times(tree.root())));
    for evidence in trees {
        writeln!(out)?;
        Tree { out: &mut *out, site, offset_format }.branch(evidence.root(), "", None)?;
    }
    Ok(())
}

/// The times of an event and of all below it.
fn times(branch: Branch) -> Vec<Time> {
    branch.causes().flat_map(times).chain([branch.event().time]).collect()
}

struct Tree<'a, W> {
    out: &'a mut W,
    site: &'a Site,
    offset_format: &'static str,
}

impl<W: Write> Tree<'_, W> {
    /// Draws an event and all below it. Its date is left out if it is that of its effect.
    fn branch(&mut self, branch: Branch, indent: &str, effect_day: Option<Date>) -> io::Result<()> {
        let time = self.site.local(branch.event().time);
        let date_format = if effect_day == Some(time.date()) { "" } else { "%F " };
        let format = format!("{date_format}%T%.3f{}", self.offset_format);
        writeln!(self.out, "{}  {}", time.strftime(&format), Printable(headline(branch)))?;

        let (causes, omitted) = (branch.causes(), branch.causes_omitted());
        let count = causes.len() + usize::from(omitted > 0);
        for note in notes(branch, effect_day.is_none()) {
            writeln!(self.out, "{indent}{}{note}", if count > 0 { "│  " } else { "   " })?;
        }
        for (index, cause) in causes.enumerate() {
            let (joint, below) =
                if index + 1 < count { ("├─ ", "│  ") } else { ("└─ ", "   ") };
            write!(self.out, "{indent}{joint}")?;
            self.branch(cause, &format!("{indent}{below}"), Some(time.date()))?;
        }
        if omitted > 0 {
            writeln!(self.out, "{indent}└─ causes that were not kept: {omitted}")?;
        }
        Ok(())
    }
}

/// What happened, to whom and where, and who says so.
fn headline(branch: Branch) -> String {
    let event = branch.event();
    let origin = match &event.origin {
        Origin::Rule { rule, .. } => format!("by rule {rule}"),
        Origin::Input { received, .. } => {
            let delay = Duration::from_millis((*received - event.time).micros() / 1_000);
            format!("from {}, delay {delay}", event.source)
        }
    };
    let parts = [
        Some(event.kind.to_string()),
        event.subject.as_deref().map(str::to_owned),
        event.zone.as_ref().map(|zone| format!("in {zone}")),
        Some(origin),
        event.late.then(|| "LATE".to_owned()),
        event.uncertain.then(|| "UNCERTAIN".to_owned()),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join("  ")
}

/// The lines under an event. The data of the root is the alert, which stands above the tree.
fn notes(branch: Branch, is_root: bool) -> Vec<String> {
    if branch.is_repeated() {
        return vec!["(explained elsewhere in this tree)".to_owned()];
    }
    let event = branch.event();
    let mut notes = Vec::new();
    if !event.data.is_empty() && !is_root {
        let data = serde_json::json!(event.data).to_string();
        notes.push(format!("data     {}", excerpt(&data, MAX_CONTENT)));
    }
    if branch.is_cut() {
        notes.push("(its longest fields were not kept)".to_owned());
    }
    match branch.message() {
        Some(message) => notes.extend(message_notes(message)),
        None if event.rule().is_none() => {
            notes.push("(its message was not in the journal)".to_owned())
        }
        None if branch.causes().len() == 0 && branch.causes_omitted() == 0 => {
            notes.push("(no event caused it)".to_owned());
        }
        None => {}
    }
    notes
}

fn message_notes(message: &RawMessage) -> impl Iterator<Item = String> {
    let (label, content) = match Payload::of(message).0 {
        Payload::Text(text) => ("payload", excerpt(text, MAX_CONTENT)),
        Payload::Hex(hex) => ("bytes  ", excerpt(&hex, MAX_CONTENT)),
    };
    let len = message.payload.len() as u64 + message.omitted;
    let cut =
        if content.ends_with('…') { format!(" ({len} bytes in all)") } else { String::new() };
    let topic =
        (!message.topic.is_empty()).then(|| format!("topic    {}", Printable(&message.topic)));
    topic.into_iter().chain([format!("{label}  {content}{cut}")])
}
