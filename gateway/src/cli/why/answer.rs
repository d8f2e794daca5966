//! What `weir why` says: its findings, and the counts behind them.

use std::io::{self, Write};
use std::sync::Arc;

use serde::Serialize;
use serde_json::{Value as Json, json};

use super::Inquiry;
use super::outcome::Raised;
use super::tally::{Heap, Loss};
use crate::cli::events;
use crate::cli::past::Past;
use crate::cli::print::{self, Format, excerpt};
use crate::cli::site::Site;
use crate::model::{Event, Time};

/// The most characters of a sentence, which may quote a device.
const MAX_SENTENCE: usize = 800;

/// How many of the things that the rule waits for a table shows.
const MOST_WAITING: usize = 10;

/// One reason, and what to do about it.
#[derive(Serialize)]
pub struct Finding {
    /// A word that scripts can rely on.
    pub cause: &'static str,
    text: String,
    advice: String,
}

impl Finding {
    pub fn new(cause: &'static str, text: impl Into<String>, advice: impl Into<String>) -> Self {
        Self { cause, text: text.into(), advice: advice.into() }
    }
}

#[derive(Default, Serialize)]
pub struct Answer {
    rule: String,
    key: Option<String>,
    since: Time,
    /// The likeliest first.
    findings: Vec<Finding>,
    counts: Vec<Count>,
    fields: Vec<FieldSeen>,
    waiting: Vec<Wait>,
}

#[derive(Serialize)]
struct Count {
    /// Indented, in a table, under the count that it is a part of.
    #[serde(serialize_with = "trimmed")]
    what: String,
    count: u64,
    example: Option<Arc<Event>>,
}

#[derive(Serialize)]
struct FieldSeen {
    field: String,
    /// How many events had it.
    present: u64,
    of: u64,
    values: String,
}

#[derive(Serialize)]
struct Wait {
    key: String,
    description: String,
    deadline: Option<Time>,
    holds: Vec<Arc<Event>>,
}

impl Answer {
    pub fn only(rule: &str, since: Time, finding: Finding) -> Self {
        Self { rule: rule.to_owned(), since, findings: vec![finding], ..Self::default() }
    }

    pub(super) fn new(inquiry: &Inquiry, past: &mut Past) -> anyhow::Result<Self> {
        let Inquiry { rule, since, tally, ending, .. } = inquiry;
        let raised = Raised::ask(inquiry, &mut past.site)?;
        let mut findings = inquiry.outcomes(&raised, &past.site);
        let has_reported = tally.reports + tally.unscheduled.count > 0
            || raised.last().zip(tally.in_force_since).is_some_and(|(last, since)| last >= since);
        findings.extend(inquiry.causes(has_reported, past)?);
        if !has_reported {
            // Those alerts are of the rule as it read before.
            findings.sort_by_key(|it| ["fired", "counted", "suppressed"].contains(&it.cause));
        }
        let fields = tally.probes.iter().filter(|probe| probe.events > 0).map(|probe| FieldSeen {
            field: probe.written.clone(),
            present: probe.present,
            of: probe.events,
            values: probe.values(),
        });
        let waiting = ending.waiting.iter().map(|pending| Wait {
            key: pending.key.to_string(),
            description: pending.description.clone(),
            deadline: pending.deadline,
            holds: pending.held.clone(),
        });
        Ok(Self {
            rule: rule.name.to_string(),
            key: tally.asked_key.clone(),
            since: past.recorded.start.max(*since),
            findings,
            counts: counts(inquiry, &raised),
            fields: fields.collect(),
            waiting: waiting.collect(),
        })
    }

    pub fn print(&self, out: &mut impl Write, format: Format, site: &Site) -> io::Result<()> {
        match format {
            Format::Table => self.describe(out, site),
            Format::Json => print::json(out, self),
            Format::Csv => print::csv(out, self.rows()),
        }
    }

