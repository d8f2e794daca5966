//! Keeps a record that kills the gateway out of the pipeline, and helps to find which it is. The
//! harm may come long after the record, when the window releases its event.

use std::collections::BTreeSet;

use super::{Pipeline, Program, SLICE};
use crate::model::{Duration, Input, Origin, RecordId};

/// Is told which record the pipeline is about to work on, or that it is none in particular.
pub type Lookout = Box<dyn FnMut(Option<RecordId>) + Send>;

#[derive(Default)]
pub(super) struct Quarantine {
    skipped: BTreeSet<RecordId>,
    lookout: Option<Lookout>,
    /// The record that is being pushed.
    current: Option<RecordId>,
}

impl Quarantine {
    pub fn is_in_force(&self) -> bool {
        self.lookout.is_some() || !self.skipped.is_empty()
    }

    /// Whether a record may be pushed.
    pub fn enter(&mut self, record: RecordId) -> bool {
        self.current = Some(record);
        self.tell(self.current);
        !self.skipped.contains(&record)
    }

    pub fn leave(&mut self) {
        self.current = None;
    }

    fn tell(&mut self, record: Option<RecordId>) {
        self.lookout.iter_mut().for_each(|lookout| lookout(record));
    }
}

impl Program {
    /// The same, but its pipeline passes over these records, and any events that it has of them.
    pub fn skipping(mut self, records: BTreeSet<RecordId>) -> Self {
        self.quarantine.skipped = records;
        self
    }
}

impl Pipeline {
    /// With a lookout it takes events one by one, which is slow and gives the same outputs.
    pub fn look_out(&mut self, lookout: Option<Lookout>) {
        self.quarantine.lookout = lookout;
    }

    #[cold]
    pub(super) fn catch_up_warily(&mut self) {
        while !self.advance_warily() {}
    }

    /// Takes a slice of what is stable through the engine, and says whether that was all.
    fn advance_warily(&mut self) -> bool {
        let Self { window, engine, released, outputs, quarantine, .. } = self;
        let is_looking = quarantine.lookout.is_some();
        let through = window.release(if is_looking { 1 } else { SLICE }, released);
        released
            .retain(|input| record_of(input).is_none_or(|id| !quarantine.skipped.contains(&id)));
        if is_looking {
            // The deadlines before an event are not its doing.
            quarantine.tell(None);
            if let Some(first) = released.first() {
                engine.advance(&mut Vec::new(), first.event.time - Duration::TICK, outputs);
                quarantine.tell(record_of(first));
            }
        }
        engine.advance(released, through, outputs);
        quarantine.tell(quarantine.current);
        window.is_caught_up(through)
    }
}

fn record_of(input: &Input) -> Option<RecordId> {
    match input.event.origin {
        Origin::Input { record, .. } => Some(RecordId(record)),
        Origin::Rule { .. } => None,
    }
}
