//! `decoder = "…"`: a source whose messages a plugin reads.

use super::{KEYS, Layers, Source};
use crate::config::{Checked, Limits, PluginUse, Table};
use crate::model::Text;

/// The keys of a mapping that have a meaning for the events of a decoder.
const BESIDE: &[&str] = &[
    "topic", "prefix", "except", "type", "time", "source", "part", "subject", "zone", "position",
    "id", "causes", "data", "let", "when", "distinct", "missing", "timezone", "qos", "retained",
    "reports",
];

/// Reads a source that has the key `decoder`. The keys that no source has are the plugin's.
pub(super) fn read(name: Text, mut table: Table) -> Checked<Source> {
    let (plugin, plugin_place) =
        table.require("decoder", |decoder| Ok((decoder.text()?, decoder.place.clone())))?;
    let limits = table.read("limits", Limits::read)?;
    let is_ours = |key: &str| KEYS.contains(&key) || ["mappings", "profile"].contains(&key);
    let (ours, theirs): (Vec<_>, _) =
        table.entries.into_iter().partition(|entry| is_ours(&entry.name));
    if let Some(odd) = ours.iter().find(|entry| !BESIDE.contains(&entry.name.as_str())) {
        return Err(odd.place.error(format!(
            "{:?} cannot stand beside \"decoder\", which reads the payload itself; these can: {}",
            odd.name,
            BESIDE.join(", ")
        )));
    }
    let settings = Table { place: table.place.clone(), entries: theirs };
    let decoder = PluginUse {
        plugin,
        plugin_place,
        on: None,
        by: None,
        limits: limits.unwrap_or_default(),
        written: settings.values(),
        settings,
    };
    let layers = Layers::of_one(Table { place: table.place, entries: ours });
    Source::read(name, 0, &layers, Some(decoder))
}
