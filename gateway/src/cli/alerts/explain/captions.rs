//! What the tree and the graphs say of an alert and of each event. All of it is fit for a terminal.

use jiff::civil::Date;

use super::rules::Rules;
use super::{Payload, Story, holder};
use crate::cli::alerts::show;
use crate::cli::print::excerpt;
use crate::cli::site::Site;
use crate::model::{Alert, Duration, Origin, Printable, Time};
use crate::store::{Branch, RawMessage};

/// The most characters that are drawn of a payload or of an event's data.
const MAX_CONTENT: usize = 400;

pub struct Captions<'a> {
    pub rules: Rules<'a>,
    story: Story<'a>,
    site: &'a Site,
    offset_format: &'static str,
}

impl<'a> Captions<'a> {
    pub fn new(story: Story<'a>, site: &'a Site) -> Self {
        let offset_format = site.offset_format(story.trees().flat_map(|tree| times(tree.root())));
        Self { rules: Rules::of(story), story, site, offset_format }
    }

    /// The alert, and what has become of it.
    pub fn heading(&self) -> Vec<String> {
        let zone = &self.site.timezone_name;
        let Some(alert) = self.story.alert else {
            let id = &self.story.evidence.root().event().id;
            return vec![Printable(format!("Event {id}. Times are in {zone}.")).to_string()];
        };
        let Alert { id, severity, rule, message, description, count, .. } = alert;
        let state = show::state(alert);
        let lines = [
            Some(format!("{severity} {rule}: {}", excerpt(message, MAX_CONTENT))),
            description.as_deref().map(str::to_owned),
            Some(format!("Alert {id}, {state}, count {count}. Times are in {zone}.")),
        ];
        let handling = show::handling(alert, |time| self.site.time(time));
        let handling = handling.into_iter().map(|(name, value)| format!("   {name:<12}{value}"));
        let lines = lines.into_iter().flatten().chain(handling);
        lines.map(|line| Printable(line).to_string()).collect()
    }

    pub fn day(&self, branch: Branch) -> Date {
        self.site.local(branch.event().time).date()
    }

    pub fn time(&self, branch: Branch, with_date: bool) -> String {
        let format = format!("{}%T%.3f{}", if with_date { "%F " } else { "" }, self.offset_format);
        self.site.local(branch.event().time).strftime(&format).to_string()
    }

    /// What happened, to whom and where, and who says so.
    pub fn headline(&self, branch: Branch) -> String {
        let event = branch.event();
        let origin = match &event.origin {
            Origin::Rule { rule, .. } => {
                format!("by rule {}", self.rules.behind(branch).map_or(&**rule, |text| &text.label))
            }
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
        Printable(parts.into_iter().flatten().collect::<Vec<_>>().join("  ")).to_string()
    }
}

/// The times of an event and of all below it.
fn times(branch: Branch) -> Vec<Time> {
    branch.causes().flat_map(times).chain([branch.event().time]).collect()
}

pub fn omission(causes: u64) -> String {
    format!("causes that were not kept: {causes}")
}

/// The lines under an event. The data of an alert stands above the tree.
pub fn notes(branch: Branch) -> Vec<String> {
    if branch.is_repeated() {
        return vec!["(explained elsewhere in this tree)".to_owned()];
    }
    let event = branch.event();
    let mut notes = Vec::new();
    let is_the_alert = branch.is_root() && event.kind.starts_with("alert.");
    if !event.data.is_empty() && !is_the_alert {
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
    if let Some(gateway) = holder(branch) {
        let command = match event.data.get("alert").filter(|_| event.kind.starts_with("alert.")) {
            Some(alert) => format!("alerts explain {alert}"),
            None => format!("events explain {}", event.id),
        };
        let note = format!("the gateway {gateway} holds the rest; there, run `weir {command}`");
        notes.push(format!("({})", excerpt(&note, MAX_CONTENT)));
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
