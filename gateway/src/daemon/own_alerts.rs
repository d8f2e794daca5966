//! The gateway's alerts about itself, under the rules `weir.*`.
//!
//! When a plugin fails or a limit is noticed depends on the machine and its load, so these are no
//! part of the pipeline: a restart takes them from the history, not from the journal.

use std::collections::BTreeMap;
use std::sync::Arc;

use xxhash_rust::xxh3::xxh3_128;

use crate::model::{
    Alert, AlertChange, Duration, Event, Key, Map, Notice, Origin, Output, Severity, Text, Time,
    event_id, topic,
};

/// How long an alert outlasts its latest notice. Trouble that goes on is told again well within it.
const QUIET: Duration = Duration::from_micros(2 * Notice::REPEAT.micros());

/// When every clock of a site is wrong, more alerts than this say nothing more.
const MOST_ACTIVE: usize = 100;

pub struct OwnAlerts {
    gateway: Text,
    /// By rule and key, each with the time at which it may clear.
    active: BTreeMap<(Text, Key), (Alert, Time)>,
}

impl OwnAlerts {
    /// Goes on with those of the history's active alerts that are the gateway's own.
    pub fn new(gateway: Text, stored: Vec<Alert>, now: Time) -> Self {
        let own = stored.into_iter().filter(|alert| alert.rule.starts_with("weir."));
        Self {
            gateway,
            active: own
                .map(|alert| ((alert.rule.clone(), alert.key.clone()), (alert, now + QUIET)))
                .collect(),
        }
    }

    /// Raises an alert for a notice, or counts the notice to the one that is active.
    pub fn notice(&mut self, notice: &Notice, now: Time) -> Option<Output> {
        let (rule, about) = notice.subject();
        let name = (Text::new_static(rule), Key::new(&about.clone().into()));
        if let Some((alert, until)) = self.active.get_mut(&name) {
            (alert.count, *until) = (alert.count + 1, now + QUIET);
            return Some(change(alert.clone(), None));
        }
        if self.active.keys().filter(|(other, _)| other == rule).count() >= MOST_ACTIVE {
            return None;
        }
        let alert = Alert {
            id: event_id(xxh3_128(format!("{} {rule} {about} {now}", self.gateway).as_bytes())),
            rule: name.0.clone(),
            key: name.1.clone(),
            severity: if matches!(notice, Notice::SwitchedOff { .. }) {
                Severity::Critical
            } else {
                Severity::Warning
            },
            message: notice.to_string().into(),
            description: None,
            zone: None,
            subject: None,
            raised: now,
            cleared: None,
            acked: None,
            suppressed: false,
            count: 1,
            handling: Default::default(),
        };
        self.active.insert(name, (alert.clone(), now + QUIET));
        Some(self.announce(alert))
    }

    /// Clears the alerts that have been quiet long enough, but for those whose trouble `lasts`.
    pub fn expire(&mut self, now: Time, lasts: impl Fn(&Alert) -> bool) -> Vec<Output> {
        let over = self.active.extract_if(.., |_, (alert, until)| {
            if *until <= now && lasts(alert) {
                *until = now + Notice::REPEAT;
            }
            *until <= now
        });
        let cleared: Vec<_> =
            over.map(|(_, (alert, _))| Alert { cleared: Some(now), ..alert }).collect();
        cleared.into_iter().map(|alert| self.announce(alert)).collect()
    }

    /// When [`Self::expire`] next has something to do.
    pub fn due(&self) -> Option<Time> {
        self.active.values().map(|(_, until)| *until).min()
    }

    /// Each active alert, with its `alert.raised` event.
    pub fn active(&self) -> impl Iterator<Item = (&Alert, Event)> {
        self.active.values().map(|(alert, _)| (alert, self.event(alert)))
    }

    fn announce(&self, alert: Alert) -> Output {
        let event = self.event(&alert);
        change(alert, Some(event))
    }

    fn event(&self, alert: &Alert) -> Event {
        let (kind, time, id) = match alert.cleared {
            None => ("alert.raised", alert.raised, alert.id.clone()),
            Some(time) => ("alert.cleared", time, event_id(xxh3_128(alert.id.as_bytes()))),
        };
        let origin = Origin::Rule { gateway: self.gateway.clone(), rule: alert.rule.clone() };
        Event {
            id,
            origin,
            data: alert.data(&Map::default()),
            ..Event::new(kind, time, topic::own_source(&self.gateway))
        }
    }
}

fn change(alert: Alert, event: Option<Event>) -> Output {
    Output::Alert(AlertChange { alert, event: event.map(Arc::new), causes: [].into() }.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hour(hours: i64) -> Time {
        Time::from_secs(hours * 3_600)
    }

    fn wrong_clock(source: &str) -> Notice {
        Notice::WrongClock { source: source.into(), ahead: Duration::DAY }
    }

    fn told(outputs: impl IntoIterator<Item = Output>) -> Vec<String> {
        let brief = |event: &Event| format!("{} {}", event.kind, event.data.get("count").unwrap());
        outputs.into_iter().filter_map(|output| output.published().map(brief)).collect()
    }

    #[test]
    fn trouble_that_goes_on_is_one_alert_which_clears_when_it_has_been_quiet() {
        let mut own = OwnAlerts::new("main".into(), Vec::new(), hour(0));
        assert_eq!(
            told([0, 1].map(|at| own.notice(&wrong_clock("probe"), hour(at)).unwrap())),
            ["alert.raised 1"]
        );
        assert_eq!((own.due(), own.expire(hour(2), |_| false).len()), (Some(hour(3)), 0));
        assert!(own.expire(hour(3), |_| true).is_empty());
        assert_eq!(told(own.expire(hour(4), |_| false)), ["alert.cleared 2"]);
        assert_eq!(own.due(), None);
    }

    #[test]
    fn a_restart_goes_on_with_the_stored_ones() {
        let mut before = OwnAlerts::new("main".into(), Vec::new(), hour(0));
        before.notice(&wrong_clock("probe"), hour(0));
        let stored = before.active().next().unwrap().0.clone();
        let users = Alert { rule: "overheat".into(), ..stored.clone() };
        let mut after = OwnAlerts::new("main".into(), vec![stored, users], hour(1));
        assert!(after.active().eq(before.active()));
        assert_eq!(told(after.expire(hour(3), |_| false)), ["alert.cleared 1"]);
    }

    #[test]
    fn a_whole_site_of_wrong_clocks_hides_no_other_trouble() {
        let mut own = OwnAlerts::new("main".into(), Vec::new(), hour(0));
        let raised =
            (0..500).filter_map(|device| own.notice(&wrong_clock(&device.to_string()), hour(0)));
        assert_eq!(raised.count(), MOST_ACTIVE);
        assert!(own.notice(&Notice::SwitchedOff { name: "rules.fall".into() }, hour(0)).is_some());
    }
}
