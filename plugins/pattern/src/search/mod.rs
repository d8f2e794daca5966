//! Finds the rivals that share an event, best first.
//!
//! A match is a list of events, and the search walks the tree of all lists depth first: forward
//! for `oldest` and `all`, and backward for `newest`. So the first match that it meets is the one
//! to report. Each node holds every way of giving its events to atoms, so that matches with the
//! same events are met once. A dead end is remembered with the span of others that it stands for,
//! and those are jumped over, so that a search that fails does not try every combination.

mod course;
mod partial;
mod quest;

use std::collections::HashMap;

use course::{Choice, Course};
use foldhash::fast::FixedState;
use partial::{Outlook, Partial};
pub use quest::Quest;
use smallvec::SmallVec;

use crate::moment::{Moment, Taken};
use crate::order::{Direction, Place, Span};
use crate::plan::{Check, Pair};

/// Dead ends are only a saving, so past this many they are forgotten.
const MAX_DEAD_ENDS: usize = 1 << 16;

/// Room for a short pattern without an allocation.
type Stack<T> = SmallVec<[T; 4]>;

/// Calls `found` with the events of each match to report, in stream order.
pub fn find<'a>(quest: &'a Quest<'a>, found: &mut dyn FnMut(&[Taken<'a>])) {
    let Some(course) = Course::new(quest) else { return };
    let mut search = Search {
        course: &course,
        nodes: Stack::new(),
        partials: Stack::new(),
        offers: Stack::new(),
        trail: Stack::new(),
        dead_ends: HashMap::default(),
        found: 0,
    };
    let root = search.mark();
    course.starts(|partial| search.partials.push(partial));
    search.descend(root);

    let wanted = if quest.plan.pair == Pair::All { quest.plan.most_matches } else { 1 };
    while let Some(node) = search.nodes.last().copied().filter(|_| search.found < wanted) {
        let places = search.offers[node.offers..].iter().filter_map(|offer| search.peek(offer));
        match course.direction.nearest(places.map(|moment| moment.place)) {
            Some(place) => search.step(node, place, found),
            None => search.retreat(node),
        }
    }
}

/// A list of events, as where its part of each stack starts.
#[derive(Clone, Copy)]
struct Node {
    partials: usize,
    offers: usize,
    trail: usize,
    found: usize,
}

/// What one partial match has yet to try for one atom.
struct Offer<'a> {
    partial: usize,
    atom: usize,
    choice: Choice<'a>,
}

/// The stacks are explicit, since a `T+` can make a list far longer than calls may nest.
struct Search<'s, 'a> {
    course: &'s Course<'a>,
    nodes: Stack<Node>,
    partials: Stack<Partial<'a>>,
    offers: Stack<Offer<'a>>,
    /// Each event taken, with the link of the one before it.
    trail: Stack<(Taken<'a>, Option<usize>)>,
    dead_ends: HashMap<Outlook, Span, FixedState>,
    found: usize,
}

impl<'a> Search<'_, 'a> {
    fn mark(&self) -> Node {
        Node {
            partials: self.partials.len(),
            offers: self.offers.len(),
            trail: self.trail.len(),
            found: self.found,
        }
    }

