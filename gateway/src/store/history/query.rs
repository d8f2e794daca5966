//! Questions to the history and their answers, the same for a running gateway and a stopped one.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use redb::{ReadTransaction, ReadableDatabase};
use serde::{Deserialize, Serialize};

use super::access::{Queries, guarded};
use super::database::{self, SUMMARY, Summary};
use super::index::Order;
use super::{
    Bookmark, ChangePage, ContextPage, ContextSlot, Cursor, Evidence, Fault, Filter, HistoryError,
    OutboxId, Outgoing, Page, RuleText, Stats, TextId, alerts, changes, contexts, outbox, stats,
};
use super::{EventPage, EventPlace, events, gather, texts};
use crate::model::{Alert, Event, Text, Time};
use crate::store::JournalHandle;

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
    /// Which is the oldest alert? The page has that one at most.
    Oldest {
        /// What it must meet.
        filter: Filter,
        /// Where the last page, which was empty, said to go on.
        from: Option<Cursor>,
    },
    /// How many alerts are there, and of what sort?
    Stats {
        /// What they must meet.
        filter: Filter,
        /// Where each bucket of time starts, in order.
        starts: Vec<Time>,
        /// Where the last page said to go on.
        from: Option<Cursor>,
    },
    /// What has happened to alerts?
    Changes {
        /// What the alerts must meet.
        filter: Filter,
        /// Where the last page said to go on. Without it, the log is read from its end.
        from: Option<Bookmark>,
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
    /// Which events have rules made, newest first?
    Outputs {
        /// Those of these times.
        span: Range<Time>,
        /// Where the last page said to go on.
        from: Option<EventPlace>,
    },
    /// What led to this event?
    Trace(Arc<Event>),
}

/// The answer to the [`Query`] of the same name.
#[derive(Debug, Serialize, Deserialize)]
pub enum Answer {
    /// Its name or offset, if one was ever set.
    Timezone(Option<Text>),
    /// The next alerts.
    Alerts(Page),
    /// The alert, or where to look on.
    Oldest(Page),
    /// Those of the next alerts, and where to go on if there may be more.
    Stats(Box<Stats>, Option<Cursor>),
    /// The next changes.
    Changes(ChangePage),
    /// What the id led to.
    Alert(Lookup),
    /// The next values.
    Contexts(ContextPage),
    /// The next events.
    Outputs(EventPage),
    /// Its evidence.
    Trace(Trace),
}

/// An event with its evidence.
#[derive(Debug, Serialize, Deserialize)]
pub struct Trace {
    /// The event, and what led to it.
    pub evidence: Evidence,
    /// The texts of the rules that made those events.
    pub texts: BTreeMap<TextId, RuleText>,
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
    /// The texts of the rules that made the events in both.
    pub texts: BTreeMap<TextId, RuleText>,
}

impl Case {
    /// What raised the alert, and then what cleared it.
    pub fn trees(&self) -> impl Iterator<Item = &Evidence> + Clone {
        std::iter::once(&self.raised_by).chain(&self.cleared_by)
    }
}

impl Queries {
    /// Answers a question.
    pub fn ask(&self, query: &Query) -> Result<Answer, HistoryError> {
        self.read(|transaction| answer(transaction, query, &self.path))
    }

    /// The alert with this whole id, as of the last commit.
    pub fn alert(&self, id: &str) -> Result<Option<Alert>, HistoryError> {
        self.read(|transaction| alerts::get(transaction, id))
    }

    /// All active alerts, newest first.
    pub fn active_alerts(&self) -> Result<Vec<Alert>, HistoryError> {
        let filter = Filter { active: true, ..Filter::default() };
        self.read(|transaction| {
            let (mut active, mut from) = (Vec::new(), None);
            loop {
                let page =
                    alerts::list(transaction, &filter, Order::NewestFirst, from, usize::MAX)?;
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
}

/// Answers a question from the history in a data folder that no gateway has open.
pub fn ask_stopped(folder: &Path, query: &Query) -> Result<Answer, HistoryError> {
    let path = database::path(folder);
    let ask = || answer(&database::open_to_read(&path)?.begin_read()?, query, &path);
    guarded(ask).map_err(|fault| fault.at(&path))
}

/// When the history in a data folder was last written, if the system can say. It asks no gateway.
pub fn last_written(folder: &Path) -> Option<SystemTime> {
    database::path(folder).metadata().and_then(|file| file.modified()).ok()
}

/// `path` is that of the history, which lies beside the journal.
fn answer(transaction: &ReadTransaction, query: &Query, path: &Path) -> Result<Answer, Fault> {
    Ok(match query {
        Query::Timezone => {
            Answer::Timezone(Summary::read(&transaction.open_table(SUMMARY)?)?.timezone)
        }
        Query::Alerts { filter, from, limit } => {
            Answer::Alerts(alerts::list(transaction, filter, Order::NewestFirst, *from, *limit)?)
        }
        Query::Oldest { filter, from } => {
            Answer::Oldest(alerts::list(transaction, filter, Order::OldestFirst, *from, 1)?)
        }
        Query::Stats { filter, starts, from } => {
            let (stats, next) = stats::page(transaction, filter, starts, *from)?;
            Answer::Stats(stats, next)
        }
        Query::Changes { filter, from } => {
            Answer::Changes(changes::page(transaction, filter, *from)?)
        }
        Query::Alert(prefix) => Answer::Alert(alerts::find(transaction, prefix)?),
        Query::Contexts { name, from } => {
            Answer::Contexts(contexts::page(transaction, name.as_deref(), from.as_ref())?)
        }
        Query::Outputs { span, from } => Answer::Outputs(events::page(transaction, span, *from)?),
        Query::Trace(event) => {
            let journal = JournalHandle::of_folder(path.parent().unwrap_or(path))?;
            let evidence = gather::trace(transaction, event, &journal)?;
            Answer::Trace(Trace { texts: texts::read(transaction, evidence.texts())?, evidence })
        }
    })
}
