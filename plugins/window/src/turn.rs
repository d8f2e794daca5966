//! What happens to one key's window at an event and at a deadline.
//!
//! An event takes the window to the time of the key's newest event, which is its own unless it is
//! late, and deadlines run on from there. So late events need no path of their own.

use weir_sdk::{Cx, Deadline, Draft, Duration, Input, Marks, ReportKind, Stamped, Time};

use crate::Window;
use crate::having::{self, Verdict};
use crate::period::Periods;
use crate::place::Place;
use crate::plan::{Plan, Shape};
use crate::row::Row;
use crate::state::{Change, State};
use crate::tree::Item;

pub struct Turn<'a, 'cx> {
    pub plan: &'a Plan,
    pub state: &'a mut State,
    pub cx: &'a mut Cx<'cx, Window>,
}

impl Turn<'_, '_> {
    pub fn event(&mut self, event: &Input) {
        let (time, sequence, resets) =
            (event.time(), self.cx.sequence(), self.plan.is_reset(event));
        let row = if resets {
            Some(Row::bare(event, sequence))
        } else {
            self.plan.row(event, sequence, self.cx.env().host)
        };
        let Some(mut row) = row else { return };
        if event.is(Marks::LATE) && !event.is(Marks::DERIVED) {
            self.state.rank(&mut row);
        }
        let change = if resets { Change::Reset(row) } else { Change::Add(row) };
        let at_deadline = self.cx.deadline.is_some_and(|deadline| deadline.time == time);
        if at_deadline && matches!(self.plan.shape, Shape::Periodic(_)) {
            self.state.waiting.push(change);
        } else {
            self.apply(change);
        }
    }

    pub fn deadline(&mut self) {
        let (now, was_empty) = (self.cx.now(), self.state.is_empty());
        match self.plan.shape {
            Shape::Sliding(over) => {
                self.leave_before(sliding_start(over, now));
                self.follow_having(now);
                self.wait_for_leaving(over);
            }
            Shape::Periodic(periods) => self.end_period(periods),
            Shape::Burst(_) => self.end_burst(),
        }
        if was_empty {
            (*self.state, *self.cx.deadline) = Default::default();
        } else {
            self.rest_if_empty();
        }
    }

    fn apply(&mut self, change: Change) {
        let changed = match change {
            Change::Add(row) => self.add(row),
            Change::Reset(row) => self.reset(row),
        };
        if changed {
            self.rest_if_empty();
        }
    }

    /// Says whether the row got in.
    fn add(&mut self, row: Row) -> bool {
        let (time, as_of) = (row.time(), self.as_of(row.time()));
        let (start, period_end) = match self.plan.shape {
            Shape::Sliding(over) => (sliding_start(over, as_of), None),
            Shape::Periodic(periods) => {
                // Where nothing leaves, the next period has the event, and none is judged again.
                let from = if periods.over.is_some() { as_of } else { self.cx.reached() };
                let period = periods.after(from, self.cx.env().host);
                (period.start, Some(period.end))
            }
            Shape::Burst(gap) => (self.burst_start(time, gap), None),
        };
        if time < start || !self.has_room_for(&row) {
            return false;
        }
        self.rewind(start);
        let contents = &mut self.state.contents;
        contents.insert(row);
        if self.plan.most.is_some_and(|most| contents.rows().len() > most) {
            contents.drop_oldest();
        }
        match self.plan.shape {
            Shape::Sliding(over) => {
                if self.plan.having.is_none() {
                    self.report(ReportKind::Moment, as_of);
                }
                self.follow_having(as_of);
                self.wait_for_leaving(over);
            }
            Shape::Periodic(_) => self.wait_for_period(period_end),
            Shape::Burst(gap) => {
                self.state.since = Some(start);
                *self.cx.deadline = after(contents.rows().last(), gap);
            }
        }
        true
    }

    /// Says whether it is the latest reset.
    fn reset(&mut self, row: Row) -> bool {
        let place = row.order();
        if self.state.reset_at() > Some(place) {
            return false;
        }
        self.state.reset = Some(Box::new(row));
        self.state.contents.drop_before(place);
        match self.plan.shape {
            Shape::Sliding(over) => {
                let as_of = self.as_of(place.time);
                self.rewind(sliding_start(over, as_of));
                self.follow_having(as_of);
                self.wait_for_leaving(over);
            }
            Shape::Periodic(periods) => {
                self.wait_for_period(Some(
                    periods.after(self.cx.reached(), self.cx.env().host).end,
                ));
            }
            Shape::Burst(_) => {}
        }
        true
    }

    /// The time as of which an event is judged. It is never before a beginning or an end that has
    /// been reported, so that a late event does not clear an alert in the past and raise it again.
    fn as_of(&self, time: Time) -> Time {
        time.max(self.state.contents.newest().max(self.state.since).unwrap_or(time))
    }

