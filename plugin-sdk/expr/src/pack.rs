//! Values and events as CBOR: the form in which they cross into plugins and are stored.
//!
//! Every length is definite. A time is tag 1001 and a duration tag 1002 (RFC 9581), each a map of
//! seconds (key 1) and microseconds (key -6). An event is a map with the names that it has in
//! JSON, in which `time` and `received` are plain microseconds and empty fields are left out.

use minicbor::data::{Int, Tag, Type};
use minicbor::{Decoder, Encoder};

use crate::{Duration, Event, Field, Fields, Map, Number, Origin, Position, Text, Time, Value};

const TIME: Tag = Tag::new(1001);
const DURATION: Tag = Tag::new(1002);

/// How deeply a packed value may nest. It is well past anything that a message holds or that
/// expressions build, which leaves room for plugins to wrap that.
const MAX_NESTING: usize = 4 * crate::MAX_DEPTH;

type Writer<'a> = Encoder<&'a mut Vec<u8>>;
type Written = Result<(), minicbor::encode::Error<std::convert::Infallible>>;

/// Bytes that are not a packed value or event.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the bytes are not a packed value or event")]
pub struct Malformed;

impl From<minicbor::decode::Error> for Malformed {
    fn from(_: minicbor::decode::Error) -> Self {
        Self
    }
}

/// Appends a value.
pub fn write_value(value: &Value, out: &mut Vec<u8>) {
    // Writing to a vector cannot fail.
    let _ = encode_value(value, &mut Encoder::new(out));
}

/// Appends an event.
pub fn write_event(event: &Event, out: &mut Vec<u8>) {
    let _ = encode_event(event, &mut Encoder::new(out));
}

/// A value as bytes of its own.
pub fn value_bytes(value: &Value) -> Vec<u8> {
    let mut bytes = Vec::new();
    write_value(value, &mut bytes);
    bytes
}

/// A value as bytes that are equal for equal values.
pub(crate) fn key_bytes(value: &Value) -> Vec<u8> {
    fn encode(value: &Value, out: &mut Writer) -> Written {
        match value {
            Value::List(items) => {
                out.array(items.len() as u64)?;
                items.iter().try_for_each(|item| encode(item, out))
            }
            Value::Map(map) => {
                out.map(map.len() as u64)?;
                map.sorted().into_iter().try_for_each(|(name, value)| encode(value, out.str(name)?))
            }
            plain => encode_value(plain, out),
        }
    }
    let mut bytes = Vec::with_capacity(32);
    let _ = encode(value, &mut Encoder::new(&mut bytes));
    bytes
}

/// An event as bytes of its own.
pub fn event_bytes(event: &Event) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(128);
    write_event(event, &mut bytes);
    bytes
}

/// Reads the value that `bytes` start with.
pub fn read_value(bytes: &[u8]) -> Result<Value, Malformed> {
    decode_value(&mut Decoder::new(bytes), 0)
}

/// Reads value number `index` of several that follow one another.
pub fn read_nth(bytes: &[u8], index: usize) -> Result<Value, Malformed> {
    let mut decoder = Decoder::new(bytes);
    for _ in 0..index {
        decoder.skip()?;
    }
    decode_value(&mut decoder, 0)
}

/// Reads an event. Names that it does not know are passed over.
pub fn read_event(bytes: &[u8]) -> Result<Event, Malformed> {
    let decoder = &mut Decoder::new(bytes);
    let mut event = Event::default();
    let (mut received, mut record, mut gateway, mut rule) = (Time::EPOCH, 0, Text::default(), None);
    for _ in 0..decoder.map()?.ok_or(Malformed)? {
        match decoder.str()? {
            "id" => event.id = decoder.str()?.into(),
            "type" => event.kind = decoder.str()?.into(),
            "time" => event.time = Time::from_micros(decoder.i64()?),
            "source" => event.source = decoder.str()?.into(),
            "subject" => event.subject = Some(decoder.str()?.into()),
            "zone" => event.zone = Some(decoder.str()?.into()),
            "position" => event.position = Position::from_value(&decode_value(decoder, 0)?),
            "causes" => {
                event.causes = decoder
                    .array_iter::<&str>()?
                    .map(|id| id.map(Text::from))
                    .collect::<Result<_, _>>()?
            }
            "causes_omitted" => event.causes_omitted = decoder.u64()?,
            "data" => event.data = decode_map(decoder, 0)?,
            "late" => event.late = decoder.bool()?,
            "uncertain" => event.uncertain = decoder.bool()?,
            "received" => received = Time::from_micros(decoder.i64()?),
            "record" => record = decoder.u64()?,
            "gateway" => gateway = decoder.str()?.into(),
            "rule" => rule = Some(decoder.str()?.into()),
            _ => decoder.skip()?,
        }
    }
    event.origin =
        rule.map_or(Origin::Input { received, record }, |rule| Origin::Rule { gateway, rule });
    if event.kind.is_empty() { Err(Malformed) } else { Ok(event) }
}

