//! What one event or one deadline does to a key.

use std::rc::Rc;

use smallvec::SmallVec;
use weir_sdk::{Cx, Deadline, Duration, Input, Marks, ReportKind, Stamped, Time};

use crate::moment::{Fits, Moment};
use crate::order::Place;
use crate::plan::{Atom, Consume, Due, Plan, Role};
use crate::runs::Change;
use crate::scope::Contexts;
use crate::search::{self, Quest};
use crate::syntax::Pick;
use crate::watch::Sight;
use crate::{Pattern, Pending, report};

/// The kinds of deadline, in the order in which those of one time fall due.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Task {
    Run,
    Match,
    Forget,
}

pub struct Turn<'t, 'cx> {
    pub plan: &'t Plan,
    pub pending: &'t mut Pending,
    pub cx: &'t mut Cx<'cx, Pattern>,
}

impl Turn<'_, '_> {
    pub fn event(mut self, event: &Input) {
        self.expire();
        let fits = self.fits(event);
        if fits.is_empty() {
            return self.finish();
        }
        let alarm = event.is(Marks::ALARM) && self.plan.atoms[0].pick == Pick::First;
        self.arrive(&fits, (!alarm).then(|| event.thing()));
        self.pending.past.witness(self.plan, &fits);
        self.finish();
    }

    pub fn deadline(mut self) {
        let task = self.next_task().filter(|(deadline, _)| deadline.time <= self.cx.now());
        self.expire();
        match task.map(|(_, task)| task) {
            Some(Task::Run) => {
                if let Some(((atom, thing), moment)) =
                    self.pending.runs.take_wait(self.plan, self.cx.sequence())
                {
                    self.arrive(&Fits::from_iter([(atom, Rc::new(moment))]), Some(&thing));
                }
            }
            Some(Task::Match) => {
                let anchor = self.pending.past.take_anchor(self.plan);
                self.settle(&anchor, ReportKind::Moment, Place::after(self.cx.now()));
            }
            Some(Task::Forget) => self.pending.runs.expire(self.horizon()),
            None => {}
        }
        self.finish();
    }

    /// The time before which events no longer matter.
    fn horizon(&self) -> Time {
        self.cx.reached() - self.plan.keep
    }

    fn expire(&mut self) {
        let horizon = self.horizon();
        self.pending.past.expire(horizon);
        self.pending.consumed.take_if(|end| end.time < horizon);
    }

    fn sight(&self) -> Sight {
        self.cx.shared.sight(self.horizon())
    }

    /// Whether the event meets an atom's selector, and is in time to count for it.
    fn counts(&self, event: &Input, atom: &Atom) -> bool {
        let in_time = match atom.role {
            _ if !event.is(Marks::LATE) => true,
            Role::Taken => !self.cx.shared.has_lost(event.time()),
            Role::Closing(_) => true,
            Role::Opening(_) | Role::Middle => false,
        };
        in_time
            && (event.meets(atom.selector) || atom.ender.is_some_and(|ender| event.meets(ender)))
    }

    /// Takes an event through the runs, and says what it is to each atom.
    fn fits(&mut self, event: &Input) -> Fits {
        let plan = self.plan;
        let place = self.pending.past.place_of(event, self.cx.sequence());
        let (mut fits, mut itself) = (Fits::new(), None);
        for (index, atom) in plan.atoms.iter().enumerate() {
            let moment = match atom.pick {
                _ if !self.counts(event, atom) => continue,
                Pick::Each if self.pending.past.is_empty() && !plan.stands_alone(atom) => continue,
                Pick::Each => Rc::clone(itself.get_or_insert_with(|| {
                    let atoms = plan.atoms.iter().filter(|atom| event.meets(atom.selector));
                    let contexts = Contexts::at(
                        event,
                        atoms,
                        (plan, &self.pending.past, self.cx.env(), place.time),
                    );
                    Rc::new(Moment::of(event, place, contexts))
                })),
                _ => match self.pending.runs.observe(plan, index, event, place) {
                    Some(Change::Picked(moment)) => Rc::new(moment),
                    Some(Change::AllEnded) => {
                        self.cx.report(ReportKind::End).causes([event]);
                        continue;
                    }
                    None => continue,
                },
            };
            if !fits.iter().any(|(earlier, _)| plan.outranks(*earlier, index)) {
                fits.push((index, moment));
            }
        }
        fits
    }

