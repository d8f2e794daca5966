//! A pack in CBOR, read into the form that it has in JSON.

use minicbor::Decoder;
use minicbor::data::{Tag, Type};
use minicbor::decode::Error;
use weir_sdk::expr::{Map, Number, Text, pack};
use weir_sdk::{Value, single};

/// The labels that the keys from -6 up stand for.
const LABELS: [&str; 15] =
    ["bs", "bv", "bu", "bt", "bn", "bver", "n", "u", "v", "vs", "vb", "s", "t", "ut", "vd"];

const DECIMAL_FRACTION: Tag = Tag::new(4);

/// The tag that only says that CBOR follows.
const SELF_DESCRIBED: &[u8] = b"\xd9\xd9\xf7";

/// Whether a payload starts as a list or a map of CBOR does, and as no text can.
pub fn opens(payload: &[u8]) -> bool {
    matches!(payload.first(), Some(0x80..=0xbf)) || payload.starts_with(SELF_DESCRIBED)
}

/// The records of a pack. One record by itself is taken for a pack.
pub fn pack(payload: &[u8]) -> Result<Vec<Value>, String> {
    let payload = payload.strip_prefix(SELF_DESCRIBED).unwrap_or(payload);
    let input = &mut Decoder::new(payload);
    let records = match input.datatype() {
        Ok(Type::Map | Type::MapIndef) => record(input).map(|record| vec![record]),
        _ => input.array().and_then(|len| items(input, len, record)),
    };
    match records.map_err(|error| format!("not SenML in CBOR: {error}"))? {
        records if input.position() == payload.len() => Ok(records),
        _ => Err("not SenML in CBOR: more follows the end of the pack".to_owned()),
    }
}

/// Reads `len` items, or without a length those up to a break.
fn items<T>(
    input: &mut Decoder,
    len: Option<u64>,
    item: fn(&mut Decoder) -> Result<T, Error>,
) -> Result<Vec<T>, Error> {
    let mut items = Vec::new();
    while len != Some(items.len() as u64) {
        if len.is_none() && input.datatype()? == Type::Break {
            input.set_position(input.position() + 1);
            break;
        }
        items.push(item(input)?);
    }
    Ok(items)
}

fn record(input: &mut Decoder) -> Result<Value, Error> {
    let len = input.map()?;
    Ok(Map::from(items(input, len, |input| Ok((label(input)?, value(input)?)))?).into())
}

fn label(input: &mut Decoder) -> Result<Text, Error> {
    Ok(match value(input)? {
        Value::Text(label) => label,
        Value::Number(key) => {
            let index = key.as_integer().and_then(|key| usize::try_from(key + 6).ok());
            index.and_then(|index| LABELS.get(index).copied()).unwrap_or_default().into()
        }
        _ => Text::default(),
    })
}

fn value(input: &mut Decoder) -> Result<Value, Error> {
    while input.datatype()? == Type::Tag {
        if input.tag()? == DECIMAL_FRACTION {
            let len = input.array()?;
            let [exponent, digits] = items(input, len, |input| input.int())?[..] else {
                return Err(Error::message("a decimal fraction has two parts"));
            };
            return Ok(Number::parse(&format!("{digits}e{exponent}")).into());
        }
    }
    let start = input.position();
    Ok(match input.datatype()? {
        Type::F32 => single(input.f32()?),
        Type::StringIndef => input.str_iter()?.collect::<Result<String, _>>()?.into(),
        Type::BytesIndef => {
            Value::Bytes(input.bytes_iter()?.collect::<Result<Vec<_>, _>>()?.concat().into())
        }
        // No label that is known takes one of these, so what it holds does not matter.
        Type::Array | Type::ArrayIndef | Type::Map | Type::MapIndef => {
            input.skip().map(|()| Map::default())?.into()
        }
        _ => {
            input.skip()?;
            let wrong = |_| Error::message("a value is wrong").at(start);
            pack::read_value(&input.input()[start..]).map_err(wrong)?
        }
    })
}
