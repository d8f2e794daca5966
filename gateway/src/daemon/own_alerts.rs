//! The gateway's alerts about itself, under the rules `weir.*`.
//!
//! When a plugin fails or a limit is noticed depends on the machine and its load, so these are no
//! part of the pipeline: a restart takes them from the history, not from the journal.

use std::collections::BTreeMap;
use std::sync::Arc;

use xxhash_rust::xxh3::xxh3_128;

use crate::model::command::{Action, Obeyed, Scope, Silence};
use crate::model::{
    Alert, AlertChange, Duration, Event, Handling, Key, Map, Notice, Origin, Output, Suppression,
    Text, Time, event_id, topic,
};
use crate::pipeline::Pipeline;

/// How long an alert outlasts its latest notice. Trouble that goes on is told again well within it.
const QUIET: Duration = Duration::from_micros(2 * Notice::REPEAT.micros());

/// When every clock of a site is wrong, more alerts than this say nothing more.
const MOST_ACTIVE: usize = 100;

const RAISED: &str = "alert.raised";
const ACKED: &str = "alert.acked";
const CLEARED: &str = "alert.cleared";

pub struct OwnAlerts {
    gateway: Text,
    /// By rule and key, each with the time at which it may clear.
    active: BTreeMap<(Text, Key), (Alert, Time)>,
    /// When the first silence ends that keeps one of them back.
    next_release: Option<Time>,
}

impl OwnAlerts {
    /// Goes on with those of the history's active alerts that are the gateway's own.
    pub fn new(gateway: Text, stored: Vec<Alert>, now: Time) -> Self {
        let own = stored.into_iter().filter(|alert| alert.rule.starts_with("weir."));
        Self {
            gateway,
            next_release: None,
            active: own
                .map(|alert| ((alert.rule.clone(), alert.key.clone()), (alert, now + QUIET)))
                .collect(),
        }
    }

    /// Adds to a step's outputs what they, and the time that has passed, do to these alerts.
    pub fn follow(&mut self, outputs: &mut Vec<Output>, pipeline: &Pipeline, now: Time) {
        let silence = |rule: &str| {
            let covers = |Scope { rule: named, zone, subject }: &Scope| {
                named.as_deref() == Some(rule) && zone.is_none() && subject.is_none()
            };
            let silence = pipeline.silences().find(|silence| covers(&silence.scope));
            silence.filter(|silence| silence.until > now)
        };
        let mut changes = Vec::new();
        for output in outputs.iter_mut() {
            changes.extend(match output {
                Output::Notice(notice) => self.notice(notice, silence(notice.subject().0), now),
                Output::Obeyed(obeyed) if !obeyed.found => self.obey(obeyed, now),
                _ => None,
            });
        }
        outputs.append(&mut changes);
        outputs.extend(self.release(now, |rule| Some(silence(rule)?.until)));
        let is_off =
            |alert: &Alert| alert.rule == Notice::OFF && pipeline.is_off(&alert.key.to_string());
        outputs.extend(self.expire(now, is_off));
    }

    fn obey(&mut self, obeyed: &mut Obeyed, now: Time) -> Option<Output> {
        let (Action::Ack(id) | Action::Clear(id)) = &obeyed.command.action else { return None };
        let (name, (alert, _)) = self.active.iter_mut().find(|(_, (alert, _))| alert.id == *id)?;
        obeyed.found = true;
        let signature = Some(obeyed.command.signature());
        if let Action::Clear(_) = obeyed.command.action {
            (alert.cleared, alert.handling.cleared) = (Some(now), signature);
            let name = name.clone();
            return self.active.remove(&name).map(|(alert, _)| self.announce(alert, CLEARED));
        }
        if alert.acked.is_some() {
            return None;
        }
        (alert.acked, alert.handling.acked) = (Some(now), signature);
        let alert = alert.clone();
        Some(self.announce(alert, ACKED))
    }

    /// Announces those whose silence has ended.
    fn release(&mut self, now: Time, silent_until: impl Fn(&str) -> Option<Time>) -> Vec<Output> {
        let mut released = Vec::new();
        self.next_release = None;
        for (alert, _) in self.active.values_mut().filter(|(alert, _)| alert.suppressed) {
            match silent_until(&alert.rule) {
                Some(until) => {
                    self.next_release = self.next_release.into_iter().chain([until]).min()
                }
                None => {
                    (alert.suppressed, alert.handling.released) = (false, Some(now));
                    released.push(alert.clone());
                }
            }
        }
        released.into_iter().map(|alert| self.announce(alert, RAISED)).collect()
    }

