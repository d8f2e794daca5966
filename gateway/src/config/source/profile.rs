//! `profile = "…"`: the mappings of a file that comes with the gateway.

use weir_devices::{PROFILES, Profile};
use weir_expr::did_you_mean;

use super::{KEYS, Layers, Source};
use crate::config::{Checked, Item, Table};
use crate::model::Document;

/// The keys that mean the same for every mapping of a profile.
const BESIDE: &[&str] = &[
    "topic", "except", "time", "source", "subject", "zone", "position", "let", "when", "distinct",
    "missing", "decimal", "timezone", "qos", "retained", "reports",
];

impl Source {
    /// The mappings of a profile as it comes, under its own name.
    pub fn of_profile(profile: &Profile) -> Checked<Vec<Self>> {
        Self::read_entry(&profile.name.into(), written(profile)?)
    }
}

/// The mappings of a source that names a profile.
pub(super) fn mappings(table: Table) -> Checked<Vec<Layers>> {
    let mut beside = table.only(&[KEYS, &["mappings", "profile"]].concat())?;
    let profile = beside.require("profile", named)?;
    if let Some(odd) = beside.entries.iter().find(|entry| !BESIDE.contains(&entry.name.as_str())) {
        return Err(odd.place.error(format!(
            "{:?} cannot stand beside \"profile\"; change a copy of devices/profiles/{}.toml, or \
             use one of {}",
            odd.name,
            profile.name,
            BESIDE.join(", ")
        )));
    }
    let mut mappings = written(profile)?;
    mappings.iter_mut().for_each(|layers| layers.beside = Some(beside.clone()));
    Ok(mappings)
}

fn named(item: &Item) -> Checked<&'static Profile> {
    let name = item.text()?;
    Profile::named(&name).ok_or_else(|| {
        let known: Vec<_> = PROFILES.iter().map(|profile| profile.name).collect();
        let hint = did_you_mean(&name, known.iter().copied());
        item.place.error(format!("unknown profile {name:?}{hint}; there are {}", known.join(", ")))
    })
}

/// The mappings of all the sources in a profile's file.
fn written(profile: &Profile) -> Checked<Vec<Layers>> {
    let name = format!("devices/profiles/{}.toml", profile.name);
    let mut file = Table::parse(&Document { name, text: profile.text.to_owned() })?;
    let mut mappings = Vec::new();
    for entry in file.require("sources", |sources| sources.clone().into_table())?.entries {
        mappings.extend(Layers::of_source(entry.item.into_table()?)?);
    }
    Ok(mappings)
}
