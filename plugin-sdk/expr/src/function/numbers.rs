//! Functions on numbers.

use std::cmp::Ordering;

use crate::{Number, Time, Value};

pub(super) fn abs(value: &Value) -> Value {
    match (value, value.as_number()) {
        (Value::Duration(span), _) => span.abs().into(),
        (_, Some(number)) if number.as_f64() < 0.0 => value.negated(),
        (_, number) => number.into(),
    }
}

/// A duration is its seconds, a time its seconds since 1970, and `true` is 1.
pub(super) fn number(value: &Value) -> Value {
    match value {
        Value::Bool(value) => i64::from(*value).into(),
        Value::Duration(span) => span.secs().into(),
        Value::Time(time) => (*time - Time::EPOCH).secs().into(),
        Value::Text(text) => Number::parse(text.trim()).into(),
        other => other.as_number().into(),
    }
}

pub(super) fn whole(value: &Value, towards: fn(f64) -> f64) -> Option<Number> {
    let number = value.as_number()?;
    if number.as_integer().is_some() {
        Some(number)
    } else {
        Number::from_f64(towards(number.as_f64()))
    }
}

/// Halves go away from zero as the number is written: 1.005 is a half, though its float is not.
pub(super) fn round(value: &Value, digits: Option<&Value>) -> Option<Number> {
    let number = value.as_number()?;
    let digits =
        digits.map_or(Some(0), |digits| digits.as_number()?.as_integer())?.clamp(-400, 400);
    if digits == 0 || (digits > 0 && number.as_integer().is_some()) {
        return whole(value, f64::round);
    }
    let shift = |value: f64, by: i128| {
        format!("{value}e{by}").parse::<f64>().ok().filter(|shifted| shifted.is_finite())
    };
    match shift(number.as_f64(), digits) {
        Some(shifted) => Number::from_f64(shift(shifted.round(), -digits)?),
        None => Some(number),
    }
}

/// The least or greatest value, unless some have no order among them.
pub(super) fn extreme(values: impl Iterator<Item = Value>, wanted: Ordering) -> Option<Value> {
    let mut values = values.map(|value| value.as_number().map_or(value, Value::from));
    let first = values.next()?;
    values.try_fold(first, |best, value| {
        Some(if value.compare(&best)? == wanted { value } else { best })
    })
}
