//! The discovery messages of one gateway, and their topics.

use bytes::Bytes;
use serde_json::{Value as Json, json};
use xxhash_rust::xxh3::xxh3_64;

use super::summary::OWN;
use crate::daemon::announcer::context_slot;
use crate::daemon::levels::{levels, topic_of};
use crate::model::{Event, Text, topic};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// How many characters of a device's text go into a name or an id.
const LONGEST_NAME: usize = 100;

// An empty message, which removes a retained one, defines no `value_json`.
const AVAILABILITY: &str =
    "{{ 'online' if value_json is defined and value_json.state != 'offline' else 'offline' }}";
const SUMMARY: &str = "{{ value_json.state if value_json is defined else None }}";
/// Home Assistant refuses a state of more than 255 characters.
const VALUE: &str =
    "{{ (value_json.data.value | string)[:255] if value_json is defined else None }}";

/// What a context's value is to Home Assistant.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Flag,
    Number,
    Text,
}

impl Kind {
    /// Null is an unknown value of the kind before.
    pub fn of(context: &Event) -> Self {
        let mut values = ["value", "previous"].into_iter().filter_map(|it| context.data.get(it));
        match json!(values.find(|value| !value.is_null())) {
            Json::Bool(_) => Self::Flag,
            Json::Number(_) => Self::Number,
            _ => Self::Text,
        }
    }
}

pub struct Showcase {
    prefix: Text,
    gateway: Text,
    own_prefix: String,
}

impl Showcase {
    pub fn new(prefix: Text, gateway: &Text) -> Self {
        Self { prefix, gateway: gateway.clone(), own_prefix: topic::prefix(gateway) }
    }

    /// Where the state of a rule's binary sensor is.
    pub fn summary_topic(&self, rule: &Text) -> Text {
        topic_of(&self.own_prefix, "summary", rule, None)
    }

    /// Where the value of a context's event is.
    pub fn state_topic(&self, context: &Event) -> Text {
        let (name, key) = context_slot(context);
        topic_of(&self.own_prefix, "context", name, key.as_ref())
    }

    pub fn rule_topic(&self, rule: &Text) -> Text {
        self.discovery_topic("binary_sensor", &levels(&[rule])[1..])
    }

    pub fn value_topic(&self, state_topic: &str, kind: Kind) -> Text {
        let component = if kind == Kind::Flag { "binary_sensor" } else { "sensor" };
        self.discovery_topic(component, &state_topic[self.own_prefix.len()..])
    }

    /// The entity of a rule's alerts.
    pub fn rule(&self, rule: &Text) -> Bytes {
        let state = self.summary_topic(rule);
        let mut entity = self.entity(if rule == OWN { "Gateway" } else { rule }, &state);
        entity["device_class"] = json!("problem");
        entity["value_template"] = json!(SUMMARY);
        entity["json_attributes_topic"] = json!(state);
        if rule == OWN {
            entity["entity_category"] = json!("diagnostic");
        }
        entity.to_string().into()
    }

    /// The entity of one value of a context.
    pub fn value(&self, context: &Event, kind: Kind) -> Bytes {
        let (name, key) = context_slot(context);
        let parts = [name.to_owned()].into_iter().chain(key.iter().flat_map(|key| key.parts()));
        let name = parts.collect::<Vec<_>>().join(", ");
        let mut entity = self.entity(&name, &self.state_topic(context));
        entity["value_template"] = json!(VALUE);
        match kind {
            Kind::Flag => {
                entity["payload_on"] = json!("True");
                entity["payload_off"] = json!("False");
            }
            Kind::Number => entity["state_class"] = json!("measurement"),
            Kind::Text => {}
        }
        entity.to_string().into()
    }

    fn entity(&self, name: &str, state_topic: &str) -> Json {
        json!({
            "name": name.chars().take(LONGEST_NAME).collect::<String>(),
            "unique_id": state_topic,
            "state_topic": state_topic,
            "qos": 1,
            "availability_topic": format!("{}status", self.own_prefix),
            "availability_template": AVAILABILITY,
            "device": {
                "identifiers": [topic::own_source(&self.gateway)],
                "name": format!("Weir {}", self.gateway),
                "model": "Weir gateway",
                "sw_version": VERSION,
            },
            "origin": { "name": "Weir", "sw_version": VERSION },
        })
    }

    fn discovery_topic(&self, component: &str, object: &str) -> Text {
        format!("{}/{component}/weir_{}/{}/config", self.prefix, id(&self.gateway), id(object))
            .into()
    }
}

/// Only letters, digits, `_` and `-` are allowed. A hash keeps apart those that had to change.
fn id(text: &str) -> String {
    let allowed = |char: char| if char.is_ascii_alphanumeric() || char == '-' { char } else { '_' };
    let plain: String = text.chars().take(LONGEST_NAME).map(allowed).collect();
    if plain == text { plain } else { format!("{plain}_{:016x}", xxh3_64(text.as_bytes())) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_makes_an_id_of_its_own_that_home_assistant_allows() {
        let long = "x".repeat(500);
        let texts = ["left-open_2", "a/b", "a.b", "a_b", "Küche", &long, &long[1..]];
        let ids = std::collections::BTreeSet::from(texts.map(id));
        assert!(ids.len() == texts.len() && ids.contains("left-open_2"));
        let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"_-".contains(&byte);
        assert!(ids.iter().all(|id| id.len() < 120 && id.bytes().all(is_allowed)));
    }
}
