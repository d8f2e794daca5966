//! Checks passwords off the network's thread, and limits how fast they can be guessed.

use std::collections::{BTreeMap, HashMap};
use std::hash::{BuildHasher, RandomState};
use std::net::IpAddr;
use std::num::NonZeroU32;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use aws_lc_rs::constant_time::verify_slices_are_equal;
use bytes::Bytes;
use tokio::sync::Semaphore;
use tokio::task::spawn_blocking;

use super::allowance::Allowance;
use crate::config::Connection;
use crate::model::Text;
use crate::mqtt::password::derive;

/// The failures of one name from one address. They shut out neither that name elsewhere, nor the
/// other devices behind a router.
const FOR_A_NAME: Allowance = Allowance::new(10, Duration::from_secs(6));
/// The failures of all names from one address.
const FOR_AN_ADDRESS: Allowance = Allowance::new(100, Duration::from_secs(1));
/// The addresses that are told apart. While so many have failed lately, all others count as one.
const MAX_ADDRESSES: usize = 4_096;

#[derive(Debug, PartialEq, Eq)]
pub enum Verdict {
    Right,
    /// The password, or the name.
    Wrong,
    /// It was not looked at.
    TooManyFailures,
}

pub struct Passwords {
    hashes: Vec<Arc<Hash>>,
    by_name: BTreeMap<Text, usize>,
    /// Each address has one login checked at a time, so none can crowd the others out.
    callers: Mutex<HashMap<Option<IpAddr>, Arc<tokio::sync::Mutex<Failures>>>>,
    cores: Semaphore,
    chance: RandomState,
}

struct Hash {
    iterations: NonZeroU32,
    salt: Vec<u8>,
    key: [u8; 64],
    /// A single round of the password that last fitted, so that a login is slow only once.
    known: OnceLock<[u8; 64]>,
}

struct Failures {
    all: Allowance,
    by_name: HashMap<u64, Allowance>,
}

impl Passwords {
    pub fn new(Connection { users, .. }: &Connection) -> Self {
        let hashes = users.iter().map(|user| {
            let (iterations, salt, key) =
                (user.hash.iterations, user.hash.salt.clone(), user.hash.key);
            Arc::new(Hash { iterations, salt, key, known: OnceLock::new() })
        });
        // Half are left to the stream.
        let cores = thread::available_parallelism().map_or(1, |cores| cores.get().div_ceil(2));
        Self {
            hashes: hashes.collect(),
            by_name: users.iter().map(|user| user.name.clone()).zip(0..).collect(),
            callers: Mutex::default(),
            cores: Semaphore::new(cores),
            chance: RandomState::new(),
        }
    }

    pub async fn check(
        &self,
        from: Option<IpAddr>,
        name: &str,
        password: Bytes,
        clock: impl Fn() -> Instant,
    ) -> Verdict {
        let caller = self.caller(from, clock());
        let mut failures = caller.lock().await;
        let (now, tag) = (clock(), self.chance.hash_one(name));
        failures.by_name.retain(|_, allowance| !allowance.is_whole(now));
        let of_name = failures.by_name.get(&tag).unwrap_or(&FOR_A_NAME);
        if failures.all.is_spent(now) || of_name.is_spent(now) {
            return Verdict::TooManyFailures;
        }
        if self.fits(name, tag, password).await {
            return Verdict::Right;
        }
        failures.all.spend(now);
        failures.by_name.entry(tag).or_insert(FOR_A_NAME).spend(now);
        Verdict::Wrong
    }

    async fn fits(&self, name: &str, tag: u64, password: Bytes) -> bool {
        // An unknown name always costs what one of the known does, so the time tells nothing.
        let own = self.by_name.get(name).copied();
        let stand_in = (tag as usize).checked_rem(self.hashes.len());
        let Some(hash) = own.or(stand_in).map(|index| self.hashes[index].clone()) else {
            return false;
        };
        let quick = derive(&password, &hash.salt, NonZeroU32::MIN);
        let is_known = || hash.known.get().is_some_and(|it| equal(it, &quick)) && own.is_some();
        if is_known() {
            return true;
        }
        let _core = self.cores.acquire().await;
        // Devices that share a login come all at once after a restart.
        if is_known() {
            return true;
        }
        let slow = hash.clone();
        let fits = move || equal(&derive(&password, &slow.salt, slow.iterations), &slow.key);
        let fits = spawn_blocking(fits).await.unwrap_or(false) && own.is_some();
        if fits {
            hash.known.get_or_init(|| quick);
        }
        fits
    }

