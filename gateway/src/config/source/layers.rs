//! The tables that together say what one mapping does: its source's, its own, and the keys that
//! stand beside `profile`.

use super::KEYS;
use crate::config::{Checked, Item, Place, Table};
use crate::model::topic::TopicFilter;

/// The tables of one mapping.
pub(super) struct Layers {
    source: Table,
    /// Its entry of `mappings`, if its source has any.
    own: Option<Table>,
    /// What the user of a profile has added.
    pub beside: Option<Table>,
}

impl Layers {
    /// The mappings of a source that is written out.
    pub fn of_source(table: Table) -> Checked<Vec<Self>> {
        let mut source = table.only(&[KEYS, &["mappings", "profile", "decoder"]].concat())?;
        let layers = |source: &Table, own| Self { own, ..Self::of_one(source.clone()) };
        match source.take("mappings") {
            Some(mappings) => mappings.each(|own| Ok(layers(&source, Some(own.table(KEYS)?)))),
            None => Ok(vec![Self::of_one(source)]),
        }
    }

    /// The one mapping that a source is.
    pub fn of_one(source: Table) -> Self {
        Self { source, own: None, beside: None }
    }

    /// Where the mapping is written.
    pub fn place(&self) -> &Place {
        &self.own.as_ref().unwrap_or(&self.source).place
    }

    /// A key's values in the source, in the mapping and beside `profile`, in that order.
    pub fn all(&self, key: &str) -> impl Iterator<Item = &Item> {
        self.written(key).chain(self.beside(key))
    }

    /// The value of a key that counts. A mapping that has its own `retained` knows better than the
    /// user of its profile: an old push of a button must never be replayed.
    pub fn get(&self, key: &str) -> Option<&Item> {
        self.own(key).filter(|_| key == "retained").or_else(|| self.all(key).last())
    }

    /// Reads the value that counts.
    pub fn read<T>(&self, key: &str, read: impl FnOnce(&Item) -> Checked<T>) -> Checked<Option<T>> {
        self.get(key).map(read).transpose()
    }

    /// A key's value beside `profile`.
    pub fn beside(&self, key: &str) -> Option<&Item> {
        find(self.beside.as_ref()?, key)
    }

    fn own(&self, key: &str) -> Option<&Item> {
        find(self.own.as_ref()?, key)
    }

    fn written(&self, key: &str) -> impl Iterator<Item = &Item> {
        find(&self.source, key).into_iter().chain(self.own(key))
    }

    /// The topics that it reads and those that it skips, below its prefixes. Beside `profile`,
    /// `topic` takes the place of the source's prefix, and `except` has whole topics.
    pub fn topics(&self) -> Checked<(Vec<TopicFilter>, Vec<TopicFilter>)> {
        let prefix = self.own("prefix").or(self.beside("topic")).or(find(&self.source, "prefix"));
        let prefixes = prefix.map_or(Ok(vec![None]), |prefix| prefix.each(read_prefix))?;
        let below = |item: &Item| {
            let filter: TopicFilter = item.parsed()?;
            let place = &prefix.unwrap_or(item).place;
            let below = |prefix: &Option<TopicFilter>| match prefix {
                Some(prefix) => filter.below(prefix).map_err(|message| place.error(message)),
                None => Ok(filter.clone()),
            };
            prefixes.iter().map(below).collect::<Checked<Vec<_>>>()
        };
        let topics = self.written("topic").last();
        let topics = topics.ok_or_else(|| self.place().error("\"topic\" is missing"))?;
        let mut except = Vec::new();
        for item in self.written("except").flat_map(Item::items) {
            except.extend(below(item)?);
        }
        for item in self.beside("except").into_iter().flat_map(Item::items) {
            except.push(item.parsed()?);
        }
        Ok((topics.each(below)?.concat(), except))
    }
}

/// A key's value in a table.
pub(super) fn find<'a>(table: &'a Table, key: &str) -> Option<&'a Item> {
    table.entries.iter().find(|entry| entry.name == key).map(|entry| &entry.item)
}

/// People write a prefix as `z2m`, `z2m/` and `z2m/#`.
fn read_prefix(item: &Item) -> Checked<Option<TopicFilter>> {
    let text = item.name()?;
    match text.strip_suffix("/#").or(text.strip_suffix('/')).unwrap_or(&text) {
        "" | "#" => Ok(None),
        prefix => prefix.parse().map(Some).map_err(|message: String| item.place.error(message)),
    }
}
