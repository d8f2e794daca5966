//! The stability window: holds events until the watermark has passed, and gives them up in order.

use std::cmp::{Ordering, Reverse};
use std::collections::BinaryHeap;

use crate::model::{Duration, Input, Time};

/// The clock, the watermark behind it, and the events between the two.
#[derive(Debug)]
pub struct Window {
    length: Duration,
    clock: Option<Time>,
    watermark: Time,
    held: BinaryHeap<Reverse<Held>>,
    arrivals: u64,
}

#[derive(Debug)]
struct Held {
    time: Time,
    arrival: u64,
    input: Input,
}

impl Window {
    /// A window whose clock has not begun.
    pub fn new(length: Duration) -> Self {
        Self { length, clock: None, watermark: Time::MIN, held: BinaryHeap::new(), arrivals: 0 }
    }

    /// How long it holds an event.
    pub fn length(&self) -> Duration {
        self.length
    }

    /// Changes that. The watermark never goes back, so a longer window takes effect gradually.
    pub fn set_length(&mut self, length: Duration) {
        self.length = length;
    }

    /// The latest time that the clock has shown.
    pub fn clock(&self) -> Option<Time> {
        self.clock
    }

    /// Events before this time are late.
    pub fn watermark(&self) -> Time {
        self.watermark
    }

    /// The latest time that is stable: no event of it can still be on time.
    pub fn stable(&self) -> Time {
        self.watermark - Duration::TICK
    }

    /// The clock time at which `time` becomes stable.
    pub fn stable_at(&self, time: Time) -> Time {
        time + self.length + Duration::TICK
    }

    /// Moves the clock on, but never back.
    #[inline]
    pub fn tick(&mut self, now: Time) {
        self.clock = self.clock.max(Some(now));
        self.watermark = self.watermark.max(now - self.length);
    }

    /// Makes every time up to `end` stable, since nothing more will come.
    pub fn close(&mut self, end: Time) {
        self.watermark = self.watermark.max(end + Duration::TICK);
    }

    /// Holds an event that is on time.
    #[inline]
    pub fn hold(&mut self, input: Input) {
        self.arrivals += 1;
        self.held.push(Reverse(Held { time: input.event.time, arrival: self.arrivals, input }));
    }

    /// The time of the first event held.
    pub fn earliest(&self) -> Option<Time> {
        self.held.peek().map(|Reverse(held)| held.time)
    }

    /// The times of all events held, in no order.
    pub fn times(&self) -> impl Iterator<Item = Time> {
        self.held.iter().map(|Reverse(held)| held.time)
    }

    /// Gives up about `count` stable events in stream order, never parting those of one time.
    /// Returns the time up to which none is left.
    pub fn release(&mut self, count: usize, inputs: &mut Vec<Input>) -> Time {
        let mut through = self.stable();
        while self.earliest().is_some_and(|time| time <= through)
            && let Some(Reverse(held)) = self.held.pop()
        {
            inputs.push(held.input);
            if inputs.len() == count {
                through = held.time;
            }
        }
        through
    }
}

/// By time, then by source, then by arrival.
impl Ord for Held {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        let by_source = || self.input.event.source.cmp(&other.input.event.source);
        self.time.cmp(&other.time).then_with(|| by_source().then(self.arrival.cmp(&other.arrival)))
    }
}

impl PartialOrd for Held {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Held {
    fn eq(&self, other: &Self) -> bool {
        self.arrival == other.arrival
    }
}

impl Eq for Held {}
