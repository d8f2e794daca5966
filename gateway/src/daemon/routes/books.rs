//! What has become of each route's messages, and telling the operator of those that did not arrive.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use serde::Serialize;
use tracing::{info, warn};

use crate::daemon::bell::{Bell, Call};
use crate::model::{Notice, Text};

/// How often one route's trouble is told while it lasts.
const TELL_EVERY: Duration = Duration::from_secs(60);

/// How a message left its route.
#[derive(Clone, Copy)]
pub enum Fate {
    Delivered,
    /// It was past `max_age`.
    Expired,
    /// It could not be made, or was refused.
    Failed,
    /// Its outbox was full, or its route is gone.
    Dropped,
}

#[derive(Debug, Default, Serialize)]
struct Tally {
    delivered: u64,
    expired: u64,
    failed: u64,
    dropped: u64,
    #[serde(skip)]
    complained: Option<Instant>,
    #[serde(skip)]
    logged: Option<Instant>,
}

/// The counts of each route since the gateway started. Clones share them.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Tallies(Arc<Mutex<BTreeMap<Text, Tally>>>);

impl Tallies {
    pub fn is_empty(&self) -> bool {
        self.lock().is_empty()
    }

    /// Each route with each of its counts, by name.
    pub fn counts(&self) -> Vec<(Text, &'static str, u64)> {
        let counts = |(route, tally): (&Text, &Tally)| {
            let Tally { delivered, expired, failed, dropped, .. } = *tally;
            [
                ("delivered", delivered),
                ("expired", expired),
                ("failed", failed),
                ("dropped", dropped),
            ]
            .map(|(fate, count)| (route.clone(), fate, count))
        };
        self.lock().iter().flat_map(counts).collect()
    }

    fn lock(&self) -> MutexGuard<'_, BTreeMap<Text, Tally>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn with<T>(&self, route: &Text, change: impl FnOnce(&mut Tally) -> T) -> T {
        change(self.lock().entry(route.clone()).or_default())
    }
}

#[derive(Clone)]
pub struct Books {
    pub tallies: Tallies,
    pub runner: Arc<Bell>,
}

impl Books {
    /// Keeps the counts of these routes, and of no others.
    pub fn keep_only<'a>(&self, routes: impl Iterator<Item = &'a Text>) {
        let tallies = &mut *self.tallies.lock();
        let kept = routes.map(|name| (name.clone(), tallies.remove(name).unwrap_or_default()));
        *tallies = kept.collect();
    }

    pub fn count(&self, route: &Text, fate: Fate, messages: u64) {
        self.tallies.with(route, |tally| match fate {
            Fate::Delivered => tally.delivered += messages,
            Fate::Expired => tally.expired += messages,
            Fate::Failed => tally.failed += messages,
            Fate::Dropped => tally.dropped += messages,
        });
        if let Fate::Expired = fate {
            self.log(route, "messages are dropped for being older than max_age");
        }
    }

    /// Counts a message that will never arrive. If it was itself an alert about a route, it raises
    /// no other, or two broken routes would keep each other busy.
    pub fn fail(&self, route: &Text, is_about_route: bool, cause: &str) {
        self.count(route, Fate::Failed, 1);
        let cause = format!("a message is given up: {cause}");
        if is_about_route { self.log(route, &cause) } else { self.complain(route, cause) }
    }

    /// Raises the route's alert.
    pub fn complain(&self, route: &Text, cause: String) {
        if self.tallies.with(route, |tally| is_due(&mut tally.complained)) {
            self.runner.tell(Notice::Route { name: about(route), cause });
        }
    }

    /// Clears the route's alert, if it has one.
    pub fn mended(&self, route: &Text) {
        if self.tallies.with(route, |tally| tally.complained.take()).is_some() {
            info!("routes.{route} delivers again");
        }
        self.runner.call(Call::Mended(Notice::ROUTE, about(route)));
    }

    pub fn log(&self, route: &Text, trouble: &str) {
        if self.tallies.with(route, |tally| is_due(&mut tally.logged)) {
            warn!("routes.{route}: {trouble}");
        }
    }
}

/// The key of a route's alert.
pub(super) fn about(route: &str) -> Text {
    format!("routes.{route}").into()
}

fn is_due(last: &mut Option<Instant>) -> bool {
    last.take_if(|last| last.elapsed() >= TELL_EVERY);
    last.is_none() && last.replace(Instant::now()).is_none()
}
