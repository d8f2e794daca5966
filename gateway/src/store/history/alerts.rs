//! The tables of alerts: each in the order of raising, with its evidence, and found by id.

use redb::{ReadTransaction, ReadableTable, Table, TableDefinition, WriteTransaction};
use serde::{Deserialize, Serialize};

use super::index::{self, Index, Order};
use super::texts::Texts;
use super::{Case, Cursor, Evidence, Fault, Filter, Lookup, database, texts};
use crate::model::{Alert, Time};
use crate::store::codec;

/// When an alert was raised, and how many were stored before it.
pub type Place = (i64, u64);

pub const ALERTS: TableDefinition<Place, &[u8]> = TableDefinition::new("alerts");
const IDS: TableDefinition<&str, Place> = TableDefinition::new("alert_ids");
const RAISED_BY: TableDefinition<Place, &[u8]> = TableDefinition::new("raised_by");
const CLEARED_BY: TableDefinition<Place, &[u8]> = TableDefinition::new("cleared_by");

/// A page ends after this many bytes, some thousands of alerts, whatever limit was asked for.
pub const PAGE_SIZE: usize = 1 << 20;

/// About the bytes of an alert with its changes and its entries in the index, without evidence.
pub const OVERHEAD: u64 = 600;

/// How many of the alerts that share a prefix are named.
const CANDIDATES: usize = 10;

/// A part of a list of alerts.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Page {
    /// The alerts. There may be none, although the list goes on.
    pub alerts: Vec<Alert>,
    /// Where the list goes on, if it may have more.
    pub next: Option<Cursor>,
}

pub struct Tables<'t> {
    alerts: Table<'t, Place, &'static [u8]>,
    ids: Table<'t, &'static str, Place>,
    index: Index<'t>,
    pub raised_by: Table<'t, Place, &'static [u8]>,
    pub cleared_by: Table<'t, Place, &'static [u8]>,
}

impl<'t> Tables<'t> {
    pub fn open(transaction: &'t WriteTransaction) -> Result<Self, Fault> {
        Ok(Self {
            alerts: transaction.open_table(ALERTS)?,
            ids: transaction.open_table(IDS)?,
            index: Index::open(transaction)?,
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
        self.index.update(place, before.as_ref(), Some(alert))?;
        Ok((place, before))
    }

    /// Removes the alert at a place, if it cleared before a time. Gives about how many bytes it took.
    pub fn remove_cleared(
        &mut self,
        place: Place,
        before: Time,
        texts: &mut Texts,
    ) -> Result<u64, Fault> {
        let alert = database::get::<_, Alert>(&self.alerts, place)?;
        let Some(alert) = alert.filter(|it| it.cleared.is_some_and(|time| time < before)) else {
            return Ok(0);
        };
        self.alerts.remove(place)?;
        self.ids.remove(&*alert.id)?;
        self.index.update(place, Some(&alert), None)?;
        let mut removed = OVERHEAD;
        for table in [&mut self.raised_by, &mut self.cleared_by] {
            if let Some(bytes) = table.remove(place)? {
                texts.release(&codec::decode(bytes.value())?)?;
                removed += bytes.value().len() as u64;
            }
        }
        Ok(removed)
    }
}

/// Hands over a page of the alerts that meet a filter, and gives where the next page starts.
pub fn scan(
    transaction: &ReadTransaction,
    filter: &Filter,
    order: Order,
    from: Option<Cursor>,
    limit: usize,
    mut take: impl FnMut(Alert),
) -> Result<Option<Cursor>, Fault> {
    let alerts = transaction.open_table(ALERTS)?;
    let (mut taken, mut size) = (0, 0);
    index::walk(transaction, filter, order, from, |place| {
        if taken >= limit || size >= PAGE_SIZE {
            return Ok(false);
        }
        let bytes = alerts.get(place)?.ok_or(Fault::Dangling)?;
        size += bytes.value().len();
        let alert = codec::decode(bytes.value())?;
        // Two names may have one hash in the index.
        if filter.admits(&alert) {
            taken += 1;
            take(alert);
        }
        Ok(true)
    })
}

/// A page of the alerts that meet a filter.
pub fn list(
    transaction: &ReadTransaction,
    filter: &Filter,
    order: Order,
    from: Option<Cursor>,
    limit: usize,
) -> Result<Page, Fault> {
    let mut alerts = Vec::new();
    let next = scan(transaction, filter, order, from, limit, |alert| alerts.push(alert))?;
    Ok(Page { alerts, next })
}

/// The alert with exactly this id.
pub fn get(transaction: &ReadTransaction, id: &str) -> Result<Option<Alert>, Fault> {
    let ids = transaction.open_table(IDS)?;
    let Some(place) = ids.get(id)? else { return Ok(None) };
    database::get(&transaction.open_table(ALERTS)?, place.value())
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
        [place] => {
            let raised_by = evidence(RAISED_BY, place)?.ok_or(Fault::Dangling)?;
            let cleared_by = evidence(CLEARED_BY, place)?;
            let named = cleared_by.iter().chain([&raised_by]).flat_map(Evidence::texts);
            let texts = texts::read(transaction, named.collect())?;
            Lookup::Found(Box::new(Case { alert: alert(place)?, raised_by, cleared_by, texts }))
        }
        _ => Lookup::Ambiguous {
            more: places.len() > CANDIDATES,
            alerts: places.into_iter().take(CANDIDATES).map(alert).collect::<Result<_, _>>()?,
        },
    })
}
