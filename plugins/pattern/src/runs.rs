//! The runs of one key: for each atom and thing, an unbroken series of events that meet a condition.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use serde::{Deserialize, Serialize};
use weir_sdk::expr::Field;
use weir_sdk::{Fields, Held, Input, Key, Marks, Stamped, Time, Waiting};

use crate::moment::{Clock, Moment};
use crate::order::Place;
use crate::plan::Plan;
use crate::scope::Contexts;
use crate::sound::Sound;
use crate::syntax::Pick;

/// Which run: its atom, and its packed thing.
pub type RunId = (usize, Box<[u8]>);

#[derive(PartialEq, Serialize, Deserialize)]
struct Run {
    id: RunId,
    /// How many events it has had. With none it is over, and is kept only to know `newest`.
    length: u32,
    /// The thing's newest event, before whose time late ones are ignored.
    newest: Place,
    /// Its latest event, while a `last` or a `for` has yet to use it.
    latest: Option<(Held, Place)>,
    wait: Option<Wait>,
    reported: bool,
}

/// The deadline of a `for`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Wait {
    pub time: Time,
    pub set_by: u64,
    atom: usize,
}

/// What an event does to a run.
pub enum Change {
    /// It is the moment that the atom picks.
    Picked(Moment),
    /// It ends the last of the key's runs that were reported.
    AllEnded,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
pub struct Runs {
    #[expect(clippy::vec_box, reason = "it is kept sorted, so its items should be quick to move")]
    all: Vec<Box<Run>>,
    waits: VecDeque<(Wait, Box<[u8]>)>,
    reported: u32,
    /// No run that is over has a `newest` before this.
    over_since: Option<Place>,
}

impl Sound for Runs {
    fn is_sound(&self) -> bool {
        self.all.is_sorted_by(|one, next| one.id < next.id)
            && self.waits.iter().is_sorted_by_key(|(wait, _)| wait)
            && self.all.iter().filter(|run| run.reported).count() == self.reported as usize
    }
}

impl Runs {
    pub fn held(&self) -> usize {
        self.all.len()
    }

    pub fn next_wait(&self) -> Option<Wait> {
        self.waits.front().map(|(wait, _)| *wait)
    }

    pub fn over_since(&self) -> Option<Place> {
        self.over_since
    }

    /// Notes each run that is under way.
    pub fn describe(&self, plan: &Plan, waiting: &mut Waiting) {
        for run in self.all.iter().filter(|run| run.length > 0) {
            let Some(atom) = plan.atoms.get(run.id.0) else { continue };
            let thing = Key::from_bytes(&run.id.1);
            let awaited = match atom.pick {
                Pick::For(span) if run.wait.is_some() => format!("to last {span}"),
                Pick::Nth(nth) if run.length < nth => format!("to reach {nth}"),
                Pick::Last => "to end".to_owned(),
                _ => "to end, since it has counted once".to_owned(),
            };
            waiting.note_holding(
                format!(
                    "{thing} has {} in a row of `{}`; waiting for the run {awaited}",
                    run.length, atom.text
                ),
                run.wait.map(|wait| wait.time),
                run.latest.iter().map(|(event, _)| event),
            );
        }
    }

    fn find(&self, atom: usize, thing: &[u8]) -> Result<usize, usize> {
        self.all.binary_search_by(|run| (run.id.0, &*run.id.1).cmp(&(atom, thing)))
    }

    /// Takes an event that meets the atom's condition, or that can end its run.
    pub fn observe(
        &mut self,
        plan: &Plan,
        atom: usize,
        event: &Input,
        place: Place,
    ) -> Option<Change> {
        let (pick, meets) = (plan.atoms[atom].pick, event.meets(plan.atoms[atom].selector));
        let picked = || Change::Picked(Moment::of(event, place, Contexts::default()));
        if meets && pick == Pick::First && event.is(Marks::ALARM) {
            return Some(picked());
        }
        let index = match self.find(atom, event.thing()) {
            Ok(index) if place.time < self.all[index].newest.time => return None,
            Ok(index) => index,
            Err(_) if !meets && plan.disorder.is_none() => return None,
            Err(index) => {
                let id = (atom, event.thing().into());
                let run =
                    Run { id, length: 0, newest: place, latest: None, wait: None, reported: false };
                self.all.insert(index, Box::new(run));
                index
            }
        };
        self.all[index].newest = place;
        if !meets {
            return self.end(plan, index, event, place);
        }
        let length = self.extend(index, pick, event, place);
        ((pick == Pick::First && length == 1) || pick == Pick::Nth(length)).then(picked)
    }

