//! Objects: named values in the order in which they were written.

use crate::{Text, Value};

/// Named values. Events have few, so a list beats a hash table.
#[derive(Clone, Debug, Default)]
pub struct Map(Vec<(Text, Value)>);

/// Up to this many entries, comparing each with every other is quicker than sorting.
const FEW: usize = 16;

impl Map {
    /// The value of this name.
    #[inline]
    pub fn get(&self, name: &str) -> Option<&Value> {
        self.0.iter().find(|(key, _)| key == name).map(|(_, value)| value)
    }

    /// Sets one value, in time that grows with the map. Collect to build a large one.
    pub fn insert(&mut self, name: impl Into<Text>, value: impl Into<Value>) {
        let name = name.into();
        match self.0.iter_mut().find(|(key, _)| *key == name) {
            Some((_, old)) => *old = value.into(),
            None => self.0.push((name, value.into())),
        }
    }

    /// Takes one value out.
    pub fn remove(&mut self, name: &str) -> Option<Value> {
        let index = self.0.iter().position(|(key, _)| key == name)?;
        Some(self.0.remove(index).1)
    }

    /// The entries, in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&Text, &Value)> {
        self.0.iter().map(|(name, value)| (name, value))
    }

    /// The number of entries.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether there is no entry.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The entries in order of name.
    pub fn sorted(&self) -> Vec<(&Text, &Value)> {
        let mut entries: Vec<_> = self.iter().collect();
        entries.sort_unstable_by_key(|(name, _)| *name);
        entries
    }
}

/// A name given twice keeps its first place and its last value.
impl From<Vec<(Text, Value)>> for Map {
    #[inline]
    fn from(entries: Vec<(Text, Value)>) -> Self {
        let repeats = |(index, (name, _)): (usize, &(Text, Value))| {
            entries[..index].iter().any(|(key, _)| key == name)
        };
        if entries.len() <= FEW && !entries.iter().enumerate().any(repeats) {
            return Self(entries);
        }
        Self(without_repeats(entries))
    }
}

fn without_repeats(entries: Vec<(Text, Value)>) -> Vec<(Text, Value)> {
    let mut numbered: Vec<_> = entries.into_iter().enumerate().collect();
    numbered.sort_by(|(_, (left, _)), (_, (right, _))| left.cmp(right));
    numbered.dedup_by(|(_, later), (_, first)| {
        let repeated = later.0 == first.0;
        if repeated {
            std::mem::swap(later, first);
        }
        repeated
    });
    numbered.sort_by_key(|(index, _)| *index);
    numbered.into_iter().map(|(_, entry)| entry).collect()
}

impl<K: Into<Text>, V: Into<Value>> FromIterator<(K, V)> for Map {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Self {
        entries
            .into_iter()
            .map(|(name, value)| (name.into(), value.into()))
            .collect::<Vec<_>>()
            .into()
    }
}

impl IntoIterator for Map {
    type Item = (Text, Value);
    type IntoIter = std::vec::IntoIter<(Text, Value)>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

/// Order makes no difference.
impl PartialEq for Map {
    fn eq(&self, other: &Self) -> bool {
        self.len() == other.len() && self.sorted() == other.sorted()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_repeated_name_keeps_its_first_place_and_last_value() {
        let map: Map = [("b", 1), ("a", 2), ("b", 3), ("b", 4)].into_iter().collect();
        let entries: Vec<_> = map.into_iter().collect();
        assert_eq!(entries, [("b".into(), 4.into()), ("a".into(), 2.into())]);
    }

    #[test]
    fn order_makes_no_difference_to_equality() {
        assert_eq!(Map::from_iter([("a", 1), ("b", 2)]), Map::from_iter([("b", 2), ("a", 1)]));
        assert_ne!(Map::from_iter([("a", 1), ("b", 2)]), Map::from_iter([("a", 2), ("b", 1)]));
    }
}
