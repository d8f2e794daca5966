//! The flags that say how a file is to be read.

use std::collections::BTreeSet;

use encoding_rs::Encoding;
use jiff::tz::TimeZone;

use super::cell::Mark;
use super::names::{self, Mapping};
use super::table::Separator;
use super::times::Unit;
use crate::config::{self, ConfigError};
use crate::ingest::{self, DateOrder};
use crate::model::Text;

#[derive(clap::Args, Clone, Default)]
#[command(next_help_heading = "Reading files")]
pub struct Options {
    /// The type of events that have none
    #[arg(long = "type", value_name = "TYPE")]
    kind: Option<Text>,
    /// The source of events that have none
    #[arg(long, value_name = "NAME")]
    source: Option<Text>,
    /// Any other field for events that lack it, as in zone=lab
    #[arg(long, value_name = "FIELD=VALUE", value_parser = setting)]
    set: Vec<(Text, Text)>,
    /// Read a column or key as a field, as in timestamp=time or x=position.x; COLUMN= drops it
    #[arg(long, value_name = "COLUMN=FIELD")]
    pub(super) map: Vec<Mapping>,
    /// The names of the columns, for a table that has no header
    #[arg(long, value_name = "NAME,…", value_delimiter = ',')]
    pub(super) columns: Vec<String>,
    /// What stands between cells: a character, tab or space [default: as the file shows]
    #[arg(long, value_name = "CHAR")]
    pub(super) separator: Option<Separator>,
    /// The decimal mark: point or comma [default: as the file shows]
    #[arg(long, value_name = "MARK")]
    pub(super) decimal: Option<Mark>,
    /// The order of dates such as 01/02/2026: dmy, mdy or ymd [default: as the file shows]
    #[arg(long, value_name = "ORDER", value_parser = date_order)]
    pub(super) date_order: Option<DateOrder>,
    /// What times that are numbers count [default: told by their size]
    #[arg(long, value_name = "UNIT")]
    pub(super) time_unit: Option<Unit>,
    /// The zone of times that name none, as in Europe/Rome or +01:00 [default: the site's]
    #[arg(long, value_name = "ZONE", value_parser = timezone, allow_hyphen_values = true)]
    timezone: Option<TimeZone>,
    /// The encoding, as in shift_jis [default: UTF-8, UTF-16 or Windows-1252]
    #[arg(long, value_name = "NAME", value_parser = encoding)]
    pub(super) encoding: Option<&'static Encoding>,
}

/// The flags, checked, and what the configuration adds to them.
pub struct Reading {
    pub(super) options: Options,
    pub(super) timezone: TimeZone,
    /// The fields of `--type`, `--source` and `--set`.
    pub(super) defaults: Vec<(Text, Text)>,
    /// The names that rules use. A column that differs from one only in case takes its spelling.
    pub(super) spellings: BTreeSet<Text>,
    /// Whether a flag changes what JSON says.
    pub(super) changes_json: bool,
}

impl Reading {
    pub fn new(
        options: Options,
        site: &TimeZone,
        spellings: BTreeSet<Text>,
    ) -> Result<Self, ConfigError> {
        names::check_distinct(&options.map).map_err(ConfigError::new)?;
        let timezone = options.timezone.as_ref().unwrap_or(site).clone();
        let named = [("type", &options.kind), ("source", &options.source)];
        let mut defaults: Vec<(Text, Text)> = named
            .into_iter()
            .filter_map(|(field, value)| Some((field.into(), value.clone()?)))
            .chain(options.set.iter().cloned())
            .collect();
        for (field, value) in defaults.iter_mut().filter(|(field, _)| names::is_time(field)) {
            let time = ingest::read_time(&value.clone().into(), &timezone, None)
                .map_err(|reason| ConfigError::new(format!("--set {field}: {reason}")))?;
            *value = time.to_string().into();
        }
        let changes_json = !(defaults.is_empty() && options.map.is_empty())
            || options.date_order.is_some()
            || options.time_unit.is_some()
            || options.timezone.is_some();
        Ok(Self { options, timezone, defaults, spellings, changes_json })
    }

    /// Whether a flag gives this field to events that lack it.
    pub(super) fn has_default(&self, field: &str) -> bool {
        self.defaults.iter().any(|(name, _)| name == field)
    }

    /// Whether `--map` gives this field a column.
    pub(super) fn is_mapped_to(&self, field: &str) -> bool {
        self.options.map.iter().any(|mapping| mapping.field == field)
    }
}

fn setting(text: &str) -> Result<(Text, Text), String> {
    let pair = text.split_once('=').filter(|(field, _)| !field.is_empty());
    let (field, value) = pair.ok_or("write FIELD=VALUE, as in zone=lab")?;
    Ok((names::field(field)?, value.into()))
}

fn date_order(text: &str) -> Result<DateOrder, &'static str> {
    match text.to_lowercase().as_str() {
        "dmy" => Ok(DateOrder::Dmy),
        "mdy" => Ok(DateOrder::Mdy),
        "ymd" => Ok(DateOrder::Ymd),
        _ => Err("write dmy, mdy or ymd"),
    }
}

fn timezone(name: &str) -> Result<TimeZone, &'static str> {
    config::timezone(name).ok_or("write one like Europe/Rome or +01:00")
}

fn encoding(name: &str) -> Result<&'static Encoding, &'static str> {
    Encoding::for_label_no_replacement(name.as_bytes())
        .ok_or("write one like windows-1251, gbk or shift_jis")
}
