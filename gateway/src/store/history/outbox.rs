//! The outbox: messages that the broker has not acknowledged yet, in the order of sending.

use std::collections::BTreeMap;

use bytes::Bytes;
use redb::{ReadTransaction, ReadableTable, Table, TableDefinition, WriteTransaction};
use serde::{Deserialize, Serialize};

use super::Fault;
use crate::model::Text;
use crate::store::codec;

const MESSAGES: TableDefinition<u64, &[u8]> = TableDefinition::new("outbox");
/// Those that are no alerts, so that making room never walks past the ones that are.
const EXPENDABLE: TableDefinition<u64, ()> = TableDefinition::new("outbox_expendable");

/// The bytes that it holds: about two days of one event a second.
pub const CAPACITY: u64 = 64 << 20;

/// A page ends after this many bytes, whatever limit was asked for.
const PAGE_SIZE: usize = 1 << 20;

/// A message's place in the outbox. Later messages have greater ids, also after a restart.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct OutboxId(pub u64);

/// A message for the broker.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Outgoing {
    /// Its topic.
    pub topic: Text,
    /// Its payload.
    pub payload: Bytes,
    /// Whether the broker is to retain it.
    pub retain: bool,
    /// Whether it is about an alert, and so is never dropped.
    pub alert: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Totals {
    pub next_id: u64,
    pub bytes: u64,
    pub dropped: u64,
}

/// What has changed since the last commit. A message that comes and goes in that time is never written.
#[derive(Default)]
pub struct Changes {
    pub added: BTreeMap<OutboxId, Outgoing>,
    pub removed: Vec<OutboxId>,
}

pub struct Tables<'t> {
    messages: Table<'t, u64, &'static [u8]>,
    expendable: Table<'t, u64, ()>,
}

impl<'t> Tables<'t> {
    pub fn open(transaction: &'t WriteTransaction) -> Result<Self, Fault> {
        let messages = transaction.open_table(MESSAGES)?;
        Ok(Self { messages, expendable: transaction.open_table(EXPENDABLE)? })
    }

    /// Makes the changes, and then drops the oldest expendable messages until the rest fit.
    pub fn apply(
        &mut self,
        changes: &Changes,
        capacity: u64,
        totals: &mut Totals,
    ) -> Result<(), Fault> {
        for id in &changes.removed {
            self.remove(id.0, totals)?;
        }
        for (id, message) in &changes.added {
            let bytes = codec::encode(message)?;
            self.messages.insert(id.0, &*bytes)?;
            totals.bytes += bytes.len() as u64;
            if !message.alert {
                self.expendable.insert(id.0, ())?;
            }
        }
        while totals.bytes > capacity {
            let Some(oldest) = self.expendable.first()?.map(|(id, _)| id.value()) else { break };
            self.remove(oldest, totals)?;
            totals.dropped += 1;
        }
        Ok(())
    }

    fn remove(&mut self, id: u64, totals: &mut Totals) -> Result<(), Fault> {
        if let Some(bytes) = self.messages.remove(id)? {
            totals.bytes -= bytes.value().len() as u64;
        }
        self.expendable.remove(id)?;
        Ok(())
    }
}

/// The first stored messages from an id on.
pub fn page(
    transaction: &ReadTransaction,
    from: OutboxId,
    limit: usize,
) -> Result<Vec<(OutboxId, Outgoing)>, Fault> {
    let (mut page, mut size) = (Vec::new(), 0);
    for entry in transaction.open_table(MESSAGES)?.range(from.0..)?.take(limit) {
        let (id, bytes) = entry?;
        page.push((OutboxId(id.value()), codec::decode(bytes.value())?));
        size += bytes.value().len();
        if size >= PAGE_SIZE {
            break;
        }
    }
    Ok(page)
}