    fn peek(&self, offer: &Offer<'a>) -> Option<&'a Moment> {
        match &offer.choice {
            Choice::Only(moment) => *moment,
            Choice::Any(range) => {
                let index = self.course.direction.advance(&mut range.clone(), 0)?;
                Some(self.course.quest.past.queue(offer.atom).get(index))
            }
        }
    }

    /// Adds the event at `place` to the node's list, in every way that it can be taken.
    fn step(&mut self, node: Node, place: Place, found: &mut dyn FnMut(&[Taken<'a>])) {
        let mut child = self.mark();
        let mut whole: Option<Stack<Taken>> = None;
        for offer in node.offers..child.offers {
            let Some(moment) =
                self.peek(&self.offers[offer]).filter(|moment| moment.place == place)
            else {
                continue;
            };
            let Some((partial, taken)) = self.try_offer(offer, moment) else { continue };
            if partial.is_whole() {
                whole = whole.filter(|best| precedence(best) <= precedence(&taken)).or(Some(taken));
            } else if !self.is_dead_end(offer, &partial, moment) {
                self.partials.push(partial);
            }
        }
        if let Some(taken) = whole {
            found(&taken);
            self.found += 1;
            child.found += 1;
        }
        self.descend(child);
    }

    /// The partial match that comes of taking an offer's next event, and its events if it is whole.
    fn try_offer(
        &mut self,
        offer: usize,
        moment: &'a Moment,
    ) -> Option<(Partial<'a>, Stack<Taken<'a>>)> {
        let Offer { partial, atom, choice } = &mut self.offers[offer];
        match choice {
            Choice::Only(only) => *only = None,
            Choice::Any(range) => drop(self.course.direction.advance(range, 0)),
        }
        let parent = &self.partials[*partial];
        let mut next = self.course.take(parent, *atom, moment)?;
        next.link = Some(self.trail.len());
        self.trail.push(((*atom, moment), parent.link));
        let taken = if next.is_whole() { self.taken(&next) } else { Stack::new() };
        self.course.quest.passes(&next, Some(parent.known), &taken).then_some((next, taken))
    }

    fn taken(&self, partial: &Partial) -> Stack<Taken<'a>> {
        let links = std::iter::successors(partial.link, |link| self.trail[*link].1);
        let mut taken: Stack<_> = links.map(|link| self.trail[link].0).collect();
        if self.course.direction == Direction::Forward {
            taken.reverse();
        }
        taken
    }

    /// Whether the like has failed before. If so, the offer jumps over the events that would too.
    fn is_dead_end(&mut self, offer: usize, partial: &Partial, tip: &Moment) -> bool {
        let Quest { plan, past, .. } = self.course.quest;
        let outlook = if self.dead_ends.is_empty() { None } else { partial.outlook(plan) };
        let Some(outlook) = outlook else { return false };
        let Some(shadow) = self.dead_ends.get(&outlook).filter(|shadow| shadow.contains(tip.place))
        else {
            return false;
        };
        let Offer { atom, choice, .. } = &mut self.offers[offer];
        if let (Choice::Any(range), false) = (choice, outlook.depends_on(tip)) {
            let dead = past.queue(*atom).range(*shadow);
            match self.course.direction {
                Direction::Forward => range.start = range.start.max(dead.end),
                Direction::Backward => range.end = range.end.min(dead.start),
            }
        }
        true
    }

    /// Goes on from the partial matches that were added since `node` was marked, if there are any.
    fn descend(&mut self, node: Node) {
        match self.partials.len() - node.partials {
            0 => return self.trail.truncate(node.trail),
            1 => {}
            _ => self.merge(node),
        }
        for partial in node.partials..self.partials.len() {
            self.course.choices(&self.partials[partial], |atom, choice| {
                self.offers.push(Offer { partial, atom, choice })
            });
        }
        self.nodes.push(node);
    }

    /// Of a node's partial matches with the same outlook, keeps the one that has precedence.
    fn merge(&mut self, node: Node) {
        let mut kept: HashMap<Outlook, usize, FixedState> = HashMap::default();
        for partial in self.partials.drain(node.partials..).collect::<Vec<_>>() {
            let free = self.partials.len();
            let index = partial
                .outlook(self.course.quest.plan)
                .map_or(free, |outlook| *kept.entry(outlook).or_insert(free));
            if index == free {
                self.partials.push(partial);
            } else if precedence(&self.taken(&partial))
                < precedence(&self.taken(&self.partials[index]))
            {
                self.partials[index] = partial;
            }
        }
    }

    fn retreat(&mut self, node: Node) {
        self.nodes.pop();
        if self.dead_ends.len() > MAX_DEAD_ENDS {
            self.dead_ends.clear();
        }
        if self.found == node.found {
            let dead_end = |partial| {
                Some((self.course.shadow(partial)?, partial.outlook(self.course.quest.plan)?))
            };
            self.dead_ends.extend(
                self.partials[node.partials..]
                    .iter()
                    .filter_map(dead_end)
                    .map(|(shadow, outlook)| (outlook, shadow)),
            );
        }
        self.partials.truncate(node.partials);
        self.offers.truncate(node.offers);
        self.trail.truncate(node.trail);
    }
}

/// Least for the way of giving out the same events in which earlier atoms take the earlier ones.
fn precedence(taken: &[Taken]) -> Vec<(usize, Place)> {
    let by_atom = |atom| taken.iter().filter(move |(own, _)| *own == atom);
    let atoms = taken.iter().fold(0, |atoms, (atom, _)| atoms | 1 << atom);
    Check::slots(atoms).flat_map(by_atom).map(|(atom, moment)| (*atom, moment.place)).collect()
}