/// A packed event, read in place: only the fields that are asked for are unpacked.
#[derive(Clone, Copy, Debug)]
pub struct Packed<'a>(pub &'a [u8]);

impl Fields for Packed<'_> {
    fn field(&self, field: Field) -> Value {
        match (field, read_path(self.0, &[field.name()])) {
            (Field::Time, Some(Value::Number(micros))) => {
                micros.as_integer().map(|micros| Time::from_micros(micros as i64)).into()
            }
            (Field::Causes, None) => Value::List([].into()),
            (Field::Data, None) => Map::default().into(),
            (_, value) => value.unwrap_or_default(),
        }
    }

    fn data(&self, key: &str) -> Value {
        read_path(self.0, &["data", key]).unwrap_or_default()
    }
}

fn read_path(bytes: &[u8], path: &[&str]) -> Option<Value> {
    let mut decoder = Decoder::new(bytes);
    'path: for name in path {
        for _ in 0..decoder.map().ok()?? {
            if decoder.str().ok()? == *name {
                continue 'path;
            }
            decoder.skip().ok()?;
        }
        return None;
    }
    decode_value(&mut decoder, 0).ok()
}

fn encode_event(event: &Event, out: &mut Writer) -> Written {
    // The head of a map of under 24 entries is one byte that holds their number.
    let head = out.writer().len();
    out.map(0)?;
    let key = |out: &mut Writer, name: &str| {
        out.writer_mut()[head] += 1;
        out.str(name).map(drop)
    };
    if !event.data.is_empty() {
        key(out, "data")?;
        encode_map(&event.data, out)?;
    }
    key(out, "time")?;
    out.i64(event.time.micros())?;
    let id = Some(&event.id).filter(|id| !id.is_empty());
    let (kind, source) = (Some(&event.kind), Some(&event.source));
    for (name, text) in [
        ("type", kind),
        ("source", source),
        ("subject", event.subject.as_ref()),
        ("zone", event.zone.as_ref()),
        ("id", id),
    ] {
        if let Some(text) = text {
            key(out, name)?;
            out.str(text)?;
        }
    }
    if let Some(position) = event.position {
        key(out, "position")?;
        encode_value(&position.into(), out)?;
    }
    if !event.causes.is_empty() {
        key(out, "causes")?;
        out.array(event.causes.len() as u64)?;
        event.causes.iter().try_for_each(|id| out.str(id).map(drop))?;
    }
    if event.causes_omitted > 0 {
        key(out, "causes_omitted")?;
        out.u64(event.causes_omitted)?;
    }
    for (name, set) in [("late", event.late), ("uncertain", event.uncertain)] {
        if set {
            key(out, name)?;
            out.bool(true)?;
        }
    }
    match &event.origin {
        Origin::Input { received, record } => {
            key(out, "received")?;
            out.i64(received.micros())?;
            key(out, "record")?;
            out.u64(*record)?;
        }
        Origin::Rule { gateway, rule } => {
            key(out, "gateway")?;
            out.str(gateway)?;
            key(out, "rule")?;
            out.str(rule)?;
        }
    }
    Ok(())
}

fn encode_map(map: &Map, out: &mut Writer) -> Written {
    out.map(map.len() as u64)?;
    map.iter().try_for_each(|(name, value)| encode_value(value, out.str(name)?))
}

