//! The rules of one search: which events a partial match may take next, and what becomes of it.

use std::ops::Range;

use smallvec::{SmallVec, smallvec};

use super::Quest;
use super::partial::{Counts, Partial};
use crate::moment::Moment;
use crate::order::{Direction, Place, Span};
use crate::plan::{Check, Due, Pair, Step};
use crate::syntax::Join;

/// The events that one atom could take next.
pub enum Choice<'a> {
    Only(Option<&'a Moment>),
    /// By their index in the atom's queue.
    Any(Range<usize>),
}

pub struct Course<'a> {
    pub quest: &'a Quest<'a>,
    pub direction: Direction,
    /// Whether the anchor is met first. Else it is met last.
    from_anchor: bool,
    /// Where the other events of a match lie.
    bounds: Span,
    /// For each step, the part of that which leaves enough events for the steps that are met later.
    room: SmallVec<[Span; 4]>,
}

impl<'a> Course<'a> {
    /// None if it is plain from counting that there is no match.
    pub fn new(quest: &'a Quest<'a>) -> Option<Self> {
        let (plan, anchor) = (quest.plan, quest.anchor.first()?.1.place);
        let direction =
            if plan.pair == Pair::Newest { Direction::Backward } else { Direction::Forward };
        let anchor_is_first = matches!(plan.due, Due::AfterFirst(_));
        let bounds = if anchor_is_first {
            Span { start: anchor.next(), end: Place::after(anchor.time + plan.within) }
        } else {
            Span { start: Place::before(anchor.time - plan.within), end: anchor }
        };
        let from_anchor = anchor_is_first == (direction == Direction::Forward);
        let mut course = Self {
            quest,
            direction,
            from_anchor,
            bounds,
            room: smallvec![bounds; plan.steps.len()],
        };
        let mut left = bounds;
        for nth in (0..plan.steps.len()).rev() {
            let step = course.step_index(nth);
            course.room[step] = left;
            left = course.room_before(&plan.steps[step], left)?;
        }
        Some(course)
    }

    /// What is left of a span when a step takes its events from as far on as it can.
    fn room_before(&self, step: &Step, span: Span) -> Option<Span> {
        let Quest { plan, past, anchor, .. } = self.quest;
        let mut rooms = step.atoms.clone().map(|atom| {
            let given = anchor.iter().any(|(fitted, _)| *fitted == atom);
            let Some(skip) =
                usize::from(plan.atoms[atom].count).checked_sub(1 + usize::from(given))
            else {
                return Some(span);
            };
            Some(
                self.direction
                    .short_of(span, past.queue(atom).nth(span, self.direction.reversed(), skip)?),
            )
        });
        match step.join {
            Join::Or => rooms.flatten().reduce(|one, other| Span {
                start: one.start.min(other.start),
                end: one.end.max(other.end),
            }),
            Join::And | Join::Every => rooms.try_fold(span, |all, room| Some(all.and(room?))),
        }
    }

    fn step_index(&self, nth: usize) -> usize {
        self.direction.order((nth, self.quest.plan.steps.len() - 1 - nth)).0
    }