    fn describe(&self, out: &mut impl Write, site: &Site) -> io::Result<()> {
        for (index, Finding { text, advice, .. }) in self.findings.iter().enumerate() {
            let [text, advice] = [text, advice].map(|it| excerpt(it, MAX_SENTENCE));
            writeln!(out, "{}{text}\n  {advice}", if index == 0 { "" } else { "\nAlso: " })?;
        }
        if self.counts.is_empty() {
            return Ok(());
        }
        let row = |cells: [&dyn ToString; 3]| cells.map(ToString::to_string);
        let since = format!("SINCE {} ({})", site.time(self.since), site.timezone_name);
        let counts = self.counts.iter().map(|Count { what, count, example }| {
            let example = example.as_ref().map(|event| events::summary(event, site));
            row([what, count, &example.unwrap_or_default()])
        });
        print::section(out, [&since, "COUNT", "LAST"], counts)?;
        let fields = self.fields.iter().map(|FieldSeen { field, present, of, values }| {
            row([field, &format!("{present} of {of}"), values])
        });
        print::section(out, ["FIELD", "IN EVENTS", "VALUES"], fields)?;
        let waiting = self.waiting.iter().take(MOST_WAITING).map(|wait| {
            let until = wait.deadline.map_or("-".to_owned(), |time| site.time(time));
            row([&if wait.key.is_empty() { "-" } else { &wait.key }, &until, &wait.description])
        });
        print::section(out, ["KEY", "UNTIL", "NOW"], waiting)?;
        if self.waiting.len() > MOST_WAITING {
            writeln!(out, "and more; --key picks one")?;
        }
        Ok(())
    }

    fn rows(&self) -> impl Iterator<Item = [Json; 5]> {
        let findings = self.findings.iter().map(|Finding { cause, text, advice }| {
            [json!("finding"), json!(cause), Json::Null, json!(text), json!(advice)]
        });
        let counts = self.counts.iter().map(|Count { what, count, example }| {
            [json!("count"), json!(what.trim_start()), json!(count), json!(example), Json::Null]
        });
        let fields = self.fields.iter().map(|FieldSeen { field, present, values, .. }| {
            [json!("field"), json!(field), json!(present), json!(values), Json::Null]
        });
        let waiting = self.waiting.iter().map(|Wait { key, description, deadline, holds }| {
            [json!("waiting"), json!(key), json!(holds.len()), json!(description), json!(deadline)]
        });
        let header = ["kind", "name", "count", "text", "more"].map(Json::from);
        [header].into_iter().chain(findings).chain(counts).chain(fields).chain(waiting)
    }
}

/// From all that came, down to the alerts. Of what was turned away, only what there was.
fn counts(Inquiry { rule, tally, ending, .. }: &Inquiry, raised: &Raised) -> Vec<Count> {
    let plain = |what: &str, count| Count { what: what.to_owned(), count, example: None };
    let heap = |what, heap: &Heap| Count { what, count: heap.count, example: heap.example.clone() };
    let if_any = |count: Count| (count.count > 0).then_some(count);
    let mut counts = vec![plain("messages", ending.counts.received)];
    counts.extend(if_any(plain("  rejected", ending.counts.rejected)));
    counts.push(plain("inputs of any type", ending.counts.events));
    for (step, seen) in tally.steps.iter().zip(&tally.by_step) {
        counts.push(plain(&format!("of type `{}`", step.selector.kind), seen.of_type));
        let parts: Vec<_> = step.parts.iter().map(|part| part.text().trim()).collect();
        if !parts.is_empty() {
            counts.push(heap(format!("  met `{}`", parts.join(" and ")), &seen.met));
            counts.extend(if_any(heap("  did not".to_owned(), &seen.refused)));
        }
    }
    counts.extend(tally.losses.iter().map(|(loss, lost)| {
        let what = match loss {
            Loss::Dropped(filter) => &format!("dropped by the filter {filter}"),
            Loss::Rewritten(filter) => &format!("rewritten by the filter {filter}"),
            Loss::Narrowed => "shut out by `on`",
            Loss::Late => "late",
            Loss::Overtaken => "late, and overtaken",
            Loss::NullKey => "with a null key",
            Loss::Held => "still held",
            Loss::Before => "before the rule",
        };
        heap(what.to_owned(), lost)
    }));
    counts.push(plain("reports", tally.reports + tally.unscheduled.count));
    counts.extend(if_any(heap("  outside its schedule".to_owned(), &tally.unscheduled)));
    if rule.outputs.alert.is_some() {
        counts.push(plain("alerts", raised.announced + raised.suppressed));
        counts.extend(if_any(plain("  suppressed", raised.suppressed)));
    }
    counts
}

fn trimmed<S: serde::Serializer>(text: &str, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(text.trim_start())
}
