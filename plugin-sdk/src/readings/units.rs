//! The units that are known, and how each becomes the one that Weir uses for its quantity.

use weir_expr::{Number, Value};

/// Spellings of a unit, its quantity, and how to convert it: add, and then multiply.
type Row = (&'static [&'static str], &'static Quantity, f64, f64);

/// A type of event, and the unit of its `value`.
#[derive(PartialEq)]
pub struct Quantity {
    /// Empty if the unit alone does not say what is measured.
    pub kind: &'static str,
    pub unit: &'static str,
}

macro_rules! units {
    ($($kind:literal in $unit:literal: $([$($spelling:literal),+] $add:literal $times:expr),+;)*) => {
        &[$($((&[$($spelling),+], &Quantity { kind: $kind, unit: $unit }, $add, $times)),+),*]
    };
}

/// Case counts, since `mW` is not `MW`. A bare `C` or `F` is for each format to settle.
const UNITS: &[Row] = units! {
    "temperature" in "°C":
        ["Cel", "°C", "ºC", "℃", "degC", "DegC", "deg C", "Deg C", "Celsius", "celsius"] 0.0 1.0,
        ["°F", "ºF", "℉", "degF", "DegF", "deg F", "Deg F", "Fahrenheit", "fahrenheit"] -32.0 5.0 / 9.0,
        ["K", "Kelvin", "kelvin"] -273.15 1.0;
    "humidity" in "%": ["%RH", "% RH", "%rH", "%rh", "RH"] 0.0 1.0;
    "battery" in "%": ["%EL"] 0.0 1.0;
    "pressure" in "Pa":
        ["Pa"] 0.0 1.0, ["hPa", "mbar"] 0.0 1e2, ["kPa"] 0.0 1e3, ["bar", "Bar"] 0.0 1e5,
        ["MPa"] 0.0 1e6, ["psi", "PSI"] 0.0 6_894.757_293_168, ["mmHg"] 0.0 133.322_387_415;
    "voltage" in "V": ["V", "VAC", "VDC", "Volts", "volts"] 0.0 1.0, ["mV"] 0.0 1e-3, ["kV"] 0.0 1e3;
    "current" in "A": ["A", "Amps", "amps"] 0.0 1.0, ["mA"] 0.0 1e-3;
    "power" in "W": ["W"] 0.0 1.0, ["mW"] 0.0 1e-3, ["kW", "KW"] 0.0 1e3, ["MW"] 0.0 1e6;
    "energy" in "J":
        ["J"] 0.0 1.0, ["kJ"] 0.0 1e3, ["Wh"] 0.0 3.6e3, ["kWh", "KWh"] 0.0 3.6e6, ["MWh"] 0.0 3.6e9;
    "illuminance" in "lx": ["lx", "lux", "Lux"] 0.0 1.0;
    "frequency" in "Hz": ["Hz"] 0.0 1.0, ["kHz"] 0.0 1e3, ["MHz"] 0.0 1e6;
    "" in "%": ["%", "/100"] 0.0 1.0, ["/"] 0.0 1e2;
    "" in "ppm": ["ppm", "PPM"] 0.0 1.0;
};

pub struct Unit(&'static Row);

impl Unit {
    pub fn named(spelling: &str) -> Option<Self> {
        UNITS.iter().find(|(spellings, ..)| spellings.contains(&spelling)).map(Self)
    }

    pub fn quantity(&self) -> &'static Quantity {
        self.0.1
    }

    /// The value in the unit of its quantity.
    pub fn convert(&self, value: Number) -> Value {
        match *self.0 {
            (.., 0.0, 1.0) => value.into(),
            // Twelve digits are more than a sensor has, and keep 70.7 °F from being just over 21.5 °C.
            (.., add, times) => {
                format!("{:.11e}", (value.as_f64() + add) * times).parse::<f64>().ok().into()
            }
        }
    }
}
