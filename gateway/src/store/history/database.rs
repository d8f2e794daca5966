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

use super::backend::Backend;
use super::{Destination, Fault, alerts, changes, contexts, events, outbox, texts};
use crate::model::{RecordId, Text};
use crate::store::codec;
use crate::store::file::{self, cannot};
use crate::store::retention::Calendar;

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
    /// How many outputs were ever taken, which tells whether a commit that failed has happened.
    pub outputs: u64,
    /// What ages are counted by.
    pub calendar: Option<Calendar>,
    /// Of the broker's outbox.
    pub outbox: outbox::Totals,
    /// Of that for the gateway above, once there has been one.
    pub upstream: Option<outbox::Totals>,
    /// Of each webhook's, by the name of its route.
    pub webhooks: BTreeMap<Text, outbox::Totals>,
}

impl Summary {
    /// The totals of a destination's outbox, which this brings into being.
    pub fn totals(&mut self, destination: &Destination) -> &mut outbox::Totals {
        match destination {
            Destination::Broker => &mut self.outbox,
            Destination::Upstream => self.upstream.get_or_insert_default(),
            Destination::Webhook(route) => self.webhooks.entry(route.clone()).or_default(),
        }
    }

    /// The totals of each outbox.
    pub fn outboxes(&self) -> impl Iterator<Item = (Destination, &outbox::Totals)> {
        let webhooks = self.webhooks.iter().map(|(to, it)| (Destination::Webhook(to.clone()), it));
        let upstream = self.upstream.iter().map(|totals| (Destination::Upstream, totals));
        [(Destination::Broker, &self.outbox)].into_iter().chain(upstream).chain(webhooks)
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

/// How a history is opened.
#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Writable,
    /// Nothing reaches the file.
    Frozen,
}

/// Opens a history whose folder this process has locked. To `verify` it is to read all of it.
pub fn open(path: &Path, mode: Mode, verify: bool) -> Result<Database, Fault> {
    let started = Instant::now();
    loop {
        let backend = match mode {
            Mode::Writable => Backend::writable(path)?,
            Mode::Frozen => Backend::frozen(path)?,
        };
        if file::size(path) == 0 {
            return Err(Fault::Malformed("it is empty".to_owned()));
        }
        match builder().set_check_integrity_on_open(verify).create_with_backend(backend) {
            Err(DatabaseError::DatabaseAlreadyOpen) if started.elapsed() < PATIENCE => {
                std::thread::sleep(Duration::from_millis(5));
            }
            opened => return Ok(opened?),
        }
    }
}

/// An empty history in memory, to be read while there can be no file.
pub fn blank() -> Result<Database, Fault> {
    with_tables(Backend::blank())
}

/// Opens the file beside other readers, after repairing it if its gateway was killed.
pub fn open_to_read(path: &Path) -> Result<ReadOnlyDatabase, Fault> {
    match builder().open_read_only(path) {
        Err(DatabaseError::RepairAborted) => {
            builder().open(path)?.close()?;
            Ok(builder().open_read_only(path)?)
        }
        opened => opened.map_err(|error| match Fault::from(error) {
            fault if fault.suggests_damage() => Fault::Unopened(fault.into()),
            fault => fault,
        }),
    }
}

/// Starts a transaction after which a crash needs no walk through the whole file.
pub fn begin(database: &Database) -> Result<WriteTransaction, Fault> {
    let mut transaction = database.begin_write()?;
    transaction.set_quick_repair(true);
    Ok(transaction)
}

/// Makes the file under another name first, so that nobody ever finds it without its tables.
pub fn create(path: &Path) -> Result<(), Fault> {
    let draft = path.with_extension("new");
    file::open_or_create(&draft)?.set_len(0).map_err(cannot("cut", &draft))?;
    with_tables(Backend::writable(&draft)?)?.close()?;
    fs::rename(&draft, path).map_err(cannot("create", path))?;
    Ok(file::sync(folder_of(path))?)
}

/// The data folder of a history.
pub fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

fn with_tables(backend: Backend) -> Result<Database, Fault> {
    let database = builder().create_with_backend(backend)?;
    let transaction = begin(&database)?;
    transaction.open_table(SUMMARY)?;
    alerts::Tables::open(&transaction)?;
    changes::Changes::open(&transaction)?;
    contexts::Contexts::open(&transaction)?;
    events::Events::open(&transaction)?;
    outbox::Tables::open(&transaction, &Destination::Broker)?;
    texts::Texts::open(&transaction)?;
    transaction.commit()?;
    Ok(database)
}

fn builder() -> Builder {
    let mut builder = Database::builder();
    builder.set_cache_size(CACHE_SIZE);
    builder
}
