//! What `weir status` is told of a gateway: by the gateway, or from the file that it leaves.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::clock::system_time;
use super::machine::Running;
use super::status::Status;
use crate::config::{Stability, StabilityMode};
use crate::model::command::Silence;
use crate::model::plugin::Usage;
use crate::model::{Counts, Text, Time};
use crate::pipeline::{ChildReport, SourceReport};

/// A gateway at one moment.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Snapshot {
    /// That moment.
    pub at: Time,
    /// The gateway's name.
    pub gateway: Text,
    /// As on its `status` topic.
    pub state: Text,
    /// The revision in force.
    pub revision: u64,
    /// Events before this time are late.
    pub watermark: Time,
    /// What it has taken in.
    pub counts: Counts,
    /// The messages that it has dropped under load since it started.
    pub dropped: u64,
    /// The sources that it has heard.
    pub sources: Vec<SourceReport>,
    /// The gateways below it.
    pub children: Vec<ChildReport>,
    /// How long it waits for events, in words.
    pub stability: String,
    /// The silences in force.
    pub silences: Vec<SilenceReport>,
    /// The rules in force, in order of name.
    pub rules: Vec<RuleReport>,
}

/// A silence: which alerts it covers, until when, and who set it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[allow(missing_docs, reason = "each is the field of that name in the command")]
pub struct SilenceReport {
    pub rule: Option<Text>,
    pub zone: Option<Text>,
    pub subject: Option<Text>,
    pub until: Time,
    pub by: Option<Text>,
    pub note: Option<Text>,
}

/// How one rule is doing.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RuleReport {
    /// The rule.
    pub name: Text,
    /// Whether it is switched off for its faults.
    pub off: bool,
    /// What its plugin has cost. A rule that is only a selector calls none.
    pub usage: Option<Usage>,
}

impl Snapshot {
    pub(super) fn of(
        Running { revision, config, pipeline, .. }: &mut Running,
        status: &Status,
    ) -> Self {
        let (state, watermark) = status.state();
        let off = BTreeSet::from_iter(pipeline.switched_off().cloned());
        let rules = pipeline.usage().into_iter().map(|(name, usage)| RuleReport {
            off: off.contains(format!("rules.{name}").as_str()),
            name,
            usage,
        });
        // In silence no record tells the pipeline that one has ended.
        let silences = pipeline.silences().filter(|silence| silence.until > watermark);
        Self {
            at: system_time(),
            gateway: revision.gateway.clone(),
            state: state.into(),
            revision: revision.number,
            watermark,
            counts: pipeline.counts(),
            dropped: status.dropped,
            sources: pipeline.sources(),
            children: pipeline.children().collect(),
            stability: describe(&config.stability),
            silences: silences.map(SilenceReport::of).collect(),
            rules: rules.collect(),
        }
    }
}

impl SilenceReport {
    fn of(silence: &Silence) -> Self {
        let Silence { scope, until, signature, .. } = silence.clone();
        let (by, note) = (signature.by, signature.note);
        Self { rule: scope.rule, zone: scope.zone, subject: scope.subject, until, by, note }
    }
}

fn describe(Stability { mode, window, .. }: &Stability) -> String {
    match mode {
        StabilityMode::Fixed => format!("fixed, window {window}"),
        StabilityMode::BestEffort => format!("best_effort, deadlines wait {window}"),
        StabilityMode::Adaptive { confidence, max_window } => {
            format!("adaptive, confidence {confidence}, at most {max_window}")
        }
        StabilityMode::Guaranteed { wait_for, max_window } => {
            let sources = Vec::from_iter(wait_for.iter().map(Text::as_str)).join(", ");
            format!("guaranteed, at most {max_window}, waits for {sources}")
        }
    }
}