    /// Reports the matches that a new moment completes, and keeps it for those to come.
    /// `run` is the thing whose run it belongs to, if that can end.
    fn arrive(&mut self, fits: &Fits, run: Option<&[u8]>) {
        let plan = self.plan;
        let last = &plan.steps[plan.anchor_step()].atoms;
        let before = |end: usize| fits.partition_point(|(atom, _)| *atom < end);
        let anchor = &fits[before(last.start)..before(last.end)];
        if let (Due::AtOnce, Some((atom, moment))) = (plan.due, anchor.first()) {
            let run = run.filter(|_| plan.needs.ends);
            let kind = if run.is_some() { ReportKind::Begin } else { ReportKind::Moment };
            let matched = self.settle(anchor, kind, moment.place.next());
            if let (true, Some(thing)) = (matched, run) {
                self.pending.runs.mark_reported(*atom, thing);
            }
            if matched && plan.consume != Consume::None {
                return;
            }
        }
        let is_spent = |end: Place| fits.iter().any(|(_, moment)| moment.place.time < end.time);
        if !self.pending.consumed.is_some_and(is_spent) {
            self.pending.past.admit(plan, fits, self.sight());
        }
    }

    /// Reports and consumes the rivals that share an anchor, and says whether there were any.
    /// `end` is the place just after the moment at which they fall due.
    fn settle(&mut self, anchor: &[(usize, Rc<Moment>)], kind: ReportKind, end: Place) -> bool {
        let (plan, past) = (self.plan, &self.pending.past);
        let quest = Quest {
            plan,
            past,
            anchor,
            env: self.cx.env(),
            now: self.cx.now(),
            sight: self.sight(),
        };
        let mut used: SmallVec<[Place; 4]> = SmallVec::new();
        search::find(&quest, &mut |taken| {
            report::report(plan, taken, kind, self.cx);
            for (_, moment) in taken {
                if let Err(index) = used.binary_search(&moment.place) {
                    used.insert(index, moment.place);
                }
            }
        });
        match plan.consume {
            _ if used.is_empty() => return false,
            Consume::Matched => self.pending.past.consume(plan, &used),
            Consume::All => {
                self.pending.past.consume_before(plan, end);
                self.pending.consumed = self.pending.consumed.max(plan.disorder.map(|_| end));
            }
            Consume::None => {}
        }
        true
    }

    fn finish(self) {
        self.pending.past.tidy(self.plan);
        *self.cx.deadline = self.next_task().map(|(deadline, _)| deadline);
    }

    fn next_task(&self) -> Option<(Deadline, Task)> {
        let Pending { past, runs, consumed } = &*self.pending;
        if past.is_empty() && runs.held() == 0 && consumed.is_none() {
            return None;
        }
        let deadline =
            |task: Task, time, set_by| (Deadline { time, rank: task as u8, set_by }, task);
        let run = runs.next_wait().map(|wait| deadline(Task::Run, wait.time, wait.set_by));
        let rivals = match (self.plan.due, past.next_anchor()) {
            (Due::AfterFirst(wait) | Due::AfterLast(wait), Some(anchor)) => {
                Some(deadline(Task::Match, anchor.time + wait, anchor.sequence))
            }
            _ => None,
        };
        let oldest = past.oldest().into_iter().chain(runs.over_since()).chain(*consumed).min();
        let forget = oldest.map(|oldest| {
            deadline(Task::Forget, self.time_to_forget(oldest.time), oldest.sequence)
        });
        [run, rivals, forget].into_iter().flatten().min()
    }

    /// Every turn begins by dropping what has expired, so this deadline only frees memory. It is
    /// put off to a round time, at which one call frees many keys.
    fn time_to_forget(&self, oldest: Time) -> Time {
        let grain = (self.plan.keep.micros() / 8).max(Duration::from_secs(1).micros());
        let expiry = oldest + self.plan.keep;
        expiry + Duration::from_micros(grain - expiry.micros().rem_euclid(grain))
    }
}
