//! Warns of zones that are named but not declared, where that looks like a slip of the pen.

use foldhash::{HashMap, HashSet};
use weir_expr::did_you_mean;

use crate::config::{ConfigError, Item, Table};
use crate::model::Text;

/// Showing a warning in its line takes a pass over the file, and nobody reads thousands.
const MAX_WARNINGS: usize = 20;

/// Longer names are not typed by hand, and would cost the square of their length.
const MAX_NAME: usize = 64;

/// A warning for each undeclared zone that is a parent or is nearly a declared one, where it is
/// first named.
pub fn undeclared_zones(zones: &[(Text, Table)], devices: &[(Text, Table)]) -> Vec<ConfigError> {
    let declared = || zones.iter().map(|(name, _)| name.as_str());
    let spellings = Spellings::new(declared());
    let mut seen: HashSet<Text> = zones.iter().map(|(name, _)| name.clone()).collect();
    let parents = named(zones, "parent").map(|mention| (mention, true));
    let others = named(zones, "adjacent").chain(named(devices, "zone"));
    let mut slips = parents
        .chain(others.map(|mention| (mention, false)))
        .filter(|((name, _), _)| seen.insert(name.clone()))
        .filter_map(|((name, item), is_parent)| {
            let hint = if is_parent {
                did_you_mean(&name, declared())
            } else {
                Some(did_you_mean(&name, spellings.near(&name))).filter(|hint| !hint.is_empty())?
            };
            Some(item.place.error(format!("the zone {name:?} is not declared{hint}")))
        });
    let mut warnings: Vec<_> = slips.by_ref().take(MAX_WARNINGS).collect();
    warnings.extend(slips.next().map(|_| {
        ConfigError::new(format!("more zones than these {MAX_WARNINGS} are not declared"))
    }));
    warnings
}

/// The names under a key of these tables.
fn named<'a>(tables: &'a [(Text, Table)], key: &'a str) -> impl Iterator<Item = (Text, &'a Item)> {
    let entries = tables.iter().flat_map(|(_, table)| &table.entries);
    let items = entries.filter(move |entry| entry.name == key).flat_map(|entry| entry.item.items());
    items.filter_map(|item| Some((item.name().ok()?, item)))
}

/// Names by their shortenings. Two names that are one letter or one swap apart have a shortening
/// in common, so a name need not be compared with all the others.
struct Spellings<'a>(HashMap<String, Vec<&'a str>>);

impl<'a> Spellings<'a> {
    fn new(names: impl Iterator<Item = &'a str>) -> Self {
        let mut spellings = HashMap::<_, Vec<_>>::default();
        for name in names {
            for short in shortenings(name) {
                spellings.entry(short).or_default().push(name);
            }
        }
        Self(spellings)
    }

    /// The names that are near one, but for those that are only numbered differently.
    fn near(&self, name: &str) -> impl Iterator<Item = &'a str> {
        let found = shortenings(name).into_iter().filter_map(|short| self.0.get(&short));
        found.flatten().copied().filter(|other| without_digits(other).ne(without_digits(name)))
    }
}

/// A name in lower case: whole, and without each of its characters in turn.
fn shortenings(name: &str) -> Vec<String> {
    if name.len() > MAX_NAME {
        return Vec::new();
    }
    let name = name.to_lowercase();
    let without = |(at, char): (usize, char)| [&name[..at], &name[at + char.len_utf8()..]].concat();
    name.char_indices().map(without).chain([name.clone()]).collect()
}

fn without_digits(name: &str) -> impl Iterator<Item = u8> {
    name.bytes().filter(|byte| !byte.is_ascii_digit())
}
