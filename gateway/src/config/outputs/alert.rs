//! A rule's `alert` table.

use weir_expr::{Dialect, Selector, Template, unknown};

use crate::config::{Checked, Item, Place};
use crate::model::{Duration, Severity, Text};

/// Nobody answers faster, and a slip such as `"5ms"` for `"5m"` would be a flood.
const LEAST_REPEAT: Duration = Duration::from_micros(100_000);

/// `alert = { … }`
#[derive(Clone, Debug)]
pub struct AlertOutput {
    /// How much it matters.
    pub severity: Severity,
    /// Its text. The default is the rule's name.
    pub message: Option<Template>,
    /// The events that clear it, in place of the report's end.
    pub clear: Vec<Selector>,
    /// How long after its latest report it clears, if that is written.
    pub expire: Option<Duration>,
    /// It clears no earlier than it is acknowledged.
    pub latch: bool,
    /// The rules whose alerts suppress it.
    pub unless: Vec<Unless>,
    /// How long it is suppressed at first.
    pub hold: Duration,
    /// What happens if nobody acknowledges it.
    pub escalate: Option<Escalation>,
}

/// One rule of `unless`.
#[derive(Clone, Debug)]
pub struct Unless {
    /// Its name.
    pub rule: Text,
    /// The key of the alert that suppresses. Without it, alerts do so by their zone.
    pub key: Option<Template>,
    /// Where the name is written.
    pub place: Place,
}

/// `escalate = { … }`
#[derive(Clone, Copy, Debug)]
pub struct Escalation {
    /// The time from the announcement to the first escalation.
    pub after: Duration,
    /// The severity from then on, if it changes.
    pub severity: Option<Severity>,
    /// The time between further ones. It is more than zero.
    pub repeat: Option<Duration>,
}

impl AlertOutput {
    pub(super) fn read(item: &Item) -> Checked<Self> {
        let keys =
            ["severity", "message", "clear", "expire", "latch", "unless", "hold", "escalate"];
        let table = item
            .clone()
            .into_table()
            .map_err(|_| item.mismatch("a table such as { message = \"…\" }"))?;
        let mut table = table.only(&keys)?;
        let unless = |unless: &Item| unless.items().iter().map(Unless::read).collect();
        Ok(Self {
            severity: table.read("severity", Item::parsed)?.unwrap_or_default(),
            message: table.read("message", super::template)?,
            clear: table.read("clear", |clear| clear.selectors(Dialect::RULE))?.unwrap_or_default(),
            expire: table.read("expire", Item::duration)?,
            latch: table.read("latch", Item::flag)?.unwrap_or(false),
            unless: table.read("unless", unless)?.unwrap_or_default(),
            hold: table.read("hold", Item::duration)?.unwrap_or_default(),
            escalate: table.read("escalate", Escalation::read)?,
        })
    }
}

impl Unless {
    fn read(item: &Item) -> Checked<Self> {
        let named = |rule: &Item| Ok((rule.name()?, rule.place.clone()));
        let ((rule, place), key) = match item.clone().into_table() {
            Ok(table) => {
                let mut table = table.only(&["rule", "key"])?;
                (table.require("rule", named)?, table.read("key", super::template)?)
            }
            Err(_) => (named(item)?, None),
        };
        Ok(Self { rule, key, place })
    }

    /// Refuses a rule that is not among these, which are in order.
    pub(in crate::config) fn check(&self, rules: &[Text]) -> Checked<()> {
        rules.binary_search(&self.rule).map(drop).map_err(|_| {
            let message = unknown("rule", &self.rule, rules.iter().map(Text::as_str));
            self.place.error(message).for_lack_of("rules", &self.rule)
        })
    }
}

impl Escalation {
    fn read(item: &Item) -> Checked<Self> {
        let table = item
            .clone()
            .into_table()
            .map_err(|_| item.mismatch("a table such as { after = \"5m\" }"))?;
        let mut table = table.only(&["after", "severity", "repeat"])?;
        let repeat = |repeat: &Item| {
            let span = Some(repeat.duration()?).filter(|span| *span >= LEAST_REPEAT);
            span.ok_or_else(|| repeat.mismatch("a duration of at least 100ms"))
        };
        Ok(Self {
            after: table.require("after", Item::duration)?,
            severity: table.read("severity", Item::parsed)?,
            repeat: table.read("repeat", repeat)?,
        })
    }
}