    fn extend(&mut self, index: usize, pick: Pick, event: &Input, place: Place) -> u32 {
        let run = &mut self.all[index];
        run.length = run.length.saturating_add(1);
        if let (Pick::For(span), 1) = (pick, run.length) {
            let wait = Wait { time: place.time + span, set_by: place.sequence, atom: run.id.0 };
            let before = self.waits.partition_point(|(other, _)| *other < wait);
            self.waits.insert(before, (wait, run.id.1.clone()));
            run.wait = Some(wait);
        }
        if pick == Pick::Last || run.wait.is_some() {
            run.latest = Some((event.hold(), place));
        }
        run.length
    }

    fn end(&mut self, plan: &Plan, index: usize, event: &Input, place: Place) -> Option<Change> {
        let run = &mut self.all[index];
        let latest = run.latest.take().filter(|_| plan.atoms[run.id.0].pick == Pick::Last);
        let reported = std::mem::take(&mut run.reported);
        run.length = 0;
        if let Some(wait) = run.wait.take() {
            self.waits.remove(self.waits.partition_point(|(other, _)| *other < wait));
        }
        if plan.disorder.is_some() {
            self.over_since = Some(self.over_since.map_or(place, |since| since.min(place)));
        } else {
            self.all.remove(index);
        }
        self.reported -= u32::from(reported);
        let Some((last, cause)) = latest else {
            return (reported && self.reported == 0).then_some(Change::AllEnded);
        };
        let source = Some(Box::new(event.field(Field::Source)));
        let clock = Clock::of(event).map(|clock| Clock { source, ..clock });
        Some(Change::Picked(Moment {
            place,
            event: last.at(place.time),
            cause,
            clock,
            contexts: Contexts::default(),
        }))
    }

    /// The moment of the `for` whose deadline has come. Saved state may name an atom that has none.
    pub fn take_wait(&mut self, plan: &Plan, sequence: u64) -> Option<(RunId, Moment)> {
        let (wait, thing) = self.waits.pop_front()?;
        plan.atoms.get(wait.atom).filter(|atom| matches!(atom.pick, Pick::For(_)))?;
        let index = self.find(wait.atom, &thing).ok()?;
        let run = &mut self.all[index];
        run.wait = None;
        let (latest, cause) = run.latest.take()?;
        let (place, event) = (Place::of_deadline(wait.time, sequence), latest.at(wait.time));
        Some((
            (wait.atom, thing),
            Moment { place, event, cause, clock: None, contexts: Contexts::default() },
        ))
    }

    /// Notes that this run has been reported, so that the key has an end to come.
    pub fn mark_reported(&mut self, atom: usize, thing: &[u8]) {
        if let Ok(index) = self.find(atom, thing) {
            self.reported += u32::from(!std::mem::replace(&mut self.all[index].reported, true));
        }
    }

    /// Forgets the runs that have been over since before `horizon`.
    pub fn expire(&mut self, horizon: Time) {
        if self.over_since.is_none_or(|since| since.time >= horizon) {
            return;
        }
        self.all.retain(|run| run.length > 0 || run.newest.time >= horizon);
        self.note_over();
    }

    /// Lets the stalest run go, and those that are nearly as stale. Finding them means looking at
    /// all, which must not happen for every event.
    pub fn shed(&mut self) {
        let mut ages: BinaryHeap<_> = self.all.iter().map(|run| Reverse(run.newest)).collect();
        let cut = std::iter::from_fn(|| ages.pop()).nth(self.all.len() / 16);
        self.all.retain(|run| Some(Reverse(run.newest)) < cut);
        self.reported = self.all.iter().filter(|run| run.reported).count() as u32;
        let mut waits = std::mem::take(&mut self.waits);
        waits.retain(|(wait, thing)| self.find(wait.atom, thing).is_ok());
        self.waits = waits;
        self.note_over();
    }

    fn note_over(&mut self) {
        let over = self.all.iter().filter(|run| run.length == 0);
        self.over_since = over.map(|run| run.newest).min();
    }
}
