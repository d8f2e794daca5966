//! What the passing of time does to alerts: they expire, come out of suppression, and escalate.

use super::Alerts;
use super::active::Active;
use super::policy::Due;
use crate::engine::slice::{Slice, Timing};
use crate::model::command::Silence;
use crate::model::{Duration, Suppression, Time};

impl Alerts {
    /// When there is next something to do, though no event comes.
    pub fn deadline(&self) -> Option<Time> {
        self.table.deadline().into_iter().chain(self.suppressors.deadline()).min()
    }

    /// Does what falls due before a moment in stream order. A late or early one moves no time on.
    pub fn pass_before(&mut self, time: Time, rank: u32, slice: &mut Slice) {
        if slice.in_order() {
            self.pass_through(time - Duration::TICK, rank, slice);
        }
    }

    /// Does what falls due up to and including a time.
    pub fn pass_through(&mut self, through: Time, rank: u32, slice: &mut Slice) {
        loop {
            // What it hears may set an earlier deadline.
            if self.hear(self.table.deadline().map_or(through, |next| next.min(through)), slice) {
                continue;
            }
            let Some(((time, due, _), mut active)) = self.table.take_due(through) else { return };
            // A command or a change of configuration can move a deadline into the past.
            let time = if slice.in_order() { time.max(slice.from) } else { time };
            match due {
                Due::Expiry => {
                    // An immediate rule's alert is raised and acknowledged ahead of the watermark.
                    let time = time.max(active.alert.acked.unwrap_or(active.alert.raised));
                    self.clear(active, time, None, rank, slice);
                    continue;
                }
                Due::Release => self.release(&mut active, time, rank, slice),
                Due::Escalation => self.escalate(&mut active, time, rank, slice),
            }
            self.table.put(active);
        }
    }

    /// Hears one raising or clearing by a suppressor that counts at `time`, if there is one.
    pub(super) fn hear(&mut self, time: Time, slice: &Slice) -> bool {
        let Some(next) = self.suppressors.deadline() else { return false };
        let horizon = match slice.timing {
            Timing::InOrder => time.max(slice.from - Duration::TICK),
            Timing::Late => slice.through,
            // One immediate rule knows at once what another has published.
            Timing::Early => Time::MAX,
        };
        if next <= horizon
            && let Some(root) = self.suppressors.hear()
        {
            self.table.wake(&root, next);
        }
        next <= horizon
    }

    /// Decides whether an alert that has not been announced is suppressed at this time.
    pub(super) fn suppress(&self, active: &mut Active, time: Time, slice: &Slice) -> bool {
        let policy = &self.table.policy;
        (active.told, active.silenced_until) = (time, None);
        let reason = if policy.shadow {
            Some(Suppression::Shadow)
        } else if time < active.alert.raised + policy.hold {
            Some(Suppression::Hold)
        } else if let Some(root) = self.suppressors.root_of(active, &slice.shared.site) {
            Some(Suppression::Unless(active.waits_for.insert(root).rule.clone()))
        } else {
            silence(active, time, slice).map(|silence| {
                active.silenced_until = Some(silence.until);
                Suppression::Silence(silence.signature.clone())
            })
        };
        active.alert.suppressed = reason.is_some();
        active.alert.handling.suppression = reason.or(active.alert.handling.suppression.take());
        active.alert.suppressed
    }

    fn release(&self, active: &mut Active, time: Time, rank: u32, slice: &mut Slice) {
        let reason = active.alert.handling.suppression.clone();
        if !self.suppress(active, time, slice) {
            active.alert.handling.released = Some(time);
            active.first.event.time = time;
            active.first.event.late = slice.timing == Timing::Late;
            let causes = std::mem::take(&mut active.first.causes);
            active.tell(time, Some(active.announcement()), causes, rank, slice);
        } else if active.alert.handling.suppression != reason {
            active.tell(time, None, [].into(), rank, slice);
        }
    }

    fn escalate(&self, active: &mut Active, time: Time, rank: u32, slice: &mut Slice) {
        active.silenced_until = silence(active, time, slice).map(|silence| silence.until);
        let (Some(escalation), None) = (self.table.policy.escalate, active.silenced_until) else {
            return;
        };
        active.alert.severity = escalation.severity.unwrap_or(active.alert.severity);
        active.alert.handling.escalations = active.alert.handling.escalations.saturating_add(1);
        active.announce("alert.escalated", time, None, None, rank, slice);
        // However late a report is, or long an outage, one escalation stands for all that are overdue.
        let overdue_until = match slice.in_order() {
            true => slice.shared.gap.map_or(time, |gap| gap.until.max(time)),
            false => slice.through,
        };
        active.told = escalation.repeat.map_or(time, |repeat| {
            overdue_until - Duration::from_micros((overdue_until - time).micros() % repeat.micros())
        });
    }
}

/// The silence that covers an alert. What is late is judged by the silences of the present.
fn silence<'a>(active: &Active, time: Time, slice: &'a Slice) -> Option<&'a Silence> {
    let time = if slice.in_order() { time } else { time.max(slice.through + Duration::TICK) };
    let (alert, shared) = (&active.alert, &*slice.shared);
    let (zone, subject) = (alert.zone.as_deref(), alert.subject.as_deref());
    shared.silences.covering(&alert.rule, zone, subject, time, &shared.site)
}
