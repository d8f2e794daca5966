//! How each source is doing: its figures, and notices of a wrong clock or of lateness that lasts.

use serde::{Deserialize, Serialize};

use crate::engine::is_backlog;
use crate::model::plugin::saving;
use crate::model::{Duration, Event, Notice, Recent, Reminder, Text, Time};

/// How many sources are sure to be remembered.
const REMEMBERED: usize = 10_000;

/// Longer names are cut to so many bytes, and share their figures with others that start alike.
const LONGEST_NAME: usize = 256;

/// How many of a source's latest events it is judged by.
const RECENT: usize = u32::BITS as usize;

/// On how many occasions a source must be late to be told of. One outage is one occasion.
const OCCASIONS: u32 = 5;

/// The figures of one source.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SourceReport {
    /// The source.
    pub name: Text,
    /// Its events that were accepted, late ones included.
    pub events: u64,
    /// Those that were late.
    pub late: u64,
    /// When the last one arrived.
    pub last_seen: Time,
    /// The median delay of its last 32 events. It is negative if its clock is a little ahead.
    pub typical_delay: Duration,
    /// The longest of those.
    pub high_delay: Duration,
    /// How far its clock is ahead, if the time of its last event had to be replaced.
    pub clock_error: Option<Duration>,
}

/// The sources that were heard most lately.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Sources(Recent<Text, Box<Source>>);

/// What each event touches comes first, so that it lies in one line of the processor's cache.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[repr(C)]
struct Source {
    #[serde(deserialize_with = "saving::count")]
    events: u64,
    #[serde(deserialize_with = "saving::count")]
    late: u64,
    last_seen: Time,
    /// A bit for each recent event that was late, the newest lowest.
    lately: u32,
    /// How often it has been late since `lately` was empty.
    occasions: u32,
    clock_error: Option<Duration>,
    told_of_clock: Reminder,
    told_of_lateness: Reminder,
    /// A ring.
    delays: [Duration; RECENT],
}

impl Sources {
    pub fn new() -> Self {
        Self(Recent::new(REMEMBERED))
    }

    pub fn restore(&mut self, saved: Self) {
        self.0.restore(saved.0);
    }

    /// Counts an event, and returns what is to be told of its source.
    #[inline]
    pub fn count(
        &mut self,
        event: &Event,
        now: Time,
        late: bool,
        clock_error: Option<Duration>,
    ) -> Option<Notice> {
        let cut;
        let mut name = &event.source;
        if name.len() > LONGEST_NAME {
            cut = Text::new(&name[..name.floor_char_boundary(LONGEST_NAME)]);
            name = &cut;
        }
        self.0.update(name, |source| {
            source.count(event.time, now, late);
            source.clock_error = clock_error;
            match clock_error {
                Some(ahead) => (source.told_of_clock.is_due(now))
                    .then(|| Notice::WrongClock { source: name.clone(), ahead }),
                None if late => source.lateness(name),
                None => None,
            }
        })
    }

    /// The figures of each, in order of name.
    pub fn reports(&self) -> Vec<SourceReport> {
        let mut reports = Vec::from_iter(self.0.iter().map(|(name, source)| source.report(name)));
        reports.sort_by(|left, right| left.name.cmp(&right.name));
        reports
    }
}

impl Source {
    #[inline]
    fn count(&mut self, time: Time, now: Time, late: bool) {
        if late {
            let last_delay = self.delays[self.events.wrapping_sub(1) as usize % RECENT];
            let gap = time - (self.last_seen - last_delay);
            let follows = self.lately & 1 == 1 && is_backlog(gap, now - self.last_seen);
            let earlier = if self.lately == 0 { 0 } else { self.occasions };
            self.occasions = earlier.saturating_add(u32::from(!follows));
            self.late += 1;
        }
        self.lately = self.lately << 1 | u32::from(late);
        self.delays[self.events as usize % RECENT] = now - time;
        self.events += 1;
        self.last_seen = now;
    }

    fn recent_events(&self) -> u32 {
        self.events.min(RECENT as u64) as u32
    }

    /// The shortest, median and longest recent delay.
    fn spread(&self) -> [Duration; 3] {
        let mut delays = self.delays;
        let delays = &mut delays[..self.recent_events().max(1) as usize];
        delays.sort_unstable();
        [0, delays.len() / 2, delays.len() - 1].map(|index| delays[index])
    }

    fn lateness(&mut self, name: &Text) -> Option<Notice> {
        let (late, of) = (self.lately.count_ones(), self.recent_events());
        let lasts = self.occasions >= OCCASIONS && 2 * late > of;
        (lasts && self.told_of_lateness.is_due(self.last_seen)).then(|| {
            let [shortest, _, window] = self.spread();
            // A clock that is behind delays every event alike.
            let offset = Some(shortest).filter(|shortest| *shortest + *shortest > window);
            Notice::MostlyLate { source: name.clone(), late, of, window, offset }
        })
    }

    fn report(&self, name: &Text) -> SourceReport {
        let [_, typical_delay, high_delay] = self.spread();
        SourceReport {
            name: name.clone(),
            events: self.events,
            late: self.late,
            last_seen: self.last_seen,
            typical_delay,
            high_delay,
            clock_error: self.clock_error,
        }
    }
}
