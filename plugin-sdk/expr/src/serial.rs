//! Serde for this crate's types: the public form in JSON, and an exact one in binary formats.

use std::fmt;

use serde::de::{self, MapAccess, SeqAccess, Visitor};
use serde::ser::SerializeMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{Duration, Event, Map, Origin, Text, Time, Value, pack};

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        if out.is_human_readable() {
            out.collect_str(self)
        } else {
            out.serialize_i64(self.micros())
        }
    }
}

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        if !input.is_human_readable() {
            return i64::deserialize(input).map(Self::from_micros);
        }
        Text::deserialize(input)?
            .parse::<jiff::Timestamp>()
            .map(Self::from)
            .map_err(de::Error::custom)
    }
}

/// In JSON a duration is text such as `"1h30m"`, as in a configuration.
impl Serialize for Duration {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        if out.is_human_readable() {
            out.collect_str(self)
        } else {
            out.serialize_i64(self.micros())
        }
    }
}

impl<'de> Deserialize<'de> for Duration {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        if !input.is_human_readable() {
            return i64::deserialize(input).map(Self::from_micros);
        }
        input.deserialize_any(AnyValue)?.to_string().parse().map_err(de::Error::custom)
    }
}

impl Serialize for Map {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_map(self.iter())
    }
}

impl<'de> Deserialize<'de> for Map {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        match input.deserialize_map(AnyValue)? {
            Value::Map(map) => Ok(std::sync::Arc::unwrap_or_clone(map)),
            _ => Err(de::Error::custom("expected an object")),
        }
    }
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        if !out.is_human_readable() {
            return out.serialize_bytes(&pack::value_bytes(self));
        }
        match self {
            Self::Null => out.serialize_unit(),
            Self::Bool(value) => out.serialize_bool(*value),
            Self::Number(number) => match number.as_integer() {
                Some(negative @ ..0) => out.serialize_i64(negative as i64),
                Some(integer) => out.serialize_u64(integer as u64),
                None => out.serialize_f64(number.as_f64()),
            },
            Self::Text(text) => out.serialize_str(text),
            Self::Duration(duration) => Self::from(duration.secs()).serialize(out),
            Self::Time(_) | Self::Bytes(_) => out.collect_str(self),
            Self::List(items) => out.collect_seq(items.iter()),
            Self::Map(map) => map.serialize(out),
        }
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        if input.is_human_readable() {
            input.deserialize_any(AnyValue)
        } else {
            input.deserialize_bytes(Unpack(pack::read_value))
        }
    }
}

impl Serialize for Event {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        if !out.is_human_readable() {
            return out.serialize_bytes(&pack::event_bytes(self));
        }
        let mut map = out.serialize_map(None)?;
        map.serialize_entry("id", &self.id)?;
        map.serialize_entry("type", &self.kind)?;
        map.serialize_entry("time", &self.time)?;
        map.serialize_entry("source", &self.source)?;
        let optional = [
            ("subject", Value::from(self.subject.clone())),
            ("zone", self.zone.clone().into()),
            ("position", self.position.into()),
            ("late", self.late.then_some(true).into()),
            ("uncertain", self.uncertain.then_some(true).into()),
        ];
        for (name, value) in optional.iter().filter(|(_, value)| !value.is_null()) {
            map.serialize_entry(name, value)?;
        }
        if let Origin::Rule { gateway, rule } = &self.origin {
            map.serialize_entry("rule", rule)?;
            map.serialize_entry("gateway", gateway)?;
        }
        map.serialize_entry("data", &self.data)?;
        map.serialize_entry("causes", &self.causes)?;
        if self.causes_omitted > 0 {
            map.serialize_entry("causes_omitted", &self.causes_omitted)?;
        }
        map.end()
    }
}

/// Reads the binary form only. Reading events as devices send them is the gateway's job.
impl<'de> Deserialize<'de> for Event {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_bytes(Unpack(pack::read_event))
    }
}

struct Unpack<T>(fn(&[u8]) -> Result<T, pack::Malformed>);

impl<T> Visitor<'_> for Unpack<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("packed bytes")
    }

    fn visit_bytes<E: de::Error>(self, bytes: &[u8]) -> Result<T, E> {
        self.0(bytes).map_err(E::custom)
    }
}

struct AnyValue;

macro_rules! visit_plain {
    ($($method:ident: $type:ty),*) => {$(
        fn $method<E>(self, value: $type) -> Result<Value, E> {
            Ok(value.into())
        }
    )*};
}

impl<'de> Visitor<'de> for AnyValue {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a value")
    }

    visit_plain!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str);

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        std::iter::from_fn(|| items.next_element::<Value>().transpose()).collect()
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        std::iter::from_fn(|| entries.next_entry::<Text, Value>().transpose())
            .collect::<Result<Map, _>>()
            .map(Value::from)
    }
}
