//! Joins each record to the base fields that are in force.

use data_encoding::BASE64URL_NOPAD;
use weir_sdk::expr::{Map, Number, Text};
use weir_sdk::{Duration, Reading, Readings, Time, Value};

/// The version of RFC 8428.
const VERSION: f64 = 10.0;

/// That version with the secondary units of RFC 8798, as RFC 9100 writes it.
const WITH_SECONDARY_UNITS: f64 = 26.0;

/// A time below this many seconds counts from now.
const RELATIVE: f64 = (1 << 28) as f64;

/// The base fields, each of which holds until a record sets it anew.
#[derive(Default)]
pub struct Base {
    name: Text,
    time: f64,
    unit: Option<Text>,
    value: Option<Number>,
    sum: Option<Number>,
}

impl Base {
    /// Takes a record's base fields. What is wrong here spoils the whole pack.
    pub fn update(&mut self, record: &Value) -> Result<(), String> {
        let record = record.as_map().ok_or("it is no object")?;
        if let Some((label, _)) = record.iter().find(|(label, _)| label.ends_with('_')) {
            let label: String = label.chars().take(40).collect();
            return Err(format!("the label {label:?} must be understood, and is unknown"));
        }
        let version = number(record, "bver")?.map_or(VERSION, Number::as_f64);
        if version > VERSION && version != WITH_SECONDARY_UNITS {
            return Err(format!("it is of SenML version {version}, and only {VERSION} is known"));
        }
        self.name = name(record, "bn")?.unwrap_or_else(|| self.name.clone());
        self.time = number(record, "bt")?.map_or(self.time, Number::as_f64);
        self.unit = name(record, "bu")?.or(self.unit.take());
        self.value = number(record, "bv")?.or(self.value);
        self.sum = number(record, "bs")?.or(self.sum);
        Ok(())
    }

    /// Adds what a record holds.
    pub fn resolve(
        &self,
        record: &Value,
        now: Time,
        readings: &mut Readings,
    ) -> Result<(), String> {
        let Some(record) = record.as_map() else { return Ok(()) };
        let (value, sum) = (self.value(record)?, number(record, "s")?);
        if value.is_none() && sum.is_none() {
            let only_bases = ["bn", "bt", "bu", "bv", "bs", "bver"]
                .iter()
                .any(|label| record.get(label).is_some());
            let fine = only_bases && record.get("n").is_none();
            return fine
                .then_some(())
                .ok_or_else(|| "it has none of v, vs, vb, vd and s".to_owned());
        }
        let whole_name = format!("{}{}", self.name, name(record, "n")?.unwrap_or_default());
        let unit = name(record, "u")?.or_else(|| self.unit.clone());
        // By the RFC this is a ratio, and devices mean percent by it: 1 may be full or nearly empty.
        let unit = unit.as_deref().map(|unit| if unit == "%" { "% or ratio" } else { unit });
        let time = Some(self.time(record, now)?);
        let mut data = Map::default();
        if !self.name.is_empty() {
            data.insert("base", self.name.clone());
        }
        if let Some(seconds) = number(record, "ut")? {
            data.insert("update_within", seconds);
        }
        let reading = |value| Reading { name: &whole_name, unit, value, time, data: data.clone() };
        if let Some(value) = value {
            readings.add(reading(value));
        }
        if let Some(sum) = sum {
            readings.add_generic("sum", reading(plus(self.sum, sum)));
        }
        Ok(())
    }

    fn time(&self, record: &Map, now: Time) -> Result<Time, String> {
        let own = number(record, "t")?.map_or(0.0, Number::as_f64);
        let from = if self.time + own < RELATIVE { now } else { Time::EPOCH };
        let [base, own] = [self.time, own].map(|seconds| Duration::rounded(seconds * 1e6));
        let (base, own) = base.zip(own).ok_or("its time is out of range; SenML counts seconds")?;
        Ok(from + (base + own))
    }

    fn value(&self, record: &Map) -> Result<Option<Value>, String> {
        let given = || {
            ["v", "vs", "vb", "vd"]
                .into_iter()
                .filter_map(|label| Some((label, record.get(label)?)))
        };
        let mut values = given().filter(|(_, value)| !value.is_null());
        Ok(Some(match (values.next(), values.next()) {
            (None, _) => return Ok(given().next().map(|_| Value::Null)),
            (_, Some(_)) => return Err("it has more than one of v, vs, vb and vd".to_owned()),
            (Some(("v", _)), _) => number(record, "v")?.map(|own| plus(self.value, own)).into(),
            (
                Some(
                    ("vs", value @ Value::Text(_))
                    | ("vb", value @ Value::Bool(_))
                    | ("vd", value @ Value::Bytes(_)),
                ),
                _,
            ) => value.clone(),
            (Some(("vd", value)), _) => bytes(value).ok_or("vd must be base64")?,
            (Some(("vs", _)), _) => return Err("vs must be text".to_owned()),
            (Some(_), _) => return Err("vb must be true or false".to_owned()),
        }))
    }
}

fn number(record: &Map, label: &str) -> Result<Option<Number>, String> {
    let given = record.get(label).filter(|value| !value.is_null());
    given
        .map(|value| value.as_number().ok_or_else(|| format!("{label} must be a number")))
        .transpose()
}

fn name(record: &Map, label: &str) -> Result<Option<Text>, String> {
    match record.get(label) {
        None | Some(Value::Null) => Ok(None),
        Some(Value::Text(text)) if text.len() <= Readings::LONGEST_NAME => Ok(Some(text.clone())),
        _ => Err(format!("{label} must be text of at most {} bytes", Readings::LONGEST_NAME)),
    }
}

/// Of either alphabet, padded or not.
fn bytes(value: &Value) -> Option<Value> {
    let text = value.as_str()?.trim_end_matches('=').replace('+', "-").replace('/', "_");
    Some(Value::Bytes(BASE64URL_NOPAD.decode(text.as_bytes()).ok()?.into()))
}

/// Whole numbers keep every digit, and 0.1 and 0.2 make 0.3.
fn plus(base: Option<Number>, own: Number) -> Value {
    let Some(base) = base else { return own.into() };
    match base
        .as_integer()
        .zip(own.as_integer())
        .and_then(|(base, own)| Number::from_integer(base + own))
    {
        Some(whole) => whole.into(),
        None => format!("{:.14e}", base.as_f64() + own.as_f64()).parse::<f64>().ok().into(),
    }
}
