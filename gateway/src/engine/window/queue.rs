//! The events that are held, in stream order.

use std::cmp::{Ordering, Reverse};
use std::collections::{BinaryHeap, VecDeque};

use crate::model::{Input, Time};

/// A priority queue in which events that come in order cost no sorting.
#[derive(Debug, Default)]
pub struct Queue {
    in_order: VecDeque<Held>,
    overtaken: BinaryHeap<Reverse<Held>>,
    arrivals: u64,
    bytes: usize,
}

#[derive(Debug)]
pub struct Held {
    pub time: Time,
    pub arrival: u64,
    pub input: Input,
    size: usize,
}

impl Queue {
    #[inline]
    pub fn push(&mut self, input: Input) {
        self.arrivals += 1;
        let size = input.size();
        self.bytes += size;
        let held = Held { time: input.event.time, arrival: self.arrivals, input, size };
        if self.in_order.back().is_none_or(|last| *last < held) {
            self.in_order.push_back(held);
        } else {
            self.overtaken.push(Reverse(held));
        }
    }

    /// Takes out the first event, unless it is after `through`.
    #[inline]
    pub fn pop(&mut self, through: Time) -> Option<Held> {
        let held = match self.overtaken.peek() {
            Some(Reverse(first)) if self.in_order.front().is_none_or(|front| first < front) => {
                (first.time <= through).then(|| self.overtaken.pop())?.map(|Reverse(held)| held)
            }
            _ => (self.in_order.front()?.time <= through).then(|| self.in_order.pop_front())?,
        }?;
        self.bytes -= held.size;
        Some(held)
    }

    /// Whether it has more events than this, or takes more bytes.
    #[inline]
    pub fn exceeds(&self, events: usize, bytes: usize) -> bool {
        self.in_order.len() + self.overtaken.len() > events || self.bytes > bytes
    }

    /// Every event, in no order.
    pub fn iter(&self) -> impl Iterator<Item = &Held> {
        self.in_order.iter().chain(self.overtaken.iter().map(|Reverse(held)| held))
    }

    /// The time of the first event.
    pub fn earliest(&self) -> Option<Time> {
        let overtaken = self.overtaken.peek().map(|Reverse(held)| held);
        self.in_order.front().into_iter().chain(overtaken).map(|held| held.time).min()
    }

    /// The time of the last event, which overtook all that are not in order.
    pub fn latest(&self) -> Option<Time> {
        self.in_order.back().map(|held| held.time)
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
