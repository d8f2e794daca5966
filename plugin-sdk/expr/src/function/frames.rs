//! Functions that read binary data: the frames of radios, and the numbers of RFID tags.

use crate::{Map, Number, Value};

/// How a number is laid out in bytes: `u8`, `i24`, `f32le`.
pub(crate) struct Layout {
    kind: u8,
    len: usize,
    little_endian: bool,
}

impl Layout {
    /// What to write in place of a layout that is none.
    pub const HINT: &str = "write u or i and 8, 16, 24 … 64 bits, or f32 or f64, and then le if the \
                            low byte is first, as in 'i16le'";

    pub fn parse(text: &str) -> Option<Self> {
        let little = text.strip_suffix("le");
        let (kind, bits) =
            little.or(text.strip_suffix("be")).unwrap_or(text).split_at_checked(1)?;
        match (kind.as_bytes()[0], bits.parse::<usize>().ok()?) {
            (kind @ (b'u' | b'i'), bits @ 8..=64) | (kind @ b'f', bits @ (32 | 64))
                if bits % 8 == 0 =>
            {
                Some(Self { kind, len: bits / 8, little_endian: little.is_some() })
            }
            _ => None,
        }
    }

    fn read(&self, bytes: &[u8]) -> Option<Value> {
        let raw = big_endian(bytes.get(..self.len)?) as u64;
        let spare = 64 - 8 * self.len;
        let raw = if self.little_endian { raw.swap_bytes() >> spare } else { raw };
        Some(match (self.kind, self.len) {
            (b'u', _) => raw.into(),
            (b'i', _) => (((raw << spare) as i64) >> spare).into(),
            // A sensor that sends 36.6 in single precision does not mean 36.599998474121094.
            (_, 4) => Number::parse(&f32::from_bits(raw as u32).to_string()).into(),
            _ => f64::from_bits(raw).into(),
        })
    }
}

fn big_endian(bytes: &[u8]) -> u128 {
    bytes.iter().fold(0, |whole, byte| whole << 8 | u128::from(*byte))
}

/// The bytes from a place on. A negative place counts from the end.
fn from<'a>(bytes: &'a Value, place: &Value) -> Option<&'a [u8]> {
    let Value::Bytes(bytes) = bytes else { return None };
    let place = place.as_number()?.as_integer()?;
    bytes.get(usize::try_from(if place < 0 { place + bytes.len() as i128 } else { place }).ok()?..)
}

pub(super) fn unpack(bytes: &Value, place: &Value, layout: &Value) -> Option<Value> {
    Layout::parse(layout.as_str()?)?.read(from(bytes, place)?)
}

pub(super) fn slice(bytes: &Value, place: &Value, len: Option<&Value>) -> Option<Value> {
    let rest = from(bytes, place)?;
    let len = len.map_or(Some(rest.len()), |len| len.as_number()?.as_integer()?.try_into().ok())?;
    Some(Value::Bytes(rest.get(..len)?.into()))
}

/// The parts of an SGTIN-96, given as hex digits or bytes.
pub(super) fn sgtin(tag: &Value) -> Option<Map> {
    /// By partition: the bits of the item reference, whose digits are one more than the partition.
    const ITEM_BITS: [u32; 7] = [4, 7, 10, 14, 17, 20, 24];
    let tag = match tag {
        Value::Bytes(bytes) if bytes.len() == 12 => big_endian(bytes),
        Value::Text(text) if text.len() == 24 => u128::from_str_radix(text, 16).ok()?,
        _ => return None,
    };
    let bits = |lowest: u32, count: u32| (tag >> lowest) as u64 & ((1 << count) - 1);
    let partition = bits(82, 3) as usize;
    let item_bits = *ITEM_BITS.get(partition).filter(|_| bits(88, 8) == 0x30)?;
    let padded = |number: u64, digits: usize| {
        Some(format!("{number:0digits$}")).filter(|text| text.len() == digits)
    };
    let company = padded(bits(38 + item_bits, 44 - item_bits), 12 - partition)?;
    let item = padded(bits(38, item_bits), 1 + partition)?;
    let serial = bits(0, 38).to_string();
    let digits = [&item[..1], &company, &item[1..]].concat();
    let weighted = digits.bytes().zip([3, 1].into_iter().cycle());
    let sum: u64 = weighted.map(|(digit, weight)| u64::from(digit - b'0') * weight).sum();
    let parts = [
        ("gtin", format!("{digits}{}", (10 - sum % 10) % 10)),
        ("uri", format!("urn:epc:id:sgtin:{company}.{item}.{serial}")),
        ("company", company),
        ("item", item),
        ("serial", serial),
    ];
    Some(Map::from(Vec::from(parts.map(|(name, text)| (name.into(), text.into())))))
}
