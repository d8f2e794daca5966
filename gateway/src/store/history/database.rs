//! The history's file: creating, opening and repairing it, and its table of single values.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use redb::{
    Builder, Database, DatabaseError, ReadOnlyDatabase, ReadableTable, TableDefinition,
    WriteTransaction,
};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Destination, Fault, alerts, changes, contexts, events, outbox, texts};
use crate::model::{RecordId, Text};
use crate::store::codec;
use crate::store::file::{self, cannot};

/// Writes go to the newest pages of each table, and the system caches the rest.
const CACHE_SIZE: usize = 2 << 20;

/// How long a gateway waits for commands that are reading the file. Each needs milliseconds.
const PATIENCE: Duration = Duration::from_secs(30);

pub const SUMMARY: TableDefinition<(), &[u8]> = TableDefinition::new("summary");

/// What the history knows about itself, as of its last commit.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Summary {
    /// The outputs of all records before this one are stored.
    pub position: RecordId,
    /// The site's time zone.
    pub timezone: Option<Text>,
    /// How many alerts were ever stored.
    pub alerts: u64,
    /// Of the broker's outbox.
    pub outbox: outbox::Totals,
    /// Of each webhook's, by the name of its route.
    pub webhooks: BTreeMap<Text, outbox::Totals>,
}

impl Summary {
    /// The totals of a destination's outbox, which this brings into being.
    pub fn totals(&mut self, destination: &Destination) -> &mut outbox::Totals {
        match destination {
            Destination::Broker => &mut self.outbox,
            Destination::Webhook(route) => self.webhooks.entry(route.clone()).or_default(),
        }
    }

    pub fn read(table: &impl ReadableTable<(), &'static [u8]>) -> Result<Self, Fault> {
        Ok(get(table, ())?.unwrap_or_default())
    }
}

/// The value under a key, decoded.
pub fn get<K: redb::Key + 'static, T: DeserializeOwned>(
    table: &impl ReadableTable<K, &'static [u8]>,
    key: K::SelfType<'_>,
) -> Result<Option<T>, Fault> {
    Ok(table.get(key)?.map(|bytes| codec::decode(bytes.value())).transpose()?)
}

/// The history's file in a data folder.
pub fn path(folder: &Path) -> PathBuf {
    folder.join("history.redb")
}

/// Opens the history of a folder that this process has locked, or creates it.
pub fn open(folder: &Path) -> Result<Database, Fault> {
    let path = path(folder);
    if !path.try_exists().map_err(cannot("open", &path))? {
        create(&path)?;
        file::sync(folder)?;
    }
    let started = Instant::now();
    loop {
        #[cfg(not(test))]
        let opened = builder().open(&path);
        #[cfg(test)]
        let opened = crate::store::testing::faults::open_database(&builder(), &path);
        match opened {
            Err(DatabaseError::DatabaseAlreadyOpen) if started.elapsed() < PATIENCE => {
                std::thread::sleep(Duration::from_millis(5));
            }
            opened => return Ok(opened?),
        }
    }
}

/// Opens the file beside other readers, after repairing it if its gateway was killed.
pub fn open_to_read(path: &Path) -> Result<ReadOnlyDatabase, Fault> {
    match builder().open_read_only(path) {
        Err(DatabaseError::RepairAborted) => {
            builder().open(path)?.close()?;
            Ok(builder().open_read_only(path)?)
        }
        opened => Ok(opened?),
    }
}

/// Starts a transaction after which a crash needs no walk through the whole file.
pub fn begin(database: &Database) -> Result<WriteTransaction, Fault> {
    let mut transaction = database.begin_write()?;
    transaction.set_quick_repair(true);
    Ok(transaction)
}

/// Makes the file under another name first, so that nobody ever finds it without its tables.
fn create(path: &Path) -> Result<(), Fault> {
    let draft = path.with_extension("new");
    file::open_or_create(&draft)?.set_len(0).map_err(cannot("cut", &draft))?;
    let database = builder().create(&draft)?;
    let transaction = begin(&database)?;
    transaction.open_table(SUMMARY)?;
    alerts::Tables::open(&transaction)?;
    changes::Changes::open(&transaction)?;
    contexts::Contexts::open(&transaction)?;
    events::Events::open(&transaction)?;
    outbox::Tables::open(&transaction, &Destination::Broker)?;
    texts::Texts::open(&transaction)?;
    transaction.commit()?;
    database.close()?;
    Ok(fs::rename(&draft, path).map_err(cannot("create", path))?)
}

fn builder() -> Builder {
    let mut builder = Database::builder();
    builder.set_cache_size(CACHE_SIZE);
    builder
}
