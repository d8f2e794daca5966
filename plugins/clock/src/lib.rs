//! The `clock` plugin: reports at times of day, at a period, or when a schedule begins and ends.
//! `docs/plugins/clock.md` is its manual.
//!
//! A rule has one deadline, under the key for all. What it reports for is looked up at each tick.

mod items;
#[cfg(test)]
mod tests;
mod timing;

use serde::{Deserialize, Serialize};
use weir_sdk::{
    Cx, DefaultKey, Duration, Input, Key, Keyed, Keys, Needs, ReportKind, SettingError,
    SettingKeys, Settings, Signal, Time, Waiting, export_keyed,
};

use crate::items::ForEach;
use crate::timing::Timing;

/// How much of a gap has its ticks made up. One that began in 1970 would hold millions.
const MADE_UP: Duration = Duration::DAY;

struct Clock {
    timing: Timing,
    for_each: Option<ForEach>,
    /// The gateway drops reports past its limit, and alerts at the first of those.
    most_reports: usize,
}

/// What was last reported of a schedule.
#[derive(PartialEq, Serialize, Deserialize)]
struct Told {
    active: bool,
    /// The items of `for_each` that know it, in order.
    items: Vec<String>,
}

impl Clock {
    fn wake_from(&self, from: Time, cx: &mut Cx<Self>) {
        if let Some(next) = self.timing.next(from, cx.env().host) {
            cx.wake_at(next);
        }
    }

    /// Goes on from a time before which an edge of the schedule may have been missed.
    fn resume(&self, from: Time, cx: &mut Cx<Self>) {
        match self.timing {
            Timing::Schedule(_) => cx.wake_at(from),
            _ => self.wake_from(from, cx),
        }
    }

    /// Reports for each item that has not been `told`, and returns all of them.
    fn tick(&self, active: Option<bool>, told: Option<&Told>, cx: &mut Cx<Self>) -> Vec<String> {
        let report = |item: Option<(&ForEach, &str)>, cx: &mut Cx<Self>| {
            let mut report = cx.report(ReportKind::Moment);
            if let Some((for_each, name)) = item {
                report.0.key = Key::new(&name.into()).as_bytes().to_vec();
                report.field(for_each.field().name(), name);
            }
            if let Some(active) = active {
                report.value("active", active);
            }
        };
        let Some(for_each) = &self.for_each else {
            if told.is_none() {
                report(None, cx);
            }
            return Vec::new();
        };
        let items = for_each.items(cx.env(), cx.now());
        let untold =
            |name: &&String| told.is_none_or(|told| told.items.binary_search(name).is_err());
        for name in items.iter().filter(untold).take(self.most_reports) {
            report(Some((for_each, name)), cx);
        }
        items
    }
}

impl Keyed for Clock {
    type State = Option<Told>;
    /// The end of the last gap.
    type Shared = Option<Time>;
    const SETTINGS: SettingKeys = &[
        ("at", "times of day, such as \"Mon-Fri 07:30\""),
        ("every", "a period"),
        ("schedule", "spans of the day or week, whose edges are reported"),
        ("for_each", "zones, devices or subjects, each of which gets a report"),
    ];

    fn start(settings: &Settings) -> Result<Self, SettingError> {
        Ok(Self {
            timing: Timing::new(settings)?,
            for_each: settings.optional("for_each")?,
            most_reports: (settings.limits().reports as usize).saturating_add(1),
        })
    }

    fn needs(&self) -> Needs {
        Needs {
            selectors: Vec::new(),
            key: self.for_each.as_ref().map_or(DefaultKey::All, ForEach::default_key),
            reads_contexts: self.for_each.iter().flat_map(ForEach::contexts).collect(),
            remembers: Some(0),
            ..Needs::default()
        }
    }

    fn on_event(&self, _: &mut Option<Told>, _: &Input, _: &mut Cx<Self>) {}

    fn on_deadline(&self, told: &mut Option<Told>, cx: &mut Cx<Self>) {
        let active = self.timing.active(cx.now(), cx.env().host);
        let items = self.tick(active, told.as_ref().filter(|told| Some(told.active) == active), cx);
        *told = active.map(|active| Told { active, items });
        match cx.shared.map(|end| end - MADE_UP).filter(|from| *from > cx.now()) {
            Some(from) => self.resume(from, cx),
            None => self.wake_from(cx.now() + Duration::TICK, cx),
        }
    }

    fn waiting(&self, told: &Option<Told>, _: &Option<Time>, waiting: &mut Waiting) {
        let description = match told {
            Some(Told { active: true, .. }) => "waiting for the schedule to end",
            Some(_) => "waiting for the schedule to begin",
            None => "waiting for the next tick",
        };
        waiting.note(description, waiting.deadline());
    }

    /// A change of the site may be one of its time zone, or bring new items.
    fn on_signal(&self, signal: Signal, keys: &mut Keys<Self>) {
        match signal {
            Signal::Start | Signal::Site => {
                keys.visit(Key::all().as_bytes(), |_, cx| self.resume(cx.now(), cx));
            }
            Signal::Gap { .. } => *keys.shared() = Some(keys.now()),
            _ => {}
        }
    }
}

export_keyed!(Clock);
