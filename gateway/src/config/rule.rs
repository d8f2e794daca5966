//! `[rules]`, `[modes]` and `[filters]`.

use weir_expr::{Dialect, Schedule, unknown};

use super::{Checked, Entry, Item, Outputs, PluginUse, Table, checked_name, render};
use crate::model::Text;

/// `[rules.NAME]`
#[derive(Clone, Debug)]
pub struct Rule {
    /// Its name.
    pub name: Text,
    /// Its table as TOML, as the site's mode leaves it.
    pub text: Text,
    /// Its plugin.
    pub uses: PluginUse,
    /// What its reports become.
    pub outputs: Outputs,
    /// When its reports count.
    pub during: Option<Schedule>,
    /// It sees inputs on arrival.
    pub immediate: bool,
    /// Whether it takes late events, if that is written.
    pub accepts_late: Option<bool>,
}

/// `[filters.NAME]`
#[derive(Clone, Debug)]
pub struct Filter {
    /// Its name.
    pub name: Text,
    /// Its plugin.
    pub uses: PluginUse,
}

impl Rule {
    /// The enabled rules under the site's mode. Those of the other modes are checked too, so that
    /// switching is no time for surprises.
    pub(super) fn read_all(
        mut rules: Vec<Entry>,
        modes: Vec<Entry>,
        chosen: Option<&Text>,
    ) -> Checked<Vec<Self>> {
        let names: Vec<Text> = rules.iter().map(|rule| rule.name.clone()).collect();
        let mut replaced = Vec::new();
        for mode in modes {
            let changes =
                mode.item.table(&["rules"])?.take("rules").map(Item::into_table).transpose()?;
            for change in changes.into_iter().flat_map(|table| table.entries) {
                let index = rules.binary_search_by(|rule| rule.name.cmp(&change.name));
                let index = index.map_err(|_| {
                    let known = rules.iter().map(|rule| rule.name.as_str());
                    let error = change.place.error(unknown("rule", &change.name, known));
                    error.for_lack_of("rules", &change.name)
                })?;
                let changed = Entry {
                    item: overlay(rules[index].item.clone(), change.item)?.into(),
                    ..rules[index].clone()
                };
                Self::read(changed.clone(), &names)?;
                if chosen == Some(&mode.name) {
                    replaced.push((index, changed));
                }
            }
        }
        for (index, changed) in replaced {
            rules[index] = changed;
        }
        rules.into_iter().filter_map(|rule| Self::read(rule, &names).transpose()).collect()
    }

    /// `names` are those of all rules, enabled or not.
    fn read(entry: Entry, names: &[Text]) -> Checked<Option<Self>> {
        let name = checked_name(entry.name, &entry.place)?;
        if name.starts_with("weir.") {
            return Err(entry.place.error("names under \"weir.\" are the gateway's own"));
        }
        let mut table = entry.item.into_table()?;
        let text = render::table(&["rules", &name], &table.values()).into();
        let enabled = table.read("enabled", Item::flag)?.unwrap_or(true);
        let rule = Self {
            name,
            text,
            outputs: Outputs::read(&mut table)?,
            during: table.read("during", Item::schedule)?,
            immediate: table
                .read("detection", |when| when.choice(&[("stable", false), ("immediate", true)]))?
                .unwrap_or(false),
            accepts_late: table
                .read("late", |late| late.choice(&[("ignore", false), ("accept", true)]))?,
            uses: PluginUse::read(table, Some("pattern"), Dialect::RULE)?,
        };
        rule.outputs.unless().iter().try_for_each(|unless| unless.check(names))?;
        Ok(enabled.then_some(rule))
    }
}

/// The name of one of the modes.
pub(super) fn known_mode(mode: &Item, modes: &[Entry]) -> Checked<Text> {
    let (name, known) = (mode.text()?, modes.iter().map(|mode| mode.name.as_str()));
    if known.clone().all(|known| known != name) {
        return Err(mode.place.error(unknown("mode", &name, known)).for_lack_of("modes", &name));
    }
    Ok(name)
}

/// A rule's table with the keys of `changes` in place of its own.
fn overlay(rule: Item, changes: Item) -> Checked<Table> {
    let (mut rule, changes) = (rule.into_table()?, changes.into_table()?);
    rule.entries.retain(|own| !changes.entries.iter().any(|change| change.name == own.name));
    rule.entries.extend(changes.entries);
    Ok(rule)
}

impl Filter {
    /// The enabled filters, by `order` and then by name.
    pub(super) fn read_all(entries: Vec<Entry>) -> Checked<Vec<Self>> {
        let mut filters = Vec::new();
        for Entry { name, item, .. } in entries {
            let mut table = item.into_table()?;
            let enabled = table.read("enabled", Item::flag)?.unwrap_or(true);
            let order = table.read("order", |order| order.whole(i32::MIN, i32::MAX))?.unwrap_or(0);
            table.read("description", Item::text)?;
            let filter = Self { name, uses: PluginUse::read(table, None, Dialect::INPUT)? };
            filters.extend(enabled.then_some((order, filter)));
        }
        filters.sort_by_key(|(order, _)| *order);
        Ok(filters.into_iter().map(|(_, filter)| filter).collect())
    }
}
