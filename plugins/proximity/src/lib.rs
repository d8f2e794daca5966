//! Reports pairs of subjects that come near each other, and part again.
//!
//! One position concerns many pairs, so this plugin takes whole batches and not one key at a time.

mod crowd;
mod grid;
mod plan;
mod saved;
mod tag;
#[cfg(test)]
mod tests;
mod waiting;

use crowd::{Crowd, Turn};
use plan::Plan;
use weir_sdk::wit::{Batch, Chunk, Pending, Progress, Setup, StartError};
use weir_sdk::{
    DefaultKey, Duration, Host, Input, Marks, Needs, Pattern, SettingKeys, Signal, Stamped, Time,
};

struct Proximity {
    crowd: Crowd,
}

impl Pattern for Proximity {
    const SETTINGS: SettingKeys = &[
        ("distance", "the most metres between two that are near; required"),
        ("for", "how long they must stay near (0s)"),
        ("stale", "how long a position counts (30s)"),
    ];

    fn start(setup: Setup, _: &dyn Host) -> Result<Self, StartError> {
        let mut crowd = Crowd::new(Plan::read(&setup)?);
        if let Some(chunks) = setup.saved {
            saved::restore(&mut crowd, chunks).ok_or(StartError::UnreadableState)?;
        }
        Ok(Self { crowd })
    }

    fn needs(&self) -> Needs {
        Needs {
            key: DefaultKey::All,
            emits: vec![tag::NEAR.into(), tag::APART.into()],
            ends: true,
            remembers: Some((self.crowd.plan.lasting + self.crowd.plan.stale).micros()),
            ..Needs::default()
        }
    }

    fn advance(&mut self, batch: &Batch, _: &dyn Host) -> Progress {
        let mut turn = Turn::default();
        let stopped_after = self.work(batch, &mut turn);
        Progress {
            reports: turn.reports,
            stopped_after,
            deadline: self.crowd.next_deadline().map(Time::micros),
            evicted: turn.evicted,
            extras: Vec::new(),
        }
    }

    fn save(&self, cursor: u64) -> Chunk {
        saved::chunk(&self.crowd, cursor as usize)
    }

    fn waiting(&self, key: Option<&[u8]>, limit: usize) -> Option<Vec<Pending>> {
        Some(waiting::of(&self.crowd, key, limit))
    }
}

impl Proximity {
    /// Works through a batch. If it has to break off, it says how many inputs it took.
    fn work(&mut self, batch: &Batch, turn: &mut Turn) -> Option<u32> {
        let through = Time::from_micros(batch.through);
        for (index, raw) in (0..).zip(&batch.inputs) {
            let input = Input::new(raw, &batch.bytes);
            let due = match input.signal() {
                // What falls due within a gap must know of it.
                Some(Signal::Gap { since }) => since.min(input.time() - Duration::TICK),
                _ if input.is(Marks::LATE) => through,
                _ => input.time() - Duration::TICK,
            };
            if !self.crowd.fall_due(due, turn) {
                return Some(index);
            }
            match input.signal() {
                None => self.crowd.take(&input, index, turn),
                Some(Signal::Gap { .. }) => self.crowd.gap_end = input.time(),
                Some(_) => {}
            }
        }
        (!self.crowd.fall_due(through, turn)).then_some(batch.inputs.len() as u32)
    }
}

weir_sdk::export_pattern!(Proximity);
