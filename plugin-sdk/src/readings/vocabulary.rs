//! What a named value is in the words that all of Weir's devices share.

use weir_expr::{Map, Text, TypePattern, Value};

use super::units::Unit;
use crate::{Setting, SettingError, Settings};

/// The type of whatever has no other.
pub const GENERIC: &str = "measurement";

/// The types that tell a state, each with the field that holds it.
const STATES: [(&str, &str); 4] =
    [("motion", "active"), ("contact", "open"), ("switch", "on"), ("availability", "online")];

/// A name with one of these words has the unit of a quantity, and is no reading of it.
const NO_READING: [&str; 18] = [
    "setpoint",
    "set",
    "sp",
    "target",
    "limit",
    "threshold",
    "min",
    "minimum",
    "max",
    "maximum",
    "offset",
    "delta",
    "hysteresis",
    "dew",
    "dewpoint",
    "color",
    "colour",
    "cct",
];

/// What parts a name into levels or words.
pub const SEPARATORS: [char; 6] = ['/', ':', '.', '_', '-', ' '];

/// The settings `types` and `units`, by which a user says what a device does not.
pub struct Vocabulary {
    types: Vec<(Text, Text)>,
    units: Vec<(Text, Text)>,
}

/// What a value comes to.
pub enum Meaning {
    Latitude(f64),
    Longitude(f64),
    Event { kind: Text, field: &'static str, value: Value, unit: Option<Text> },
}

impl Vocabulary {
    /// Reads `types` and `units`, which the decoder must list among its settings.
    pub fn new(settings: &Settings) -> Result<Self, SettingError> {
        let table = |key: &str| -> Result<Vec<(Text, Text)>, SettingError> {
            let entries = settings.optional::<Map>(key)?.unwrap_or_default().into_iter();
            entries.map(|(name, value)| Ok((name, Text::read(key, &value)?))).collect()
        };
        let types = table("types")?;
        if let Some((_, kind)) = types.iter().find(|(_, kind)| !TypePattern::is_plain(kind)) {
            let message = format!("{kind:?} is no type; write a dotted name such as \"flow\"");
            return Err(SettingError::new("types", message));
        }
        Ok(Self { types, units: table("units")? })
    }

    /// The unit that the user gives this name.
    pub fn unit(&self, name: &str) -> Option<&str> {
        chosen(&self.units, name)
    }

    pub(super) fn meaning(&self, name: &str, unit: Option<&str>, value: &Value) -> Meaning {
        let (words, chosen) = (words(name), chosen(&self.types, name));
        let words: Vec<&str> = words.iter().map(String::as_str).collect();
        match (unit, words.last(), value.as_f64().filter(|_| chosen.is_none())) {
            (Some("lat"), _, Some(degrees)) | (_, Some(&"latitude"), Some(degrees)) => {
                return Meaning::Latitude(degrees);
            }
            (Some("lon"), _, Some(degrees)) | (_, Some(&"longitude"), Some(degrees)) => {
                return Meaning::Longitude(degrees);
            }
            _ => {}
        }
        let (found, value, unit) = match (unit.and_then(Unit::named), value.as_number(), value) {
            (Some(unit), number @ Some(_), _) | (Some(unit), number, Value::Null) => {
                let value = number.map(|number| unit.convert(number)).into();
                (quantity(&unit, &words), value, Some(unit.quantity().unit))
            }
            (.., Value::Bool(_) | Value::Null) => match state(&words) {
                Some((kind, true)) if !value.is_null() => {
                    (Some(kind), (!value.is_true()).into(), None)
                }
                state => (state.map(|(kind, _)| kind), value.clone(), unit),
            },
            _ => (None, value.clone(), unit),
        };
        let is_reading = !own_words(name).iter().any(|word| NO_READING.contains(&word.as_str()));
        let kind = chosen.or(found.filter(|_| is_reading)).unwrap_or(GENERIC);
        let (field, value) = match STATES.iter().find(|(state, _)| *state == kind) {
            Some((_, field)) => {
                (*field, value.as_f64().map_or(value, |level| (level != 0.0).into()))
            }
            None => ("value", value),
        };
        Meaning::Event { kind: kind.into(), field, value, unit: unit.map(Text::from) }
    }
}

/// The entry for the longest end of the name that starts at a separator.
fn chosen<'a>(table: &'a [(Text, Text)], name: &str) -> Option<&'a str> {
    let fits = |end: &str| {
        name.strip_suffix(end).is_some_and(|start| start.is_empty() || start.ends_with(SEPARATORS))
    };
    let fitting = table.iter().filter(|(end, _)| fits(end));
    fitting.max_by_key(|(end, _)| end.len()).map(|(_, choice)| choice.as_str())
}

fn quantity(unit: &Unit, words: &[&str]) -> Option<&'static str> {
    let named = |word: &&str| match (unit.quantity().unit, *word) {
        ("%", "humidity" | "hum" | "rh") => Some("humidity"),
        ("%", "battery" | "batt") => Some("battery"),
        ("ppm", "co2") => Some("co2"),
        _ => None,
    };
    let kind = Some(unit.quantity().kind).filter(|kind| !kind.is_empty());
    kind.or_else(|| words.iter().rev().find_map(named))
}

/// The type of a boolean, and whether it is the other way round. A bare `door` or `contact` is
/// true when open on some devices and when closed on others, so it has none.
fn state(words: &[&str]) -> Option<(&'static str, bool)> {
    let is_number = |word: &&str| word.bytes().all(|byte| byte.is_ascii_digit());
    let words: Vec<&str> = words.iter().copied().filter(|word| !is_number(word)).collect();
    match words[..] {
        [.., "motion" | "occupancy" | "pir"] => Some(("motion", false)),
        [.., "door" | "window" | "gate" | "contact", last @ ("open" | "closed")] => {
            Some(("contact", last == "closed"))
        }
        [.., "switch" | "relay"] => Some(("switch", false)),
        _ => None,
    }
}

/// The words of a name's last level. Those before it name a place, such as `Gen Set 2`.
fn own_words(name: &str) -> Vec<String> {
    words(name.rsplit(['/', ':']).next().unwrap_or(name))
}

/// In lower case, with `DoorOpen` as two.
fn words(name: &str) -> Vec<String> {
    let (mut words, mut last) = (Vec::<String>::new(), ' ');
    for letter in name.chars() {
        if letter.is_ascii_alphanumeric() {
            let goes_on = last.is_ascii_alphanumeric()
                && (last.is_ascii_uppercase() || !letter.is_ascii_uppercase());
            match words.last_mut().filter(|_| goes_on) {
                Some(word) => word.push(letter.to_ascii_lowercase()),
                None => words.push(letter.to_ascii_lowercase().into()),
            }
        }
        last = letter;
    }
    words
}