    /// The step that is met after `nth` others.
    fn step(&self, nth: usize) -> Option<&'a Step> {
        let steps = &self.quest.plan.steps;
        (nth < steps.len()).then(|| &steps[self.step_index(nth)])
    }

    fn current(&self, partial: &Partial) -> Option<&'a Step> {
        self.step(partial.entered.checked_sub(1)?)
    }

    /// Of the step that a partial match is in and the next, the one that has the `not` steps between them.
    fn border(&self, partial: &Partial) -> Option<&'a Step> {
        Some(self.direction.order((self.current(partial)?, self.step(partial.entered)?)).1)
    }

    fn is_filled(&self, step: &Step, counts: &[u16]) -> bool {
        let mut full = self.quest.plan.atoms[step.atoms.clone()]
            .iter()
            .zip(counts)
            .map(|(atom, count)| *count == atom.count);
        if step.join == Join::Or { full.any(|full| full) } else { full.all(|full| full) }
    }

    fn ahead(&self, partial: &Partial) -> Span {
        partial.tip.map_or(Span::ALL, |tip| self.direction.beyond(Span::ALL, tip.place))
    }

    /// The partial matches that have taken nothing yet, and know only the anchor.
    pub fn starts(&self, mut each: impl FnMut(Partial<'a>)) {
        let plan = self.quest.plan;
        let is_first = matches!(plan.due, Due::AfterFirst(_));
        for (atom, anchor) in self.quest.anchor {
            let mut partial = Partial::new(plan, *atom);
            partial.bind(if is_first { plan.first_slot() } else { plan.last_slot() }, Some(anchor));
            partial.choose(plan, *atom);
            if !(is_first && plan.atoms[*atom].repeats) {
                partial.bind(*atom, Some(anchor));
            }
            if self.quest.passes(&partial, None, &[]) {
                self.guess(partial, &mut each);
            }
        }
    }

    /// Going backward, a repeating atom is met before the names that decide which events it can
    /// take. So those are settled first, in every way that they could be.
    fn guess(&self, partial: Partial<'a>, each: &mut dyn FnMut(Partial<'a>)) {
        let Quest { plan, past, .. } = self.quest;
        let unknown = Check::slots(plan.read_by_repeats & !partial.known).next();
        let Some(atom) = unknown.filter(|_| self.direction == Direction::Backward) else {
            return each(partial);
        };
        let step = plan.atoms[atom].step;
        let none = (plan.steps[step].join == Join::Or).then_some(None);
        for moment in past.queue(atom).within(self.room[step]).map(Some).chain(none) {
            let mut guessed = partial.clone();
            guessed.bind(atom, moment);
            let possible = moment.is_none() || guessed.choose(plan, atom).is_some();
            if possible && self.quest.passes(&guessed, Some(partial.known), &[]) {
                self.guess(guessed, each);
            }
        }
    }

    /// Calls `offer` with each atom that could take the next event.
    pub fn choices(&self, partial: &Partial<'a>, mut offer: impl FnMut(usize, Choice<'a>)) {
        let mut span = self.ahead(partial);
        if let Some(step) = self.current(partial) {
            for (atom, count) in step.atoms.clone().zip(partial.counts) {
                let wanted = count < self.quest.plan.atoms[atom].count
                    && (count > 0 || step.join == Join::And);
                if step.join == Join::Every {
                    let next = self.next_of_every(partial, atom);
                    offer(atom, self.only(next, atom, span));
                    span = next.map_or(span, |next| self.direction.up_to(span, next.place));
                } else if wanted {
                    offer(
                        atom,
                        self.choice(partial, atom, (partial.entered, partial.counts), span),
                    );
                }
            }
            if !self.is_filled(step, &partial.counts) {
                return;
            }
        }
        let Some(step) = self.step(partial.entered) else { return };
        let span = self.wall(partial).map_or(span, |wall| self.direction.up_to(span, wall));
        for atom in step.atoms.clone() {
            offer(
                atom,
                match step.join {
                    Join::Every => self.only(self.next_of_every(partial, atom), atom, span),
                    _ => {
                        self.choice(partial, atom, (partial.entered + 1, Default::default()), span)
                    }
                },
            );
        }
    }

    fn only(&self, moment: Option<&'a Moment>, atom: usize, span: Span) -> Choice<'a> {
        let span = span.and(self.room[self.quest.plan.atoms[atom].step]);
        Choice::Only(moment.filter(|moment| span.contains(moment.place)))
    }

    /// `entered` and `counts` are as they stand in the atom's step.
    fn choice(
        &self,
        partial: &Partial<'a>,
        atom: usize,
        (entered, mut counts): (usize, Counts),
        span: Span,
    ) -> Choice<'a> {
        let Quest { plan, past, anchor, .. } = self.quest;
        let step = plan.atoms[atom].step;
        let count = &mut counts[atom - plan.steps[step].atoms.start];
        let names = self.gives_name(atom, *count);
        *count += 1;
        let finishes = entered == plan.steps.len() && self.is_filled(&plan.steps[step], &counts);
        if if self.from_anchor { partial.tip.is_none() } else { finishes } {
            let own =
                anchor.iter().find(|(fitted, _)| *fitted == atom && atom == partial.anchor_atom);
            return Choice::Only(
                own.map(|(_, anchor)| &**anchor).filter(|anchor| span.contains(anchor.place)),
            );
        }
        match partial.slots[atom] {
            settled if partial.knows(atom) && (names || settled.is_none()) => {
                self.only(settled, atom, span)
            }
            _ => Choice::Any(past.queue(atom).range(span.and(self.room[step]))),
        }
    }

    /// Whether the event that an atom takes after `count` others is its last in stream order.
    fn gives_name(&self, atom: usize, count: u16) -> bool {
        let (plan, forward) = (self.quest.plan, self.direction == Direction::Forward);
        let every = plan.steps[plan.atoms[atom].step].join == Join::Every;
        if forward { !every && count + 1 == plan.atoms[atom].count } else { count == 0 }
    }

    /// The next event of a `T{n,}`, which a match cannot pass over.
    fn next_of_every(&self, partial: &Partial<'a>, atom: usize) -> Option<&'a Moment> {
        let queue = self.quest.past.queue(atom);
        let mut range = queue.range(self.ahead(partial).and(self.bounds));
        let mut ahead = std::iter::from_fn(|| self.direction.advance(&mut range, 0))
            .map(|index| queue.get(index));
        ahead.find(|moment| self.quest.meets_ties(partial, atom, moment))
    }

    /// The event of a `not` beyond which the next step cannot begin.
    fn wall(&self, partial: &Partial) -> Option<Place> {
        let walls = &self.border(partial)?.walls;
        self.quest.past.nearest(walls.iter().copied(), self.ahead(partial), self.direction)
    }

    /// If this partial match leads to no match, then nor does one of the same outlook whose tip
    /// is in this span: it could only take some of the same events.
    pub fn shadow(&self, partial: &Partial<'a>) -> Option<Span> {
        let span = self.direction.reversed().up_to(Span::ALL, partial.tip?.place);
        if !self.is_filled(self.current(partial)?, &partial.counts) {
            return Some(span);
        }
        // Going backward, how far it is to a `T{n,}` decides which event that step's name means.
        let named = |step: &&Step| {
            step.join == Join::Every
                && self.direction == Direction::Backward
                && self.quest.is_read(step.atoms.start)
        };
        let next = self
            .step(partial.entered)
            .filter(named)
            .and_then(|step| self.next_of_every(partial, step.atoms.start));
        let end = self.wall(partial).or(next.map(|next| next.place));
        Some(end.map_or(span, |end| self.direction.short_of(span, end)))
    }

    /// The partial match with one more event, unless that contradicts what it has settled.
    pub fn take(
        &self,
        partial: &Partial<'a>,
        atom: usize,
        moment: &'a Moment,
    ) -> Option<Partial<'a>> {
        let plan = self.quest.plan;
        let step = &plan.steps[plan.atoms[atom].step];
        let mut next = partial.clone();
        if self.current(partial).is_none_or(|current| !current.atoms.contains(&atom)) {
            self.enter(&mut next, atom, moment)?;
        }
        if plan.atoms[atom].repeats && !self.quest.meets_ties(&next, atom, moment) {
            return None;
        }
        let count = next.counts[atom - step.atoms.start];
        next.counts[atom - step.atoms.start] = plan.atoms[atom].count.min(count + 1);
        next.tip = Some(moment);
        if self.gives_name(atom, count) {
            next.bind(atom, Some(moment))?;
        }
        if self.is_filled(step, &next.counts) {
            self.leave(&mut next, step)?;
        }
        Some(next)
    }

    fn enter(&self, partial: &mut Partial<'a>, atom: usize, moment: &'a Moment) -> Option<()> {
        let plan = self.quest.plan;
        match self.current(partial) {
            None => partial.bind(
                self.direction.order((plan.first_slot(), plan.last_slot())).0,
                Some(moment),
            )?,
            Some(left) if left.join == Join::Every && self.direction == Direction::Forward => {
                partial.bind(left.atoms.start, partial.tip)?;
            }
            Some(_) => {}
        }
        if let Some(edges) = self.border(partial).and_then(|border| border.edges) {
            partial.bind(self.direction.order(edges).1, Some(moment))?;
        }
        partial.entered += 1;
        partial.counts = Counts::default();
        partial.choose(plan, atom)
    }

    fn leave(&self, partial: &mut Partial<'a>, step: &Step) -> Option<()> {
        let plan = self.quest.plan;
        if let Some(border) = self.border(partial) {
            return border.edges.map_or(Some(()), |edges| {
                partial.bind(self.direction.order(edges).0, partial.tip)
            });
        }
        if step.join != Join::Every || self.next_of_every(partial, step.atoms.start).is_none() {
            partial
                .bind(self.direction.order((plan.first_slot(), plan.last_slot())).1, partial.tip)?;
            partial.known |= Check::WHOLE;
        }
        Some(())
    }
}