fn encode_value(value: &Value, out: &mut Writer) -> Written {
    let span = |out: &mut Writer, tag: Tag, micros: i64| {
        out.tag(tag)?
            .map(2)?
            .u8(1)?
            .i64(micros.div_euclid(1_000_000))?
            .i8(-6)?
            .i64(micros.rem_euclid(1_000_000))
            .map(drop)
    };
    match value {
        Value::Null => out.null().map(drop),
        Value::Bool(value) => out.bool(*value).map(drop),
        Value::Number(number) => {
            match number.as_integer().and_then(|integer| Int::try_from(integer).ok()) {
                Some(integer) => out.int(integer).map(drop),
                None => out.f64(number.as_f64()).map(drop),
            }
        }
        Value::Text(text) => out.str(text).map(drop),
        Value::Time(time) => span(out, TIME, time.micros()),
        Value::Duration(duration) => span(out, DURATION, duration.micros()),
        Value::Bytes(bytes) => out.bytes(bytes).map(drop),
        Value::List(items) => {
            out.array(items.len() as u64)?;
            items.iter().try_for_each(|item| encode_value(item, out))
        }
        Value::Map(map) => encode_map(map, out),
    }
}

/// Lists and maps are read in loops, since `collect` takes many frames of stack at each level.
fn decode_map(decoder: &mut Decoder, depth: usize) -> Result<Map, Malformed> {
    let mut entries = Vec::new();
    for _ in 0..decoder.map()?.ok_or(Malformed)? {
        entries.push((Text::from(decoder.str()?), decode_value(decoder, depth + 1)?));
    }
    Ok(entries.into())
}

fn decode_list(decoder: &mut Decoder, depth: usize) -> Result<Vec<Value>, Malformed> {
    let mut items = Vec::new();
    for _ in 0..decoder.array()?.ok_or(Malformed)? {
        items.push(decode_value(decoder, depth + 1)?);
    }
    Ok(items)
}

fn decode_value(decoder: &mut Decoder, depth: usize) -> Result<Value, Malformed> {
    if depth > MAX_NESTING {
        return Err(Malformed);
    }
    Ok(match decoder.datatype()? {
        Type::Null | Type::Undefined => decoder.skip().map(|()| Value::Null)?,
        Type::Bool => decoder.bool()?.into(),
        Type::F16 => decode_half(decoder)?.into(),
        Type::F32 | Type::F64 => decoder.f64()?.into(),
        Type::String => decoder.str()?.into(),
        Type::Bytes => Value::Bytes(decoder.bytes()?.into()),
        Type::Map => decode_map(decoder, depth)?.into(),
        Type::Array => decode_list(decoder, depth)?.into(),
        Type::Tag => match (decoder.tag()?, decode_micros(decoder)?) {
            (TIME, micros) => Time::from_micros(micros).into(),
            (DURATION, micros) => Duration::from_micros(micros).into(),
            _ => return Err(Malformed),
        },
        _ => Number::from_integer(decoder.int()?.into()).ok_or(Malformed)?.into(),
    })
}

/// Weir writes no float of 16 bits, but the CBOR libraries of other languages do.
fn decode_half(decoder: &mut Decoder) -> Result<f64, Malformed> {
    let start = decoder.position();
    let Some(&[_, high, low]) = decoder.input().get(start..start + 3) else {
        return Err(Malformed);
    };
    decoder.set_position(start + 3);
    let fraction = f64::from(u16::from_be_bytes([high & 3, low]));
    let magnitude = match high >> 2 & 31 {
        0 => fraction * 2_f64.powi(-24),
        31 => f64::NAN,
        exponent => (1024.0 + fraction) * 2_f64.powi(i32::from(exponent) - 25),
    };
    Ok(if high & 128 == 0 { magnitude } else { -magnitude })
}

fn decode_micros(decoder: &mut Decoder) -> Result<i64, Malformed> {
    let mut micros = 0_i128;
    for _ in 0..decoder.map()?.filter(|len| *len <= 2).ok_or(Malformed)? {
        micros += match (decoder.i8()?, i128::from(decoder.i64()?)) {
            (1, seconds) => seconds * 1_000_000,
            (-6, part) => part,
            _ => return Err(Malformed),
        };
    }
    micros.try_into().map_err(|_| Malformed)
}
