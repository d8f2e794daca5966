//! All subjects with a fresh position, and how pairs of them form and part.

use std::collections::{BTreeMap, HashMap};

use foldhash::fast::FixedState;
use slab::Slab;
use weir_sdk::expr::Text;
use weir_sdk::wit::Report;
use weir_sdk::{Duration, Input, ReportKind, Stamped, Time};

use crate::grid::Grid;
use crate::plan::Plan;
use crate::tag::{Moment, Neighbour, Slot, Stamp, Tag};

/// A batch is broken off after so many reports, or tags looked at, to keep a call within its limits.
const REPORTS_A_CALL: usize = 512;
const LOOKS_A_CALL: usize = 100_000;

/// What has come of one call.
#[derive(Default)]
pub struct Turn {
    pub reports: Vec<Report>,
    pub evicted: u32,
    looks: usize,
}

pub struct Crowd {
    pub plan: Plan,
    pub tags: Slab<Tag>,
    /// How many stamps have been given out.
    pub stamps: u64,
    /// When the latest gap ended.
    pub gap_end: Time,
    /// Only ever looked up, so that its order cannot show.
    slots: HashMap<Text, Slot, FixedState>,
    grid: Grid,
    /// The tags in the order in which they go stale.
    by_age: BTreeMap<Stamp, Slot>,
    /// The pairs that have yet to last for `for`, in the order in which they will.
    waiting: BTreeMap<Stamp, [Slot; 2]>,
    pairs: usize,
}

impl Crowd {
    pub fn new(plan: Plan) -> Self {
        Self {
            grid: Grid::new(plan.reach),
            plan,
            tags: Slab::new(),
            stamps: 0,
            gap_end: Time::MIN,
            slots: HashMap::default(),
            by_age: BTreeMap::new(),
            waiting: BTreeMap::new(),
            pairs: 0,
        }
    }

    /// Enters a tag of `tags` in everything by which it and its pairs are found.
    pub fn index(&mut self, slot: Slot) {
        let tag = &self.tags[slot];
        self.slots.insert(tag.name.clone(), slot);
        self.grid.insert(self.grid.cell(tag), slot);
        self.by_age.insert(tag.seen, slot);
        for neighbour in tag.neighbours.iter().filter(|neighbour| neighbour.slot < slot) {
            self.pairs += 1;
            self.waiting.extend(neighbour.waiting.map(|since| (since, [slot, neighbour.slot])));
        }
    }

    pub fn next_deadline(&self) -> Option<Time> {
        let lasted = self.waiting.first_key_value().map(|(since, _)| since.0 + self.plan.lasting);
        self.oldest().map(|(_, stale)| stale).into_iter().chain(lasted).min()
    }

    /// Lets the deadlines up to `through` fall due, and says whether the call has room for more.
    pub fn fall_due(&mut self, through: Time, turn: &mut Turn) -> bool {
        while turn.reports.len() < REPORTS_A_CALL && turn.looks < LOOKS_A_CALL {
            let Some(time) = self.next_deadline().filter(|time| *time <= through) else {
                return true;
            };
            if let Some((slot, _)) = self.oldest().filter(|(_, stale)| *stale == time) {
                self.forget(slot, self.after_silence(self.tags[slot].seen, time), turn);
            } else if let Some((since, [one, other])) = self.waiting.pop_first() {
                self.link(one, other, None);
                self.report([one, other], ReportKind::Begin, self.after_silence(since, time), turn);
            }
        }
        false
    }

    /// Takes the input of this index in its batch.
    pub fn take(&mut self, input: &Input, index: u32, turn: &mut Turn) {
        self.stamps += 1;
        let Some(slot) = Tag::read(input, self.stamps).and_then(|tag| self.place(tag)) else {
            return;
        };
        let moment = Moment { time: input.time(), input: Some(index), uncertain: false };
        for other in self.by_name(self.changes(slot, turn)) {
            match self.tags[slot].find(other) {
                Ok(_) => self.part(slot, other, moment, turn),
                Err(_) => self.pair(slot, other, moment, turn),
            }
        }
        while (self.tags.len() > self.plan.most_tags || self.pairs > self.plan.most_pairs)
            && let Some((oldest, _)) = self.oldest()
        {
            self.forget(oldest, Moment { uncertain: true, ..moment }, turn);
            turn.evicted += 1;
        }
    }

    /// Makes this its subject's latest position, unless there is a later one.
    fn place(&mut self, mut tag: Tag) -> Option<Slot> {
        let Some(&slot) = self.slots.get(&tag.name) else {
            let slot = self.tags.insert(tag);
            self.index(slot);
            return Some(slot);
        };
        let old = Some(&mut self.tags[slot]).filter(|old| old.seen < tag.seen)?;
        let (from, to) = (self.grid.cell(old), self.grid.cell(&tag));
        if from != to {
            self.grid.remove(from, slot);
            self.grid.insert(to, slot);
        }
        self.by_age.remove(&old.seen);
        self.by_age.insert(tag.seen, slot);
        tag.neighbours = std::mem::take(&mut old.neighbours);
        *old = tag;
        Some(slot)
    }

