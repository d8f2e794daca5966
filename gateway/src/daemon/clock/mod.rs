//! The gateway's clock: what time a message is said to have arrived, and when silence counts.
//!
//! It follows wall time as far as the broker has delivered, so that a backlog is not late and nobody
//! is missed who could not be heard. It is a state machine, and is told what the machine's clocks read.

mod link;
mod marker;
#[cfg(test)]
mod tests;
mod wall;

pub use self::link::Health;
use self::link::{Gap, Link};
pub use self::marker::Markers;
use self::wall::Wall;
pub use self::wall::{Doubt, Reading, system_time};
use crate::model::{Duration, Postmark, Record, Time};

/// How often it must be told the time.
const LONGEST_SLEEP: Duration = Duration::from_millis(500);
/// An event without a time is put no further back than this without a reason. Its alert would
/// expire as it is raised, and after a kill the journal may end long before the outage began.
const STALE: Duration = Duration::from_secs(120);
/// After so long without a record, the pipeline's deadline is taken to be up to date.
const SETTLED: Duration = Duration::from_secs(1);
/// How often the journal of a gateway in a tree has a record. It is the step of its watermark.
const BEAT: Duration = Duration::from_secs(1);

/// When the pipeline next needs the clock.
#[derive(Clone, Copy, Default)]
pub struct Due {
    /// What the clock must read.
    pub deadline: Option<Time>,
    /// The most by which that is later than the time that falls due.
    pub wait: Duration,
    /// A count that changes while the pipeline takes a backlog.
    pub backlog: u64,
}

pub struct Clock {
    wall: Wall,
    link: Link,
    is_embedded: bool,
    beats: bool,
    now: Time,
    due: Due,
    /// The time of the last record.
    last: Time,
    /// The time of the last event without one of its own.
    undated: Time,
}

impl Clock {
    /// The clock of a gateway that is not connected yet, whose journal ends at `last`.
    pub fn new(is_embedded: bool, last: Option<Time>, reading: Reading) -> Self {
        let wall = Wall::new(reading, last.unwrap_or(Time::MIN));
        Self {
            link: Link::new(is_embedded, reading.uptime, last.map(|last| wall.now() - last)),
            last: last.unwrap_or(wall.now()),
            wall,
            is_embedded,
            beats: false,
            now: reading.uptime,
            due: Due::default(),
            undated: Time::MIN,
        }
    }

    /// The same, with a record each [`BEAT`] if so told. Only a watermark that the journal has is a
    /// promise that outlasts a crash.
    pub fn beating(self, beats: bool) -> Self {
        Self { beats, ..self }
    }

    /// Goes on from the time at which the journal ends, if it has any.
    pub fn resume(&mut self, last: Option<Time>, reading: Reading) {
        *self = Self::new(self.is_embedded, last, reading).beating(self.beats);
    }

    /// Time has passed. Like all that follow, it may give a gap for the journal.
    pub fn wake(&mut self, reading: Reading, due: Due) -> Option<Record> {
        if due.backlog != self.due.backlog {
            self.link.prolong(reading.uptime);
        }
        (self.now, self.due) = (reading.uptime, due);
        self.wall.observe(reading);
        self.link.wake(self.now).map(|gap| self.gap(gap))
    }

    /// Something has come from the broker.
    pub fn hear(&mut self) -> Option<Record> {
        self.link.hear().map(|gap| self.gap(gap))
    }

    /// It is the marker that was sent at this uptime.
    pub fn marker(&mut self, sent: Time) -> Option<Record> {
        self.link.marker(sent).map(|gap| self.gap(gap))
    }

    /// It is the news that the subscriptions are in place. Says whether a session was lost.
    pub fn subscribed(&mut self, resumed: bool) -> bool {
        let is_lost = !resumed && !self.is_embedded && !self.link.is_new();
        self.link.subscribed(resumed);
        is_lost
    }

    pub fn cut_off(&mut self) {
        self.link.lose();
    }

    fn gap(&mut self, gap: Gap) -> Record {
        self.last = self.wall.at(gap.start).max(self.last + Duration::TICK);
        // What a broker has queued may call off a deadline. What comes to the embedded one is news.
        let Due { deadline, wait, .. } = self.due;
        let pending = deadline.filter(|_| !self.is_embedded).map(|due| due - wait - SETTLED);
        let fresh = (self.wall.now() - STALE).min(pending.unwrap_or(Time::MAX));
        self.undated = self.undated.max(fresh);
        Record::Gap { at: self.last, until: self.wall.at(gap.end).max(self.last) }
    }

    fn read(&self) -> Time {
        self.wall.at(self.link.horizon()).max(self.last)
    }

    /// The time of the next record. No two are equal, so that events without a time of their own
    /// keep their order of arrival.
    pub fn stamp(&mut self) -> Time {
        self.last = self.read().max(self.last + Duration::TICK);
        self.last
    }

    /// The time and the postmark of the next message.
    pub fn postmark(&mut self) -> (Time, Postmark) {
        let received = self.stamp();
        self.undated = received.max(self.undated + Duration::TICK);
        let postmark = Postmark {
            ticket: None,
            lag: (self.wall.now() - received).max(Duration::ZERO),
            undated: self.undated - received,
            skew: self.wall.skew(),
            doubt: self.wall.doubt().is_some(),
        };
        (received, postmark)
    }

    /// What to journal when no message waits: that the deadline has come, a step forward, or a beat.
    pub fn tick(&mut self) -> Option<Record> {
        let now = self.read();
        if self.deadline().is_some_and(|deadline| deadline <= now) {
            return Some(Record::Clock(self.stamp()));
        }
        let deadline = if now - self.last < SETTLED { Some(now) } else { self.due.deadline };
        if self.link.is_hearing() && self.wall.follow(deadline) {
            self.last = now.max(self.last + Duration::TICK);
            return Some(Record::Gap { at: self.last, until: self.wall.now() });
        }
        self.next_beat().filter(|beat| *beat <= now).map(|_| Record::Clock(self.stamp()))
    }

    fn next_beat(&self) -> Option<Time> {
        self.beats.then_some(self.last + BEAT)
    }

    /// One that the journal has passed is only waiting for the pipeline to read that far.
    fn deadline(&self) -> Option<Time> {
        self.due.deadline.filter(|deadline| *deadline > self.last)
    }

    /// How long it may be until the next [`Self::wake`].
    pub fn sleep(&self) -> Duration {
        let deadline = self.deadline().into_iter().chain(self.next_beat()).min();
        let deadline = deadline.filter(|_| self.link.is_moving());
        deadline.map_or(LONGEST_SLEEP, |deadline| LONGEST_SLEEP.min(deadline - self.read()))
    }

    /// The record that tells the next start until when the silence was real.
    pub fn farewell(&mut self) -> Option<Record> {
        (self.read() > self.last).then(|| Record::Clock(self.stamp()))
    }

    pub fn is_hearing(&self) -> bool {
        self.link.is_hearing()
    }

    pub fn wants_markers(&self) -> bool {
        self.link.wants_markers()
    }

    pub fn health(&self) -> Health {
        self.link.health()
    }

    pub fn doubt(&self) -> Option<Doubt> {
        self.wall.doubt()
    }

    /// How far it is behind the system's clock.
    pub fn lag(&self) -> Duration {
        self.wall.now() + self.wall.skew() - self.read()
    }
}
