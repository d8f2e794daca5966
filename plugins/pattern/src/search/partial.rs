//! A match in the making: how far through the steps it is, and which events it knows.

use smallvec::{SmallVec, smallvec};

use crate::moment::Moment;
use crate::plan::{Check, Plan, Slots};
use crate::syntax::{Join, MAX_GROUP};

pub type Counts = [u16; MAX_GROUP];

#[derive(Clone)]
pub struct Partial<'a> {
    /// How many steps it has begun.
    pub entered: usize,
    /// How many events each atom of the latest of those has, up to the atom's count.
    pub counts: Counts,
    /// The atom that takes the anchor.
    pub anchor_atom: usize,
    /// The event that it took last.
    pub tip: Option<&'a Moment>,
    /// The link of that event in the search's trail.
    pub link: Option<usize>,
    pub slots: SmallVec<[Option<&'a Moment>; 6]>,
    /// The slots that are settled, perhaps as empty. Some are before their step is reached.
    pub known: Slots,
}

/// All that the future of a partial match depends on, but for the place of its tip.
#[derive(PartialEq, Eq, Hash)]
pub struct Outlook {
    progress: (usize, Counts, usize, Slots),
    events: SmallVec<[u64; 2]>,
}

impl<'a> Partial<'a> {
    pub fn new(plan: &Plan, anchor_atom: usize) -> Self {
        let slots = smallvec![None; plan.slots];
        Self {
            entered: 0,
            counts: [0; MAX_GROUP],
            anchor_atom,
            tip: None,
            link: None,
            slots,
            known: 0,
        }
    }

    pub fn knows(&self, slot: usize) -> bool {
        self.known >> slot & 1 == 1
    }

    pub fn is_whole(&self) -> bool {
        self.known & Check::WHOLE != 0
    }

    /// Settles a slot. Fails if it is already settled otherwise.
    pub fn bind(&mut self, slot: usize, moment: Option<&'a Moment>) -> Option<()> {
        if self.knows(slot) {
            let place = |moment: &Moment| moment.place;
            return (self.slots[slot].map(place) == moment.map(place)).then_some(());
        }
        self.known |= 1 << slot;
        self.slots[slot] = moment;
        Some(())
    }

    /// Settles that this atom takes events, so that the others of an `or` do not.
    pub fn choose(&mut self, plan: &Plan, atom: usize) -> Option<()> {
        let step = &plan.steps[plan.atoms[atom].step];
        step.atoms
            .clone()
            .filter(|other| step.join == Join::Or && *other != atom)
            .try_for_each(|other| self.bind(other, None))
    }

    /// The slots that are still to be read.
    fn wanted(&self, plan: &Plan) -> Slots {
        let pending = plan.checks.iter().filter(|check| check.needs & !self.known != 0);
        pending.fold(plan.read_by_repeats, |all, check| all | check.needs)
    }

    /// None if an aggregate is still to come, which may read any of its events.
    pub fn outlook(&self, plan: &Plan) -> Option<Outlook> {
        let wanted = Some(self.wanted(plan)).filter(|wanted| wanted & Check::WHOLE == 0)?;
        let event = |slot: usize| self.slots[slot].map_or(0, |moment| moment.place.sequence);
        Some(Outlook {
            progress: (self.entered, self.counts, self.anchor_atom, self.known),
            events: Check::slots(wanted & self.known).map(event).collect(),
        })
    }
}

impl Outlook {
    pub fn depends_on(&self, moment: &Moment) -> bool {
        self.events.contains(&moment.place.sequence)
    }
}
