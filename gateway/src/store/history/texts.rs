//! The texts of rules: each distinct one once, while it is in force or something stored names it.

use std::collections::{BTreeMap, BTreeSet};

use redb::{ReadTransaction, ReadableTable, Table, TableDefinition, WriteTransaction};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_128;

use super::{Evidence, Fault, database};
use crate::model::{Event, Text, Time};
use crate::store::codec;

const TEXTS: TableDefinition<u128, &[u8]> = TableDefinition::new("rule_texts");
/// The [`Uses`] of each text. They are apart from it since they change far more often.
const USES: TableDefinition<u128, &[u8]> = TableDefinition::new("rule_text_uses");
/// The text of each rule. A restart does not tell them again.
const IN_FORCE: TableDefinition<&str, u128> = TableDefinition::new("rules_in_force");

/// Names a text of a rule.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct TextId(u128);

/// A rule as it was written at some time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RuleText {
    /// Its table, as TOML.
    pub toml: Text,
    /// Whether the rule still reads so.
    pub in_force: bool,
}

/// What keeps a text.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Uses {
    in_force: bool,
    /// Whether the table of events may name it.
    by_events: bool,
    /// The time of the latest event there that does.
    latest_event: Option<Time>,
    /// How many trees of evidence name it.
    trees: u64,
}

pub struct Texts<'t> {
    texts: Table<'t, u128, &'static [u8]>,
    uses: Table<'t, u128, &'static [u8]>,
    in_force: Table<'t, &'static str, u128>,
    /// The uses that this transaction has touched, so that a flood of outputs costs one write.
    touched: BTreeMap<TextId, Uses>,
}

impl<'t> Texts<'t> {
    pub fn open(transaction: &'t WriteTransaction) -> Result<Self, Fault> {
        Ok(Self {
            texts: transaction.open_table(TEXTS)?,
            uses: transaction.open_table(USES)?,
            in_force: transaction.open_table(IN_FORCE)?,
            touched: BTreeMap::new(),
        })
    }

    /// From here on, these rules are in force and no others.
    pub fn put_in_force(&mut self, rules: &BTreeMap<Text, Text>) -> Result<(), Fault> {
        let mut old = BTreeMap::new();
        for entry in self.in_force.iter()? {
            let (name, id) = entry?;
            old.insert(Text::from(name.value()), TextId(id.value()));
        }
        let id_of = |text: &Text| TextId(xxh3_128(text.as_bytes()));
        for (name, &id) in &old {
            self.uses(id)?.in_force = false;
            if !rules.contains_key(name) {
                self.in_force.remove(&**name)?;
            }
        }
        for (name, text) in rules {
            let id = id_of(text);
            self.uses(id)?.in_force = true;
            if old.get(name) != Some(&id) {
                self.in_force.insert(&**name, id.0)?;
                self.texts.insert(id.0, &*codec::encode(text)?)?;
            }
        }
        Ok(())
    }

    /// The text in force of the rule that made an event.
    pub fn of(&self, event: &Event) -> Result<Option<TextId>, Fault> {
        let Some(rule) = event.rule() else { return Ok(None) };
        Ok(self.in_force.get(&**rule)?.map(|id| TextId(id.value())))
    }

    /// As [`Self::of`], for an event that goes into the table of events.
    pub fn keep_for(&mut self, event: &Event) -> Result<Option<TextId>, Fault> {
        let id = self.of(event)?;
        if let Some(id) = id {
            let uses = self.uses(id)?;
            (uses.by_events, uses.latest_event) = (true, uses.latest_event.max(Some(event.time)));
        }
        Ok(id)
    }

    /// Keeps the texts that a tree names, until it is released.
    pub fn hold(&mut self, evidence: &Evidence) -> Result<(), Fault> {
        evidence.texts().into_iter().try_for_each(|id| self.uses(id).map(|uses| uses.trees += 1))
    }

    /// A tree was removed.
    pub fn release(&mut self, evidence: &Evidence) -> Result<(), Fault> {
        for id in evidence.texts() {
            let uses = self.uses(id)?;
            uses.trees = uses.trees.saturating_sub(1);
        }
        Ok(())
    }

    /// The table of events was emptied of all before this time.
    pub fn release_events(&mut self, before: Time) -> Result<(), Fault> {
        let ids = self.uses.iter()?.map(|entry| Ok(TextId(entry?.0.value())));
        for id in ids.collect::<Result<Vec<_>, Fault>>()? {
            let uses = self.uses(id)?;
            if uses.latest_event < Some(before) {
                (uses.by_events, uses.latest_event) = (false, None);
            }
        }
        Ok(())
    }

    /// Stores what has changed, and removes the texts that nothing keeps any more.
    pub fn close(mut self) -> Result<(), Fault> {
        for (TextId(id), uses) in self.touched {
            if uses == Uses::default() {
                self.uses.remove(id)?;
                self.texts.remove(id)?;
            } else if database::get(&self.uses, id)? != Some(uses) {
                self.uses.insert(id, &*codec::encode(&uses)?)?;
            }
        }
        Ok(())
    }

    fn uses(&mut self, id: TextId) -> Result<&mut Uses, Fault> {
        use std::collections::btree_map::Entry;
        Ok(match self.touched.entry(id) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(database::get(&self.uses, id.0)?.unwrap_or_default()),
        })
    }
}

/// Those of these texts that are stored.
pub fn read(
    transaction: &ReadTransaction,
    ids: BTreeSet<TextId>,
) -> Result<BTreeMap<TextId, RuleText>, Fault> {
    let (texts, uses) = (transaction.open_table(TEXTS)?, transaction.open_table(USES)?);
    let mut found = BTreeMap::new();
    for id in ids {
        if let Some(toml) = database::get(&texts, id.0)? {
            let in_force = database::get(&uses, id.0)?.is_some_and(|uses: Uses| uses.in_force);
            found.insert(id, RuleText { toml, in_force });
        }
    }
    Ok(found)
}

/// Every stored text, in order.
#[cfg(test)]
pub fn all(transaction: &ReadTransaction) -> Result<BTreeSet<Text>, Fault> {
    let texts = transaction.open_table(TEXTS)?;
    texts.iter()?.map(|entry| Ok(codec::decode(entry?.1.value())?)).collect()
}
