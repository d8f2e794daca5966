//! Judges a test, and says why it failed.

use std::collections::BTreeSet;

use foldhash::HashMap;
use jiff::tz::TimeZone;
use serde_json::{Value as Json, json};
use weir_expr::did_you_mean;
use wildmatch::WildMatch;

use super::compare::{Difference, difference, inline};
use super::trial::{Bench, Heard};
use crate::cli::counted;
use crate::cli::replay::Summary;
use crate::config::{Expected, Moment, Notation, Test};
use crate::model::{Event, Text, Time, Value};

/// How many outputs are listed before the first difference, and from it on.
const AROUND: usize = 10;

/// These can come of any configuration, since the gateway raises alerts of its own.
const ALERT_TYPES: [&str; 2] = ["alert.raised", "alert.cleared"];

pub struct Verdict {
    pub passed: bool,
    /// Why it failed, and what else went wrong in it.
    pub lines: Vec<String>,
}

/// An output as a test sees it.
struct Seen {
    /// Its place among all outputs, from 1, by which `causes` name it.
    number: usize,
    time: Time,
    fields: Json,
}

pub fn judge(test: &Test, bench: &Bench) -> anyhow::Result<Verdict> {
    let (summary, heard) = bench.run(test)?;
    let judge = Judge { test, timezone: &bench.site().timezone };
    let mut failure = judge
        .rejections(&heard)
        .or_else(|| judge.outputs(&heard))
        .or_else(|| judge.stats(&summary));
    if failure.is_none() && summary.is_orderly() {
        failure = bench.run_shuffled(test)?.and_then(|shuffled| {
            let heading = "it fails when its events arrive shuffled, and none is late:".to_owned();
            Some([vec![heading], judge.outputs(&shuffled)?].concat())
        });
    }
    let passed = failure.is_none();
    let mut lines = failure.unwrap_or_default();
    if !passed {
        lines.extend(summary.to_string().lines().map(str::to_owned));
    }
    let rejections = heard.rejections.iter().filter(|_| !passed && counts_rejections(test));
    lines.extend(rejections.chain(summary.warnings()).map(|trouble| format!("warning: {trouble}")));
    Ok(Verdict { passed, lines })
}

/// A warning for each type in a test's `only` that neither the rules nor the gateway make.
pub fn never_made(test: &Test, makes: &BTreeSet<Text>) -> Vec<String> {
    let known = || makes.iter().map(Text::as_str).chain(ALERT_TYPES);
    let warning = |pattern: &Text| {
        let only = WildMatch::new(pattern);
        (!known().any(|kind| only.matches(kind))).then(|| {
            let hint = did_you_mean(pattern, known());
            format!("warning: \"only\" has {pattern:?}, which no rule makes{hint}")
        })
    };
    test.only.iter().filter_map(warning).collect()
}

fn counts_rejections(test: &Test) -> bool {
    test.stats.as_ref().is_some_and(|stats| stats.fields.get("rejected").is_some())
}

struct Judge<'a> {
    test: &'a Test,
    timezone: &'a TimeZone,
}

impl Judge<'_> {
    /// The rejections, unless the test counts on them. No rule saw such an event, so a test that
    /// expects nothing of it would show nothing.
    fn rejections(&self, heard: &Heard) -> Option<Vec<String>> {
        let count = heard.rejections.len();
        let advice = format!("if that is meant, write stats = {{ rejected = {count} }}");
        (count > 0 && !counts_rejections(self.test))
            .then(|| heard.rejections.iter().cloned().chain([advice]).collect())
    }

    /// How the outputs differ from `expect`, if they do.
    fn outputs(&self, heard: &Heard) -> Option<Vec<String>> {
        let (expect, seen) = (&self.test.expect, seen(&heard.outputs, &self.test.only));
        let (index, mut lines) = (0..expect.len().max(seen.len()))
            .find_map(|index| Some((index, self.output(expect.get(index), seen.get(index))?)))?;
        let (wanted, got) = (counted(expect.len() as u64, "output"), seen.len());
        lines.push(format!("wanted {wanted}, got {got}{}", if got > 0 { ":" } else { "" }));
        let shown = seen.iter().take(index + AROUND).skip(index.saturating_sub(AROUND));
        let notation = self.test.events.iter().find_map(|event| event.at.or(event.received));
        let notation = notation.map_or(Notation::Date, |moment| moment.notation);
        lines.extend(shown.map(|seen| {
            let mut fields = self.timed(Some(Moment { time: seen.time, notation }), &seen.fields);
            fields.retain(|name, _| !["id", "time", "gateway"].contains(&name.as_str()));
            format!("  o{} {}", seen.number, inline(&fields.into()))
        }));
        Some(lines)
    }

    fn output(&self, expected: Option<&Expected>, seen: Option<&Seen>) -> Option<Vec<String>> {
        let Some(Expected { place, at, fields }) = expected else {
            return seen.map(|seen| vec![format!("o{} is not expected", seen.number)]);
        };
        let wanted = self.timed(*at, &json!(fields)).into();
        let Some(seen) = seen else {
            return Some(vec![format!("this never came ({place}): {}", inline(&wanted))]);
        };
        let got = self.timed(at.map(|at| Moment { time: seen.time, ..at }), &seen.fields).into();
        let difference = difference(&wanted, &got)?;
        let heading = format!("o{} differs in {} ({place})", seen.number, difference.path);
        Some(contrast(heading, &difference))
    }

    /// How the counts differ from `stats`, if they do.
    fn stats(&self, summary: &Summary) -> Option<Vec<String>> {
        let Expected { place, fields, .. } = self.test.stats.as_ref()?;
        let (wanted, got) = (json!(fields), json!(summary));
        let difference = difference(&wanted, &got)?;
        Some(contrast(format!("stats.{} differs ({place})", difference.path), &difference))
    }

    /// Fields with `at` before them, in its own notation.
    fn timed(&self, at: Option<Moment>, fields: &Json) -> serde_json::Map<String, Json> {
        let at = at.map(|Moment { time, notation }| match notation {
            Notation::Seconds => json!(Value::from((time - Moment::ZERO).secs())),
            Notation::Duration => json!(time - Moment::ZERO),
            Notation::Date => {
                let offset = self.timezone.to_offset(time.timestamp());
                json!(time.timestamp().display_with_offset(offset).to_string())
            }
        });
        let fields = fields.as_object().into_iter().flatten();
        let fields = fields.map(|(name, value)| (name.clone(), value.clone()));
        at.map(|at| ("at".to_owned(), at)).into_iter().chain(fields).collect()
    }
}

fn contrast(heading: String, Difference { wanted, got, .. }: &Difference) -> Vec<String> {
    vec![heading, format!("  wanted {}", inline(wanted)), format!("  got    {}", inline(got))]
}

/// The outputs whose type is among `only`, with `o1`, `o2`, … for the causes that are outputs.
fn seen(outputs: &[Event], only: &[Text]) -> Vec<Seen> {
    let only: Vec<_> = only.iter().map(|pattern| WildMatch::new(pattern)).collect();
    let numbers: HashMap<_, _> = outputs.iter().map(|output| &output.id).zip(1..).collect();
    let name = |id: &Text| numbers.get(id).map_or(id.to_string(), |at: &usize| format!("o{at}"));
    let chosen = |(output, _): &(&Event, _)| only.iter().any(|only| only.matches(&output.kind));
    let see = |(output, number): (&Event, _)| {
        let mut fields = json!(output);
        fields["causes"] = output.causes.iter().map(name).collect();
        Seen { number, time: output.time, fields }
    };
    outputs.iter().zip(1..).filter(chosen).map(see).collect()
}
