//! The configuration with which a gateway starts: its files as they are now, under what was set
//! over them.

use std::path::Path;

use tracing::warn;

use super::Editor;
use crate::config::{self, Checked, ConfigError};
use crate::daemon::answers::Verdict;
use crate::daemon::builder::{Builder, Built, Fresh, gather_files};
use crate::model::{Address, Document, Notice, Revision, Text};
use crate::store::ledger::{Desk, Ledger, Salvage};

/// A checked configuration. Nothing has been written for it yet.
pub struct Start {
    pub built: Built,
    pub fresh: Fresh,
    pub desk: Desk,
    /// Whether it differs from the revision that was last in force.
    pub is_new: bool,
    /// The items that the files no longer allow, and why.
    pub set_aside: Vec<(Address, ConfigError)>,
}

impl Start {
    pub fn check(
        documents: Vec<Document>,
        name: Option<Text>,
        data: &Path,
        builder: &Builder,
    ) -> anyhow::Result<Self> {
        let mut fresh = Fresh::new();
        let gateway = name.map_or_else(|| config::gateway_name(&documents), Ok)?;
        let files = gather_files(documents, &mut fresh)?;
        let Salvage { desk, head, .. } = Ledger::of(data).salvage()?;
        let last = head.map(|entry| entry.revision).unwrap_or_default();
        // A forgotten flag must not clear every alert of the site.
        if let (Some(file), true) = (last.files.documents.first(), files.documents.is_empty()) {
            anyhow::bail!(ConfigError::new(format!(
                "this gateway last ran with {}; give --config, with an empty file if it is to have no rules",
                file.name
            )));
        }
        let (draft, mut set_aside) = (Revision { gateway, files, ..last.clone() }, Vec::new());
        let mut built = without_faulty_items(draft, builder, &mut fresh, &mut set_aside)?;
        let is_new = built.revision != last || last.number != desk.head;
        built.revision.number = desk.head + u64::from(is_new);
        Ok(Self { built, fresh, desk, is_new, set_aside })
    }
}

impl Editor {
    /// Stores what a start has checked, and gives it back.
    pub fn begin(&mut self, start: Start) -> anyhow::Result<Built> {
        let Start { built, fresh, is_new, set_aside, .. } = start;
        for (address, standing) in &self.desk.items {
            let answer = Some(standing.answer.as_str()).filter(|answer| !answer.is_empty());
            self.answers.keep(&format!("config/{address}"), answer);
        }
        for (address, error) in set_aside {
            let cause = format!("it was set aside at a start, since it no longer passes: {error}");
            self.note(&address, &Verdict::refused(&cause));
            self.runner.tell(Notice::Config { about: address.to_string().into(), cause });
        }
        let stored = match is_new {
            true => self.store(&built.revision, &fresh, "start"),
            false => self.keep_components(&built.revision, &fresh),
        };
        // A site must not be without alarms for a full disk.
        stored.unwrap_or_else(|error| warn!("the configuration is not stored yet: {error}"));
        (self.head, self.desk.head) = (built.revision.clone(), built.revision.number);
        Ok(built)
    }
}

/// Only a running gateway can mend an item, so a faulty one must not keep it from running.
fn without_faulty_items(
    mut draft: Revision,
    builder: &Builder,
    fresh: &mut Fresh,
    set_aside: &mut Vec<(Address, ConfigError)>,
) -> Checked<Built> {
    loop {
        let error = match builder.check(draft.clone(), fresh) {
            Ok(built) => return Ok(built),
            Err(error) => error,
        };
        match error.address().and_then(|address| draft.overrides.remove_entry(address)) {
            Some((address, _)) => set_aside.push((address, error)),
            None => return Err(error),
        }
    }
}
