//! Changes of the whole configuration: reading the files again, and going back to a revision.

use std::collections::BTreeSet;

use anyhow::{Context, bail, ensure};
use tracing::{error, info, warn};

use super::{Editor, Job, tell_warnings};
use crate::config::{self, Checked};
use crate::daemon::answers::{Asker, Verdict};
use crate::daemon::bell::Call;
use crate::daemon::builder::{Built, Fresh, gather_files};
use crate::ingest;
use crate::model::{Address, Digest, Notice, Printable, Revision};
use crate::pipeline::Predecessor;
use crate::store::ledger::KEPT_REVISIONS;

/// The key of the alert about files that are refused.
const FILES: &str = "the files";

impl Editor {
    pub(super) fn reload(&mut self) -> anyhow::Result<()> {
        let mut fresh = Fresh::new();
        let refusal = match self.check_files(&mut fresh) {
            Ok(built) if built.revision == self.head => {
                info!("the files have not changed");
                None
            }
            Ok(built) => {
                tell_warnings(&built);
                fixed_changes(&self.head, &built.revision).iter().for_each(|it| warn!("{it}"));
                self.enact(built, &fresh, "reload")?
            }
            Err(cause) => Some(cause.to_string()),
        };
        match refusal {
            None => self.runner.call(Call::Mended("weir.config", FILES.into())),
            Some(cause) => {
                let cause =
                    format!("they are refused, and revision {} stays: {cause}", self.head.number);
                self.runner.tell(Notice::Config { about: FILES.into(), cause });
            }
        }
        Ok(())
    }

    pub(super) fn check_files(&self, fresh: &mut Fresh) -> Checked<Built> {
        let documents = self.files.as_deref().map(config::read).transpose()?.unwrap_or_default();
        let files = gather_files(documents, fresh)?;
        self.builder.check(Revision { files, ..self.head.clone() }, fresh)
    }

    pub(super) fn roll_back(&mut self, Job { request, asker, .. }: Job) -> anyhow::Result<()> {
        let mut fresh = Fresh::new();
        let verdict = match self.check_rollback(&request.payload, &asker, &mut fresh) {
            Ok((number, built)) if built.revision != self.head => {
                self.return_to(number, built, &fresh)?
            }
            outcome => {
                // Nothing has changed, and the desk is stored again if this fails.
                let _ = self.ledger().set_desk(&self.desk);
                outcome.map_or_else(
                    |cause| Verdict::refused(format!("{cause:#}")),
                    |(number, _)| Verdict {
                        restores: Some(number),
                        ..Verdict::done(Some(self.head.number))
                    },
                )
            }
        };
        if let Some(cause) = &verdict.error {
            error!("a rollback is refused: {}", Printable(cause));
        }
        self.answers.give(&request.levels, verdict.on(Digest::of(&request.payload)), asker);
        Ok(())
    }

    fn return_to(&mut self, number: u64, built: Built, fresh: &Fresh) -> anyhow::Result<Verdict> {
        let before = self.desk.clone();
        let mut verdict =
            Verdict { restores: Some(number), ..Verdict::done(Some(self.head.number + 1)) };
        self.desk.rollback = Some((self.head.number + 1, number));
        let predecessor = self.past.predecessor.clone();
        self.past.predecessor.iter_mut().for_each(Predecessor::expect_rollback);
        let (now, then) = (&self.head.overrides, &built.revision.overrides);
        let differs = |address: &&Address| now.get(address) != then.get(address);
        let undone: BTreeSet<_> = now.keys().chain(then.keys()).filter(differs).cloned().collect();
        let of_item = Verdict {
            warnings: vec![format!("rolled back to revision {number}")],
            ..verdict.clone()
        };
        undone.iter().for_each(|address| self.note(address, &of_item));
        if built.revision.files != self.head.files {
            let caveat = "the files are as they were then only until the next start or reload";
            verdict.warnings.push(caveat.to_owned());
        }
        if let Some(cause) = self.enact(built, fresh, &format!("rollback to {number}"))? {
            self.take_back(before);
            self.past.predecessor = predecessor;
            return Ok(Verdict::refused(cause));
        }
        for address in undone {
            self.answers.give(&format!("config/{address}"), of_item.clone(), Asker::Mqtt(None));
        }
        Ok(verdict)
    }

    fn check_rollback(
        &self,
        payload: &[u8],
        asker: &Asker,
        fresh: &mut Fresh,
    ) -> anyhow::Result<(u64, Built)> {
        // A second rollback goes on backwards, and does not undo the first.
        let last = self.desk.rollback.filter(|(made, _)| *made == self.head.number);
        let here = last.map_or(self.head.number, |(_, restored)| restored);
        let number = wanted_revision(payload)?.unwrap_or(here - 1);
        let entry = self.ledger().entry(number)?.filter(|_| number <= self.head.number);
        let Some(Revision { files, overrides, .. }) = entry.map(|entry| entry.revision) else {
            let (first, last) =
                (self.head.number.saturating_sub(KEPT_REVISIONS) + 1, self.head.number);
            bail!("there is no revision {number}; those from {first} to {last} are kept");
        };
        // Old files may allow what their owner has since forbidden.
        ensure!(
            files == self.head.files || matches!(asker, Asker::Local(_)),
            "revision {number} had other files, so only a command on the gateway's own machine can \
             go back to it"
        );
        Ok((number, self.builder.check(Revision { files, overrides, ..self.head.clone() }, fresh)?))
    }
}

fn wanted_revision(payload: &[u8]) -> anyhow::Result<Option<u64>> {
    const FORM: &str = r#"expected {"revision": 7}, or {} for one step back"#;
    let payload = ingest::read_payload(payload).map_err(anyhow::Error::msg)?.context(FORM)?;
    let fields = payload.as_map().context(FORM)?;
    ensure!(fields.iter().all(|(key, _)| key == "revision"), FORM);
    let number = fields.get("revision").filter(|number| !number.is_null());
    number.map(|number| number.to_string().parse().ok().context(FORM)).transpose()
}

/// A warning for each edited section that only a start reads.
fn fixed_changes(before: &Revision, after: &Revision) -> Vec<String> {
    let [before, after] = [before, after].map(|it| config::list(it).unwrap_or_default().0);
    let settings = |listed: &[config::Listed], section: &str| {
        let item = listed.iter().find(|item| item.address.section == section);
        item.map(|item| item.settings.clone())
    };
    let edited = Address::FIXED.iter().filter(|it| settings(&before, it) != settings(&after, it));
    edited.map(|section| format!("[{section}] has changed, and that takes a restart")).collect()
}
