//! The tables of alerts: each in the order of raising, found by id, and listed through an index.

use std::ops::Bound;

use redb::{ReadTransaction, ReadableTable, Table, TableDefinition, WriteTransaction};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{Case, Evidence, Fault, Lookup, database};
use crate::model::{Alert, Severity, Text, Time};
use crate::store::codec;

/// When an alert was raised, and how many were stored before it.
pub type Place = (i64, u64);

const ALERTS: TableDefinition<Place, &[u8]> = TableDefinition::new("alerts");
const IDS: TableDefinition<&str, Place> = TableDefinition::new("alert_ids");
/// The places of the alerts that have each [`Facet`].
const INDEX: TableDefinition<(u64, Place), ()> = TableDefinition::new("alert_index");
const RAISED_BY: TableDefinition<Place, &[u8]> = TableDefinition::new("raised_by");
const CLEARED_BY: TableDefinition<Place, &[u8]> = TableDefinition::new("cleared_by");

/// A page ends after this many bytes, some thousands of alerts, whatever limit was asked for.
const PAGE_SIZE: usize = 1 << 20;

/// How many of the alerts that share a prefix are named.
const CANDIDATES: usize = 10;

/// Which alerts to list: those that meet all of it.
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

/// Where a list goes on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cursor(Place);

/// A part of a list of alerts.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Page {
    /// The alerts, newest first.
    pub alerts: Vec<Alert>,
    /// Where the list goes on, if it has more.
    pub next: Option<Cursor>,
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

pub struct Tables<'t> {
    alerts: Table<'t, Place, &'static [u8]>,
    ids: Table<'t, &'static str, Place>,
    index: Table<'t, (u64, Place), ()>,
    pub raised_by: Table<'t, Place, &'static [u8]>,
    pub cleared_by: Table<'t, Place, &'static [u8]>,
}

impl<'t> Tables<'t> {
    pub fn open(transaction: &'t WriteTransaction) -> Result<Self, Fault> {
        Ok(Self {
            alerts: transaction.open_table(ALERTS)?,
            ids: transaction.open_table(IDS)?,
            index: transaction.open_table(INDEX)?,
            raised_by: transaction.open_table(RAISED_BY)?,
            cleared_by: transaction.open_table(CLEARED_BY)?,
        })
    }

    /// Stores an alert in place of the one with its id, and gives that one. `stored` counts new ones.
    pub fn put(
        &mut self,
        alert: &Alert,
        stored: &mut u64,
    ) -> Result<(Place, Option<Alert>), Fault> {
        let known = self.ids.get(&*alert.id)?.map(|place| place.value());
        let place = known.unwrap_or((alert.raised.micros(), *stored));
        if known.is_none() {
            self.ids.insert(&*alert.id, place)?;
            *stored += 1;
        }
        let before = self.alerts.insert(place, &*codec::encode(alert)?)?;
        let before: Option<Alert> = before.map(|bytes| codec::decode(bytes.value())).transpose()?;
        let old: Vec<_> = before.iter().flat_map(Facet::of).collect();
        let new: Vec<_> = Facet::of(alert).collect();
        for lost in old.iter().filter(|facet| !new.contains(facet)) {
            self.index.remove((lost.key(), place))?;
        }
        for gained in new.iter().filter(|facet| !old.contains(facet)) {
            self.index.insert((gained.key(), place), ())?;
        }
        Ok((place, before))
    }
}

/// The newest alerts that meet a filter, from a cursor on.
pub fn list(
    transaction: &ReadTransaction,
    filter: &Filter,
    from: Option<Cursor>,
    limit: usize,
) -> Result<Page, Fault> {
    let facet = Facet::asked_by(filter).next().unwrap_or(Facet::Any).key();
    let oldest = (filter.since.unwrap_or(Time::MIN).micros(), 0);
    let newest = match (from, filter.until) {
        (Some(Cursor(place)), _) => Bound::Included((facet, place)),
        (None, Some(until)) => Bound::Excluded((facet, (until.micros(), 0))),
        (None, None) => Bound::Included((facet, (i64::MAX, u64::MAX))),
    };
    let (index, alerts) = (transaction.open_table(INDEX)?, transaction.open_table(ALERTS)?);
    let (mut page, mut size) = (Page::default(), 0);
    for entry in index.range((Bound::Included((facet, oldest)), newest))?.rev() {
        let (_, place) = entry?.0.value();
        let bytes = alerts.get(place)?.ok_or(Fault::Dangling)?;
        let alert = codec::decode(bytes.value())?;
        if !Facet::asked_by(filter).all(|asked| Facet::of(&alert).any(|has| has == asked)) {
            continue;
        }
        if page.alerts.len() >= limit || size >= PAGE_SIZE {
            page.next = Some(Cursor(place));
            break;
        }
        size += bytes.value().len();
        page.alerts.push(alert);
    }
    Ok(page)
}

/// The alert whose id is this, or alone starts with it.
pub fn find(transaction: &ReadTransaction, prefix: &str) -> Result<Lookup, Fault> {
    let (ids, alerts) = (transaction.open_table(IDS)?, transaction.open_table(ALERTS)?);
    let mut places = Vec::new();
    for entry in ids.range(prefix..)?.take(CANDIDATES + 1) {
        let (id, place) = entry?;
        if id.value().starts_with(prefix) {
            places.push(place.value());
        }
        if id.value() == prefix {
            break;
        }
    }
    let alert = |place| database::get::<_, Alert>(&alerts, place)?.ok_or(Fault::Dangling);
    let evidence = |table, place| -> Result<Option<Evidence>, Fault> {
        database::get::<Place, _>(&transaction.open_table(table)?, place)
    };
    Ok(match places[..] {
        [] => Lookup::Unknown,
        [place] => Lookup::Found(Box::new(Case {
            alert: alert(place)?,
            raised_by: evidence(RAISED_BY, place)?.ok_or(Fault::Dangling)?,
            cleared_by: evidence(CLEARED_BY, place)?,
        })),
        _ => Lookup::Ambiguous {
            more: places.len() > CANDIDATES,
            alerts: places.into_iter().take(CANDIDATES).map(alert).collect::<Result<_, _>>()?,
        },
    })
}
