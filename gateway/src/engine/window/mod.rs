//! The stability window: holds events until the watermark has passed, and gives them up in order.
//!
//! What a mode knows changes only when an event arrives. In between, the watermark is a rising
//! function of the clock, so it makes no difference how often the clock is read.

mod adaptive;
mod guaranteed;
mod queue;
mod saving;

use std::collections::VecDeque;

use adaptive::Adaptive;
use guaranteed::Guaranteed;
use queue::{Held, Queue};
pub use saving::SavedWindow;

use crate::config::{Stability, StabilityMode};
use crate::model::{Duration, Event, Input, Notice, Reminder, Text, Time, topic};

/// The most that is held, as when the clock stands still during a long backlog.
const MOST_EVENTS: usize = 300_000;
const MOST_BYTES: usize = 192 << 20;

/// The clock, the watermark behind it, and the events between the two.
#[derive(Debug)]
pub struct Window {
    mode: Mode,
    longest_wait: Duration,
    clock: Option<Time>,
    watermark: Time,
    held: Queue,
    /// Stable events whose wait has been counted. A fixed window leaves its events in `held`,
    /// since each waits the same.
    ready: VecDeque<Held>,
    /// The sum, in seconds, of the times from an event until it was stable.
    waited: f64,
    released: u64,
    overflows: Reminder,
}

#[derive(Debug)]
enum Mode {
    Fixed,
    BestEffort,
    Adaptive(Box<Adaptive>),
    Guaranteed(Guaranteed),
}

impl Window {
    /// A window whose clock has not begun.
    pub fn new(stability: &Stability) -> Self {
        let mut window = Self {
            mode: Mode::Fixed,
            longest_wait: Duration::ZERO,
            clock: None,
            watermark: Time::MIN,
            held: Queue::default(),
            ready: VecDeque::new(),
            waited: 0.0,
            released: 0,
            overflows: Reminder::default(),
        };
        window.configure(stability);
        window
    }

    /// Changes the settings, once all that is stable has been released. A mode that stays keeps what
    /// it has learned. The watermark never goes back, so a longer wait takes effect gradually.
    pub fn configure(&mut self, stability: &Stability) {
        self.longest_wait = stability.longest_wait();
        self.mode = match (&stability.mode, std::mem::replace(&mut self.mode, Mode::Fixed)) {
            (StabilityMode::Fixed, _) => Mode::Fixed,
            (StabilityMode::BestEffort, _) => Mode::BestEffort,
            (&StabilityMode::Adaptive { confidence, max_window }, old) => {
                let settings = adaptive::Settings {
                    risk: 1.0 - confidence,
                    first_guess: stability.window,
                    max_window,
                };
                Mode::Adaptive(match old {
                    Mode::Adaptive(mut adaptive) => {
                        adaptive.configure(settings);
                        adaptive
                    }
                    _ => Box::new(Adaptive::new(settings)),
                })
            }
            (StabilityMode::Guaranteed { wait_for, .. }, old) => {
                let old = if let Mode::Guaranteed(old) = old { old } else { Guaranteed::default() };
                Mode::Guaranteed(old.waiting_for(wait_for))
            }
        };
        self.clock.into_iter().for_each(|now| self.run_to(now));
    }

    /// The latest time that the clock has shown.
    pub fn clock(&self) -> Option<Time> {
        self.clock
    }

    /// Events before this time are late.
    pub fn watermark(&self) -> Time {
        self.watermark
    }

    /// The time of the last event that it holds.
    pub fn latest(&self) -> Option<Time> {
        self.held.latest()
    }

    /// The latest time that is stable: no event of it can still be on time.
    fn stable(&self) -> Time {
        self.watermark - Duration::TICK
    }

    /// The mean time, in seconds, from an event until it was stable, over those released.
    pub fn mean_wait(&self) -> f64 {
        self.waited / self.released.max(1) as f64
    }

    /// Moves the clock on, but never back.
    #[inline]
    pub fn tick(&mut self, now: Time) {
        if self.clock >= Some(now) {
            return;
        }
        if let Mode::Fixed = self.mode {
            self.clock = Some(now);
            self.watermark = self.watermark.max(now - self.longest_wait);
        } else {
            self.run_to(now);
        }
    }

