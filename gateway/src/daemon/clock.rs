//! The gateway's clock: what time a message is said to have arrived, and when silence counts.

use std::time::Instant;

use tracing::warn;

use crate::model::{Duration, Time};

/// A difference from the system clock that is a step, and not a slow reading.
const STEP: Duration = Duration::from_secs(1);
/// A backlog is over when the broker has been silent so long: many round trips on a local network.
const BACKLOG_PAUSE: Duration = Duration::from_millis(200);
/// On a busy site no such pause comes, and a backlog is over after this.
const BACKLOG_LIMIT: Duration = Duration::from_secs(5);
/// How long devices that lost the broker too get to come back, before silence counts.
const GRACE: Duration = Duration::from_secs(1);

/// Wall time, carried on by the monotonic clock so that it never goes back.
pub struct WallClock {
    anchor: (Instant, Time),
    lead_told: bool,
}

impl WallClock {
    pub fn new() -> Self {
        Self { anchor: (Instant::now(), system_time()), lead_told: false }
    }

    pub fn now(&mut self) -> Time {
        let (instant, system) = (Instant::now(), system_time());
        let elapsed = (instant - self.anchor.0).as_micros().try_into().unwrap_or(i64::MAX);
        let now = self.anchor.1 + Duration::from_micros(elapsed);
        // After a suspend, or on a box that learns the date after booting, every event would
        // otherwise seem to be from the future.
        if system - now > STEP {
            warn!("the system clock jumped ahead by {}, and the gateway follows", system - now);
            self.anchor = (instant, system);
            return system;
        }
        if now - system > STEP && !std::mem::replace(&mut self.lead_told, true) {
            warn!(
                "the system clock went back by {}: events may be late until a restart",
                now - system
            );
        }
        now
    }
}

/// What the system's clock reads.
pub fn system_time() -> Time {
    jiff::Timestamp::now().into()
}

/// Follows wall time while the gateway hears its devices, and stands still while it does not, so
/// that what the broker queued meanwhile is not late and nobody is missed who could not be heard.
pub struct Clock {
    /// The time of the last record.
    last: Time,
    /// How far it may fall behind. Any more, and a backlog would seem to come from wrong clocks.
    max_lag: Duration,
    state: State,
}

#[derive(Clone, Copy)]
enum State {
    CutOff { stood: Time },
    Backlog { stood: Time, pause_ends: Time, limit: Time },
    Running { since: Time },
}

impl Clock {
    /// The clock of a gateway that is not connected yet.
    pub fn new(max_ahead: Duration) -> Self {
        let state = State::CutOff { stood: Time::MIN };
        let mut clock = Self { last: Time::MIN, max_lag: Duration::ZERO, state };
        clock.set_max_ahead(max_ahead);
        clock
    }

    pub fn set_max_ahead(&mut self, max_ahead: Duration) {
        self.max_lag = Duration::from_micros(max_ahead.micros() / 4 * 3);
    }

    /// Goes on from the time at which the journal ends.
    pub fn resume(&mut self, last: Time) {
        self.last = last;
    }

    pub fn is_running(&self) -> bool {
        matches!(self.state, State::Running { .. })
    }

    fn read(&self, wall: Time) -> Time {
        self.last.max(match self.state {
            State::CutOff { stood } | State::Backlog { stood, .. } => {
                stood.max(wall - self.max_lag)
            }
            State::Running { .. } => wall,
        })
    }

    /// The time of the next record. No two are equal, so that events without a time of their own
    /// keep their order of arrival.
    pub fn stamp(&mut self, wall: Time) -> Time {
        if let State::Backlog { pause_ends, .. } = &mut self.state {
            *pause_ends = wall + BACKLOG_PAUSE;
        }
        self.last = self.read(wall).max(self.last + Duration::TICK);
        self.last
    }

