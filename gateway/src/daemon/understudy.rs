//! Feeds the journal to a warm-up: beside the stream for a change, and in it for a restart.

use super::builder::{Builder, Built, Fresh};
use crate::model::{RecordId, WarmUp};
use crate::pipeline::Warming;
use crate::store::{JournalHandle, JournalReader};

pub struct Understudy {
    pub warming: Warming,
    reader: JournalReader,
}

impl Understudy {
    /// The components of the revision must be in the data folder.
    pub fn start(
        builder: &Builder,
        Built { revision, config, program }: &Built,
        warm_up: &WarmUp,
        journal: &JournalHandle,
    ) -> anyhow::Result<Self> {
        let config = program.rehearsed(config.clone(), warm_up);
        let warming = Warming::new(builder.start(revision, config, &Fresh::new())?, warm_up);
        Ok(Self { warming, reader: journal.read_since(warm_up.since)? })
    }

    /// Takes the records before this one, as far as they are written.
    pub fn run_to(&mut self, end: RecordId) -> anyhow::Result<()> {
        while self.reader.position() < end
            && let Some((id, record)) = self.reader.next_whole()?.filter(|(id, _)| *id < end)
        {
            self.warming.push(id, &record);
        }
        Ok(())
    }
}
