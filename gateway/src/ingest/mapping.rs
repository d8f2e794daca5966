//! Applies a source's mapping to a message.

use smallvec::SmallVec;
use weir_expr::{Field, Number};

use super::Draft;
use super::memory::{Digest, Memory};
use super::payload::Decoded;
use super::view::View;
use crate::config::Source;
use crate::model::{Duration, Map, Text, Value};

/// Each item of `each` may search any object of the payload, and copy any text. This bounds the
/// items times the largest of those.
const MAX_WORK: usize = 1 << 26;

/// Adds the drafts that a source makes of a message.
pub(super) fn apply(
    unread: View,
    decoded: &mut Decoded,
    memory: &mut Memory,
    drafts: &mut Vec<Result<Draft, String>>,
) -> Result<(), String> {
    let View { source, message, .. } = unread;
    let Some(mut payload) = decoded.as_format(source.format)? else { return Ok(()) };
    if source.decimal_comma || !source.missing.is_empty() {
        payload = clean(&payload, source);
    }
    let whole = View { payload: &payload, element: &payload, ..unread };
    let Some(each) = &source.each else { return take(whole, memory, drafts) };
    let refuse_excess = |items: usize| {
        // Most messages are too short for their payload to be worth measuring.
        let fits = |width: usize| items.saturating_mul(width) <= MAX_WORK;
        if fits(message.payload.len()) || fits(widest(&payload)) {
            return Ok(());
        }
        Err(format!("`{each}` has {items} items, too many beside so large an object or text"))
    };
    match each.eval(&whole) {
        Value::Null => Ok(()),
        Value::List(items) => {
            refuse_excess(items.len())?;
            items.iter().try_for_each(|element| take(View { element, ..whole }, memory, drafts))
        }
        Value::Map(entries) => {
            refuse_excess(entries.len())?;
            entries.iter().try_for_each(|(key, element)| {
                take(View { element, key: Some(key), ..whole }, memory, drafts)
            })
        }
        _ => Err(format!("`{each}` is neither a list nor an object")),
    }
}

/// The most entries of an object, or bytes of a text, at any depth.
fn widest(value: &Value) -> usize {
    match value {
        Value::Text(text) => text.len(),
        Value::Bytes(bytes) => bytes.len(),
        Value::List(items) => items.iter().map(widest).max().unwrap_or(0),
        Value::Map(map) => map.iter().map(|(_, entry)| widest(entry)).fold(map.len(), usize::max),
        _ => 0,
    }
}

/// Adds the drafts of one element.
fn take(
    view: View,
    memory: &mut Memory,
    drafts: &mut Vec<Result<Draft, String>>,
) -> Result<(), String> {
    let View { source, message, .. } = view;
    let recalled = source.recall.as_ref().map(|name| {
        Value::from(
            name.fill(&view).to_text().and_then(|name| memory.recall(source, &name, message)),
        )
    });
    let view = View { recalled: recalled.as_ref(), ..view };
    let lets = lets(view);
    let view = View { lets: &lets, ..view };

    // The last value is tracked whether or not this message may make an event.
    let changed = source.changed.as_ref().is_none_or(|changed| {
        let slot = Digest::of(source)
            .and(&source.ordinal.to_le_bytes())
            .and(changed.text().as_bytes())
            .and(message.topic.as_bytes())
            .and(view.key.map_or("", Text::as_str).as_bytes());
        memory.differs(slot, &changed.eval(&view))
    });
    if !changed || !source.when.iter().all(|when| when.holds(&view)) {
        return Ok(());
    }
    if let Some(name) = source.remember.as_ref().and_then(|name| name.fill(&view).to_text()) {
        memory.remember(source, &name, &view.data(None))?;
    }
    let old_news = message.retained && !source.retained;
    for (index, shape) in source.events.iter().enumerate() {
        let Some(draft) = view.draft(index) else { continue };
        let repeated = shape.distinct.is_some_and(|span| repeats(&draft, span, view, memory));
        if !repeated && !old_news {
            drafts.push(Ok(draft));
        }
    }
    Ok(())
}

/// The values of a source's `let`.
#[inline]
pub(super) fn lets(view: View) -> SmallVec<[Value; 8]> {
    let mut lets = SmallVec::new();
    for (_, template) in &view.source.lets {
        lets.push(template.fill(&View { lets: &lets, ..view }));
    }
    lets
}

/// Whether a draft says what the last of its type said about the same thing. If not, it is the last.
pub(super) fn repeats(draft: &Draft, span: Duration, view: View, memory: &mut Memory) -> bool {
    let View { source, message, site, .. } = view;
    let digest = |start: Digest, fields: &[Field]| {
        fields.iter().fold(start, |digest, field| digest.and_value(draft.field(*field)))
    };
    let topic = if draft.field(Field::Source).is_null() { message.topic.as_str() } else { "" };
    let thing = digest(Digest::of(source), &[Field::Type, Field::Source, Field::Subject])
        .and(topic.as_bytes())
        .and(draft.part.as_deref().unwrap_or_default().as_bytes());
    let thing = match (&source.decoder, view.key) {
        (Some(_), Some(name)) => thing.and(name.as_bytes()),
        _ => thing,
    };
    let said = digest(Digest::default(), &[Field::Data, Field::Zone, Field::Position]);
    if memory.is_repeat(thing, said, message.received, span) {
        return true;
    }
    if (message.retained && !source.retained) || draft.has_unreadable_time(site) {
        memory.missed(thing);
    } else {
        memory.made(thing, said, message.received);
    }
    false
}

/// Applies `decimal` and `missing` at every depth.
pub(super) fn clean(value: &Value, source: &Source) -> Value {
    let plain = match value {
        Value::List(items) => return items.iter().map(|item| clean(item, source)).collect(),
        Value::Map(entries) => {
            return entries
                .iter()
                .map(|(name, value)| (name.clone(), clean(value, source)))
                .collect::<Map>()
                .into();
        }
        Value::Text(text) if source.decimal_comma && text.contains(',') => {
            Number::parse(&text.replace(',', ".")).map_or_else(|| value.clone(), Value::from)
        }
        _ => value.clone(),
    };
    if source.missing.iter().any(|missing| missing.equals(&plain) || missing == value) {
        Value::Null
    } else {
        plain
    }
}
