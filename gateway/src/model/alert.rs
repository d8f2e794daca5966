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
    /// Each, from the least.
    pub const ALL: [Self; 3] = [Self::Info, Self::Warning, Self::Critical];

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
    /// What has been done about it.
    #[serde(default)]
    pub handling: Handling,
}

/// What the gateway and its operators have done about an alert.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Handling {
    /// Why it is suppressed, or last was.
    pub suppression: Option<Suppression>,
    /// When it was announced, if it was suppressed until then.
    pub released: Option<Time>,
    /// How often it has escalated.
    pub escalations: u64,
    /// Who acknowledged it.
    pub acked: Option<Signature>,
    /// Who cleared it, if that was done by hand.
    pub cleared: Option<Signature>,
}

/// Who gave a command and why, as far as they said.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Signature {
    /// Who, by their own word.
    pub by: Option<Text>,
    /// Why.
    pub note: Option<Text>,
}

impl Signature {
    /// Adds `by` and `note` to the data of an output.
    pub fn sign(&self, data: &mut Map) {
        for (name, text) in [("by", &self.by), ("note", &self.note)] {
            if let Some(text) = text {
                data.insert(name, text.clone());
            }
        }
    }
}

/// Why an alert is not announced.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Suppression {
    /// Its rule is a trial.
    Shadow,
    /// Its rule's `hold` has not passed.
    Hold,
    /// This rule, which its `unless` names, has an active alert.
    Unless(Text),
    /// A silence covers it.
    Silence(Signature),
}

/// Completes "suppressed …".
impl fmt::Display for Suppression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Shadow => f.write_str("as its rule is a shadow"),
            Self::Hold => f.write_str("by its hold"),
            Self::Unless(rule) => write!(f, "by an alert of {rule}"),
            Self::Silence(Signature { by: Some(by), .. }) => write!(f, "by a silence from {by}"),
            Self::Silence(_) => f.write_str("by a silence"),
        }
    }
}

impl Alert {
    /// The data of its `alert.*` events: what every alert has, then the rule's `own`, and `acked`
    /// once it is.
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
        let mut data: Map = fixed.iter().cloned().chain(own).collect();
        if self.acked.is_some() {
            data.insert("acked", true);
        }
        data
    }
}
