//! Lays the items that were set over MQTT over those of the files, within what such items may do.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Checked, ConfigError, Entry, Item, Limits, Place, Sections, Table};
use crate::model::{Address, Content, Document, Overrides, Text};

/// Puts each table in the place of the file's, and takes away each plugin that a pushed one replaces.
pub(super) fn apply(
    sections: &mut Sections,
    overrides: &Overrides,
    warnings: &mut Vec<ConfigError>,
) -> Checked<()> {
    let mut by_section = BTreeMap::<_, Vec<_>>::new();
    for (address, content) in overrides {
        by_section.entry(&address.section).or_default().push((address, content));
    }
    for (name, items) in by_section {
        let Table { place, entries } = sections.table(name);
        let mut entries: BTreeMap<Text, Entry> =
            entries.into_iter().map(|entry| (entry.name.clone(), entry)).collect();
        let mut place = place;
        for (address, content) in items {
            let top = self::place(address, content);
            let replaced = match (&address.name, content) {
                (Some(name), Content::Component(_)) => entries.remove(name),
                (Some(name), Content::Table(_)) => {
                    let table = Table::parse_at(top.clone())?;
                    check_limits(address, &table, entries.get(name))?;
                    let entry =
                        Entry { name: name.clone(), place: top.clone(), item: table.into() };
                    entries.insert(name.clone(), entry)
                }
                (None, _) => {
                    place = top.clone();
                    set_whole(address, Table::parse_at(top.clone())?, &mut entries)
                }
            };
            warnings.extend(
                replaced
                    .map(|file| top.error(format!("it overrides what is set at {}", file.place))),
            );
        }
        sections.put(name.clone(), Table { place, entries: entries.into_values().collect() });
    }
    Ok(())
}

/// The start of an item. Its document is named for its topic.
pub(super) fn place(address: &Address, content: &Content) -> Place {
    let text = match content {
        Content::Table(text) => text.clone(),
        Content::Component(_) => String::new(),
    };
    Place {
        path: address.path().join(".").into(),
        set_at: Some(Arc::new(address.clone())),
        ..Place::top(Document { name: format!("config/{address}"), text })
    }
}

/// Sets a section that is one table, and gives one of the file's keys that it replaces. Of `site`
/// the other keys stay, so that switching the mode does not put the site back on UTC.
fn set_whole(address: &Address, table: Table, keys: &mut BTreeMap<Text, Entry>) -> Option<Entry> {
    let dropped = if address.section == "site" { BTreeMap::new() } else { std::mem::take(keys) };
    let replaced: Vec<_> =
        table.entries.into_iter().filter_map(|key| keys.insert(key.name.clone(), key)).collect();
    replaced.into_iter().chain(dropped.into_values()).next()
}

/// A limit may be as high as the default, or as the file's item of the same name has it.
fn check_limits(address: &Address, table: &Table, in_file: Option<&Entry>) -> Checked<()> {
    let file = in_file.and_then(|entry| entry.item.clone().into_table().ok());
    match address.section.as_str() {
        "rules" | "filters" | "sources" => within(table.clone(), file),
        "modes" => {
            let rules = |mut mode: Table| mode.take("rules")?.into_table().ok();
            let mut of_file = file.and_then(rules);
            rules(table.clone()).into_iter().flat_map(|rules| rules.entries).try_for_each(|rule| {
                let file = of_file.as_mut().and_then(|rules| rules.take(&rule.name));
                within(rule.item.into_table()?, file.and_then(|rule| rule.into_table().ok()))
            })
        }
        _ => Ok(()),
    }
}

fn within(mut table: Table, file: Option<Table>) -> Checked<()> {
    let Some(item) = table.take("limits") else { return Ok(()) };
    let of_file = file.and_then(|mut file| file.take("limits"));
    let (asked, default) = (Limits::read(&item)?, Limits::default());
    let file = of_file.as_ref().map(Limits::read).transpose()?.unwrap_or(default);
    let raised = [
        ("keys", asked.keys > default.keys.max(file.keys)),
        ("events", asked.events > default.events.max(file.events)),
        ("reports", asked.reports > default.reports.max(file.reports)),
        ("memory", asked.memory > default.memory.max(file.memory)),
        ("time", asked.time > default.time.max(file.time)),
    ];
    let refuse = |item: &Item, key| item.place.error(format!("only a file can raise {key:?}"));
    raised.iter().find(|(_, raised)| *raised).map_or(Ok(()), |(key, _)| Err(refuse(&item, key)))
}

#[cfg(test)]
mod tests {
    use crate::config::{Checked, Config};
    use crate::model::{Content, Document};

    fn parse(file: &str, address: &str, table: &str) -> Checked<Config> {
        let file = Document { name: "weir.toml".to_owned(), text: file.to_owned() };
        let set = (address.parse().unwrap(), Content::Table(table.to_owned()));
        Config::parse_with(&[file], &[set].into(), None)
    }

    #[test]
    fn an_item_takes_the_place_of_the_files_with_a_warning() {
        let file = "rules.a = { match = 'x', emit = 'y' }\nrules.b = { match = 'x', emit = 'y' }";
        let config = parse(file, "rules/b", "match = 'z'").unwrap();
        assert_eq!(config.rules[1].text, "[rules.b]\nmatch = \"z\"\n");
        assert_eq!(
            config.warnings[0].to_string(),
            "rules.b: it overrides what is set at weir.toml:2 at config/rules/b:1"
        );
    }

    #[test]
    fn switching_the_mode_keeps_the_time_zone() {
        let file = "site.timezone = 'Europe/Rome'\n[modes.night]";
        let config = parse(file, "site", "mode = 'night'").unwrap();
        assert_eq!(config.site.timezone_name, "Europe/Rome");
        assert!(config.other_modes.is_empty() && config.warnings.is_empty());
    }

    #[test]
    fn no_limit_is_raised_beyond_the_default_and_the_files() {
        let file = "rules.a = { match = 'x', limits.keys = 500000 }";
        assert!(parse(file, "rules/a", "match = 'y'\nlimits.keys = 400000").is_ok());
        for (address, table) in [
            ("rules/a", "match = 'y'\nlimits.keys = 600000"),
            ("rules/b", "match = 'y'\nlimits.keys = 400000"),
            ("filters/f", "plugin = 'dedupe'\nlimits.memory = '1GiB'"),
            ("modes/m", "rules.a.limits.time = '1m'"),
        ] {
            let error = parse(file, address, table).unwrap_err();
            assert!(error.to_string().contains("only a file can raise"), "{error}");
            assert_eq!(error.address().unwrap().to_string(), address);
        }
    }
}
