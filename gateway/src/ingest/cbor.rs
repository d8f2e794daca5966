//! CBOR as devices write it.

use std::fmt;

use ciborium::de::{Error, from_reader_with_recursion_limit};
use serde::de::{self, EnumAccess, IgnoredAny, MapAccess, SeqAccess, VariantAccess, Visitor};
use serde::{Deserialize, Deserializer};
use weir_expr::{MAX_DEPTH, Number};

use crate::model::{Map, Value};

/// Reads all of `bytes` as one value. Keys become text, and a tag gives way to what it wraps.
pub fn value(mut bytes: &[u8]) -> Result<Value, String> {
    match from_reader_with_recursion_limit(&mut bytes, MAX_DEPTH) {
        Ok(Cbor(value)) if bytes.is_empty() => Ok(value),
        Ok(_) => Err(format!("not CBOR: {} bytes follow its end", bytes.len())),
        Err(Error::Io(_)) => Err("not CBOR: it is cut short".to_owned()),
        Err(Error::Syntax(at)) => Err(format!("not CBOR: byte {} is wrong", at + 1)),
        Err(Error::Semantic(_, message)) => Err(format!("not CBOR: {message}")),
        Err(Error::RecursionLimitExceeded) => {
            Err(format!("it nests deeper than {MAX_DEPTH} levels"))
        }
    }
}

/// `ciborium::Value` sets memory aside by the lengths that a message claims; this does not.
struct Cbor(Value);

impl<'de> Deserialize<'de> for Cbor {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_any(AnyItem).map(Self)
    }
}

struct AnyItem;

macro_rules! visit {
    ($($method:ident($($value:ident: $type:ty)?) => $make:expr;)*) => {$(
        fn $method<E>(self, $($value: $type)?) -> Result<Value, E> {
            Ok($make)
        }
    )*};
}

impl<'de> Visitor<'de> for AnyItem {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a value")
    }

    visit! {
        visit_none() => Value::Null;
        visit_bool(value: bool) => value.into();
        visit_u64(value: u64) => value.into();
        visit_i64(value: i64) => value.into();
        visit_u128(value: u128) => u64::try_from(value).map_or_else(|_| value.to_string().into(), Value::from);
        visit_i128(value: i128) => Number::from_integer(value).map_or_else(|| value.to_string().into(), Value::from);
        visit_f64(value: f64) => as_meant(value).into();
        visit_str(value: &str) => value.into();
        visit_bytes(value: &[u8]) => Value::Bytes(value.into());
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose())
            .map(|item| item.map(|Cbor(value)| value))
            .collect()
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        let named = |(Cbor(key), Cbor(value))| match key {
            Value::List(_) | Value::Map(_) => Err(de::Error::custom("a key is a list or a map")),
            key => Ok((key.to_text().unwrap_or_default(), value)),
        };
        std::iter::from_fn(|| entries.next_entry().transpose())
            .map(|entry| named(entry?))
            .collect::<Result<Map, _>>()
            .map(Value::from)
    }

    /// A tag reaches serde as a variant that holds its number and its content.
    fn visit_enum<A: EnumAccess<'de>>(self, tagged: A) -> Result<Value, A::Error> {
        const DECIMAL_FRACTION: i64 = 4;
        let (IgnoredAny, variant) = tagged.variant()?;
        let parts = variant.tuple_variant(2, Self)?;
        let Some([tag, content]) = parts.as_list() else {
            return Err(de::Error::custom("a tag has no content"));
        };
        Ok(match content.as_list() {
            Some([exponent, digits]) if *tag == DECIMAL_FRACTION.into() => {
                Number::parse(&format!("{digits}e{exponent}")).into()
            }
            _ => content.clone(),
        })
    }
}

/// A sensor that sends 36.6 in single precision does not mean 36.599998474121094.
fn as_meant(value: f64) -> f64 {
    let single = value as f32;
    if value.fract() != 0.0 && f64::from(single) == value {
        single.to_string().parse().unwrap_or(value)
    } else {
        value
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn floats_tags_and_odd_keys_read_as_they_are_meant() {
        let bytes = b"\xd9\xd9\xf7\xbf\x01\xfa\x42\x12\x66\x66\x61t\xc1\x1a\x69\x5a\xff\x00\x61d\xc4\x82\x21\x19\x6a\xb3\x61n\xf9\x7e\x00\xff";
        assert_eq!(
            value(bytes).unwrap().to_string(),
            r#"{"1":36.6,"t":1767571200,"d":273.15,"n":null}"#
        );
    }

    #[test]
    fn a_claimed_length_costs_nothing() {
        for head in [0x5b, 0x7b, 0x9b, 0xbb] {
            assert_eq!(
                value(&[head, 0x0f, 255, 255, 255, 255, 255, 255, 255]).unwrap_err(),
                "not CBOR: it is cut short"
            );
        }
    }

    #[test]
    fn nesting_stops_at_the_limit() {
        let nested = |head: u8, depth| value(&[vec![head; depth], vec![0]].concat());
        assert_eq!(nested(0x81, 64).unwrap().depth(), 64);
        for (head, depth) in [(0x81, 65), (0x81, 500_000), (0xc6, 500_000)] {
            assert!(nested(head, depth).unwrap_err().contains("deeper than 64"));
        }
    }
}
