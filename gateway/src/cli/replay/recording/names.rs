//! Which field of an event each column, or key of an object, becomes.

use std::str::FromStr;

use weir_expr::{Field, unknown};

use super::{Place, Reading, Refusal};
use crate::model::Text;

const POSITION: [&str; 5] =
    ["position.x", "position.y", "position.z", "position.lat", "position.lon"];

/// One `--map`. An empty field drops the column.
#[derive(Clone, Debug)]
pub struct Mapping {
    pub column: Text,
    pub field: Text,
}

impl FromStr for Mapping {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (column, name) =
            text.rsplit_once('=').ok_or("write COLUMN=FIELD, as in timestamp=time")?;
        Ok(Self { column: column.trim().into(), field: field(name)? })
    }
}

impl Mapping {
    /// Says that its column is not among `known`.
    pub fn refusal<'a>(
        &self,
        place: Place,
        what: &str,
        known: impl Iterator<Item = &'a str> + Clone,
    ) -> Refusal {
        let Self { column, field } = self;
        let mut reason = format!("--map: {}", unknown(what, column, known.clone()));
        if known.clone().any(|name| name == field) {
            reason += &format!("; the file's own name comes first, as in --map {field}={column}");
        }
        Refusal { place, reason, wrong_call: true }
    }
}

/// A field as a flag names it.
pub fn field(name: &str) -> Result<Text, String> {
    match ours(name.trim()) {
        Some(field) => Ok(field.into()),
        None if name.starts_with("position.") => Err(unknown("field", name, POSITION)),
        None => Ok(name.trim().into()),
    }
}

/// The name with a meaning of its own that this spells, in any case.
pub fn ours(name: &str) -> Option<&'static str> {
    let fields = Field::ALL.into_iter().map(Field::name);
    fields.chain(POSITION).chain(["received", "tst"]).find(|field| field.eq_ignore_ascii_case(name))
}

pub fn is_time(field: &str) -> bool {
    matches!(field, "time" | "received" | "tst")
}

/// Only the parts of a time can be joined.
pub fn check_distinct(map: &[Mapping]) -> Result<(), String> {
    for (index, Mapping { column, field }) in map.iter().enumerate() {
        let earlier = map[..index].iter().find(|other| other.field == *field);
        if let Some(other) = earlier.filter(|_| !field.is_empty() && !is_time(field)) {
            return Err(format!(
                "--map: both {:?} and {column:?} are read as {field}",
                other.column
            ));
        }
    }
    Ok(())
}

/// A name without its case, and without what stands between its words.
pub fn folded(name: &str) -> String {
    name.chars().filter(|char| char.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// The field of a column that no `--map` names, if its name alone would make it `field`. It gives
/// way to a column that is mapped there.
pub fn unmapped(field: &str, reading: &Reading) -> Text {
    match reading.is_mapped_to(field) {
        true if ours(field).is_some() => format!("data.{field}").into(),
        true => Text::default(),
        false => field.into(),
    }
}
