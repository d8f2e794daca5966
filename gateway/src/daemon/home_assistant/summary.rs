//! All active alerts of a rule as one state, since an entity has only one.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use bytes::Bytes;
use serde_json::{Value as Json, json};

use crate::model::{Alert, Severity, Text, Time};

/// The name under which the gateway's own alerts are summed up. No rule can have it.
pub const OWN: &str = "weir.gateway";

/// How many alerts a summary lists, and how many bytes of each text. Home Assistant records no
/// attributes beyond 16 KiB.
const LISTED: usize = 10;
const LONGEST_TEXT: usize = 255;

/// The gravest first, and then the newest.
type Rank = Reverse<(Severity, Time, Text)>;

#[derive(Default)]
pub struct Summaries {
    active: BTreeMap<Text, BTreeMap<Rank, Alert>>,
    changed: BTreeSet<Text>,
}

impl Summaries {
    /// Those of these rules and of the gateway, with no alert and yet to be published.
    pub fn of(rules: impl Iterator<Item = Text>) -> Self {
        let changed: BTreeSet<_> = rules.chain([OWN.into()]).collect();
        Self {
            active: changed.iter().map(|name| (name.clone(), BTreeMap::new())).collect(),
            changed,
        }
    }

    pub fn names(&self) -> impl Iterator<Item = &Text> {
        self.active.keys()
    }

    /// Takes an alert as it now is. A change that `is_news` is more than a count.
    pub fn note(&mut self, alert: &Alert, is_news: bool) {
        let name = if alert.rule.starts_with("weir.") { OWN } else { &alert.rule };
        let Some(active) = self.active.get_mut(name).filter(|_| is_news) else { return };
        let rank = |severity| Reverse((severity, alert.raised, alert.id.clone()));
        let was_on = Severity::ALL.into_iter().any(|it| active.remove(&rank(it)).is_some());
        let is_on = alert.cleared.is_none() && !alert.suppressed;
        if is_on {
            active.insert(rank(alert.severity), alert.clone());
        }
        if was_on || is_on {
            self.changed.insert(name.into());
        }
    }

    /// The name and payload of each that has changed since this was last asked.
    pub fn changes(&mut self) -> impl Iterator<Item = (Text, Bytes)> {
        std::mem::take(&mut self.changed).into_iter().map(|name| {
            let active = &self.active[&name];
            let summary = json!({
                "state": if active.is_empty() { "OFF" } else { "ON" },
                "count": active.len(),
                "severity": active.values().next().map(|gravest| gravest.severity),
                "alerts": active.values().take(LISTED).map(brief).collect::<Vec<_>>(),
            });
            (name, summary.to_string().into())
        })
    }
}

fn brief(alert: &Alert) -> Json {
    let cut = |text: &str| text[..text.floor_char_boundary(LONGEST_TEXT)].to_owned();
    json!({
        "id": alert.id,
        "severity": alert.severity,
        "message": cut(&alert.message),
        "zone": alert.zone.as_deref().map(cut),
        "subject": alert.subject.as_deref().map(cut),
        "raised": alert.raised,
        "acked": alert.acked,
    })
}