    /// The gateway can hear again. Only a session that the broker `resumed` can have a backlog.
    pub fn subscribed(&mut self, resumed: bool, wall: Time) {
        let (pause_ends, limit) = (wall + BACKLOG_PAUSE, wall + BACKLOG_LIMIT);
        self.state = match resumed {
            true => State::Backlog { stood: self.read(wall), pause_ends, limit },
            false => State::Running { since: wall },
        };
    }

    pub fn cut_off(&mut self, wall: Time) {
        self.state = State::CutOff { stood: self.read(wall) };
    }

    /// The wall time from which [`Self::tick`] has something to do, given the pipeline's deadline.
    pub fn next_tick(&self, deadline: Option<Time>) -> Option<Time> {
        match self.state {
            State::CutOff { .. } => None,
            State::Backlog { pause_ends, limit, .. } => Some(pause_ends.min(limit)),
            // One that the journal has passed is only waiting for the pipeline to read that far.
            State::Running { since } => {
                deadline.filter(|deadline| *deadline > self.last).map(|due| due.max(since + GRACE))
            }
        }
    }

    /// The time to put in the journal, if the deadline has come.
    pub fn tick(&mut self, deadline: Option<Time>, wall: Time) -> Option<Time> {
        self.next_tick(deadline).filter(|due| *due <= wall)?;
        if self.is_running() {
            return Some(self.stamp(wall));
        }
        self.state = State::Running { since: wall };
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(seconds: f64) -> Time {
        Time::from_micros((seconds * 1e6) as i64)
    }

    fn resumed(last: Time) -> Clock {
        let mut clock = Clock::new(Duration::from_secs(60));
        clock.resume(last);
        clock
    }

    fn running() -> Clock {
        let mut clock = resumed(at(0.0));
        clock.subscribed(false, at(0.0));
        clock
    }

    #[test]
    fn a_deadline_is_journaled_once_when_it_comes_and_silence_alone_never() {
        let mut clock = running();
        assert_eq!(clock.tick(None, at(5.0)), None);
        assert_eq!(clock.tick(Some(at(9.0)), at(8.0)), None);
        assert_eq!(clock.tick(Some(at(9.0)), at(9.5)), Some(at(9.5)));
        assert_eq!(clock.next_tick(Some(at(9.0))), None);
    }

    #[test]
    fn a_backlog_arrives_before_the_deadline_that_passed_in_the_outage() {
        let (mut clock, deadline) = (running(), Some(at(15.0)));
        clock.cut_off(at(10.0));
        assert_eq!(clock.tick(deadline, at(20.0)), None);
        clock.subscribed(true, at(30.0));
        assert_eq!(clock.stamp(at(30.125)), at(10.0));
        assert_eq!(clock.tick(deadline, at(30.25)), None);
        assert_eq!(clock.stamp(at(30.25)), at(10.0) + Duration::TICK);
        assert_eq!(clock.tick(deadline, at(30.5)), None);
        assert_eq!(clock.tick(deadline, at(31.5)), Some(at(31.5)));
    }

    #[test]
    fn a_site_that_never_pauses_does_not_hold_the_clock_for_ever() {
        let mut clock = running();
        clock.subscribed(true, at(0.0));
        for wall in (0..=40).map(|eighths| at(f64::from(eighths) / 8.0)) {
            clock.stamp(wall);
            clock.tick(None, wall);
        }
        assert_eq!(clock.stamp(at(5.125)), at(5.125));
    }

    #[test]
    fn after_a_long_outage_fresh_times_are_still_believed() {
        let mut clock = resumed(at(0.0));
        assert_eq!(clock.stamp(at(3600.0)), at(3555.0));
    }

    #[test]
    fn it_stays_ahead_of_its_journal_when_the_system_clock_is_behind() {
        let mut clock = resumed(at(100.0));
        clock.subscribed(false, at(40.0));
        assert_eq!(clock.stamp(at(41.0)), at(100.0) + Duration::TICK);
    }
}
