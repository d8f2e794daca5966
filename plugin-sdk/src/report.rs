//! Fills in a report.

use weir_expr::{Map, Time, Value, pack};

use crate::Stamped;
use crate::wit::{Binding, NamedValues, OwnContext, OwnEvent, Report, ReportKind};

/// Of more causes than twice this, the gateway lists only so many from each end.
const CAUSES_AT_EACH_END: usize = 32;

impl Report {
    /// A report with nothing in it yet. `input` is the index of the input at which it is made.
    pub fn new(kind: ReportKind, time: Time, key: &[u8], input: Option<u32>) -> Self {
        Self {
            kind,
            time: time.micros(),
            key: key.to_vec(),
            input,
            causes: Vec::new(),
            causes_omitted: 0,
            current: None,
            events: Vec::new(),
            values: Vec::new(),
            fields: Vec::new(),
            own_events: Vec::new(),
            own_contexts: Vec::new(),
            uncertain: false,
            extras: Vec::new(),
        }
    }
}

/// A report that has been made, to which more can be added.
pub struct Draft<'a>(pub &'a mut Report);

impl Draft<'_> {
    /// Gives it its causes, each once and in stream order. The middle of a long list is left out.
    pub fn causes<'e, E: Stamped + 'e>(
        &mut self,
        events: impl IntoIterator<Item = &'e E, IntoIter: ExactSizeIterator>,
    ) -> &mut Self {
        let mut events = events.into_iter();
        let omitted = events.len().saturating_sub(2 * CAUSES_AT_EACH_END);
        let mut causes = Vec::with_capacity(events.len() - omitted);
        causes.extend(events.by_ref().take(CAUSES_AT_EACH_END).map(|event| event.bytes().to_vec()));
        causes.extend(events.skip(omitted).map(|event| event.bytes().to_vec()));
        self.0.causes = causes;
        self.0.causes_omitted = omitted as u64;
        self
    }

    /// Says which event bare names read in templates, in place of the last cause.
    pub fn current(&mut self, event: &impl Stamped) -> &mut Self {
        self.0.current = Some(binding(event));
        self
    }

    /// Lets templates read an event under one of the `names` of the plugin's needs.
    pub fn event(&mut self, name: &str, event: &impl Stamped) -> &mut Self {
        self.0.events.push((name.to_owned(), binding(event)));
        self
    }

    /// Lets templates read a value by name. An aggregate's name is its text.
    pub fn value(&mut self, name: &str, value: impl Into<Value>) -> &mut Self {
        self.0.values.push((name.to_owned(), pack::value_bytes(&value.into())));
        self
    }

    /// Sets its `source`, `subject`, `zone` or `position`, in place of that of the causes.
    pub fn field(&mut self, name: &str, value: impl Into<Value>) -> &mut Self {
        self.0.fields.push((name.to_owned(), pack::value_bytes(&value.into())));
        self
    }

    /// Makes an event of one of the types that the plugin `emits`.
    pub fn emit(&mut self, kind: &str, fields: &Map, data: &Map) -> &mut Self {
        let event = OwnEvent { type_: kind.to_owned(), fields: named(fields), data: named(data) };
        self.0.own_events.push(event);
        self
    }

    /// Sets one of the contexts in the plugin's `sets_contexts`.
    pub fn set_context(&mut self, name: &str, key: &Value, value: &Value) -> &mut Self {
        let (key, value) = (pack::value_bytes(key), pack::value_bytes(value));
        self.0.own_contexts.push(OwnContext { name: name.to_owned(), key, value });
        self
    }

    /// Says whether it rests on an order or an absence that cannot be told for sure.
    pub fn uncertain(&mut self, uncertain: bool) -> &mut Self {
        self.0.uncertain = uncertain;
        self
    }
}

fn binding(event: &impl Stamped) -> Binding {
    Binding { event: event.bytes().to_vec(), time: event.time().micros() }
}

pub(crate) fn named(values: &Map) -> NamedValues {
    values.iter().map(|(name, value)| (name.to_string(), pack::value_bytes(value))).collect()
}

impl crate::Verdict {
    /// Sets these fields or keys of `data`, and then removes those.
    pub fn rewrite(set: &Map, remove: Vec<String>) -> Self {
        Self::Rewrite(crate::wit::Rewrite { set: named(set), remove })
    }
}
