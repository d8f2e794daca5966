//! How often something may happen: a few times at once, and then at a steady rate.

use std::time::{Duration, Instant};

#[derive(Clone, Copy)]
pub struct Allowance {
    at_once: u32,
    every: Duration,
    /// When all that was spent is back.
    whole_at: Option<Instant>,
}

impl Allowance {
    pub const fn new(at_once: u32, every: Duration) -> Self {
        Self { at_once, every, whole_at: None }
    }

    pub fn is_whole(&self, now: Instant) -> bool {
        self.whole_at.is_none_or(|at| at <= now)
    }

    pub fn is_spent(&self, now: Instant) -> bool {
        self.whole_at.is_some_and(|at| at > now + self.every * (self.at_once - 1))
    }

    pub fn spend(&mut self, now: Instant) {
        self.whole_at = Some(self.whole_at.map_or(now, |at| at.max(now)) + self.every);
    }
}