    /// Raises an alert for a notice, or counts the notice to the one that is active.
    fn notice(&mut self, notice: &Notice, silence: Option<&Silence>, now: Time) -> Option<Output> {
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
            severity: notice.severity(),
            message: notice.to_string().into(),
            description: None,
            zone: None,
            subject: None,
            raised: now,
            cleared: None,
            acked: None,
            suppressed: silence.is_some(),
            count: 1,
            handling: Handling {
                suppression: silence.map(|silence| Suppression::Silence(silence.signature.clone())),
                ..Handling::default()
            },
        };
        self.active.insert(name, (alert.clone(), now + QUIET));
        Some(self.announce(alert, RAISED))
    }

    /// Lets an alert clear now, without waiting for it to have been quiet.
    pub fn mended(&mut self, rule: &str, about: Text, now: Time) {
        if let Some((_, until)) = self.active.get_mut(&(rule.into(), Key::new(&about.into()))) {
            *until = now;
        }
    }

    /// Clears the alerts that have been quiet long enough, but for those whose trouble `lasts`.
    fn expire(&mut self, now: Time, lasts: impl Fn(&Alert) -> bool) -> Vec<Output> {
        let over = self.active.extract_if(.., |_, (alert, until)| {
            if *until <= now && lasts(alert) {
                *until = now + Notice::REPEAT;
            }
            *until <= now
        });
        let cleared: Vec<_> =
            over.map(|(_, (alert, _))| Alert { cleared: Some(now), ..alert }).collect();
        cleared.into_iter().map(|alert| self.announce(alert, CLEARED)).collect()
    }

    /// When [`Self::follow`] next has something to do.
    pub fn due(&self) -> Option<Time> {
        self.active.values().map(|(_, until)| *until).chain(self.next_release).min()
    }

    /// Each active alert.
    pub fn alerts(&self) -> impl Iterator<Item = &Alert> {
        self.active.values().map(|(alert, _)| alert)
    }

    /// Each active alert, with its `alert.raised` event.
    pub fn active(&self) -> impl Iterator<Item = (&Alert, Event)> {
        self.alerts().map(|alert| (alert, self.event(alert, RAISED)))
    }

    fn announce(&self, alert: Alert, kind: &'static str) -> Output {
        let event = self.event(&alert, kind);
        change(alert, Some(event))
    }

    fn event(&self, alert: &Alert, kind: &'static str) -> Event {
        let Handling { released, acked, cleared, .. } = &alert.handling;
        let (time, signature) = match kind {
            ACKED => (alert.acked, acked.as_ref()),
            CLEARED => (alert.cleared, cleared.as_ref()),
            _ => (*released, None),
        };
        let id = match kind {
            RAISED => alert.id.clone(),
            _ => event_id(xxh3_128(format!("{} {kind}", alert.id).as_bytes())),
        };
        let mut data = alert.data(&Map::default());
        signature.into_iter().for_each(|signature| signature.sign(&mut data));
        let origin = Origin::Rule { gateway: self.gateway.clone(), rule: alert.rule.clone() };
        let source = topic::own_source(&self.gateway);
        Event { id, origin, data, ..Event::new(kind, time.unwrap_or(alert.raised), source) }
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
            told([0, 1].map(|at| own.notice(&wrong_clock("probe"), None, hour(at)).unwrap())),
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
        before.notice(&wrong_clock("probe"), None, hour(0));
        let stored = before.active().next().unwrap().0.clone();
        let users = Alert { rule: "overheat".into(), ..stored.clone() };
        let mut after = OwnAlerts::new("main".into(), vec![stored, users], hour(1));
        assert!(after.active().eq(before.active()));
        assert_eq!(told(after.expire(hour(3), |_| false)), ["alert.cleared 1"]);
    }

    #[test]
    fn a_whole_site_of_wrong_clocks_hides_no_other_trouble() {
        let mut own = OwnAlerts::new("main".into(), Vec::new(), hour(0));
        let raised = (0..500)
            .filter_map(|device| own.notice(&wrong_clock(&device.to_string()), None, hour(0)));
        assert_eq!(raised.count(), MOST_ACTIVE);
        assert!(
            own.notice(&Notice::SwitchedOff { name: "rules.fall".into() }, None, hour(0)).is_some()
        );
    }
}
