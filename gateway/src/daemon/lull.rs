//! Short rests of the network thread while messages come thick and fast. Those that gather meanwhile
//! share one wake-up, one read, one write to the journal and one step of the runner, which together
//! cost many times what a message does.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// The longest rest, and so the most that it adds to a message's way in.
const LONGEST: Duration = Duration::from_millis(3);
/// Brokers and clients commonly stop at so many messages without an answer.
const WINDOW: u32 = 20;
/// So a rest is to gather only so many.
const HARVEST: u32 = 16;
/// After so many rests with never more than one such message at a time, its sender is taken to wait
/// for each answer, and there is no rest for a while.
const VAIN_RESTS: u32 = 3;
const PAUSE: Duration = Duration::from_millis(20);

#[derive(Default)]
pub struct Lull {
    traffic: Mutex<Traffic>,
    ended: Condvar,
}

#[derive(Default)]
struct Traffic {
    /// When the thread last ran out of work with messages taken.
    since: Option<Instant>,
    /// The messages from then on, and those of them whose senders wait for an answer.
    taken: u32,
    awaited: u32,
    has_rested: bool,
    vain_rests: u32,
    paused_until: Option<Instant>,
    /// The size of the batch that is on its way to the broker.
    sending: usize,
    /// There are outputs that the thread may not have seen.
    is_called: bool,
}

impl Lull {
    /// The intake has taken so many messages.
    pub fn note(&self, taken: usize, awaited: usize) {
        let mut traffic = self.lock();
        traffic.taken = traffic.taken.saturating_add(taken as u32);
        traffic.awaited = traffic.awaited.saturating_add(awaited as u32);
    }

    /// So many outputs are now on their way to the broker, which may take only some at a time.
    pub fn sending(&self, count: usize) {
        self.lock().sending = count;
    }

    /// Ends a rest, since there are outputs.
    pub fn call(&self) {
        self.lock().is_called = true;
        self.ended.notify_one();
    }

    /// For the network thread, when it has run out of work.
    pub fn rest(&self) {
        let mut traffic = self.lock();
        if let Some(rest) = traffic.next_rest(Instant::now()) {
            let rested = self.ended.wait_timeout_while(traffic, rest, |it| !it.is_called);
            traffic = rested.unwrap_or_else(PoisonError::into_inner).0;
        }
        traffic.is_called = false;
    }

    fn lock(&self) -> MutexGuard<'_, Traffic> {
        self.traffic.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Traffic {
    fn next_rest(&mut self, now: Instant) -> Option<Duration> {
        let (taken, awaited) = (std::mem::take(&mut self.taken), std::mem::take(&mut self.awaited));
        if taken == 0 {
            return None;
        }
        let span = now - self.since.replace(now)?;
        if (taken, awaited) != (1, 1) {
            self.vain_rests = 0;
        } else if self.has_rested {
            self.vain_rests = VAIN_RESTS.min(self.vain_rests + 1);
            self.paused_until = (self.vain_rests == VAIN_RESTS).then(|| now + PAUSE);
        }
        self.has_rested = span / taken <= LONGEST / 2
            && self.paused_until.is_none_or(|until| until <= now)
            && awaited < WINDOW
            && self.sending <= WINDOW as usize;
        let enough = (span * HARVEST).checked_div(awaited).unwrap_or(LONGEST);
        self.has_rested.then_some(enough.min(LONGEST))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What a turn of the thread takes, with the way to a sender and back.
    const TURN: Duration = Duration::from_micros(100);

    /// The messages and the turns of a second. A sender says how many come in a time.
    fn second(is_awaited: bool, sender: impl Fn(Duration) -> u32) -> (u32, u32) {
        let (mut traffic, start) = (Traffic::default(), Instant::now());
        let (mut now, mut last, mut messages, mut turns) = (start, start, 0, 0);
        while now - start < Duration::from_secs(1) {
            now += TURN;
            let taken = sender(now - last);
            if taken > 0 {
                (traffic.taken, traffic.awaited) = (taken, if is_awaited { taken } else { 0 });
                (last, messages, turns) = (now, messages + taken, turns + 1);
                now += traffic.next_rest(now).unwrap_or_default();
            }
        }
        (messages, turns)
    }

    fn steady(per_second: u128) -> impl Fn(Duration) -> u32 {
        move |time| (time.as_micros() * per_second / 1_000_000) as u32
    }

    #[test]
    fn a_busy_site_shares_its_turns_and_a_quiet_one_is_not_kept_waiting() {
        for is_awaited in [false, true] {
            let (messages, turns) = second(is_awaited, steady(5_000));
            assert!(messages >= 12 * turns, "{messages} in {turns}");
        }
        let start = Instant::now();
        let mut quiet = Traffic { since: Some(start), taken: 1, ..Traffic::default() };
        assert_eq!(quiet.next_rest(start + LONGEST), None);
    }

    #[test]
    fn a_sender_that_waits_for_its_answers_is_not_held_to_the_longest_rest() {
        let (one_by_one, _) = second(true, |_| 1);
        let (by_twenty, _) = second(true, |_| 20);
        assert!(one_by_one > 8_000 && by_twenty == 200_000, "{one_by_one} and {by_twenty}");
    }

    #[test]
    fn no_rest_holds_up_a_long_batch_of_outputs() {
        let start = Instant::now();
        let busy =
            |sending| Traffic { since: Some(start), taken: 9, sending, ..Traffic::default() };
        assert_eq!([1, 200].map(|it| busy(it).next_rest(start + TURN)), [Some(LONGEST), None]);
    }
}
