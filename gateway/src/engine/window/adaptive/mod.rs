//! The `adaptive` mode: learns how long to wait.
//!
//! A *stream* is the events of one type from one source. The next event of a steady stream is
//! *expected*: the watermark stops short of it until it comes, or the *patience* runs out. For all
//! other events the watermark stays a *lag* behind the clock.

mod estimates;
mod pace;
mod saving;

use std::collections::BTreeSet;

use estimates::{Claims, Peak, Tracker};
use pace::Pace;
pub use saving::SavedAdaptive;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::is_backlog;
use crate::model::{Duration, Event, Recent, Time};

/// How many streams are sure to be remembered. One that is forgotten counts as new.
const STREAMS: usize = 25_000;

/// A stream is gone when it has been silent for this many times its longest pause, or for a day.
const GONE: f64 = 8.0;

/// Patience costs only while an event is overdue, so it is generous with the delays that were seen.
const PATIENCE_MARGIN: f64 = 2.0;

/// The lag costs at every event.
const LAG_MARGIN: f64 = 1.25;

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    /// The share of events that may be late.
    pub risk: f64,
    /// The delay to assume of sources that have not been heard.
    pub first_guess: Duration,
    pub max_window: Duration,
}

#[derive(Debug)]
pub struct Adaptive {
    settings: Settings,
    streams: Recent<u64, Stream>,
    /// For each steady stream, the earliest time that its next event can have.
    expected: BTreeSet<(Time, u64)>,
    lag: Duration,
    patience: Duration,
    last_arrival: Option<Time>,
    /// The delays of streams' first events. Sources tend to appear together, as at a start.
    newcomers: Peak,
    /// The delays of all events.
    longest: Peak,
    /// The lag at which few enough of the events that were not expected are late.
    needed: Tracker,
    /// The usual delay of each stream, so that a busy one cannot drown out a rare one.
    of_all: Claims,
    /// The same, of those whose next event may come unexpected.
    of_irregular: Claims,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Stream {
    pace: Pace,
    expected: Option<Time>,
    arrived: Time,
    /// Its latest delays, newest first.
    delays: [Duration; 8],
    /// The longest gap that it ended unexpectedly.
    pause: Duration,
    /// Until when it may do so again.
    irregular_until: Time,
    /// Until when it is not expected, because it was waited for in vain, as at the end of a burst.
    distrusted_until: Time,
}

impl Stream {
    fn new(time: Time, now: Time) -> Self {
        Self {
            pace: Pace::new(time),
            expected: None,
            arrived: now,
            delays: Default::default(),
            pause: Duration::ZERO,
            irregular_until: now,
            distrusted_until: now,
        }
    }

    /// The second longest of its latest delays, since the longest may be a stray.
    fn usual_delay(&self) -> Duration {
        let mut delays = self.delays;
        delays.sort_unstable();
        delays[delays.len() - 2]
    }
}

impl Adaptive {
    pub fn new(settings: Settings) -> Self {
        let mut adaptive = Self {
            settings,
            streams: Recent::new(STREAMS),
            expected: BTreeSet::new(),
            lag: Duration::ZERO,
            patience: Duration::ZERO,
            last_arrival: None,
            newcomers: Peak::new(settings.first_guess, 0.25),
            longest: Peak::new(settings.first_guess, 8.0),
            needed: Tracker::default(),
            of_all: Claims::new(2 * STREAMS),
            of_irregular: Claims::new(2 * STREAMS),
        };
        adaptive.decide();
        adaptive
    }

    pub fn configure(&mut self, settings: Settings) {
        self.settings = settings;
        self.decide();
    }

    /// How far the watermark may be when the clock reads `now`.
    pub fn watermark(&self, now: Time) -> Time {
        let awaited = self.expected.range((now - self.patience, 0)..).next();
        awaited.map_or(Time::MAX, |(time, _)| *time).min(now - self.lag)
    }

    /// The clock time after which [`Self::watermark`] is past `time`.
    pub fn passes_after(&self, time: Time) -> Time {
        let awaited = self.expected.range(..=(time, u64::MAX)).next_back();
        awaited.map_or(Time::MIN, |(time, _)| *time + self.patience).max(time + self.lag)
    }

    /// Stops expecting the events that have outlasted the patience.
    pub fn give_up(&mut self, now: Time) {
        while self.expected.first().is_some_and(|(time, _)| *time < now - self.patience) {
            self.expected.pop_first();
        }
    }

