//! The outboxes: messages that their destination has not acknowledged yet, in the order of sending.

use std::collections::BTreeMap;
use std::ops::Range;

use bytes::Bytes;
use redb::{ReadTransaction, ReadableTable, Table, TableDefinition, WriteTransaction};
use serde::{Deserialize, Serialize};

use super::{Fault, HistoryError, Queries};
use crate::config::Qos;
use crate::model::{Text, Time};
use crate::store::codec;

const MESSAGES: &str = "outbox";
const EXPENDABLE: &str = "outbox_expendable";

/// The most bytes that each holds: about two days of one event a second.
pub const CAPACITY: u64 = 64 << 20;

/// A page ends after this many bytes, whatever limit was asked for.
const PAGE_SIZE: usize = 1 << 20;

/// A message's place in the outbox. Later messages have greater ids, also after a restart.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct OutboxId(pub u64);

impl OutboxId {
    /// The place after this one.
    pub fn next(self) -> Self {
        Self(self.0 + 1)
    }
}

/// Where messages go. Each has an outbox of its own.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Destination {
    /// The gateway's broker.
    Broker,
    /// The gateway above.
    Upstream,
    /// The webhook of the route of this name.
    Webhook(Text),
}

impl Destination {
    /// The name of one of its tables.
    fn table(&self, kind: &str) -> String {
        match self {
            Self::Broker => kind.to_owned(),
            Self::Upstream => format!("{kind}_upstream"),
            Self::Webhook(route) => format!("{kind}/{route}"),
        }
    }
}

/// A message that waits. One that is not for the broker has only `alert`, and its output as the payload.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Outgoing {
    /// Its topic.
    pub topic: Text,
    /// Its payload.
    pub payload: Bytes,
    /// Whether the broker is to retain it.
    pub retain: bool,
    /// Whether it is about an alert, and so outlasts the others in a full outbox.
    pub alert: bool,
    /// Its QoS.
    pub qos: Qos,
    /// The route that made it, if one did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub route: Option<Text>,
    /// When it is no longer worth sending.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expires: Option<Time>,
}

impl Outgoing {
    /// About the memory that it takes.
    pub fn size(&self) -> usize {
        self.topic.len() + self.payload.len() + 256
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Totals {
    pub next_id: u64,
    pub bytes: u64,
    pub dropped: u64,
    /// Those of them that were about alerts.
    pub dropped_alerts: u64,
}

/// What has changed since the last commit. A message that comes and goes in that time is never written.
#[derive(Default)]
pub struct Changes {
    pub added: BTreeMap<OutboxId, Outgoing>,
    /// It has those that were added too, since a commit that failed may have stored them.
    pub removed: Vec<Range<u64>>,
}

impl Changes {
    pub fn acknowledge(&mut self, id: OutboxId) {
        self.added.remove(&id);
        match self.removed.last_mut() {
            Some(last) if last.end == id.0 => last.end += 1,
            _ => self.removed.push(id.0..id.0 + 1),
        }
    }
}

pub struct Tables<'t> {
    messages: Table<'t, u64, &'static [u8]>,
    /// Those that are no alerts, so that making room never walks past the ones that are.
    expendable: Table<'t, u64, ()>,
    /// How many times its capacity it holds of alerts. A webhook may be dead for good while all
    /// else goes on, and gets no more.
    stretch: u64,
}

impl<'t> Tables<'t> {
    pub fn open(
        transaction: &'t WriteTransaction,
        destination: &Destination,
    ) -> Result<Self, Fault> {
        let [messages, expendable] = [MESSAGES, EXPENDABLE].map(|kind| destination.table(kind));
        Ok(Self {
            messages: transaction.open_table(TableDefinition::new(&messages))?,
            expendable: transaction.open_table(TableDefinition::new(&expendable))?,
            stretch: if let Destination::Webhook(_) = destination { 1 } else { 2 },
        })
    }

    /// Makes the changes, and then drops the oldest messages that may go until the rest fit.
    pub fn apply(
        &mut self,
        changes: &Changes,
        capacity: u64,
        totals: &mut Totals,
    ) -> Result<(), Fault> {
        for ids in &changes.removed {
            self.messages.retain_in(ids.clone(), |_, bytes| {
                totals.bytes = totals.bytes.saturating_sub(bytes.len() as u64);
                false
            })?;
            self.expendable.retain_in(ids.clone(), |_, ()| false)?;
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
            let mut oldest = self.expendable.first()?.map(|(id, _)| id.value());
            if oldest.is_none() && totals.bytes > self.stretch * capacity {
                oldest = self.messages.first()?.map(|(id, _)| id.value());
                totals.dropped_alerts += u64::from(oldest.is_some());
            }
            let Some(oldest) = oldest else { break };
            self.remove(oldest, totals)?;
            totals.dropped += 1;
        }
        Ok(())
    }

    fn remove(&mut self, id: u64, totals: &mut Totals) -> Result<(), Fault> {
        if let Some(bytes) = self.messages.remove(id)? {
            totals.bytes = totals.bytes.saturating_sub(bytes.value().len() as u64);
        }
        self.expendable.remove(id)?;
        Ok(())
    }
}

impl Queries {
    /// Up to `limit` messages of a destination's outbox, from an id on. Only an empty page is the
    /// last.
    pub fn waiting(
        &self,
        destination: &Destination,
        from: OutboxId,
        limit: usize,
    ) -> Result<Vec<(OutboxId, Outgoing)>, HistoryError> {
        match destination {
            Destination::Broker => self.outbox(from, limit),
            _ => self.read(|read| page_of(read, destination, from, limit)),
        }
    }
}

/// The first stored messages for the broker from an id on.
pub fn page(
    transaction: &ReadTransaction,
    from: OutboxId,
    limit: usize,
) -> Result<Vec<(OutboxId, Outgoing)>, Fault> {
    page_of(transaction, &Destination::Broker, from, limit)
}

fn page_of(
    transaction: &ReadTransaction,
    destination: &Destination,
    from: OutboxId,
    limit: usize,
) -> Result<Vec<(OutboxId, Outgoing)>, Fault> {
    let name = destination.table(MESSAGES);
    let messages = match transaction.open_table(TableDefinition::<u64, &[u8]>::new(&name)) {
        Err(redb::TableError::TableDoesNotExist(_)) => return Ok(Vec::new()),
        table => table?,
    };
    let (mut page, mut size) = (Vec::new(), 0);
    for entry in messages.range(from.0..)?.take(limit) {
        let (id, bytes) = entry?;
        page.push((OutboxId(id.value()), codec::decode(bytes.value())?));
        size += bytes.value().len();
        if size >= PAGE_SIZE {
            break;
        }
    }
    Ok(page)
}
