//! The `window` plugin: aggregates over a key's recent events. `docs/plugins/window.md` is its manual.
//!
//! A [`plan`] is made once from the settings. Each key keeps its events in a [`tree`], whose nodes
//! remember a [`summary`] of the events below them. Nothing is ever subtracted from a summary, so
//! an event that has left leaves no trace, and any change costs only the path that leads to it.

mod contents;
mod having;
mod measure;
mod period;
mod place;
mod plan;
mod row;
mod state;
mod summary;
mod tally;
#[cfg(test)]
mod tests;
mod tree;
mod turn;

use weir_sdk::{
    Cx, Host, Input, Keyed, Keys, Needs, SettingError, SettingKeys, Settings, Signal, Time, Waiting,
};

use crate::plan::{Plan, Shape};
use crate::state::State;
use crate::turn::Turn;

struct Window(Plan);

impl Keyed for Window {
    type State = State;
    /// When the latest outage began and ended.
    type Shared = Option<(Time, Time)>;
    const SETTINGS: SettingKeys = &[
        ("over", "how much it holds: a duration or a number of events"),
        ("every", "report once a period"),
        ("gap", "report a burst once it has been quiet so long"),
        ("per", "hold only the newest event for each value of this"),
        ("reset", "a selector whose events empty the window"),
        ("having", "when to report"),
    ];
    const AGGREGATES: bool = true;

    fn start(settings: &Settings) -> Result<Self, SettingError> {
        Plan::new(settings).map(Self)
    }

    fn check_site(&self, host: &dyn Host) -> Result<(), SettingError> {
        self.0.measures.check_zones(host)
    }

    fn needs(&self) -> Needs {
        self.0.needs()
    }

    fn on_event(&self, state: &mut State, event: &Input, cx: &mut Cx<Self>) {
        Turn { plan: &self.0, state, cx }.event(event);
    }

    fn on_deadline(&self, state: &mut State, cx: &mut Cx<Self>) {
        Turn { plan: &self.0, state, cx }.deadline();
    }

    fn on_signal(&self, signal: Signal, keys: &mut Keys<Self>) {
        if let Signal::Gap { since } = signal {
            *keys.shared() = Some((since, keys.now()));
        }
    }

    fn waiting(&self, state: &State, _: &Self::Shared, waiting: &mut Waiting) {
        if state.is_empty() {
            return;
        }
        let having = self.0.having.as_ref().map(|having| format!("`{having}`"));
        let judged = having.as_ref().map(|it| format!(", to judge {it}")).unwrap_or_default();
        let (awaited, until) = match (self.0.shape, having) {
            (Shape::Periodic(_), _) => (format!("the period to end{judged}"), waiting.deadline()),
            (Shape::Burst(gap), _) => (format!("a gap of {gap}{judged}"), waiting.deadline()),
            (_, Some(having)) if state.begun => (format!("{having} to hold no longer"), None),
            (_, Some(having)) => (format!("{having} to hold"), None),
            (_, None) => ("the next event".to_owned(), None),
        };
        let rows = state.contents.rows();
        let description = format!("has {} in its window; waiting for {awaited}", rows.len());
        waiting.note_holding(description, until, rows.iter());
    }

    fn held(&self, state: &State) -> usize {
        state.held()
    }

    fn shed(&self, state: &mut State, _whole: bool, _: &mut Self::Shared) {
        state.shed();
    }
}

weir_sdk::export_keyed!(Window);
