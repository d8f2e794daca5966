//! What waits for the history's next commit, and what of it is given up if that is long in coming.

use std::collections::BTreeMap;
use std::sync::Arc;

use weir_expr::pack;

use super::database::Summary;
use super::{Destination, Outgoing, outbox};
use crate::model::{Alert, AlertChange, Event, Output, Text};

/// What is counted for a value in memory beside its content.
const OVERHEAD: usize = 256;

#[derive(Default)]
pub struct Pending {
    /// By their number among all that the history has ever taken.
    pub outputs: BTreeMap<u64, Output>,
    /// Where among them each alert last changed.
    latest: BTreeMap<Text, u64>,
    /// The latest of the reports that only add to an alert's count. A flood of them costs one write.
    pub counted: BTreeMap<Text, Box<AlertChange>>,
    /// Whether there was an output that is not stored, but that a recovery must not make again.
    pub unstored: bool,
    pub outboxes: BTreeMap<Destination, outbox::Changes>,
}

/// The first is kept longest.
#[derive(Clone, Copy, PartialEq)]
enum Rank {
    Alert,
    Context,
    Other,
}

impl Pending {
    /// `taken` counts the outputs that get a number.
    pub fn add(&mut self, output: Output, taken: &mut u64) {
        match output {
            Output::Alert(change) if self.only_counts(&change) => {
                self.counted.insert(change.alert.id.clone(), change);
                return;
            }
            Output::Alert(ref change) => {
                self.counted.remove(&change.alert.id);
                self.latest.insert(change.alert.id.clone(), *taken);
            }
            Output::Event(_) | Output::Forgotten(_) | Output::Rules(_) => {}
            _ => return self.unstored = true,
        }
        self.outputs.insert(*taken, output);
        *taken += 1;
    }

    pub fn len(&self) -> usize {
        let messages = self.outboxes.values().map(|it| it.added.len() + it.removed.len());
        self.outputs.len() + self.counted.len() + messages.sum::<usize>()
    }

    /// Forgets what a history of this summary has, as it may after a commit that seemed to fail.
    pub fn forget_stored(&mut self, stored: &mut Summary) {
        self.outputs = self.outputs.split_off(&stored.outputs);
        for (destination, changes) in &mut self.outboxes {
            let next = super::OutboxId(stored.totals(destination).next_id);
            changes.added = changes.added.split_off(&next);
        }
    }

    /// Gives up the oldest of the least important until about `room` bytes are left, and says how
    /// many those were. The last word on an alert that `is_stored` stays, or it would never clear.
    pub fn shed(&mut self, mut room: usize, is_stored: impl Fn(&str) -> bool) -> u64 {
        let before = self.len();
        let mut fits = |weight: &dyn Fn() -> usize| {
            room = if room > 0 { room.saturating_sub(weight()) } else { 0 };
            room > 0
        };
        for rank in [Rank::Alert, Rank::Context, Rank::Other] {
            let of_rank = self.outputs.iter().rev().filter(|(_, it)| rank_of(it) == Some(rank));
            let excess: Vec<_> = of_rank
                .filter(|(_, it)| !fits(&|| weight(it)))
                .map(|(number, _)| *number)
                .collect();
            for number in excess {
                if let Some(Output::Alert(change)) = self.outputs.get_mut(&number)
                    && self.latest.get(&change.alert.id) == Some(&number)
                {
                    if is_stored(&change.alert.id) {
                        change.causes = [].into();
                        continue;
                    }
                    self.latest.remove(&change.alert.id);
                    self.counted.remove(&change.alert.id);
                }
                self.outputs.remove(&number);
            }
            for outbox::Changes { added, .. } in self.outboxes.values_mut() {
                let is_of_rank =
                    |it: &Outgoing| rank == if it.alert { Rank::Alert } else { Rank::Other };
                let of_rank = added.iter().rev().filter(|(_, message)| is_of_rank(message));
                let excess = of_rank.filter(|(_, it)| !fits(&|| it.size())).map(|(id, _)| *id);
                excess.collect::<Vec<_>>().iter().for_each(|id| drop(added.remove(id)));
            }
        }
        (before - self.len()) as u64
    }

    /// Whether a change does nothing but count. That takes the alert as it was, which is at hand
    /// only once it has changed since the last commit.
    fn only_counts(&self, AlertChange { alert, event, .. }: &AlertChange) -> bool {
        let before = self.latest.get(&alert.id).and_then(|number| self.outputs.get(number));
        let Some(Output::Alert(before)) = before else { return false };
        event.is_none() && before.alert == Alert { count: before.alert.count, ..alert.clone() }
    }
}

/// None for the texts of rules, which are never given up.
fn rank_of(output: &Output) -> Option<Rank> {
    match output {
        Output::Alert(_) => Some(Rank::Alert),
        Output::Forgotten(_) => Some(Rank::Context),
        Output::Event(it) if it.event.kind.starts_with("context.") => Some(Rank::Context),
        Output::Event(_) => Some(Rank::Other),
        _ => None,
    }
}

fn weight(output: &Output) -> usize {
    let of = |event: &Arc<Event>| OVERHEAD + pack::event_bytes(event).len();
    let events: usize = match output {
        Output::Alert(change) => change.event.iter().chain(&*change.causes).map(of).sum(),
        Output::Event(derived) => derived.causes.iter().chain([&derived.event]).map(of).sum(),
        Output::Forgotten(event) => of(event),
        _ => 0,
    };
    OVERHEAD + events
}
