//! What a value means, given its datatype.

use weir_sdk::{Time, Value, single};

use crate::proto::Wire;

pub const UNKNOWN: u32 = 0;
pub const BOOLEAN: u32 = 11;
pub const DATA_SET: u32 = 16;
pub const TEMPLATE: u32 = 19;

/// None if the value cannot be of this datatype, or is a whole number of an unknown one.
pub fn read(datatype: u32, wire: &Wire) -> Option<Value> {
    Some(match (datatype, wire) {
        (_, Wire::Int(bits)) => whole(datatype, (*bits).into(), 32)?,
        (_, Wire::Long(bits)) => whole(datatype, *bits, 64)?,
        (UNKNOWN | 9 | 10, Wire::Float(value)) => single(*value),
        (UNKNOWN | 9 | 10, Wire::Double(value)) => (*value).into(),
        (UNKNOWN | BOOLEAN, Wire::Boolean(value)) => (*value).into(),
        (UNKNOWN | 12 | 14 | 15, Wire::Text(bytes)) => text(bytes).into(),
        (17 | 18, Wire::Bytes(bytes)) => Value::Bytes(bytes[..].into()),
        (22..=34, Wire::Bytes(bytes)) => array(datatype, bytes)?,
        _ => return None,
    })
}

/// UTF-8, or failing that Latin-1.
pub fn text(bytes: &[u8]) -> String {
    let latin = |_| bytes.iter().copied().map(char::from).collect();
    str::from_utf8(bytes).map_or_else(latin, str::to_owned)
}

pub fn time(millis: u64) -> Option<Time> {
    i64::try_from(millis).ok()?.checked_mul(1_000).map(Time::from_micros)
}

/// Signed numbers travel in unsigned fields, with or without their sign spread over the rest.
fn whole(datatype: u32, bits: u64, field_width: u32) -> Option<Value> {
    Some(match datatype {
        1..=4 => {
            let spare = 64 - field_width.min(4 << datatype);
            ((bits << spare).cast_signed() >> spare).into()
        }
        5..=8 => (bits & u64::MAX >> (64 - (4 << (datatype - 4)))).into(),
        13 => time(bits).into(),
        _ => return None,
    })
}

/// Arrays are packed little-endian.
fn array(datatype: u32, bytes: &[u8]) -> Option<Value> {
    let each = |width: usize, item: &dyn Fn(u64) -> Option<Value>| {
        let items = bytes.len().is_multiple_of(width).then(|| bytes.chunks(width))?;
        items
            .map(|bytes| item(bytes.iter().rfold(0, |bits, byte| bits << 8 | u64::from(*byte))))
            .collect()
    };
    match datatype {
        22..=29 => each(1 << ((datatype - 22) % 4), &|bits| whole(datatype - 21, bits, 64)),
        30 => each(4, &|bits| Some(single(f32::from_bits(bits as u32)))),
        31 => each(8, &|bits| Some(f64::from_bits(bits).into())),
        32 => {
            let (count, bits) = bytes.split_first_chunk()?;
            let bit = |index: usize| Some(bits.get(index / 8)? << (index % 8) & 128 != 0);
            (0..u32::from_le_bytes(*count) as usize).map(bit).collect()
        }
        33 => {
            let texts = bytes.split_inclusive(|byte| *byte == 0);
            Some(texts.map(|bytes| text(bytes.strip_suffix(&[0]).unwrap_or(bytes))).collect())
        }
        _ => each(8, &|bits| Some(time(bits).into())),
    }
}
