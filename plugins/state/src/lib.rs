//! The `state` plugin: a condition over the newest events of a key. `docs/plugins/state.md` is its
//! manual.

mod latest;
mod plan;
mod readers;
mod scope;
#[cfg(test)]
mod tests;

use serde::{Deserialize, Serialize};
use weir_sdk::expr::Field;
use weir_sdk::{
    Cx, Fields, Input, Keyed, Keys, Marks, Needs, ReportKind, SettingError, SettingKeys, Settings,
    Signal, Stamped, Time, Waiting, export_keyed,
};

use crate::latest::Latest;
use crate::plan::Plan;
use crate::readers::{Label, Readers, Subscription};

struct State(Plan);

/// All that one key holds.
#[derive(Default, PartialEq, Serialize, Deserialize)]
struct Known {
    latest: Latest,
    phase: Phase,
    subscription: Subscription,
}

/// How `when` stands for a key.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
enum Phase {
    #[default]
    False,
    Waiting {
        since: Time,
    },
    Reported,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
struct Shared {
    readers: Readers,
    /// The end of the latest outage.
    gap_end: Option<Time>,
}

impl State {
    fn judge(&self, key: &mut Known, cx: &mut Cx<Self>) {
        // What is late cannot make `when` hold from before the other things that it rests on.
        let now = cx.now().max(key.latest.time());
        let (holds, read) = scope::judge(&self.0, &key.latest, cx.env(), now);
        match (key.phase, holds) {
            (Phase::False, true) if cx.now() < cx.reached() => {
                self.begin(key, now.max(cx.shared.readers.last_change(&read)), cx);
            }
            (Phase::False, true) => self.begin(key, now, cx),
            (Phase::Waiting { .. }, false) => (key.phase, *cx.deadline) = (Phase::False, None),
            (Phase::Reported, false) => {
                key.phase = Phase::False;
                cx.report(ReportKind::End);
            }
            _ => {}
        }
        let name = cx.key();
        cx.shared.readers.subscribe(name, &mut key.subscription, read);
    }

    fn begin(&self, key: &mut Known, since: Time, cx: &mut Cx<Self>) {
        match self.0.wait {
            Some(wait) => {
                key.phase = Phase::Waiting { since };
                cx.wake_at(since + wait);
            }
            None => self.report(key, since, false, cx),
        }
    }

    fn report(&self, key: &mut Known, time: Time, uncertain: bool, cx: &mut Cx<Self>) {
        key.phase = Phase::Reported;
        let mut report = cx.report(ReportKind::Begin);
        report.0.time = time.micros();
        report.uncertain(uncertain).causes(key.latest.events());
        for (index, name) in self.0.needs.names.iter().enumerate() {
            if let Some(event) = key.latest.get(index) {
                report.event(name, event);
            }
        }
    }
}

impl Keyed for State {
    type State = Known;
    type Shared = Shared;
    const SETTINGS: SettingKeys = &[
        ("latest", "names, each with the selector whose newest event it stands for; required"),
        ("when", "a condition on those names; required"),
        ("for", "how long it must hold (0s)"),
    ];

    fn start(settings: &Settings) -> Result<Self, SettingError> {
        Plan::new(settings).map(Self)
    }

    fn needs(&self) -> Needs {
        self.0.needs.clone()
    }

    fn on_event(&self, key: &mut Known, event: &Input, cx: &mut Cx<Self>) {
        let names = (0..self.0.needs.names.len()).filter(|index| event.meets(*index));
        let names = names.fold(0, |names, index| names | 1 << index);
        if key.latest.take(names, event.hold(), event.is(Marks::LATE)) {
            self.judge(key, cx);
        }
    }

    fn on_deadline(&self, key: &mut Known, cx: &mut Cx<Self>) {
        if let Phase::Waiting { since } = key.phase {
            // What would have broken the wait may have been missed in an outage.
            let uncertain = cx.shared.gap_end.is_some_and(|end| end > since);
            self.report(key, cx.now(), uncertain, cx);
        }
    }

    fn on_signal(&self, signal: Signal, keys: &mut Keys<Self>) {
        match signal {
            Signal::Context(change) => {
                let kind = change.field(Field::Type);
                let name = kind.as_str().and_then(|kind| kind.strip_prefix("context."));
                let label = Label::of(name.unwrap_or_default(), &change.data("key"));
                for key in keys.shared().readers.change(label, change.time()) {
                    keys.visit(key.as_bytes(), |key, cx| self.judge(key, cx));
                }
            }
            Signal::Site => keys.each(|key, cx| self.judge(key, cx)),
            Signal::Gap { .. } => keys.shared().gap_end = Some(keys.now()),
            Signal::Start => {}
        }
    }

    fn waiting(&self, key: &Known, _: &Shared, waiting: &mut Waiting) {
        let names = self.0.needs.names.iter().enumerate();
        let unheard = names.filter(|(index, _)| key.latest.get(*index).is_none());
        let unheard: Vec<_> = unheard.map(|(_, name)| name.as_str()).collect();
        let when = &self.0.when;
        let description = match key.phase {
            Phase::False if unheard.is_empty() => format!("waiting for `{when}` to hold"),
            Phase::False => {
                format!("waiting for `{when}` to hold; nothing has come for {}", unheard.join(", "))
            }
            Phase::Waiting { .. } => format!("`{when}` holds, and must go on holding"),
            Phase::Reported => format!("reported, until `{when}` no longer holds"),
        };
        waiting.note_holding(description, waiting.deadline(), key.latest.events());
    }

    fn held(&self, key: &Known) -> usize {
        key.latest.events().len()
    }

    /// A key goes whole, since `when` would take an event that was let go for one that never came.
    fn shed(&self, key: &mut Known, _: bool, shared: &mut Shared) {
        shared.readers.cancel(&key.subscription);
    }
}

export_keyed!(State);
