//! Finds the senders that are over a rate, in a fixed amount of memory.

use std::hash::BuildHasher;
use std::time::{Duration, Instant};

use foldhash::quality::RandomState;

const SETS: usize = 1_024;
const WAYS: usize = 4;
/// A sender may be ahead of its rate by this much.
const BURST: Duration = Duration::from_secs(1);
/// A sender that has owed nothing for so long starts afresh.
const FORGIVEN: Duration = Duration::from_secs(60);

/// A leaky bucket for each of the heaviest senders. A newcomer takes the place of the one in its set
/// that owes least, so a crowd cannot hide a heavy sender, and nobody is blamed for another.
pub struct Meter {
    /// The time that one message uses up.
    period: Duration,
    hasher: RandomState,
    /// Empty until it is first used.
    buckets: Vec<Bucket>,
}

#[derive(Clone, Copy)]
struct Bucket {
    sender: u64,
    /// When it will have paid for all that it has sent.
    paid: Instant,
    /// How much it has sent while over the rate.
    excess: u32,
}

impl Meter {
    pub fn new(per_second: u32) -> Self {
        Self { period: BURST / per_second, hasher: RandomState::default(), buckets: Vec::new() }
    }

    /// Whether the sender is over the rate. If not, it is charged so many messages.
    pub fn refuses(&mut self, sender: &str, cost: u32, now: Instant) -> bool {
        let (period, bucket) = (self.period, self.bucket(sender, now));
        let is_over = bucket.paid + period > now + BURST;
        match is_over {
            true => bucket.excess = bucket.excess.saturating_add(cost),
            false => bucket.paid += period * cost,
        }
        is_over
    }

    /// Charges the sender in any case. If that puts it over the rate, says until when.
    pub fn charge(&mut self, sender: &str, cost: u32, now: Instant) -> Option<Instant> {
        let (price, bucket) = (self.period * cost, self.bucket(sender, now));
        // One that was let go early does not pile up a debt.
        bucket.paid = bucket.paid.min(now + BURST) + price;
        let wait = (bucket.paid - now).checked_sub(BURST).filter(|wait| !wait.is_zero())?;
        bucket.excess = bucket.excess.saturating_add(cost);
        Some(now + wait)
    }

    /// How many messages the sender has lately sent while it was over the rate.
    pub fn excess(&self, sender: &str) -> u32 {
        let sender = self.hasher.hash_one(sender);
        let set = self.buckets.chunks(WAYS).nth(sender as usize % SETS).unwrap_or_default();
        set.iter().find(|bucket| bucket.sender == sender).map_or(0, |bucket| bucket.excess)
    }

    fn bucket(&mut self, sender: &str, now: Instant) -> &mut Bucket {
        let sender = self.hasher.hash_one(sender);
        let fresh = Bucket { sender, paid: now, excess: 0 };
        self.buckets.resize(SETS * WAYS, Bucket { sender: 0, ..fresh });
        let set = &mut self.buckets[sender as usize % SETS * WAYS..][..WAYS];
        let bucket = set.iter_mut().min_by_key(|bucket| (bucket.sender != sender, bucket.paid));
        let bucket = bucket.expect("a set is not empty");
        if bucket.sender != sender || bucket.paid + FORGIVEN < now {
            *bucket = fresh;
        }
        bucket.paid = bucket.paid.max(now);
        bucket
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_heavy_sender_gets_its_rate_in_a_crowd_of_which_nobody_is_blamed() {
        let (mut meter, start, mut passed) = (Meter::new(100), Instant::now(), 0);
        for step in 0..=100_000 {
            let now = start + Duration::from_micros(step * 100);
            passed += u32::from(!meter.refuses("heavy", 1, now));
            assert!(!meter.refuses(&format!("light-{step}"), 1, now));
        }
        // Ten seconds, and one of burst.
        assert_eq!(passed, 1_100);
    }

    #[test]
    fn a_sender_that_waits_as_it_is_told_keeps_to_the_rate() {
        let (mut meter, start) = (Meter::new(100), Instant::now());
        let end = (0..600).fold(start, |now, _| meter.charge("heavy", 1, now).unwrap_or(now));
        assert_eq!((end - start, meter.excess("heavy")), (Duration::from_secs(5), 500));
    }
}
