//! Alerts, as the engine keeps them and the history shows them.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::{Key, Map, Text, Time, Value};

/// How much an alert matters.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// Worth knowing.
    Info,
    /// Needs attention.
    #[default]
    Warning,
    /// Needs attention now.
    Critical,
}

impl Severity {
    const ALL: [Self; 3] = [Self::Info, Self::Warning, Self::Critical];

    /// Its name in the configuration and in outputs.
    pub fn name(self) -> &'static str {
        match self {
            Self::Info => "info",
            Self::Warning => "warning",
            Self::Critical => "critical",
        }
    }
}

impl FromStr for Severity {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let known = Self::ALL.into_iter().find(|severity| severity.name() == text);
        known.ok_or_else(|| weir_expr::unknown("severity", text, Self::ALL.map(Self::name)))
    }
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// One alert, from its first report until it clears.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Alert {
    /// Its id, which is also that of its `alert.raised` event.
    pub id: Text,
    /// The rule that raised it.
    pub rule: Text,
    /// What it is about. A rule has one active alert for a key.
    pub key: Key,
    /// The severity now in force.
    pub severity: Severity,
    /// The message of its first report.
    pub message: Text,
    /// The rule's `description`.
    pub description: Option<Text>,
    /// The zone of its first report.
    pub zone: Option<Text>,
    /// The subject of its first report.
    pub subject: Option<Text>,
    /// The time of its first report.
    pub raised: Time,
    /// When it cleared; none while it is active.
    pub cleared: Option<Time>,
    /// When it was acknowledged.
    pub acked: Option<Time>,
    /// Whether it is kept without being announced.
    pub suppressed: bool,
    /// How many reports it stands for.
    pub count: u64,
}

impl Alert {
    /// The data of its `alert.*` events: what every alert has, and then the rule's `own`.
    pub fn data(&self, own: &Map) -> Map {
        let fixed: [(Text, Value); 4] = [
            ("alert".into(), self.id.clone().into()),
            ("severity".into(), self.severity.name().into()),
            ("message".into(), self.message.clone().into()),
            ("count".into(), self.count.into()),
        ];
        let own = own
            .clone()
            .into_iter()
            .filter(|(name, _)| !fixed.iter().any(|(taken, _)| taken == name));
        fixed.iter().cloned().chain(own).collect()
    }
}
