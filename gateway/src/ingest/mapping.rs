//! Applies a source's mapping to a message.

use weir_expr::{Field, Fields, Named, Number, Scope, Site};

use super::{Draft, payload};
use crate::config::{SiteModel, Source};
use crate::model::{Map, Message, Recent, Text, Value};

/// For `changed`: the last value by source, topic and entry.
pub(super) type LastValues = Recent<(Text, Text, Option<Text>), Value>;

/// Adds the drafts that `source` makes of a message.
pub(super) fn apply(
    source: &Source,
    message: &Message,
    captures: &[(&Text, &str)],
    site: &SiteModel,
    last_values: &mut LastValues,
    drafts: &mut Vec<Result<Draft, String>>,
) -> Result<(), String> {
    let Some(mut payload) = payload::decode(&message.payload, source.format)? else {
        return Ok(());
    };
    if source.decimal_comma || !source.missing.is_empty() {
        payload = clean(&payload, source);
    }
    let whole = View {
        site,
        topic: &message.topic,
        captures,
        payload: &payload,
        element: &payload,
        key: None,
    };
    let mut take = |view: View| {
        // The last value is tracked whether or not this message may make an event.
        let changed = source
            .changed
            .as_ref()
            .is_none_or(|changed| view.differs(changed.eval(&view), source, last_values));
        if changed
            && (source.retained || !message.retained)
            && source.when.as_ref().is_none_or(|when| when.holds(&view))
        {
            drafts.push(Ok(view.draft(source)));
        }
    };
    match source.each.as_ref().map(|each| (each, each.eval(&whole))) {
        None => take(whole),
        Some((_, Value::Null)) => {}
        Some((_, Value::List(items))) => {
            items.iter().for_each(|element| take(View { element, ..whole }))
        }
        Some((_, Value::Map(entries))) => entries
            .iter()
            .for_each(|(key, element)| take(View { element, key: Some(key), ..whole })),
        Some((each, _)) => return Err(format!("`{each}` is neither a list nor an object")),
    }
    Ok(())
}

/// Applies `decimal` and `missing` at every depth.
fn clean(value: &Value, source: &Source) -> Value {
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

/// What a source's expressions see of one element of a message.
#[derive(Clone, Copy)]
struct View<'a> {
    site: &'a SiteModel,
    topic: &'a Text,
    captures: &'a [(&'a Text, &'a str)],
    payload: &'a Value,
    /// The whole payload, unless the source has `each`.
    element: &'a Value,
    key: Option<&'a Text>,
}

impl View<'_> {
    /// A message that lacks the value says nothing about it.
    fn differs(&self, value: Value, source: &Source, last_values: &mut LastValues) -> bool {
        let slot = (source.name.clone(), self.topic.clone(), self.key.cloned());
        !value.is_null()
            && last_values.insert(slot, value.clone()).is_some_and(|last| !last.equals(&value))
    }

    fn draft(&self, source: &Source) -> Draft {
        let mut draft = Draft::default();
        (draft.timezone, draft.alarm) = (source.timezone.clone(), source.alarms);
        draft.set_field(
            Field::Data,
            if self.element.is_null() {
                Map::from_iter([("value", Value::Null)]).into()
            } else {
                self.element.clone()
            },
        );
        for (name, text) in self.captures {
            if let Some(field) = Field::named(name).filter(|field| *field != Field::Data) {
                draft.set_field(field, (*text).into());
            }
        }
        for (field, template) in &source.fields {
            let value = match (field, template.fill(self)) {
                (Field::Data, Value::Map(data)) => std::sync::Arc::unwrap_or_clone(data)
                    .into_iter()
                    .filter(|(_, value)| !value.is_null())
                    .collect::<Map>()
                    .into(),
                (_, value) => value,
            };
            draft.set_field(*field, value);
        }
        draft
    }
}

/// What is no object has the one entry `value`.
fn entry<'a>(value: &'a Value, name: &str) -> Option<&'a Value> {
    value.as_map().map_or((name == "value").then_some(value), |map| map.get(name))
}

impl Scope for View<'_> {
    fn site(&self) -> &dyn Site {
        self.site
    }

    fn current(&self) -> Option<&dyn Fields> {
        None
    }

    fn named(&self, name: &str) -> Option<Named<'_>> {
        let captured = self.captures.iter().find(|(capture, _)| *capture == name);
        Some(Named::Value(match (captured, name, self.key) {
            (Some((_, text)), ..) => (*text).into(),
            (_, "payload", _) => self.payload.clone(),
            (_, "topic", _) => self.topic.clone().into(),
            (_, "key", Some(key)) => key.clone().into(),
            _ => entry(self.element, name).or_else(|| self.payload.as_map()?.get(name))?.clone(),
        }))
    }
}
