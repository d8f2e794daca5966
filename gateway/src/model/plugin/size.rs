//! Roughly how much memory the things take that are kept for rules, so that limits can be in bytes.
//!
//! What is shared counts each time, so a size depends on the content alone.

use super::Report;
use crate::model::{Event, Map, Text, Value};

/// That of an event.
#[inline]
pub fn of_event(Event { id, kind, source, subject, zone, causes, data, .. }: &Event) -> usize {
    size_of::<Event>()
        + behind(id)
        + behind(kind)
        + behind(source)
        + subject.as_ref().map_or(0, behind)
        + zone.as_ref().map_or(0, behind)
        + causes.iter().map(|id| size_of::<Text>() + behind(id)).sum::<usize>()
        + of_map(data)
}

/// That of a report.
pub fn of_report(report: &Report) -> usize {
    let Report { causes, events, values, fields, own_events, own_contexts, .. } = report;
    let bound = events.iter().map(|(_, binding)| binding).chain(&report.current);
    let events = causes.iter().chain(bound.map(|binding| &binding.event));
    let maps = own_events.iter().flat_map(|own| [&own.fields, &own.data]).chain([values, fields]);
    size_of::<Report>()
        + report.key.as_bytes().len()
        + size_of_val(own_events.as_slice())
        + events.map(|event| of_event(event)).sum::<usize>()
        + maps.map(of_map).sum::<usize>()
        + own_contexts.iter().map(|own| of_value(&own.key) + of_value(&own.value)).sum::<usize>()
}

/// That of an object's entries.
#[inline]
pub fn of_map(map: &Map) -> usize {
    map.iter().map(|(name, value)| size_of::<Text>() + behind(name) + of_value(value)).sum()
}

/// That of a value.
pub fn of_value(value: &Value) -> usize {
    let held = match value {
        Value::Text(text) => behind(text),
        Value::Bytes(bytes) => bytes.len(),
        Value::List(items) => items.iter().map(of_value).sum(),
        Value::Map(map) => of_map(map),
        _ => 0,
    };
    size_of::<Value>() + held
}

#[inline]
fn behind(text: &Text) -> usize {
    if text.len() < size_of::<Text>() { 0 } else { text.len() }
}
