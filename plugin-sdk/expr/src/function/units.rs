//! Converts readings to the units of the device profiles' vocabulary.

use super::numbers;
use crate::{Number, Value};

/// The spellings of units, with what to add to a reading and then to multiply it by.
const UNITS: &[(&str, f64, f64)] = &[
    ("°C C Pa W J V A m m/s % lx ppm dBm µg/m³ μg/m³", 0.0, 1.0),
    ("°F F", -32.0, 5.0 / 9.0),
    ("K", -273.15, 1.0),
    ("hPa mbar", 0.0, 100.0),
    ("kPa kW kJ kV km", 0.0, 1e3),
    ("mW mV mA mm ppb", 0.0, 1e-3),
    ("bar", 0.0, 1e5),
    ("psi", 0.0, 6_894.757_293),
    ("mmHg", 0.0, 133.322_387),
    ("inHg", 0.0, 3_386.389),
    ("Wmin", 0.0, 60.0),
    ("Wh", 0.0, 3_600.0),
    ("kWh", 0.0, 3.6e6),
    ("cm", 0.0, 0.01),
    ("in", 0.0, 0.0254),
    ("ft", 0.0, 0.3048),
    ("km/h", 0.0, 1.0 / 3.6),
    ("mph", 0.0, 0.447_04),
    ("kn", 0.0, 1_852.0 / 3_600.0),
];

/// What to add to a reading in this unit, and then to multiply it by.
pub(crate) fn conversion(unit: &str) -> Option<(f64, f64)> {
    let row = UNITS.iter().find(|(names, ..)| names.split(' ').any(|name| name == unit));
    row.map(|(_, offset, factor)| (*offset, *factor))
}

pub(crate) fn names() -> impl Iterator<Item = &'static str> {
    UNITS.iter().flat_map(|(names, ..)| names.split(' '))
}

/// Six decimals and twelve digits are more than a sensor has, and fewer than show the errors of
/// binary fractions.
pub(super) fn si(value: &Value, unit: &Value) -> Option<Number> {
    let (number, (offset, factor)) = (value.as_number()?, conversion(unit.as_str()?)?);
    if (offset, factor) == (0.0, 1.0) {
        return Some(number);
    }
    let converted = (number.as_f64() + offset) * factor;
    let whole_digits = (converted.abs() as u64).checked_ilog10().map_or(0, |log| log + 1);
    let decimals = (12 - i64::from(whole_digits)).clamp(0, 6);
    numbers::round(&converted.into(), Some(&decimals.into()))
}