    fn caller(&self, from: Option<IpAddr>, now: Instant) -> Arc<tokio::sync::Mutex<Failures>> {
        let mut callers = self.callers.lock().unwrap_or_else(PoisonError::into_inner);
        if callers.len() >= MAX_ADDRESSES {
            callers.retain(|_, caller| {
                Arc::get_mut(caller).map(|it| it.get_mut()).is_none_or(|idle| {
                    idle.by_name.values().any(|allowance| !allowance.is_whole(now))
                })
            });
        }
        let from = from.filter(|_| callers.len() < MAX_ADDRESSES || callers.contains_key(&from));
        let clean = || Arc::new(Failures { all: FOR_AN_ADDRESS, by_name: HashMap::new() }.into());
        callers.entry(from).or_insert_with(clean).clone()
    }
}

fn equal(left: &[u8], right: &[u8]) -> bool {
    verify_slices_are_equal(left, right).is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Config;
    use crate::model::Document;

    /// What `mosquitto_passwd` made of `hunter2`.
    const HASH: &str = "$7$101$zj4XqeAc29wq3lox$U6Ytk7BLHUlzz4QtJdp6pvFC5NyzfJJi1GffTvzlvDc/FohkTXfN4HM9MSAjlJVytSRK8WUCre0coY0TL5ihpg==";

    struct Bench(Passwords, Instant);

    impl Bench {
        fn new() -> Self {
            let text =
                format!("[broker.users]\na.password_hash = '{HASH}'\nb.password_hash = '{HASH}'");
            let config = Config::parse(&[Document { name: String::new(), text }]).unwrap();
            Self(Passwords::new(&config.connection), Instant::now())
        }

        async fn check(&self, from: u32, name: &str, password: &'static str) -> Verdict {
            self.0.check(Some(from.to_be_bytes().into()), name, password.into(), || self.1).await
        }
    }

    #[tokio::test]
    async fn only_the_right_name_and_password_fit_before_and_after_they_are_known() {
        let bench = Bench::new();
        for _ in 0..2 {
            assert_eq!(bench.check(1, "a", "hunter3").await, Verdict::Wrong);
            assert_eq!(bench.check(1, "a", "").await, Verdict::Wrong);
            assert_eq!(bench.check(1, "c", "hunter2").await, Verdict::Wrong);
            assert_eq!(bench.check(1, "a", "hunter2").await, Verdict::Right);
            assert_eq!(bench.check(1, "b", "hunter2").await, Verdict::Right);
        }
    }

    #[tokio::test]
    async fn failures_shut_out_one_name_at_one_address_for_a_while() {
        let mut bench = Bench::new();
        for _ in 0..10 {
            assert_eq!(bench.check(1, "a", "guess").await, Verdict::Wrong);
        }
        assert_eq!(bench.check(2, "a", "hunter2").await, Verdict::Right);
        assert_eq!(bench.check(1, "b", "hunter2").await, Verdict::Right);
        assert_eq!(bench.check(1, "a", "hunter2").await, Verdict::TooManyFailures);
        bench.1 += Duration::from_secs(6);
        assert_eq!(bench.check(1, "a", "hunter2").await, Verdict::Right);
    }

    #[tokio::test]
    async fn ever_new_names_and_addresses_are_limited_too() {
        let bench = Bench::new();
        for name in 0..100 {
            assert_eq!(bench.check(0, &name.to_string(), "guess").await, Verdict::Wrong);
        }
        assert_eq!(bench.check(0, "other", "guess").await, Verdict::TooManyFailures);
        for from in 1..MAX_ADDRESSES as u32 + 50 {
            bench.check(from, "a", "guess").await;
        }
        assert_eq!(bench.0.callers.lock().unwrap().len(), MAX_ADDRESSES + 1);
    }
}
