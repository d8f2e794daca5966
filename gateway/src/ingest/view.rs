//! What a source's expressions see of a message, and the drafts that its templates make of that.

use weir_expr::{Field, Fields, Named, Scope, Site};

use super::Draft;
use crate::config::{EventShape, SiteModel, Source};
use crate::model::{Map, Message, Text, Value};

/// One element of a message.
#[derive(Clone, Copy)]
pub(super) struct View<'a> {
    pub source: &'a Source,
    pub site: &'a SiteModel,
    pub message: &'a Message,
    pub captures: &'a [(&'a Text, &'a str)],
    /// With a decoder, one of its events.
    pub payload: &'a Value,
    /// The whole payload, unless the source has `each`. With a decoder, the event's data.
    pub element: &'a Value,
    pub key: Option<&'a Text>,
    pub recalled: Option<&'a Value>,
    /// The values of the source's `let`, as far as they are known.
    pub lets: &'a [Value],
}

impl<'a> View<'a> {
    /// Of a message whose payload has not been read.
    pub fn unread(
        source: &'a Source,
        site: &'a SiteModel,
        message: &'a Message,
        captures: &'a [(&'a Text, &'a str)],
    ) -> Self {
        let (payload, element) = (&Value::Null, &Value::Null);
        Self {
            source,
            site,
            message,
            captures,
            payload,
            element,
            key: None,
            recalled: None,
            lets: &[],
        }
    }

    /// The event of the source's shape at `index`, if the element has one.
    pub fn draft(&self, index: usize) -> Option<Draft> {
        let (source, shape) = (self.source, &self.source.events[index]);
        if shape.when.as_ref().is_some_and(|when| !when.holds(self)) {
            return None;
        }
        let data = match &shape.reading {
            Some(reading) => Map::from_iter([("value", reading.fill(self).as_number()?)]).into(),
            None => self.data(Some(shape)),
        };
        let mut draft = Draft::default();
        (draft.timezone, draft.alarm) = (source.timezone.clone(), source.alarms);
        draft.set_field(Field::Data, data);
        for (name, text) in self.captures {
            if let Some(field) = Field::named(name).filter(|field| *field != Field::Data) {
                draft.set_field(field, (*text).into());
            }
        }
        let sets = |field: &Field| shape.fields.iter().any(|(own, _)| own == field);
        let shared = source.fields.iter().filter(|(field, _)| !sets(field));
        for (field, template) in shared.chain(&shape.fields) {
            if *field != Field::Data {
                draft.set_field(*field, template.fill(self));
            }
        }
        // With one id for all, each event of a message would be a duplicate of the first.
        if source.events.len() > 1
            && !sets(&Field::Id)
            && let Some(id) = draft.field(Field::Id).to_text().filter(|id| !id.is_empty())
        {
            draft.set_field(Field::Id, format!("{id}/{}", index + 1).into());
        }
        let part = shape.part.as_ref().and_then(|part| part.fill(self).to_text());
        draft.part = part.filter(|part| !part.is_empty());
        Some(draft)
    }

    /// The `data` of a shape, or else of the source, without what is null; or else the element.
    pub fn data(&self, shape: Option<&EventShape>) -> Value {
        let mut fields = shape.into_iter().flat_map(|own| &own.fields).chain(&self.source.fields);
        let template = fields.find(|(field, _)| *field == Field::Data);
        match template.map(|(_, template)| template.fill(self)) {
            Some(Value::Map(data)) if data.iter().any(|(_, value)| value.is_null()) => {
                let entries = std::sync::Arc::unwrap_or_clone(data).into_iter();
                entries.filter(|(_, value)| !value.is_null()).collect::<Map>().into()
            }
            Some(data) => data,
            None if self.element.is_null() => Map::from_iter([("value", Value::Null)]).into(),
            None => self.element.clone(),
        }
    }

    fn entry(&self, name: &str) -> Option<&Value> {
        let mut lets = self.source.lets.iter().zip(self.lets);
        let own = lets.find(|((known, _), _)| known == name).map(|(_, value)| value);
        own.or_else(|| match self.element.as_map() {
            Some(entries) => entries.get(name),
            // What is no object has the one entry `value`.
            None => (name == "value").then_some(self.element),
        })
        .or_else(|| {
            let is_part = self.source.each.is_some() || self.source.decoder.is_some();
            self.payload.as_map().filter(|_| is_part)?.get(name)
        })
    }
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
        Some(Named::Value(match (captured, name, self.key, self.recalled) {
            (Some((_, text)), ..) => (*text).into(),
            (_, "payload", ..) => self.payload.clone(),
            (_, "topic", ..) => self.message.topic.clone().into(),
            (_, "key", Some(key), _) => key.clone().into(),
            (_, "recalled", _, Some(recalled)) => recalled.clone(),
            _ => self.entry(name)?.clone(),
        }))
    }

    fn now(&self) -> Value {
        self.message.received.into()
    }
}