    /// Lets the clock run to `now`, and counts the wait of each event that becomes stable on the way.
    fn run_to(&mut self, now: Time) {
        let by_mode = match &self.mode {
            Mode::Fixed | Mode::BestEffort => Time::MIN,
            Mode::Adaptive(adaptive) => adaptive.watermark(now),
            // No device's clock may push time on.
            Mode::Guaranteed(guaranteed) => guaranteed.reached().min(now),
        };
        self.watermark = self.watermark.max(by_mode).max(now - self.longest_wait);
        self.make_ready(if let Mode::BestEffort = self.mode { now } else { self.stable() }, now);
        self.clock = Some(now);
        if let Mode::Adaptive(adaptive) = &mut self.mode {
            adaptive.give_up(now);
        }
    }

    /// Ends the wait of the events up to `through`, at `now` if it has not ended before.
    fn make_ready(&mut self, through: Time, now: Time) {
        let first = self.ready.len();
        while let Some(held) = self.held.pop(through) {
            let end = self.wait_ends(held.time).max(self.clock.unwrap_or(now)).min(now);
            self.waited += (end - held.time).secs();
            self.released += 1;
            self.watermark = self.watermark.max(held.time);
            self.ready.push_back(held);
        }
        if let Mode::BestEffort = self.mode
            && self.ready.len() > first + 1
        {
            let mut together = Vec::from_iter(self.ready.drain(first..));
            together.sort_by_key(|held| (held.time, held.arrival));
            self.ready.extend(together);
        }
    }

    /// The clock time until which an event of this time waits, unless another arrives.
    fn wait_ends(&self, time: Time) -> Time {
        if let Mode::BestEffort = self.mode { time } else { self.passes_after(time) }
    }

    /// The clock time after which the watermark has passed `time`, unless an event arrives.
    fn passes_after(&self, time: Time) -> Time {
        match &self.mode {
            Mode::Adaptive(adaptive) => adaptive.passes_after(time),
            Mode::Guaranteed(guaranteed) if time < guaranteed.reached() => time,
            _ => time + self.longest_wait,
        }
    }

    /// The clock time at which the first event held becomes stable, or `deadline` falls due.
    pub fn next_wake(&self, deadline: Option<Time>) -> Option<Time> {
        let first = self.held.earliest();
        let next = first.into_iter().chain(deadline).min();
        if !self.ready.is_empty() || next? < self.watermark {
            return self.clock;
        }
        let passed = self.passes_after(next?) + Duration::TICK;
        let at_its_time = first.filter(|_| matches!(self.mode, Mode::BestEffort));
        Some(at_its_time.map_or(passed, |time| time.min(passed)))
    }

    /// Nothing more will come. Once all that is stable has been released, this lets the clock run to
    /// the last event, and makes every time up to there, or to `until`, stable.
    pub fn close(&mut self, until: Option<Time>) {
        let end = self.held.latest().max(self.clock);
        end.into_iter().for_each(|end| self.make_ready(end, end));
        if let Some(end) = end.max(until) {
            self.watermark = self.watermark.max(end + Duration::TICK);
        }
    }

    /// Moves the watermark of a fixed window on to that of another, which has had the same events.
    pub fn keep_up_with(&mut self, ahead: &Self) {
        self.watermark = self.watermark.max(ahead.watermark);
    }

    /// After that and a release, the events that only the other has given up: in `best_effort`,
    /// those at the watermark itself.
    pub fn into_given_by(mut self, ahead: &Self) -> Vec<Input> {
        let through = if let Mode::BestEffort = ahead.mode { ahead.watermark } else { Time::MIN };
        std::iter::from_fn(|| self.held.pop(through)).map(|held| held.input).collect()
    }

    /// Holds an event that is on time.
    #[inline]
    pub fn hold(&mut self, input: Input) {
        if let Mode::Fixed = self.mode {
            return self.held.push(input);
        }
        self.learn(&input.event);
        self.held.push(input);
        self.clock.into_iter().for_each(|now| self.run_to(now));
    }

