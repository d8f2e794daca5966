//! Operators' commands: acknowledging, clearing by hand, and silences.

use super::Engine;
use super::alerts::Alerts;
use super::rules::Rules;
use super::silences::Full;
use super::slice::{Slice, Timing};
use crate::model::command::{Action, Command, Silence};
use crate::model::{Duration, Key, Notice, Output, Time};

impl Engine {
    /// Carries out a command just after the time that it has reached. Returns false if no rule has
    /// the alert that it names active, or if there is no room for its silence.
    pub fn obey(&mut self, command: &Command, outputs: &mut Vec<Output>) -> bool {
        let (now, signature) = (self.now(), command.signature());
        let mut slice =
            Slice::new(&mut self.shared, Timing::InOrder, now, self.through, Vec::new());
        let done = match &command.action {
            Action::Ack(id) => with_alert(&mut self.rules, id, |alerts, key, rank| {
                alerts.ack(key, signature, rank, &mut slice);
            }),
            Action::Clear(id) => with_alert(&mut self.rules, id, |alerts, key, rank| {
                alerts.clear_by_hand(key, signature, rank, &mut slice);
            }),
            Action::Silence(scope, span) => {
                let new =
                    Silence { scope: scope.clone(), from: now, until: now + *span, signature };
                silence(&mut self.rules, new, &mut slice)
            }
        };
        self.rules.run(&mut slice, false);
        slice.finish(outputs);
        done
    }

    /// The silences in force, in order of rule, zone and subject.
    pub fn silences(&self) -> impl Iterator<Item = &Silence> {
        self.shared.silences.at(self.now())
    }

    /// The time at which a command or a change of configuration takes its place.
    pub(super) fn now(&self) -> Time {
        self.through + Duration::TICK
    }
}

/// Acts on the active alert with this id, and says whether there is one.
fn with_alert(rules: &mut Rules, id: &str, act: impl FnOnce(&mut Alerts, &Key, u32)) -> bool {
    let mut each = rules.list.iter().enumerate();
    let found = each.find_map(|(index, rule)| Some((index, rule.reporter.alerts.key_of(id)?)));
    let Some((index, key)) = found else { return false };
    let reporter = &mut rules.list[index].reporter;
    act(&mut reporter.alerts, &key, reporter.rank);
    rules.schedule(index);
    true
}

fn silence(rules: &mut Rules, silence: Silence, slice: &mut Slice) -> bool {
    let until = silence.until;
    match slice.shared.silences.set(silence) {
        Ok(Some(replaced)) if until < replaced => {
            for index in 0..rules.list.len() {
                rules.list[index].reporter.alerts.lift_silence(replaced);
                rules.schedule(index);
            }
        }
        Ok(_) => {}
        Err(Full) => {
            let loss = "there are too many, and a further one is refused; end some, or set one \
                        for a whole rule or zone";
            slice.notice(Notice::Limit { name: "silences".into(), loss });
            return false;
        }
    }
    true
}
