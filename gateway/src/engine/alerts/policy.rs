//! What a rule's settings make of an alert's state. Deadlines are worked out here and never stored
//! with the alert, so a change of settings applies to alerts that are already active.

use super::active::Active;
use crate::config::{AlertOutput, Escalation, Outputs};
use crate::model::{Duration, Severity, Text, Time};

/// How long an alert lasts after its latest report when nothing else can clear it.
pub const DEFAULT_EXPIRE: Duration = Duration::from_secs(300);

#[derive(Debug, Default)]
pub struct Policy {
    pub severity: Severity,
    pub description: Option<Text>,
    pub expire: Option<Duration>,
    /// It has a `clear`, which takes the place of the report's end.
    pub has_clear: bool,
    pub shadow: bool,
    pub hold: Duration,
    pub escalate: Option<Escalation>,
    latch: bool,
}

/// What falls due. Those of one time do so in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Due {
    Expiry,
    /// What suppressed it may be over.
    Release,
    Escalation,
}

/// When, what, and the ordinal of the report that set it.
pub type Deadline = (Time, Due, u64);

impl Policy {
    pub fn new(outputs: &Outputs, alert: &AlertOutput) -> Self {
        Self {
            severity: alert.severity,
            description: outputs.description.clone(),
            expire: alert.expire,
            has_clear: !alert.clear.is_empty(),
            shadow: outputs.shadow,
            hold: alert.hold,
            escalate: alert.escalate,
            latch: alert.latch,
        }
    }

    /// Whether it may not clear before somebody acknowledges it.
    pub fn is_latched(&self, active: &Active) -> bool {
        self.latch && active.alert.acked.is_none()
    }

    /// When it clears by itself, once it is acknowledged if it must be.
    pub fn expiry(&self, active: &Active) -> Option<Time> {
        let (latest, _) = active.latest;
        match self.expire {
            _ if active.over => Some(Time::MIN),
            Some(expire) => Some(latest + expire),
            None if self.has_clear || active.open => None,
            None => Some(active.latest_moment.unwrap_or(latest) + DEFAULT_EXPIRE),
        }
    }

    pub fn deadlines(&self, active: &Active) -> impl Iterator<Item = Deadline> + use<> {
        let unanswered = self.escalate.filter(|_| active.alert.acked.is_none());
        let lingers = unanswered.is_some() && self.expire.is_none() && !active.over;
        let expiry = self.expiry(active).filter(|_| !lingers && !self.is_latched(active));
        let next = if active.alert.suppressed {
            let time = active.told.max(active.alert.raised + self.hold);
            (!self.shadow && active.waits_for.is_none()).then_some((time, Due::Release))
        } else {
            let wait = unanswered.and_then(|Escalation { after, repeat, .. }| {
                if active.alert.handling.escalations == 0 { Some(after) } else { repeat }
            });
            wait.map(|wait| (active.told + wait, Due::Escalation))
        };
        let silence = active.silenced_until.unwrap_or(Time::MIN);
        let next = next.map(|(time, due)| (time.max(silence), due, active.ordinal));
        expiry.map(|time| (time, Due::Expiry, active.latest.1)).into_iter().chain(next)
    }
}
