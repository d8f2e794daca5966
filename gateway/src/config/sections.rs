//! Merges the top-level sections of several files.

use std::collections::BTreeMap;

use weir_expr::unknown;

use super::{Checked, Entry, Item, Place, Table};
use crate::model::{Document, Text};

/// The sections of a configuration, from which each is taken once.
pub(super) struct Sections {
    tables: BTreeMap<Text, Table>,
    /// `[[tests]]`, the one section that is a list. Each file adds to it.
    pub tests: Vec<Item>,
}

impl Sections {
    /// A key or a name that two files both define is an error.
    pub fn merge(documents: &[Document], known: &[&str]) -> Checked<Self> {
        let mut sections = BTreeMap::<Text, Table>::new();
        let mut tests = Vec::new();
        for document in documents {
            for Entry { name, place, item } in Table::parse(document)?.entries {
                if !known.contains(&name.as_str()) {
                    return Err(place.error(unknown("section", &name, known.iter().copied())));
                }
                if name == "tests" {
                    tests.extend_from_slice(item.items());
                    continue;
                }
                let Table { place, entries } = item.into_table()?;
                sections
                    .entry(name)
                    .or_insert(Table { place, entries: Vec::new() })
                    .entries
                    .extend(entries);
            }
        }
        for section in sections.values_mut() {
            section.entries.sort_by(|left, right| left.name.cmp(&right.name));
            if let Some([first, again]) =
                section.entries.array_windows().find(|[left, right]| left.name == right.name)
            {
                return Err(again
                    .place
                    .error(format!("{:?} is already defined at {}", again.name, first.place)));
            }
        }
        Ok(Self { tables: sections, tests })
    }

    /// A section of settings. One that is not written is empty.
    pub fn table(&mut self, name: &str) -> Table {
        self.tables.remove(name).unwrap_or_else(|| {
            let document = Document { name: "the configuration".to_owned(), text: String::new() };
            Table {
                place: Place { path: name.into(), ..Place::top(document) },
                entries: Vec::new(),
            }
        })
    }

    /// Puts back a section that was taken.
    pub fn put(&mut self, name: Text, table: Table) {
        self.tables.insert(name, table);
    }

    /// The items of a section such as `rules`, in order of name.
    pub fn named(&mut self, name: &str) -> Vec<Entry> {
        self.table(name).entries
    }
}