    /// Learns from an event that is late.
    pub fn miss(&mut self, event: &Event) {
        self.learn(event);
        self.clock.into_iter().for_each(|now| self.run_to(now));
    }

    fn learn(&mut self, event: &Event) {
        let (now, late) = (self.clock.unwrap_or(event.time), event.time < self.watermark);
        match &mut self.mode {
            Mode::Fixed | Mode::BestEffort => {}
            Mode::Adaptive(adaptive) => adaptive.learn(event, now, late),
            // A child's own alerts run ahead of its watermark.
            Mode::Guaranteed(_) if topic::is_gateway(&event.source) => {}
            Mode::Guaranteed(guaranteed) => guaranteed.learn(&event.source, event.time),
        }
    }

    /// Takes the word of the child of this source that it has sent all that is before a time.
    pub fn vouch(&mut self, source: &Text, time: Time) {
        if let Mode::Guaranteed(guaranteed) = &mut self.mode {
            guaranteed.learn(source, time);
            self.clock.into_iter().for_each(|now| self.run_to(now));
        }
    }

    /// The time from which on a child that it waits for may still have something to send.
    pub fn vouched(&self) -> Time {
        if let Mode::Guaranteed(guaranteed) = &self.mode { guaranteed.vouched() } else { Time::MAX }
    }

    /// Gives up about `count` stable events in stream order, never parting those of one time.
    /// Returns the time up to which none is left.
    pub fn release(&mut self, count: usize, inputs: &mut Vec<Input>) -> Time {
        // More of its time may follow, so each goes alone, or it would show where batches are cut.
        if let Mode::BestEffort = self.mode
            && let Some(held) = self.ready.pop_front()
        {
            inputs.push(held.input);
            return held.time - Duration::TICK;
        }
        let (mut through, mut uncounted) = (self.stable(), 0);
        loop {
            let next = match self.ready.front() {
                Some(held) if held.time > through => None,
                Some(_) => self.ready.pop_front(),
                None => self.held.pop(through).inspect(|_| uncounted += 1),
            };
            let Some(held) = next else { break };
            inputs.push(held.input);
            if inputs.len() == count {
                through = held.time;
            }
        }
        self.released += uncounted;
        self.waited += uncounted as f64 * self.longest_wait.secs();
        through
    }

    /// Whether it holds more than it may. That counts only once all that is stable has been released.
    #[inline]
    pub fn is_overfull(&self) -> bool {
        self.held.exceeds(MOST_EVENTS, MOST_BYTES)
    }

    /// Gives up the oldest events before they are stable: `count` of them, or more to be within its
    /// limits. The watermark moves to the last and not past it, so more of that time are not late.
    /// Returns the time up to which none is left, and what is to be told.
    pub fn overflow(&mut self, count: usize, inputs: &mut Vec<Input>) -> (Time, Option<Notice>) {
        // A sixteenth of the bytes makes room enough, however few events have them.
        let is_tight = |held: &Queue| held.exceeds(MOST_EVENTS / 16 * 15, MOST_BYTES / 16 * 15);
        while (self.is_overfull() || (inputs.len() < count && is_tight(&self.held)))
            && let Some(held) = self.held.pop(Time::MAX)
        {
            self.waited += self.clock.map_or(0.0, |now| (now - held.time).secs().max(0.0));
            self.released += 1;
            self.watermark = self.watermark.max(held.time);
            inputs.push(held.input);
        }
        let loss = "the window is full, so its oldest events go on early, and any that they \
                    overtake are late";
        let notice = Notice::Limit { name: "stability".into(), loss };
        (self.stable(), self.overflows.is_due(self.watermark).then_some(notice))
    }

    /// Whether a release that got as far as `through` has left nothing that is stable.
    pub fn is_caught_up(&self, through: Time) -> bool {
        through == self.stable() && self.ready.is_empty()
    }
}

/// Whether an event follows the one before it out of some queue: it happened `gap` after that one,
/// and arrived much sooner after it. Its delay is then no news.
pub fn is_backlog(gap: Duration, between_arrivals: Duration) -> bool {
    between_arrivals + between_arrivals <= gap
}
