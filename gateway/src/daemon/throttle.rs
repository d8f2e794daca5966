//! Lets a few things through in each period, and says how many it did not.

use std::time::{Duration, Instant};

pub struct Throttle<T> {
    limit: usize,
    period: Duration,
    /// The end of the period that runs, and how many have passed in it.
    current: Option<(Instant, usize)>,
    /// The newest that did not pass, and how many before it did not.
    held: Option<(T, u64)>,
}

impl<T> Throttle<T> {
    pub fn new(limit: usize, period: Duration) -> Self {
        Self { limit, period, current: None, held: None }
    }

    /// Gives the item back if it may pass, with the number that were left out before it.
    pub fn offer(&mut self, item: T, now: Instant) -> Option<(T, u64)> {
        let left_out = self.held.take().map_or(0, |(_, before)| before + 1);
        let (end, passed) =
            self.current.filter(|(end, _)| now < *end).unwrap_or((now + self.period, 0));
        if passed == self.limit {
            self.held = Some((item, left_out));
            return None;
        }
        self.current = Some((end, passed + 1));
        Some((item, left_out))
    }

    /// When [`Self::release`] has something.
    pub fn due(&self) -> Option<Instant> {
        self.held.as_ref().and(self.current).map(|(end, _)| end)
    }

    /// The last of a flood, once its period is over, so that the count is told even if no more come.
    pub fn release(&mut self, now: Instant) -> Option<(T, u64)> {
        self.due().filter(|due| *due <= now)?;
        self.current = Some((now + self.period, 1));
        self.held.take()
    }
}

/// How many lines of one kind the log shows in a minute.
const LOGGED_PER_MINUTE: usize = 30;

/// Keeps one kind of line from flooding the log.
pub struct LogLimit(Throttle<()>);

impl LogLimit {
    pub fn new() -> Self {
        Self(Throttle::new(LOGGED_PER_MINUTE, Duration::from_secs(60)))
    }

    /// If a line may be written, what to add to it about those that were not.
    pub fn admit(&mut self, now: Instant) -> Option<String> {
        self.0.offer((), now).map(|((), left_out)| match left_out {
            0 => String::new(),
            _ => format!(" (and {left_out} before it that are not in the log)"),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    #[test]
    fn the_last_of_a_flood_tells_how_many_were_left_out() {
        let (mut throttle, start) = (Throttle::new(2, SECOND), Instant::now());
        let passed: Vec<_> = (1..=6).filter_map(|item| throttle.offer(item, start)).collect();
        assert_eq!(passed, [(1, 0), (2, 0)]);
        assert_eq!(throttle.release(start), None);
        assert_eq!(throttle.release(start + SECOND), Some((6, 3)));
        assert_eq!(throttle.due(), None);
    }

    #[test]
    fn in_a_flood_that_goes_on_the_next_to_pass_tells_it() {
        let (mut throttle, start) = (Throttle::new(1, SECOND), Instant::now());
        let times = [start, start, start, start + SECOND];
        let passed: Vec<_> = (1..).zip(times).filter_map(|(n, at)| throttle.offer(n, at)).collect();
        assert_eq!(passed, [(1, 0), (4, 2)]);
    }
}
