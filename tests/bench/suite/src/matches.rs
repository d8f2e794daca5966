//! What a program found in a workload, in a form that is the same for all of them.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use jiff::Timestamp;
use serde::Deserialize;

/// Each match in words, and how often it came. Their order does not count.
#[derive(Default)]
pub struct Matches(BTreeMap<String, usize>);

/// The part of an output of Weir that tells it from the others.
#[derive(Deserialize)]
pub struct Output {
    #[serde(rename = "type")]
    pub kind: String,
    time: String,
    pub rule: String,
    pub source: String,
    subject: Option<String>,
    #[serde(default)]
    data: Data,
}

#[derive(Default, Deserialize)]
struct Data {
    other: Option<String>,
}

impl Output {
    pub fn time(&self) -> Result<Timestamp> {
        Ok(self.time.parse()?)
    }
}

impl Matches {
    /// `about` is the source, or the two subjects of a pair.
    pub fn add(&mut self, microseconds: usize, rule: &str, kind: &str, about: &str) {
        self.add_untimed(&format!("{kind} of {about} by rule {rule} at {microseconds} µs"));
    }

    /// For a live run, whose times differ from one to the next.
    pub fn add_untimed(&mut self, about: &str) {
        *self.0.entry(about.into()).or_default() += 1;
    }

    pub fn count(&self) -> usize {
        self.0.values().sum()
    }

    /// Reads what `weir replay` has printed.
    pub fn of_replay(printed: &Path) -> Result<Self> {
        let mut matches = Self::default();
        for line in fs::read_to_string(printed)?.lines() {
            let output: Output =
                serde_json::from_str(line).with_context(|| format!("Weir printed {line}"))?;
            let time = output.time()?.as_microsecond().try_into()?;
            let about = match (output.subject, output.data.other) {
                (Some(subject), Some(other)) => format!("{subject} {other}"),
                _ => output.source,
            };
            matches.add(time, &output.rule, &output.kind, &about);
        }
        Ok(matches)
    }

    /// Fails unless a program has found just these.
    pub fn check(&self, program: &str, found: &Self) -> Result<()> {
        ensure!(!self.0.is_empty(), "the input is too short to hold a match");
        let times = |matches: &Self, one: &str| matches.0.get(one).copied().unwrap_or(0);
        let mut all = self.0.keys().chain(found.0.keys());
        match all.find(|one| times(self, one) != times(found, one)) {
            None => Ok(()),
            Some(one) => bail!(
                "{program} disagrees: it found {} matches where there are {}, and \"{one}\" {} times instead of {}",
                found.count(),
                self.count(),
                times(found, one),
                times(self, one),
            ),
        }
    }
}
