//! The index of alerts: which of them meet a filter, in the order of raising.

use std::ops::Bound::Included;

use redb::{
    ReadOnlyTable, ReadTransaction, ReadableTable, Table, TableDefinition, WriteTransaction,
};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::Fault;
use super::alerts::Place;
use crate::model::{Alert, Severity, Text, Time};

/// The places of the alerts that have each [`Facet`].
const INDEX: TableDefinition<(u64, Place), ()> = TableDefinition::new("alert_index");

/// A walk stops after so many steps, some tens of milliseconds, and says where to go on.
const MAX_STEPS: usize = 20_000;

/// Which alerts are meant: those that meet all of it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Filter {
    /// Raised at or after this time.
    pub since: Option<Time>,
    /// Raised before this time.
    pub until: Option<Time>,
    /// Of this rule.
    pub rule: Option<Text>,
    /// In this zone.
    pub zone: Option<Text>,
    /// About this subject.
    pub subject: Option<Text>,
    /// Of this severity.
    pub severity: Option<Severity>,
    /// Not cleared.
    pub active: bool,
    /// Not acknowledged.
    pub unacked: bool,
}

impl Filter {
    /// Whether an alert meets it.
    pub fn admits(&self, alert: &Alert) -> bool {
        self.since.is_none_or(|since| alert.raised >= since)
            && self.until.is_none_or(|until| alert.raised < until)
            && Facet::asked_by(self).all(|asked| Facet::of(alert).any(|has| has == asked))
    }
}

/// Where a walk over alerts goes on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cursor(pub(super) Place);

/// Which end a walk starts at.
#[derive(Clone, Copy, PartialEq)]
pub enum Order {
    NewestFirst,
    OldestFirst,
}

/// Something that a filter can ask of an alert, and that the index answers.
#[derive(Clone, Copy, PartialEq)]
enum Facet<'a> {
    Any,
    Active,
    Subject(&'a str),
    Zone(&'a str),
    Rule(&'a str),
    Severity(Severity),
    Unacked,
}

impl<'a> Facet<'a> {
    fn of(alert: &'a Alert) -> impl Iterator<Item = Self> {
        let facets = [
            Some(Self::Any),
            alert.cleared.is_none().then_some(Self::Active),
            alert.subject.as_deref().map(Self::Subject),
            alert.zone.as_deref().map(Self::Zone),
            Some(Self::Rule(&alert.rule)),
            Some(Self::Severity(alert.severity)),
            alert.acked.is_none().then_some(Self::Unacked),
        ];
        facets.into_iter().flatten()
    }

    /// What a filter asks for, starting with what the fewest alerts are likely to have.
    fn asked_by(filter: &'a Filter) -> impl Iterator<Item = Self> {
        let facets = [
            filter.active.then_some(Self::Active),
            filter.subject.as_deref().map(Self::Subject),
            filter.zone.as_deref().map(Self::Zone),
            filter.rule.as_deref().map(Self::Rule),
            filter.severity.map(Self::Severity),
            filter.unacked.then_some(Self::Unacked),
        ];
        facets.into_iter().flatten()
    }

    /// Its key in the index: a hash, since a device can make a name as long as it likes.
    fn key(self) -> u64 {
        let (seed, name) = match self {
            Self::Any => (0, ""),
            Self::Active => (1, ""),
            Self::Subject(name) => (2, name),
            Self::Zone(name) => (3, name),
            Self::Rule(name) => (4, name),
            Self::Severity(severity) => (5, severity.name()),
            Self::Unacked => (6, ""),
        };
        xxh3_64_with_seed(name.as_bytes(), seed)
    }
}

pub struct Index<'t>(Table<'t, (u64, Place), ()>);

impl<'t> Index<'t> {
    pub fn open(transaction: &'t WriteTransaction) -> Result<Self, Fault> {
        Ok(Self(transaction.open_table(INDEX)?))
    }

    /// Follows a change of the alert at a place.
    pub fn update(
        &mut self,
        place: Place,
        before: Option<&Alert>,
        after: Option<&Alert>,
    ) -> Result<(), Fault> {
        let old: Vec<_> = before.into_iter().flat_map(Facet::of).collect();
        let new: Vec<_> = after.into_iter().flat_map(Facet::of).collect();
        for lost in old.iter().filter(|facet| !new.contains(facet)) {
            self.0.remove((lost.key(), place))?;
        }
        for gained in new.iter().filter(|facet| !old.contains(facet)) {
            self.0.insert((gained.key(), place), ())?;
        }
        Ok(())
    }
}

/// Visits the places that have every facet of a filter, until `visit` declines one. Gives where to
/// go on, if it has not come to the end.
///
/// The facets take turns to skip to their next place, so the rarest sets the pace, whichever it is.
pub fn walk(
    transaction: &ReadTransaction,
    filter: &Filter,
    order: Order,
    from: Option<Cursor>,
    mut visit: impl FnMut(Place) -> Result<bool, Fault>,
) -> Result<Option<Cursor>, Fault> {
    let mut facets: Vec<_> = Facet::asked_by(filter).map(Facet::key).collect();
    if facets.is_empty() {
        facets.push(Facet::Any.key());
    }
    let oldest = (filter.since.unwrap_or(Time::MIN).micros(), 0);
    let newest =
        (filter.until.map_or(i64::MAX, |until| until.micros().saturating_sub(1)), u64::MAX);
    let (start, end) = match order {
        Order::NewestFirst => (newest, oldest),
        Order::OldestFirst => (oldest, newest),
    };
    let walk = Walk { index: transaction.open_table(INDEX)?, order, end };
    let mut leader = walk.places(facets[0], from.map_or(start, |cursor| cursor.0))?;
    let mut steps = 0;
    'places: while let Some(place) = leader.next().transpose()? {
        if steps >= MAX_STEPS {
            return Ok(Some(Cursor(place)));
        }
        steps += facets.len();
        for &other in &facets[1..] {
            let Some(next) = walk.places(other, place)?.next().transpose()? else {
                return Ok(None);
            };
            if next != place {
                leader = walk.places(facets[0], next)?;
                continue 'places;
            }
        }
        if !visit(place)? {
            return Ok(Some(Cursor(place)));
        }
    }
    Ok(None)
}

struct Walk {
    index: ReadOnlyTable<(u64, Place), ()>,
    order: Order,
    end: Place,
}

impl Walk {
    /// The places of a facet, from one on.
    fn places(
        &self,
        facet: u64,
        from: Place,
    ) -> Result<impl Iterator<Item = Result<Place, Fault>>, Fault> {
        let is_back = self.order == Order::NewestFirst;
        let (low, high) = if is_back { (self.end, from) } else { (from, self.end) };
        let mut range = self.index.range((Included((facet, low)), Included((facet, high))))?;
        let entries =
            std::iter::from_fn(move || if is_back { range.next_back() } else { range.next() });
        Ok(entries.map(|entry| Ok(entry?.0.value().1)))
    }
}
