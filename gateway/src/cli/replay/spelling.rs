//! The names that a configuration uses, beside those that a file spells a little differently.

use std::collections::{BTreeMap, BTreeSet};

use super::recording::folded;
use crate::config::Config;
use crate::ingest;
use crate::model::{Map, Printable, Text, Value};

/// The first so many entries are looked at, and then one in so many. It is prime, so that types
/// which take turns are all seen.
const STRIDE: u64 = 509;

/// Watches for types that would be selected but for their case or punctuation.
pub struct Spelling {
    /// The dotted names in the rules and filters.
    words: BTreeSet<Text>,
    by_folded: BTreeMap<String, Text>,
    entries: u64,
    /// Each word that was nearly met, with the type that came instead.
    missed: BTreeMap<Text, Text>,
}

impl Spelling {
    pub fn new(config: &Config) -> Self {
        let mut words = BTreeSet::new();
        let of_rules = config.rules.iter().map(|rule| &rule.uses);
        for uses in of_rules.chain(config.filters.iter().map(|filter| &filter.uses)) {
            collect_table(&uses.written, false, &mut words);
        }
        for outputs in config.rules.iter().map(|rule| &rule.outputs) {
            outputs.expressions().iter().for_each(|expr| collect_code(expr.text(), &mut words));
            outputs.clear().iter().for_each(|clear| collect_code(&clear.to_string(), &mut words));
        }
        let by_folded = words.iter().map(|word| (folded(word), word.clone())).collect();
        Self { words, by_folded, entries: 0, missed: BTreeMap::new() }
    }

    /// The names that may be keys of `data`.
    pub fn keys(&self) -> BTreeSet<Text> {
        self.words.iter().flat_map(|word| word.split('.')).map(Text::from).collect()
    }

    #[inline]
    pub fn see(&mut self, json: &[u8]) {
        self.entries += 1;
        if self.entries < STRIDE || self.entries.is_multiple_of(STRIDE) {
            self.look_at(json);
        }
    }

    fn look_at(&mut self, json: &[u8]) {
        let kind = ingest::line_value(json).unwrap_or_default().member("type");
        if let Some(kind) = kind.as_str().map(str::trim)
            && !self.words.contains(kind)
            && let Some(word) = self.by_folded.get(&folded(kind))
        {
            self.missed.entry(word.clone()).or_insert_with(|| kind.into());
        }
    }

    pub fn warnings(&self) -> impl Iterator<Item = String> {
        self.missed.iter().map(|(word, kind)| {
            let kind = Printable(kind);
            format!("no rule names the type \"{kind}\" that events have; {word:?} is another type")
        })
    }
}

/// Adds the names in a table's expressions. Of a template, only what is in braces is one.
fn collect_table(table: &Map, is_template: bool, words: &mut BTreeSet<Text>) {
    for (key, value) in table.iter().filter(|(key, _)| *key != "plugin") {
        collect(value, is_template || key == "data", words);
    }
}

fn collect(value: &Value, is_template: bool, words: &mut BTreeSet<Text>) {
    match value {
        Value::Map(table) => collect_table(table, is_template, words),
        Value::List(items) => items.iter().for_each(|item| collect(item, is_template, words)),
        Value::Text(text) => {
            let parts = text.split(['{', '}']).enumerate();
            let code = parts.filter(|(index, _)| !is_template || index % 2 == 1);
            code.for_each(|(_, code)| collect_code(code, words));
        }
        _ => {}
    }
}

fn collect_code(code: &str, words: &mut BTreeSet<Text>) {
    let is_gap = |char: char| !char.is_alphanumeric() && !"._".contains(char);
    let names = code.split(['\'', '"']).step_by(2).flat_map(|code| code.split(is_gap));
    words.extend(names.filter(|name| name.starts_with(char::is_alphabetic)).map(Text::from));
}
