//! Gathers the reports of a slice, and sees to it that no plugin makes them without end.

use crate::config::Limits;
use crate::engine::slice::Slice;
use crate::model::plugin::{Fault, Report, ReportKind, size};
use crate::model::{Batch, Duration, Time};

/// A spell ends when a plugin takes an input, or has moved on by so much.
const SPELL: Duration = Duration::from_secs(1);

/// In one spell it may make so many calls and reports for each key or event that it may hold,
/// since all of those can fall due together.
const WORK_PER_ITEM: usize = 4;
const LEAST_WORK: usize = 10_000;

/// A batch is copied in at each call, and so many of its bytes take as long as a report.
const BYTES_PER_WORK: usize = 4 << 10;

/// The most that the reports of one spell may take.
const SPELL_BYTES: usize = 256 << 20;

/// What a plugin made of a slice so far.
pub struct Harvest {
    /// Each with the index of its input among all that the plugin got in the slice.
    pub reports: Vec<Report>,
    pub evicted: bool,
    /// The time before which it may not report any more.
    pub(super) floor: Time,
    /// The time and input of the last report, and how many there were that are no ends.
    moment: ((Time, Option<usize>), u32),
    spell: Spell,
}

/// What a plugin has done without getting on.
struct Spell {
    since: Time,
    first_report: usize,
    work: usize,
    bytes: usize,
}

impl Harvest {
    pub fn new(slice: &Slice) -> Self {
        Self::from(slice.from)
    }

    pub(super) fn from(floor: Time) -> Self {
        let spell = Spell { since: floor, first_report: 0, work: 0, bytes: 0 };
        Self { reports: Vec::new(), evicted: false, floor, moment: ((floor, None), 0), spell }
    }

    /// Takes the reports of a call, whose first input has the index `first`. Of those past the
    /// limit of a moment it keeps one, at which the reporter tells of the loss.
    pub(super) fn add(
        &mut self,
        reports: Vec<Report>,
        batch: &Batch,
        first: usize,
        limits: &Limits,
    ) {
        self.spell.work += 1 + reports.len() + batch.size() / BYTES_PER_WORK;
        for report in reports {
            let input = report.input.map(|index| first + index);
            if report.kind != ReportKind::End {
                let earlier = if self.moment.0 == (report.time, input) { self.moment.1 } else { 0 };
                self.moment = ((report.time, input), earlier.saturating_add(1));
                if earlier > limits.reports {
                    continue;
                }
            }
            self.spell.bytes += size::of_report(&report);
            self.reports.push(Report { input, ..report });
        }
    }

    /// The plugin has come to this time, with an input or without.
    pub(super) fn reach(&mut self, time: Time, took_input: bool) {
        if took_input || time >= self.spell.since + SPELL {
            self.spell = Spell { since: time, first_report: self.reports.len(), work: 0, bytes: 0 };
        }
    }

    /// Fails once a spell has gone on for too long.
    pub(super) fn check_pace(&self, limits: &Limits) -> Result<(), Fault> {
        let items = limits.keys.max(limits.events) as usize;
        if self.spell.work > LEAST_WORK.max(items.saturating_mul(WORK_PER_ITEM))
            || self.spell.bytes > SPELL_BYTES
        {
            return Err(Fault::new("it reports or wakes without end, while its time hardly moves"));
        }
        Ok(())
    }

    /// The plugin has been blamed. If it had run away, what it reported meanwhile is void.
    pub(super) fn settle(&mut self, limits: &Limits) {
        if self.check_pace(limits).is_err() {
            self.reports.truncate(self.spell.first_report);
            self.reach(self.floor, true);
        }
    }
}
