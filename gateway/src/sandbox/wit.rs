//! The bindings of `wit/`, and the conversions that the kinds of plugin share.

use weir_expr::pack;

use super::Setup;
use crate::model::plugin::{DefaultKey, SavedState, StartError};
use crate::model::{Batch, Entry, EntryKind, Span, Value};

pub use decoder_world::exports::weir::plugin::decoder;
pub use filter_world::exports::weir::plugin::filter;
pub use pattern_world::InspectablePatternPlugin;
pub use pattern_world::exports::weir::plugin::{about, inspect, pattern};
pub use pattern_world::weir::plugin::{host, types};

mod pattern_world {
    wasmtime::component::bindgen!({ path: "wit", world: "inspectable-pattern-plugin" });
}

mod decoder_world {
    wasmtime::component::bindgen!({
        path: "wit",
        world: "decoder-plugin",
        with: { "weir:plugin/types": super::types, "weir:plugin/host": super::host },
    });
}

mod filter_world {
    wasmtime::component::bindgen!({
        path: "wit",
        world: "filter-plugin",
        with: { "weir:plugin/types": super::types, "weir:plugin/host": super::host },
    });
}

pub fn setup(setup: &Setup, saved: Option<&SavedState>) -> types::Setup {
    let crate::config::Limits { keys, events, reports, .. } = setup.limits;
    types::Setup {
        name: setup.name.to_string(),
        settings: Value::from(setup.settings.clone()).to_string(),
        limits: types::Limits { keys, events, reports },
        aggregates: setup.aggregates.iter().map(ToString::to_string).collect(),
        accepts_late: setup.accepts_late,
        late_span: setup.late_span.micros(),
        immediate: setup.immediate,
        saved: saved.cloned(),
        extras: (setup.selection.iter())
            .map(|(key, value)| (key.to_string(), pack::value_bytes(value)))
            .collect(),
    }
}

pub fn batch(batch: &Batch) -> types::Batch {
    let inputs = batch.entries.iter().map(input).collect();
    types::Batch {
        inputs,
        bytes: batch.bytes.clone(),
        through: batch.through.micros(),
        extras: Vec::new(),
    }
}

fn input(entry: &Entry) -> types::Input {
    let span = |Span { start, len }| types::Span { start, len };
    let mark = |set, mark| if set { mark } else { types::Marks::empty() };
    types::Input {
        kind: match entry.kind {
            EntryKind::Event => types::InputKind::Event,
            EntryKind::Start => types::InputKind::Start,
            EntryKind::Context => types::InputKind::Context,
            EntryKind::Gap => types::InputKind::Gap,
            EntryKind::Site => types::InputKind::Site,
        },
        marks: mark(entry.marks.late, types::Marks::LATE)
            | mark(entry.marks.early, types::Marks::EARLY)
            | mark(entry.marks.derived, types::Marks::DERIVED)
            | mark(entry.marks.alarm, types::Marks::ALARM),
        time: entry.place.time.micros(),
        selectors: entry.selectors,
        key: span(entry.key),
        thing: span(entry.thing),
        values: span(entry.values),
        event: span(entry.event),
    }
}

impl From<types::DefaultKey> for DefaultKey {
    fn from(key: types::DefaultKey) -> Self {
        match key {
            types::DefaultKey::All => Self::All,
            types::DefaultKey::Thing => Self::Thing,
            types::DefaultKey::Source => Self::Source,
            types::DefaultKey::Subject => Self::Subject,
            types::DefaultKey::TypeAndThing => Self::TypeAndThing,
            types::DefaultKey::Zone => Self::Zone,
        }
    }
}

impl From<types::StartError> for StartError {
    fn from(error: types::StartError) -> Self {
        match error {
            types::StartError::Setting(types::SettingError { key, message, span }) => {
                Self::Setting {
                    key,
                    message,
                    span: span.map(|(start, end)| start as usize..end as usize),
                }
            }
            types::StartError::UnreadableState => Self::UnreadableState,
        }
    }
}
