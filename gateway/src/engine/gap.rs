//! Outages, in which messages may have been missed.
//!
//! Plugins hear of one ahead of time, as soon as its end is known. Its backlog then passes in stream
//! order like any events, and every deadline within it falls due in that knowledge.

use serde::{Deserialize, Serialize};
use weir_expr::pack;

use super::Engine;
use super::rule::Rule;
use super::slice::{Slice, Timing};
use crate::model::{Batch, Entry, EntryKind, Marks, Output, StreamPlace, Text, Time};

/// It begins where the stream stood, since an event that was still on its way may be lost too.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Gap {
    since: Time,
    pub(super) until: Time,
}

impl Gap {
    /// The news of it for a plugin that has come as far as `through`, unless that is past it.
    pub fn news(self, through: Time) -> Option<Batch> {
        let mut batch = Batch { through, ..Batch::default() };
        let values = batch.append(|out| pack::write_value(&self.since.min(through).into(), out));
        batch.entries.push(Entry {
            kind: EntryKind::Gap,
            marks: Marks { early: true, ..Marks::default() },
            place: StreamPlace { time: self.until, rank: 0, order: 0 },
            values,
            ..Entry::default()
        });
        (through < self.until).then_some(batch)
    }
}

impl Engine {
    /// Takes the news that messages may have been missed from where the stream is until this time.
    pub fn take_gap(&mut self, until: Time, outputs: &mut Vec<Output>) {
        // A plugin may keep only the latest, so one that the stream is still in grows.
        let open = self.shared.gap.filter(|gap| gap.until > self.through);
        let Gap { since, until: known } = open.unwrap_or(Gap { since: self.through, until });
        self.shared.gap = Some(Gap { since, until: until.max(known) });
        self.tell_gap(|_| true, outputs);
    }

    /// Tells the rules that start within a gap of it.
    pub(super) fn tell_gap_to_new_rules(&mut self, outputs: &mut Vec<Output>) {
        self.tell_gap(|rule| matches!(rule.news, Some((EntryKind::Start, _))), outputs);
    }

    /// Tells these rules of it, whose plugins have lost their state.
    pub(super) fn tell_gap_to(&mut self, rules: &[Text], outputs: &mut Vec<Output>) {
        self.tell_gap(|rule| rules.contains(rule.name()), outputs);
    }

    fn tell_gap(&mut self, concerns: impl Fn(&Rule) -> bool, outputs: &mut Vec<Output>) {
        let (through, now) = (self.through, self.now());
        let Some(news) = self.shared.gap.and_then(|gap| gap.news(through)) else { return };
        let mut slice = Slice::new(&mut self.shared, Timing::Early, Time::MIN, through, Vec::new());
        for index in 0..self.rules.list.len() {
            if concerns(&self.rules.list[index]) {
                self.rules.list[index].tell_ahead(&news, now, &mut slice);
                self.rules.schedule(index);
            }
        }
        slice.finish(outputs);
    }
}
