//! Topic filters that cover some topics and spare others.

use std::collections::BTreeSet;

use super::sample::Topics;
use crate::model::{Map, Text, Value};

/// The levels of some topics that have equally many.
pub struct Pattern<'a>(Vec<BTreeSet<&'a str>>);

impl<'a> Pattern<'a> {
    pub fn of(topics: &Topics<'a>) -> Self {
        let mut levels = Vec::new();
        for (index, level) in topics.keys().flat_map(|topic| topic.split('/').enumerate()) {
            levels.resize_with(levels.len().max(index + 1), BTreeSet::new);
            levels[index].insert(level);
        }
        Self(levels)
    }

    /// Each level, if all have it in common and a filter can name it.
    pub fn literals(&self) -> Vec<Option<&'a str>> {
        let only = |seen: &BTreeSet<&'a str>| seen.first().copied().filter(|_| seen.len() == 1);
        self.0.iter().map(|seen| only(seen).filter(|level| is_literal(level))).collect()
    }

    /// Its filter. Where just one level varies, that is taken for the device.
    pub fn filter(&self) -> String {
        let literals = self.literals();
        let is_single = literals.iter().filter(|level| level.is_none()).count() == 1;
        let wildcard = if is_single { "{source}" } else { "+" };
        Vec::from_iter(literals.iter().map(|level| level.unwrap_or(wildcard))).join("/")
    }

    /// The `topic` and `except` that read `own`, and no other of `all` that a filter can name.
    pub fn keys(&self, own: &Topics, all: &Topics) -> Map {
        let literals = self.literals();
        let mut except = BTreeSet::new();
        for topic in all.keys().filter(|topic| !own.contains_key(*topic)) {
            let levels = Vec::from_iter(topic.split('/'));
            let agrees = |(own, level): (&Option<&str>, &&str)| own.is_none_or(|own| own == *level);
            if levels.len() != literals.len() || !literals.iter().zip(&levels).all(agrees) {
                continue;
            }
            // One level that none of its own has spares all the others that have it.
            let is_odd = |at: &usize| is_literal(levels[*at]) && !self.0[*at].contains(levels[*at]);
            match (0..levels.len()).rfind(is_odd) {
                Some(odd) => {
                    let mut wide = Vec::from_iter(literals.iter().map(|it| it.unwrap_or("+")));
                    wide[odd] = levels[odd];
                    except.insert(wide.join("/").into());
                }
                None => except.extend(exceptions([*topic].into_iter())),
            }
        }
        let mut keys = Map::from_iter([("topic", self.filter())]);
        if !except.is_empty() {
            keys.insert("except", Value::from_iter(except));
        }
        keys
    }
}

/// Whether a filter can have this level as it is.
pub fn is_literal(level: &str) -> bool {
    !level.contains(|char: char| char.is_control() || "+#{}".contains(char))
}

/// Those of the topics that are their own filter.
pub fn exceptions<'a>(topics: impl Iterator<Item = &'a str>) -> Vec<Text> {
    topics.filter(|topic| is_literal(topic)).map(Text::from).collect()
}
