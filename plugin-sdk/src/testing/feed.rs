//! Makes inputs of events, as the gateway does: tests the selectors, and works out key and values.

use weir_expr::{Dialect, Event, Expr, Key, Section, Selector, Site, Time, Value, pack};

use super::{FakeSite, Rig};
use crate::Env;
use crate::wit::{self, Batch, DefaultKey, InputKind, Marks, Place, Span};

pub(super) struct Feed {
    /// For each selector of the needs, its alternatives and whether late events always meet it.
    selectors: Vec<(Vec<Selector>, bool)>,
    /// An `on` that no selector stands for.
    narrowing: Option<Vec<Selector>>,
    /// The parts of `by`, and whether it is a list.
    by: Option<(Vec<Expr>, bool)>,
    default_key: DefaultKey,
    values: Vec<Expr>,
    accepts_late: bool,
}

fn selector(text: &str) -> Selector {
    Selector::parse(text, Dialect::RULE).expect("a selector")
}

fn expression(text: &str) -> Expr {
    Expr::parse(text, Dialect::RULE).expect("an expression")
}

fn each<T>(texts: &Value, parse: fn(&str) -> T) -> Vec<T> {
    texts
        .as_list()
        .unwrap_or(std::slice::from_ref(texts))
        .iter()
        .map(|text| parse(&text.to_string()))
        .collect()
}

impl Feed {
    pub fn new(
        rig: &Rig,
        selectors: &[wit::Selector],
        default_key: DefaultKey,
        values: &[String],
        accepts_late: bool,
    ) -> Self {
        let on = rig.on.as_ref().map(|on| each(on, selector));
        let alternatives = |wanted: &wit::Selector| match (&wanted.text, &on) {
            (None, Some(on)) => on.clone(),
            (text, _) => vec![selector(text.as_deref().unwrap_or("*"))],
        };
        Self {
            narrowing: on.clone().filter(|_| selectors.iter().all(|wanted| wanted.text.is_some())),
            selectors: selectors
                .iter()
                .map(|wanted| (alternatives(wanted), wanted.even_late))
                .collect(),
            by: rig.by.as_ref().map(|by| (each(by, expression), by.as_list().is_some())),
            default_key,
            values: values.iter().map(|text| expression(text)).collect(),
            accepts_late: rig.setup.accepts_late.unwrap_or(accepts_late),
        }
    }

    /// Adds an event to a batch if it meets a selector and has a key.
    pub fn add(&self, batch: &mut Batch, event: &Event, mut marks: Marks, site: &FakeSite) {
        let env = Env { host: site, place: Place::Deadline(seen_through(event).micros()) };
        let (scope, derived) = (env.scope(event), event.rule().is_some());
        let meets = |alternatives: &[Selector]| {
            let mut typed =
                alternatives.iter().filter(|selector| selector.kind.matches(&event.kind, derived));
            typed.any(|selector| {
                selector.condition.as_ref().is_none_or(|condition| condition.holds(&scope))
            })
        };
        let ignored = marks.contains(Marks::LATE) && !self.accepts_late;
        let bits = self
            .selectors
            .iter()
            .map(|(alternatives, even_late)| (*even_late || !ignored) && meets(alternatives));
        let selectors = bits.rev().fold(0, |bits, met| bits << 1 | u64::from(met));

        let thing = Value::from(event.subject.as_ref().unwrap_or(&event.source).clone());
        let key = match &self.by {
            Some((parts, true)) => parts.iter().map(|part| part.eval(&scope)).collect(),
            Some((parts, false)) => parts[0].eval(&scope),
            None => self.default_key(event, &thing),
        };
        let keyless =
            key.is_null() || key.as_list().is_some_and(|parts| parts.iter().any(Value::is_null));
        if selectors == 0 || keyless || self.narrowing.as_deref().is_some_and(|on| !meets(on)) {
            return;
        }
        marks.set(Marks::DERIVED, derived);
        let reports = site.attribute(Section::Devices, &event.source, "reports");
        marks.set(Marks::ALARM, !derived && reports.as_str() == Some("alarms"));
        let values: Vec<_> = self.values.iter().map(|value| value.eval(&scope)).collect();
        let input = wit::Input {
            marks,
            selectors,
            key: append(batch, &pack::value_bytes(&key)),
            thing: append(batch, &pack::value_bytes(&thing)),
            ..input(batch, InputKind::Event, event, &values)
        };
        batch.inputs.push(input);
    }

    fn default_key(&self, event: &Event, thing: &Value) -> Value {
        match self.default_key {
            DefaultKey::All => Key::all().value(),
            DefaultKey::Thing => thing.clone(),
            DefaultKey::Source => event.source.clone().into(),
            DefaultKey::Subject => event.subject.clone().into(),
            DefaultKey::Zone => event.zone.clone().into(),
            DefaultKey::TypeAndThing => vec![event.kind.clone().into(), thing.clone()].into(),
        }
    }
}

/// Contexts change after the inputs of their time.
pub(super) fn seen_through(event: &Event) -> Time {
    if event.rule().is_some() { event.time } else { event.time - weir_expr::Duration::TICK }
}

pub(super) fn batch(through: Time) -> Batch {
    Batch { inputs: Vec::new(), bytes: Vec::new(), through: through.micros(), extras: Vec::new() }
}

/// An input without a key, whose bytes are added to the batch.
pub(super) fn input(
    batch: &mut Batch,
    kind: InputKind,
    event: &Event,
    values: &[Value],
) -> wit::Input {
    let none = append(batch, &[]);
    wit::Input {
        kind,
        marks: Marks::empty(),
        time: event.time.micros(),
        selectors: 0,
        key: none,
        thing: none,
        values: append(batch, &values.iter().flat_map(pack::value_bytes).collect::<Vec<_>>()),
        event: append(batch, &pack::event_bytes(event)),
    }
}

fn append(batch: &mut Batch, bytes: &[u8]) -> Span {
    let span = Span { start: batch.bytes.len() as u32, len: bytes.len() as u32 };
    batch.bytes.extend(bytes);
    span
}