    pub fn learn(&mut self, event: &Event, now: Time, late: bool) {
        let key = xxh3_64_with_seed(event.kind.as_bytes(), xxh3_64(event.source.as_bytes()));
        let (time, known) = (event.time, self.streams.get(&key).copied());
        let mut stream = known.unwrap_or_else(|| Stream::new(time, now));
        // No wait would hold an event beyond the limit, so it is no reason for one.
        let delay = Some(now - time).filter(|delay| *delay <= self.settings.max_window);
        let delay = delay.unwrap_or_default().max(Duration::ZERO);
        let gap = time - stream.pace.last();
        let foreseen = stream.expected.is_some_and(|earliest| {
            time >= earliest
                && (stream.pace.is_next(time) || self.expected.contains(&(earliest, key)))
        });

        self.age(now, delay);
        self.of_all.withdraw(key, stream.usual_delay());
        self.of_irregular.withdraw(key, stream.usual_delay());
        if known.is_none() {
            self.newcomers.raise(delay.min(self.settings.first_guess));
        }
        if known.is_none() || !is_backlog(gap, now - stream.arrived) {
            self.longest.raise(delay);
            stream.delays.rotate_right(1);
            stream.delays[0] = delay;
        }
        if late && !foreseen && delay > Duration::ZERO {
            self.needed.miss(delay, now);
        }

        let paused = !foreseen && gap > Duration::ZERO && !stream.pace.is_next(time);
        let gone_at = |silence| now + scaled(silence, GONE).min(Duration::DAY);
        if paused && (stream.expected.is_some() || now < stream.distrusted_until) {
            stream.distrusted_until = stream.distrusted_until.max(gone_at(gap));
        }
        if stream.pace.step(time) {
            self.expect_next(key, &mut stream, now);
        }
        if paused || stream.expected.is_none() {
            stream.pause = stream.pause.max(gap);
            stream.irregular_until = gone_at(stream.pause);
        }
        stream.arrived = now;
        let usual = stream.usual_delay();
        self.of_all.renew(key, usual, gone_at(stream.pace.period()), now);
        self.of_irregular.renew(key, usual, stream.irregular_until, now);
        self.streams.insert(key, stream);
        self.decide();
    }

    /// Lets the past fade, by *rounds*: as many events as may have one late among them. On a quiet
    /// site time stands in for them. Events without a delay cannot be late, and so prove nothing.
    fn age(&mut self, now: Time, delay: Duration) {
        let days = (now - self.last_arrival.replace(now).unwrap_or(now)).secs() / 86_400.0;
        let rounds = if delay > Duration::ZERO { self.settings.risk.max(days) } else { days };
        self.longest.fade(rounds);
        self.needed.fade(rounds);
        self.newcomers.fade(self.settings.risk.max(24.0 * days));
    }

    /// A stream is not worth expecting if it has no delay, or if its beat is so loose that the
    /// patience would be gone before the event was on its way.
    fn expect_next(&mut self, key: u64, stream: &mut Stream, now: Time) {
        stream.expected.into_iter().for_each(|time| _ = self.expected.remove(&(time, key)));
        let delayed = stream.delays.iter().any(|delay| *delay > Duration::ZERO);
        let lead = stream.pace.lead(stream.usual_delay());
        stream.expected = lead
            .filter(|lead| {
                delayed && now >= stream.distrusted_until && *lead + *lead < self.patience
            })
            .map(|lead| stream.pace.last() + stream.pace.period() - lead);
        self.expected.extend(stream.expected.map(|time| (time, key)));
        // Only what forgotten streams have left can make it this large.
        if self.expected.len() > 2 * STREAMS {
            self.expected.pop_last();
        }
    }

    fn decide(&mut self) {
        let lag = scaled(self.of_irregular.greatest(), LAG_MARGIN);
        let lag = lag.max(self.needed.lag()).max(self.newcomers.level());
        let patience = scaled(self.longest.level().max(self.of_all.greatest()), PATIENCE_MARGIN);
        self.lag = lag.min(self.settings.max_window);
        self.patience = patience.max(lag).min(self.settings.max_window);
    }
}

fn scaled(span: Duration, factor: f64) -> Duration {
    Duration::from_micros((span.micros() as f64 * factor) as i64)
}