    /// The neighbours that a tag has lost, and those that it has gained.
    fn changes(&self, slot: Slot, turn: &mut Turn) -> Vec<Slot> {
        let tag = &self.tags[slot];
        let neighbours = tag.neighbours.iter().map(|neighbour| neighbour.slot);
        let mut changes: Vec<Slot> =
            neighbours.filter(|other| !tag.reaches(&self.tags[*other], &self.plan)).collect();
        turn.looks += tag.neighbours.len();
        let room = self.plan.most_neighbours.saturating_sub(tag.neighbours.len() - changes.len());
        changes.extend(self.newcomers(slot, room, turn));
        changes
    }

    /// Up to `room` tags that have come within reach of one. To leave any out counts as an eviction.
    fn newcomers(&self, slot: Slot, room: usize, turn: &mut Turn) -> Vec<Slot> {
        let tag = &self.tags[slot];
        let cells = self.grid.around(tag);
        let around = cells.iter().map(|cell| cell.len()).sum();
        if !self.plan.has_room(around, self.pairs) {
            turn.evicted += 1;
            return Vec::new();
        }
        turn.looks += around;
        let others = cells.into_iter().flatten().copied();
        let strangers = others.filter(|other| *other != slot && tag.find(*other).is_err());
        let mut found: Vec<Slot> =
            strangers.filter(|other| tag.reaches(&self.tags[*other], &self.plan)).collect();
        let all = found.len();
        found.retain(|other| self.tags[*other].neighbours.len() < self.plan.most_neighbours);
        if found.len() > room {
            // By name, so that the order of the grid cannot show.
            found = self.by_name(found);
            found.truncate(room);
        }
        turn.evicted += u32::from(found.len() < all);
        found
    }

    /// The pairs of one tag are in the order of their keys if the others are in that of their names.
    fn by_name(&self, mut slots: Vec<Slot>) -> Vec<Slot> {
        slots.sort_unstable_by_key(|slot| &self.tags[*slot].name);
        slots
    }

    fn pair(&mut self, one: Slot, other: Slot, moment: Moment, turn: &mut Turn) {
        self.pairs += 1;
        if self.plan.lasting == Duration::ZERO {
            self.link(one, other, None);
            return self.report([one, other], ReportKind::Begin, moment, turn);
        }
        self.stamps += 1;
        // After a late position, the other's may be the later one.
        let since = Stamp(moment.time.max(self.tags[other].seen.0), self.stamps);
        self.link(one, other, Some(since));
        self.waiting.insert(since, [one, other]);
    }

    fn link(&mut self, one: Slot, other: Slot, waiting: Option<Stamp>) {
        self.tags[one].link(Neighbour { slot: other, waiting });
        self.tags[other].link(Neighbour { slot: one, waiting });
    }

    fn part(&mut self, one: Slot, other: Slot, moment: Moment, turn: &mut Turn) {
        self.pairs -= 1;
        self.tags[one].unlink(other);
        match self.tags[other].unlink(one).and_then(|neighbour| neighbour.waiting) {
            Some(since) => _ = self.waiting.remove(&since),
            None => self.report([one, other], ReportKind::End, moment, turn),
        }
    }

    fn forget(&mut self, slot: Slot, moment: Moment, turn: &mut Turn) {
        let neighbours = self.tags[slot].neighbours.iter().map(|neighbour| neighbour.slot);
        turn.looks += 1 + neighbours.len();
        for other in self.by_name(neighbours.collect()) {
            self.part(slot, other, moment, turn);
        }
        let tag = self.tags.remove(slot);
        self.slots.remove(&tag.name);
        self.grid.remove(self.grid.cell(&tag), slot);
        self.by_age.remove(&tag.seen);
    }

    fn report(&self, [one, other]: [Slot; 2], kind: ReportKind, moment: Moment, turn: &mut Turn) {
        turn.reports.push(self.tags[one].report(&self.tags[other], kind, moment));
    }

    /// The tag with the oldest position, and when that goes stale.
    fn oldest(&self) -> Option<(Slot, Time)> {
        self.by_age.first_key_value().map(|(seen, slot)| (*slot, seen.0 + self.plan.stale))
    }

    /// A deadline, which is uncertain if a position may have been missed since it was set.
    fn after_silence(&self, since: Stamp, time: Time) -> Moment {
        Moment { time, input: None, uncertain: since.0 < self.gap_end }
    }
}
