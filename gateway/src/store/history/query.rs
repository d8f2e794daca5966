//! Questions to the history and their answers, the same for a running gateway and a stopped one.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use redb::{Database, ReadTransaction, ReadableDatabase};
use serde::{Deserialize, Serialize};

use super::database::{self, SUMMARY, Summary};
use super::{
    ContextPage, ContextSlot, Cursor, Evidence, Fault, Filter, HistoryError, OutboxId, Outgoing,
    Page, alerts, contexts, outbox,
};
use crate::model::{Alert, Text};

/// A question. Each has a short answer, so that nobody holds the history for long.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Query {
    /// Which time zone is the site in?
    Timezone,
    /// Which alerts are there, newest first?
    Alerts {
        /// What they must meet.
        filter: Filter,
        /// Where the last page said to go on.
        from: Option<Cursor>,
        /// The most that are wanted. A page may have fewer and still not be the last.
        limit: usize,
    },
    /// What is known of the alert whose id starts so?
    Alert(Text),
    /// Which values do the contexts have?
    Contexts {
        /// Only those of this one.
        name: Option<Text>,
        /// Where the last page said to go on.
        from: Option<ContextSlot>,
    },
}

/// The answer to the [`Query`] of the same name.
#[derive(Debug, Serialize, Deserialize)]
pub enum Answer {
    /// Its name or offset, if one was ever set.
    Timezone(Option<Text>),
    /// The next alerts.
    Alerts(Page),
    /// What the id led to.
    Alert(Lookup),
    /// The next values.
    Contexts(ContextPage),
}

/// What an id, or the start of one, leads to.
#[derive(Debug, Serialize, Deserialize)]
pub enum Lookup {
    /// One alert.
    Found(Box<Case>),
    /// None.
    Unknown,
    /// Several.
    Ambiguous {
        /// The first few.
        alerts: Vec<Alert>,
        /// Whether there are more.
        more: bool,
    },
}

/// An alert with its evidence.
#[derive(Debug, Serialize, Deserialize)]
pub struct Case {
    /// The alert as it is now.
    pub alert: Alert,
    /// Its `alert.raised` event, and what led to that.
    pub raised_by: Evidence,
    /// Its `alert.cleared` event, and what led to that.
    pub cleared_by: Option<Evidence>,
}

/// Reads what an open history has committed, from any thread. Clones are cheap.
#[derive(Clone)]
pub struct Queries {
    pub(super) database: Arc<Database>,
    pub(super) path: PathBuf,
}

impl Queries {
    /// Answers a question.
    pub fn ask(&self, query: &Query) -> Result<Answer, HistoryError> {
        self.read(|transaction| answer(transaction, query))
    }

    /// All active alerts, newest first.
    pub fn active_alerts(&self) -> Result<Vec<Alert>, HistoryError> {
        let filter = Filter { active: true, ..Filter::default() };
        self.read(|transaction| {
            let (mut active, mut from) = (Vec::new(), None);
            loop {
                let page = alerts::list(transaction, &filter, from, usize::MAX)?;
                active.extend(page.alerts);
                from = page.next;
                if from.is_none() {
                    return Ok(active);
                }
            }
        })
    }

    /// Up to `limit` messages of the outbox, from an id on. Only an empty page is the last.
    pub fn outbox(
        &self,
        from: OutboxId,
        limit: usize,
    ) -> Result<Vec<(OutboxId, Outgoing)>, HistoryError> {
        self.read(|transaction| outbox::page(transaction, from, limit))
    }

    pub(super) fn read<T>(
        &self,
        read: impl FnOnce(&ReadTransaction) -> Result<T, Fault>,
    ) -> Result<T, HistoryError> {
        let transaction = self.database.begin_read().map_err(Fault::from);
        transaction.and_then(|transaction| read(&transaction)).map_err(|fault| fault.at(&self.path))
    }
}

/// Answers a question from the history in a data folder that no gateway has open.
pub fn ask_stopped(folder: &Path, query: &Query) -> Result<Answer, HistoryError> {
    let path = database::path(folder);
    let ask = || answer(&database::open_to_read(&path)?.begin_read()?, query);
    ask().map_err(|fault| fault.at(&path))
}

fn answer(transaction: &ReadTransaction, query: &Query) -> Result<Answer, Fault> {
    Ok(match query {
        Query::Timezone => {
            Answer::Timezone(Summary::read(&transaction.open_table(SUMMARY)?)?.timezone)
        }
        Query::Alerts { filter, from, limit } => {
            Answer::Alerts(alerts::list(transaction, filter, *from, *limit)?)
        }
        Query::Alert(prefix) => Answer::Alert(alerts::find(transaction, prefix)?),
        Query::Contexts { name, from } => {
            Answer::Contexts(contexts::page(transaction, name.as_deref(), from.as_ref())?)
        }
    })
}