    /// When the key's latest burst begins, given one more event.
    fn burst_start(&self, time: Time, gap: Duration) -> Time {
        match (self.state.since, self.state.contents.newest()) {
            (Some(since), _) if time < since - gap => since,
            (Some(since), Some(newest)) if time <= newest + gap => since.min(time),
            _ => time,
        }
    }

    /// Whether no reset, no newer event of its `per`, and no full count keeps a row out.
    fn has_room_for(&mut self, row: &Row) -> bool {
        let (rows, place) = (self.state.contents.rows(), Some(row.order()));
        let crowded_out =
            self.plan.most == Some(rows.len()) && place < rows.first().map(Row::order);
        !crowded_out && self.state.reset_at() < place && !self.state.contents.supersedes(row)
    }

    /// Makes the window all that is known from `start` on.
    fn rewind(&mut self, start: Time) {
        if start > Time::MIN {
            self.state.contents.drop_before(Place::start_of(start));
        }
        self.state.contents.recall();
    }

    fn leave_before(&mut self, time: Time) {
        self.state.contents.leave_before(time, self.plan.late_span.is_some());
    }

    /// Reports a beginning or an end if the `having` of a sliding window has turned.
    fn follow_having(&mut self, time: Time) {
        if self.plan.having.is_none() || (self.judge(time) == Verdict::Holds) == self.state.begun {
            return;
        }
        (self.state.begun, self.state.since) = (!self.state.begun, Some(time));
        if self.state.begun {
            self.report(ReportKind::Begin, time);
        } else {
            self.cx.report(ReportKind::End).0.time = time.micros();
        }
    }

    fn wait_for_leaving(&mut self, over: Option<Duration>) {
        *self.cx.deadline = over.and_then(|over| after(self.state.contents.rows().first(), over));
    }

    /// Brings the deadline forward to the end of a period.
    fn wait_for_period(&mut self, end: Option<Time>) {
        let set = self.cx.deadline.map(|deadline| deadline.time);
        *self.cx.deadline = set.into_iter().chain(end).min().map(Deadline::by_key);
    }

    fn end_period(&mut self, periods: Periods) {
        let (now, site) = (self.cx.now(), self.cx.env().host);
        let (period, next) = (periods.after(now - Duration::TICK, site), periods.after(now, site));
        self.leave_before(period.start);
        // The deadline is no period's end if the key was at rest, or the time zone has changed.
        let verdict = if period.end == now { self.judge(now) } else { Verdict::Fails };
        if verdict == Verdict::Holds {
            self.report(ReportKind::Moment, now);
        }
        let oldest = self.state.contents.rows().first().map(Row::time);
        self.leave_before(next.start);
        self.wait_for_period(match (verdict, oldest) {
            (Verdict::FailsAsItIs, Some(oldest)) if oldest >= next.start => {
                periods.stays_until(oldest).map(|until| periods.after(until.max(now), site).end)
            }
            _ => Some(next.end),
        });
        for change in std::mem::take(&mut self.state.waiting) {
            self.apply(change);
        }
    }

    fn end_burst(&mut self) {
        let (now, newest) = (self.cx.now(), self.state.contents.newest());
        if self.judge(now) == Verdict::Holds {
            let cut_off = self.cx.shared.is_some_and(|(from, to)| from < now && newest < Some(to));
            self.report(ReportKind::Moment, now).uncertain(cut_off);
        }
        self.leave_before(Time::MAX);
    }

    /// An empty window is forgotten: at once, or when late events are no longer waited for.
    fn rest_if_empty(&mut self) {
        if !self.state.is_empty() {
            return;
        }
        *self.cx.deadline =
            self.plan.late_span.map(|span| Deadline::by_key(self.cx.reached() + span));
        if self.plan.late_span.is_none() {
            *self.state = State::default();
        }
    }

    fn judge(&mut self, time: Time) -> Verdict {
        let Plan { having, measures, .. } = self.plan;
        having::judge(having.as_ref(), measures, &mut self.state.contents, (self.cx.env(), time))
    }

    fn report(&mut self, kind: ReportKind, time: Time) -> Draft<'_> {
        let mut report = self.cx.report(kind);
        report.0.time = time.micros();
        report.causes(self.state.contents.rows().iter());
        for text in &self.plan.reported {
            report.value(text, self.plan.measures.read(text, &mut self.state.contents));
        }
        report
    }
}

/// The earliest time that a sliding window holds at `now`.
fn sliding_start(over: Option<Duration>, now: Time) -> Time {
    over.map_or(Time::MIN, |over| now - over + Duration::TICK)
}

/// The deadline that a row sets, so long after its time.
fn after(row: Option<&Row>, span: Duration) -> Option<Deadline> {
    row.map(|row| Deadline { time: row.time() + span, rank: 0, set_by: row.sequence })
}
