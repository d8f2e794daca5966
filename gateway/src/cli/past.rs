//! What a gateway has stored, for the commands that run some of it again.

use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result, ensure};
use weir_expr::Fields;

use super::site::Site;
use super::when::When;
use crate::daemon::Rerun;
use crate::daemon::builder::{Builder, Built};
use crate::engine::Watch;
use crate::model::{Duration, Revision, Text, Time};
use crate::pipeline::Recalled;
use crate::store::ledger::Ledger;
use crate::store::{Folder, JournalHandle, Purpose};

pub struct Past {
    pub site: Site,
    pub journal: JournalHandle,
    pub builder: Arc<Builder>,
    /// The revision in force.
    pub head: Revision,
    /// The times of the first record and of the last.
    pub recorded: Range<Time>,
}

impl Past {
    pub fn open(folder: &Path) -> Result<Self> {
        let head = head(folder)?;
        // The journal first, so that the history knows at least as much.
        let journal = JournalHandle::of_folder(folder)?;
        let recorded = journal.first_time()?.zip(journal.last_time()?);
        let (first, last) = recorded.context("the gateway has recorded nothing yet")?;
        let (site, builder) = (Site::open(folder)?, Arc::new(Builder::new(folder)?));
        Ok(Self { site, journal, builder, head, recorded: first..last })
    }

    /// The time of `--since`, or else a day before the last record.
    pub fn since(&self, when: Option<When>) -> Result<Time> {
        let asked = self.site.span(when, None)?.0;
        Ok(asked.unwrap_or(self.recorded.end - Duration::DAY))
    }

    /// Starts the journal again at a time, for a witness.
    pub fn rerun(&self, since: Time, watch: Watch, contexts: Vec<Recalled>) -> Result<Rerun> {
        Rerun::start(self.builder.clone(), &self.journal, since, watch, contexts)
    }

    /// The values that contexts had at a time, going by the latest change of each.
    pub fn contexts_at(&mut self, time: Time) -> Result<Vec<Recalled>> {
        let mut values = Vec::new();
        let mut next = (time > self.recorded.start).then_some(None);
        while let Some(from) = next {
            let page = self.site.contexts(None, from)?;
            values.extend(page.values.into_iter().map(|(slot, event)| Recalled {
                name: slot.name,
                key: event.data("key"),
                value: event.data(if event.time < time { "value" } else { "previous" }),
            }));
            next = page.next.map(Some);
        }
        Ok(values)
    }
}

/// The revision in force in a gateway's folder.
pub fn head(folder: &Path) -> Result<Revision> {
    ensure!(
        Folder::purpose_of(folder)? == Purpose::Gateway,
        "{} holds only the alerts of a replay, which `weir alerts` reads; name a gateway's folder",
        folder.display()
    );
    let ledger = Ledger::of(folder);
    Ok(ledger.head(&ledger.desk()?)?.context("the gateway has never run")?.revision)
}

/// How long before a time these rules must start, to know by then what they would have known.
pub fn lead_in(Built { config, program, .. }: &Built, rules: &[Text]) -> Duration {
    let remembered = program.outline().lineage(rules, config.storage.warm_up).span;
    remembered.max(config.stability.remember) + config.stability.longest_wait()
}

/// A witness that the engine has too. Both are on one thread.
pub fn lock<T>(witness: &Mutex<T>) -> MutexGuard<'_, T> {
    witness.lock().unwrap_or_else(PoisonError::into_inner)
}
