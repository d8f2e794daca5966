//! A start: from the newest checkpoint that can be read to the end of the journal.

use std::path::Path;
use std::sync::Arc;

use tracing::info;

use super::{Runner, inquest};
use crate::daemon::keeper::Order;
use crate::daemon::machine::Running;
use crate::daemon::outbox::Post;
use crate::daemon::rerun::in_force_at;
use crate::model::{AlertChange, Derived, Output, Record, RecordId, Severity};
use crate::store::checkpoint::{CheckpointError, Checkpoints};
use crate::store::ledger::Ledger;

impl Runner {
    /// Comes to the state in which the journal ends.
    pub fn recover(&mut self) -> anyhow::Result<()> {
        let folder = self.machine.builder.folder.clone();
        let (inquest, finding) = inquest::Inquest::open(&folder);
        self.own.inquest = Some(inquest);
        *self.machine.builder.skipped() = finding.skipped;
        if let Some(record) = finding.culprit {
            let what = describe(self.journal.get(record).ok().flatten());
            self.notices.push(Output::Notice(inquest::notice(record, &what)));
        }
        match self.restore(&folder)? {
            Some(position) => {
                self.reader = self.journal.read_from(position);
                self.machine.routings.drain(..).for_each(|routing| self.router.switch(routing));
                // The broker has had these.
                self.discovery(&[]);
                if self.stored == RecordId::default() {
                    self.store_standing()?;
                }
            }
            None => self.start_midway(&folder)?,
        }
        let unread = self.unread();
        if unread > 0 {
            info!("running the last {} KiB of the journal again", unread.div_ceil(1 << 10));
        }
        self.catch_up()?;
        self.own.inquest.iter_mut().for_each(inquest::Inquest::close);
        Ok(())
    }

    /// Takes up the newest checkpoint that will do, and gives its position.
    fn restore(&mut self, folder: &Path) -> anyhow::Result<Option<RecordId>> {
        let checkpoints = Checkpoints::of(folder);
        for (_, path) in checkpoints.list().into_iter().rev() {
            let cause = match Checkpoints::read(&path) {
                Ok((checkpoint, size)) => {
                    let position = checkpoint.head.position;
                    match self.machine.restore(checkpoint) {
                        Ok(()) => {
                            self.saver.resume(position, size);
                            return Ok(Some(position));
                        }
                        Err(cause) => format!("it cannot be taken up: {cause:#}"),
                    }
                }
                Err(newer @ CheckpointError::Newer(_)) => return Err(newer.into()),
                Err(CheckpointError::Damaged { cause, .. }) => cause,
                Err(cause) => cause.to_string(),
            };
            self.notices.push(Output::Notice(checkpoints.set_aside(&path, &cause)));
        }
        Ok(None)
    }

    /// A history that starts anew must know what is active, or nobody could find and clear it.
    fn store_standing(&mut self) -> anyhow::Result<()> {
        let Some(Running { pipeline, texts, .. }) = &self.machine.running else { return Ok(()) };
        let alerts = pipeline.active_alerts().map(|(alert, raised)| {
            let (alert, event) = (alert.clone(), Some(Arc::new(raised)));
            Output::Alert(AlertChange { alert, event, causes: [].into() }.into())
        });
        let contexts = pipeline.contexts().map(|event| {
            Output::Event(Derived { event: event.clone(), causes: [].into(), publish: true })
        });
        let rules = Output::Rules(texts.clone());
        let outputs = [rules].into_iter().chain(contexts).chain(alerts).collect();
        self.order(Order::Keep { outputs, messages: Post::new(), position: self.reader.position() })
    }

    /// Without a checkpoint, a journal that has lost its beginning is run under the configuration
    /// of its first record, by rules that remember nothing from before.
    fn start_midway(&mut self, folder: &Path) -> anyhow::Result<()> {
        let start = self.reader.position();
        let first = self.journal.read_from(start).next_whole()?;
        let at = match first.map(|(_, record)| record) {
            None | Some(Record::Configure { .. }) => return Ok(()),
            Some(record) => record.time(),
        };
        if let Some(revision) = in_force_at(&Ledger::of(folder), at)? {
            let revision = revision.into();
            self.machine.push(start, Record::Configure { at, revision, warm_up: None });
        }
        let message = format!(
            "there is no checkpoint, and the journal begins at {at}: what the rules were waiting \
             for since before then is lost"
        );
        self.complain("state", Severity::Critical, message);
        Ok(())
    }
}

fn describe(record: Option<Record>) -> String {
    match record {
        Some(Record::Message(message) | Record::Oversized { message, .. }) => {
            let topic = &message.topic[..message.topic.floor_char_boundary(200)];
            format!("the message of {} on {topic}", message.received)
        }
        Some(Record::Configure { revision, .. }) => format!("revision {}", revision.number),
        Some(_) | None => "a record".to_owned(),
    }
}
