//! Runs a part of a journal again, under the revisions of its time, in a command's own process.

use std::sync::Arc;

use super::builder::{self, Builder};
use super::machine::{Hatch, Machine};
use crate::config::Config;
use crate::engine::Watch;
use crate::model::{Output, Record, RecordId, Revision, Time};
use crate::pipeline::{Pipeline, Recalled};
use crate::store::ledger::Ledger;
use crate::store::{JournalHandle, JournalReader};

/// So many records go by between two drains, which bounds the outputs that wait.
const STEP: usize = 512;

/// A journal that is being run again. It writes nothing.
pub struct Rerun {
    machine: Machine,
    reader: JournalReader,
    /// The record that was read and not taken.
    next: Option<(RecordId, Record)>,
    /// The revision that it starts under. The journal may still bring earlier ones.
    first_revision: u64,
    /// What the pipeline is given once there is one.
    contexts: Option<Vec<Recalled>>,
}

impl Rerun {
    /// Starts a little before a time, with rules that remember nothing and contexts of these values.
    pub fn start(
        builder: Arc<Builder>,
        journal: &JournalHandle,
        since: Time,
        watch: Watch,
        contexts: Vec<Recalled>,
    ) -> anyhow::Result<Self> {
        let revision = in_force_at(&Ledger::of(&builder.folder), since)?;
        // The journal's clock may have been so far behind the ledger's.
        let config =
            revision.as_ref().map(|revision| builder::parse(revision, None)).transpose()?;
        let at = config.map_or(Time::MIN, |config| since - config.stability.max_ahead);
        let mut rerun = Self {
            machine: Machine::new(builder, Hatch::default(), journal.clone()),
            reader: journal.read_since(at)?,
            next: None,
            first_revision: revision.as_ref().map_or(0, |revision| revision.number),
            contexts: Some(contexts),
        };
        rerun.machine.watch = Some(watch);
        if let Some(revision) = revision {
            let first = journal.first_time()?.unwrap_or(at);
            let record =
                Record::Configure { at: at.max(first), revision: revision.into(), warm_up: None };
            rerun.configure(rerun.reader.position(), record);
        }
        Ok(rerun)
    }

    /// The outputs of some records before a time, unless none is left. A change of configuration
    /// is a step of its own.
    pub fn step(&mut self, until: Time) -> anyhow::Result<Option<Vec<Output>>> {
        let mut taken = 0;
        while taken < STEP {
            if self.next.is_none() {
                self.next = self.reader.next_whole()?;
            }
            let is_due = |(_, record): &mut (_, Record)| {
                record.time() < until && (taken == 0 || !matches!(record, Record::Configure { .. }))
            };
            let Some((id, record)) = self.next.take_if(is_due) else { break };
            taken += 1;
            match &record {
                Record::Configure { revision, .. } if revision.number < self.first_revision => {}
                Record::Configure { .. } => {
                    self.configure(id, record);
                    break;
                }
                _ => self.machine.push(id, record),
            }
        }
        Ok((taken > 0).then(|| self.machine.drain()))
    }

    /// The configuration in force.
    pub fn config(&self) -> Option<&Config> {
        self.machine.running.as_ref().map(|running| &running.config)
    }

    /// The pipeline, once a configuration is in force.
    pub fn pipeline(&mut self) -> Option<&mut Pipeline> {
        self.machine.running.as_mut().map(|running| &mut running.pipeline)
    }

    /// Shows the witness the events that the stability window still holds.
    pub fn release_held(mut self) {
        if let Some(pipeline) = self.pipeline() {
            pipeline.finish(None);
            pipeline.drain();
        }
    }

    fn configure(&mut self, id: RecordId, record: Record) {
        self.machine.push(id, record);
        if let Some(running) = &mut self.machine.running
            && let Some(contexts) = self.contexts.take()
        {
            running.pipeline.recall(&contexts);
        }
    }
}

/// The last revision that was accepted by a time, if the ledger still has it.
pub(super) fn in_force_at(ledger: &Ledger, time: Time) -> anyhow::Result<Option<Revision>> {
    for number in (1..=ledger.desk()?.head).rev() {
        match ledger.entry(number)? {
            Some(entry) if entry.at > time => {}
            entry => return Ok(entry.map(|entry| entry.revision)),
        }
    }
    Ok(None)
}
