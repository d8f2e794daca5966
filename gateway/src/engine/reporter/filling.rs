//! From a report to the fields and data of its outputs.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use weir_expr::{Field, Fields, Scope, Template};

use super::Reporter;
use crate::config::Outputs;
use crate::engine::alerts::AskedKey;
use crate::engine::slice::Shared;
use crate::engine::template_scope::TemplateScope;
use crate::model::plugin::{Report, saving, size};
use crate::model::{Event, Key, Map, Origin, Position, StreamPlace, Text, Time, Value};

/// Of more causes than this, an output lists the first and the last half.
const MOST_CAUSES: usize = 64;

/// An output but for its type and id, with the events that its causes name.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Blank {
    pub event: Event,
    #[serde(with = "saving::causes")]
    pub causes: Arc<[Arc<Event>]>,
}

impl Blank {
    /// The same fields and data at another time, for another reason.
    pub fn again(&self, time: Time, cause: Option<&Arc<Event>>) -> Self {
        let ids = cause.iter().map(|cause| cause.id.clone()).collect();
        let event =
            Event { time, causes: ids, causes_omitted: 0, uncertain: false, ..self.event.clone() };
        Self { event, causes: cause.cloned().into_iter().collect() }
    }
}

/// A report with its templates filled in.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Filled {
    pub blank: Blank,
    /// The values of the rule's `data`.
    pub data: Map,
    /// Those of its `subject` and `zone`, if it has them.
    pub fields: Map,
    pub context: Option<FilledContext>,
    pub message: Option<Text>,
    pub asked: Vec<AskedKey>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct FilledContext {
    pub name: Text,
    pub key: Value,
    pub value: Value,
    pub otherwise: Option<Value>,
}

impl Filled {
    /// Roughly how much memory it takes under its key.
    pub fn size(key: &Key, filled: &Arc<Self>) -> usize {
        let Self { blank, data, fields, context, message, asked } = &**filled;
        let values =
            context.iter().flat_map(|it| [&it.key, &it.value].into_iter().chain(&it.otherwise));
        let keys = asked.iter().map(|(_, key)| key).chain([key]);
        size::of_event(&blank.event)
            + size::of_map(data)
            + size::of_map(fields)
            + values.map(size::of_value).sum::<usize>()
            + message.as_ref().map_or(0, |message| message.len())
            + keys.map(|key| key.as_bytes().len()).sum::<usize>()
    }
}

impl Reporter {
    /// The fields of a report: those of the latest cause that has each, and then the plugin's.
    pub(super) fn blank(&self, report: &Report, shared: &Shared) -> Blank {
        let latest = || report.causes.iter().rev();
        let (head, tail) = report.causes.split_at(report.causes.len().min(MOST_CAUSES / 2));
        let (middle, tail) = tail.split_at(tail.len().saturating_sub(MOST_CAUSES / 2));
        let causes = if middle.is_empty() {
            report.causes.clone()
        } else {
            head.iter().chain(tail).cloned().collect()
        };
        let mut event = Event {
            time: report.time,
            source: latest()
                .map(|cause| &cause.source)
                .find(|source| **source != shared.own_source)
                .unwrap_or(&shared.own_source)
                .clone(),
            subject: latest().find_map(|cause| cause.subject.clone()),
            zone: latest().find_map(|cause| cause.zone.clone()),
            position: latest().find_map(|cause| cause.position),
            causes: causes.iter().map(|cause| cause.id.clone()).collect(),
            causes_omitted: report.causes_omitted.saturating_add(middle.len() as u64),
            uncertain: is_uncertain(report, shared),
            origin: Origin::Rule { gateway: shared.gateway.clone(), rule: self.name.clone() },
            ..Event::default()
        };
        set_fields(&mut event, &report.fields, shared);
        Blank { event, causes }
    }

    pub(super) fn fill(
        &self,
        report: &Report,
        plain: &Blank,
        place: StreamPlace,
        shared: &Shared,
    ) -> Filled {
        let mut blank = plain.clone();
        for own in &report.own_events {
            set_fields(&mut blank.event, &own.fields, shared);
            blank.event.kind = own.kind.clone();
            blank.event.data = merged(&blank.event.data, &own.data);
        }
        let current: &dyn Fields = match (&report.current, report.causes.last()) {
            (Some(current), _) => current,
            (None, Some(cause)) if report.own_events.is_empty() => &**cause,
            (None, _) => &blank.event,
        };
        let scope: &dyn Scope =
            &TemplateScope { shared, report, current, names: &self.names, place };
        let Outputs { data, subject, zone, context, alert, .. } = &self.outputs;
        let fill = |template: &Template| template.fill(scope);
        let data: Map =
            data.iter().map(|(name, template)| (name.clone(), fill(template))).collect();
        let fields: Map = [("subject", subject), ("zone", zone)]
            .into_iter()
            .filter_map(|(name, template)| Some((name, fill(template.as_ref()?))))
            .collect();
        let message = alert.as_ref().map(|alert| {
            alert
                .message
                .as_ref()
                .and_then(|message| fill(message).to_text())
                .unwrap_or_else(|| self.name.clone())
        });
        let asked = self.outputs.unless().iter().filter_map(|unless| {
            let key = Some(fill(unless.key.as_ref()?)).filter(|key| !key.is_null())?;
            Some((unless.rule.clone(), Key::new(&key)))
        });
        let asked = asked.collect();
        let context = context.as_ref().and_then(|context| {
            // A key that comes out null names no value.
            let key = context
                .key
                .as_ref()
                .map_or(Some(Value::Null), |key| Some(fill(key)).filter(|key| !key.is_null()))?;
            Some(FilledContext {
                name: context.name.clone(),
                key,
                value: fill(&context.value),
                otherwise: context.otherwise.as_ref().map(fill),
            })
        });
        set_fields(&mut blank.event, &fields, shared);
        blank.event.data = merged(&blank.event.data, &data);
        Filled { blank, data, fields, context, message, asked }
    }
}

/// What a deadline reports rests on nothing more having come, and a child may not have been heard.
pub(super) fn is_uncertain(report: &Report, shared: &Shared) -> bool {
    let is_at_deadline = || report.causes.last().is_none_or(|cause| cause.time < report.time);
    report.uncertain || (report.time >= shared.vouched && is_at_deadline())
}

/// Sets `source`, `subject`, `zone` or `position`. Null takes one away.
pub(super) fn set_fields(event: &mut Event, fields: &Map, shared: &Shared) {
    for (name, value) in fields.iter() {
        let text = || value.to_text().filter(|text| !text.is_empty());
        match Field::named(name) {
            Some(Field::Source) => {
                event.source = text().unwrap_or_else(|| shared.own_source.clone())
            }
            Some(Field::Subject) => event.subject = text(),
            Some(Field::Zone) => event.zone = text(),
            Some(Field::Position) => event.position = Position::from_value(value),
            _ => {}
        }
    }
}

/// The entries of both. Where they share a name, `over` wins.
pub(super) fn merged(under: &Map, over: &Map) -> Map {
    under.iter().chain(over.iter()).map(|(name, value)| (name.clone(), value.clone())).collect()
}
