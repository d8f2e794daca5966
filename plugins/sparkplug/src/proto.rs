//! The parts of Sparkplug B's protobuf messages that are read or written.

use prost::{Message, Oneof};

/// Metrics stay bytes until their turn, so that a bad one costs only itself.
#[derive(Clone, PartialEq, Message)]
pub struct Payload {
    #[prost(uint64, optional, tag = "1")]
    pub timestamp: Option<u64>,
    #[prost(bytes = "vec", repeated, tag = "2")]
    pub metrics: Vec<Vec<u8>>,
    #[prost(uint64, optional, tag = "3")]
    pub seq: Option<u64>,
    #[prost(string, optional, tag = "4")]
    pub uuid: Option<String>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Metric {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(uint64, optional, tag = "2")]
    pub alias: Option<u64>,
    #[prost(uint64, optional, tag = "3")]
    pub timestamp: Option<u64>,
    #[prost(uint32, tag = "4")]
    pub datatype: u32,
    #[prost(bool, tag = "5")]
    pub is_historical: bool,
    #[prost(bool, tag = "7")]
    pub is_null: bool,
    #[prost(message, optional, tag = "9")]
    pub properties: Option<Properties>,
    #[prost(oneof = "Wire", tags = "10, 11, 12, 13, 14, 15, 16, 18")]
    pub value: Option<Wire>,
}

/// A value as it travels. Only the datatype says what it means.
#[derive(Clone, PartialEq, Oneof)]
pub enum Wire {
    #[prost(uint32, tag = "10")]
    Int(u32),
    #[prost(uint64, tag = "11")]
    Long(u64),
    #[prost(float, tag = "12")]
    Float(f32),
    #[prost(double, tag = "13")]
    Double(f64),
    #[prost(bool, tag = "14")]
    Boolean(bool),
    #[prost(bytes, tag = "15")]
    Text(Vec<u8>),
    #[prost(bytes, tag = "16")]
    Bytes(Vec<u8>),
    #[prost(message, tag = "18")]
    Template(Template),
}

#[derive(Clone, PartialEq, Message)]
pub struct Template {
    #[prost(bytes = "vec", repeated, tag = "2")]
    pub metrics: Vec<Vec<u8>>,
    #[prost(bool, tag = "5")]
    pub is_definition: bool,
}

/// Texts are bytes, since a PLC may write the `°` of a unit in Latin-1.
#[derive(Clone, PartialEq, Message)]
pub struct Properties {
    #[prost(bytes = "vec", repeated, tag = "1")]
    pub keys: Vec<Vec<u8>>,
    #[prost(message, repeated, tag = "2")]
    pub values: Vec<Property>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Property {
    #[prost(uint32, optional, tag = "3")]
    pub int: Option<u32>,
    #[prost(bytes = "vec", optional, tag = "8")]
    pub text: Option<Vec<u8>>,
}

impl Metric {
    pub fn property(&self, key: &str) -> Option<&Property> {
        let Properties { keys, values } = self.properties.as_ref()?;
        values.get(keys.iter().position(|known| known.eq_ignore_ascii_case(key.as_bytes()))?)
    }
}
