//! A revision item by item, as it is written: for showing, comparing and exporting it.

use std::fmt;

use super::{Checked, Place, SECTIONS, Sections, overrides, render};
use crate::model::{Address, Content, Map, Revision, Text};

/// One table of a configuration.
#[derive(Clone)]
pub struct Listed {
    /// Its section, and its name there.
    pub address: Address,
    /// Its keys, secrets and all. Those of a plugin are its `sha256`.
    pub settings: Map,
    /// Where it is written.
    pub place: Place,
}

impl Listed {
    /// Its keys, as they may be shown.
    pub fn shown(&self) -> Map {
        render::hide_in_settings(&self.address.section, &self.settings)
    }

    /// The same as TOML, with its heading.
    pub fn text(&self) -> String {
        render::table(&self.address.path(), &self.shown())
    }
}

impl fmt::Debug for Listed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text())
    }
}

/// Every table that is in force, in the order of the sections, and the `[[tests]]`.
pub fn list(revision: &Revision) -> Checked<(Vec<Listed>, Vec<Map>)> {
    let mut sections = Sections::merge(&revision.files.documents, SECTIONS)?;
    overrides::apply(&mut sections, &revision.overrides, &mut Vec::new())?;
    let mut listed = Vec::new();
    for section in SECTIONS {
        let table = sections.table(section);
        if !Address::NAMED.contains(section) {
            let address = Address { section: Text::new_static(section), name: None };
            let settings = table.values();
            let whole = Listed { address, settings, place: table.place };
            listed.extend(Some(whole).filter(|whole| !whole.settings.is_empty()));
            continue;
        }
        let first = listed.len();
        for entry in table.entries {
            let settings = entry.item.into_table()?.values();
            let address = Address::new(section, &entry.name);
            listed.push(Listed { address, settings, place: entry.place });
        }
        if *section == "plugins" {
            listed.extend(pushed(revision));
            let digests = revision.plugins();
            for Listed { address, settings, .. } in &mut listed[first..] {
                let digest = address.name.as_ref().and_then(|name| digests.get(name));
                *settings = digest.iter().map(|digest| ("sha256", digest.to_string())).collect();
            }
        }
    }
    let tests = sections.tests.into_iter().map(|test| Ok(test.into_table()?.values()));
    Ok((listed, tests.collect::<Checked<_>>()?))
}

fn pushed(revision: &Revision) -> impl Iterator<Item = Listed> {
    let components =
        revision.overrides.iter().filter(|(_, content)| matches!(content, Content::Component(_)));
    components.map(|(address, content)| Listed {
        address: address.clone(),
        settings: Map::default(),
        place: overrides::place(address, content),
    })
}
