//! The `pattern` plugin: sequences, groups, absences and runs. `docs/plugins/pattern.md` is its manual.
//!
//! A [`plan`] is made once from the settings. Each key keeps a [`past`] of single events, never of
//! partial matches, so that its size is bounded by the events there were. When an event or a
//! deadline could complete a match, a [`search`] of that past finds the ones to report.

mod moment;
mod order;
mod past;
mod plan;
mod report;
mod runs;
mod scope;
mod search;
mod sound;
mod syntax;
#[cfg(test)]
mod tests;
mod turn;
mod waiting;
mod watch;

use serde::{Deserialize, Serialize};
use weir_sdk::{
    Cx, Input, Keyed, Keys, Needs, SettingError, SettingKeys, Settings, Signal, Waiting,
    export_keyed,
};

use crate::order::{Place, Span};
use crate::past::Past;
use crate::plan::Plan;
use crate::runs::Runs;
use crate::turn::Turn;
use crate::watch::Watch;

struct Pattern(Plan);

/// All that one key holds.
#[derive(Default, PartialEq, Serialize, Deserialize)]
struct Pending {
    #[serde(deserialize_with = "sound::read")]
    past: Past,
    #[serde(deserialize_with = "sound::read")]
    runs: Runs,
    /// Where `consume = "all"` last cut the past off, while a late event could still fall before it.
    consumed: Option<Place>,
}

impl Keyed for Pattern {
    type State = Pending;
    type Shared = Watch;
    const SETTINGS: SettingKeys = &[
        ("match", "the pattern; required"),
        ("within", "the longest time from the first event of a match to its last"),
        ("where", "a condition on the whole match"),
        ("pair", "which rivals are reported: oldest, newest or all (oldest)"),
        ("consume", "what a report uses up: matched, none or all (matched)"),
        ("evaluate", "when a match is reported: continuous or final (continuous)"),
        ("uncertain", "what to do with an uncertain match: flag or drop (flag)"),
    ];
    const AGGREGATES: bool = true;

    fn start(settings: &Settings) -> Result<Self, SettingError> {
        Plan::new(settings).map(Self)
    }

    fn needs(&self) -> Needs {
        self.0.needs.clone()
    }

    fn on_event(&self, pending: &mut Pending, event: &Input, cx: &mut Cx<Self>) {
        Turn { plan: &self.0, pending, cx }.event(event);
    }

    fn on_deadline(&self, pending: &mut Pending, cx: &mut Cx<Self>) {
        Turn { plan: &self.0, pending, cx }.deadline();
    }

    fn on_signal(&self, signal: Signal, keys: &mut Keys<Self>) {
        let now = keys.now();
        match signal {
            Signal::Start => keys.shared().start(now),
            Signal::Gap { since } => keys.shared().note_gap((since, now), since - self.0.keep),
            Signal::Context(_) | Signal::Site => {}
        }
    }

    fn waiting(&self, pending: &Pending, _: &Watch, waiting: &mut Waiting) {
        pending.runs.describe(&self.0, waiting);
        waiting::describe(&self.0, &pending.past, waiting);
    }

    fn held(&self, pending: &Pending) -> usize {
        pending.past.held() + pending.runs.held()
    }

    fn shed(&self, Pending { past, runs, .. }: &mut Pending, whole: bool, watch: &mut Watch) {
        if !whole && runs.held() > past.held() {
            return runs.shed();
        }
        let going = past
            .oldest()
            .filter(|_| !whole)
            .map_or(Span::ALL, |oldest| Span::ALL.until(oldest.next()));
        watch.lose(past.newest_witness(&self.0, going));
        past.shed();
    }
}

export_keyed!(Pattern);
