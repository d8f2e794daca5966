//! How far the gateway has heard its devices, going by the markers that come back. Times here are
//! uptimes.

use crate::model::{Duration, Time};

/// How far the clock may run past the last marker.
const LEAD: Duration = Duration::from_secs(1);
/// A marker that takes longer than this has stood in a queue, and so does what was sent after it.
const PROMPT: Duration = Duration::from_millis(250);
/// So long without a marker, or without the processor, is a gap.
const OVERDUE: Duration = Duration::from_secs(2);
/// So long without a marker is no blip.
pub const PATIENCE: Duration = Duration::from_secs(5);
/// Fewer messages than this within [`PATIENCE`] are no backlog.
const DENSE: u32 = 250;
/// How long a stream without markers may pass for a backlog.
pub const LONGEST_BACKLOG: Duration = Duration::from_secs(120);
/// A connection that has been silent so long is alive, or its keep-alive would have ended it.
const SURELY_ALIVE: Duration = Duration::from_secs(40);
/// How long devices that may have lost the broker too get to come back and send what they have queued.
pub const HOLD: Duration = Duration::from_secs(3);
/// How long their queues may keep the embedded broker's clock standing, and with it the alerts.
pub const LONGEST_HOLD: Duration = Duration::from_secs(30);
/// A gateway that was down for longer than this may have shared a reboot with its broker.
const REBOOT: Duration = Duration::from_secs(15);

/// A time in which messages may have been missed.
pub type Gap = std::ops::Range<Time>;

/// What the operator should know of the link.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Health {
    Good,
    /// Too early to say.
    Unsure,
    CutOff,
    /// The connection is alive, and markers do not come back.
    Unmarked,
}

#[derive(Clone, Copy)]
enum State {
    Down,
    /// Connected, and no marker has come. `messages` have since `since`.
    Waiting {
        since: Time,
        messages: u32,
        limit: Time,
    },
    /// The last marker took `delay`, if that is worth counting.
    Marked {
        delay: Duration,
    },
    /// The embedded broker waits for its devices.
    Holding {
        until: Time,
        limit: Time,
    },
    /// The clock follows wall time.
    Unmarked {
        since: Time,
    },
}

pub struct Link {
    state: State,
    is_embedded: bool,
    /// All that was sent before this has come, or lies in a gap.
    reached: Time,
    /// When `reached` last moved.
    moved: Time,
    /// The end of the last gap.
    covered: Time,
    /// Markers sent before this come ahead of a backlog, and say nothing of it.
    trusted: Time,
    /// When the broker last gave anything, and when that was looked at.
    heard: Time,
    woke: Time,
    was_lost: bool,
    /// A marker has come back since the start.
    is_proven: bool,
    /// No gateway ran before this one, and this one has yet to connect.
    is_new: bool,
}

impl Link {
    /// The link of a gateway that has been down so long, or that has no past.
    pub fn new(is_embedded: bool, now: Time, down_for: Option<Duration>) -> Self {
        let reached = now - down_for.unwrap_or_default();
        Self {
            state: State::Down,
            is_embedded,
            reached,
            moved: now,
            covered: reached,
            trusted: now,
            was_lost: false,
            heard: now,
            woke: now,
            is_proven: false,
            is_new: down_for.is_none(),
        }
    }

    /// How far the clock may go.
    pub fn horizon(&self) -> Time {
        match self.state {
            State::Marked { delay } => (self.woke - delay).min(self.reached + LEAD),
            _ => self.reached,
        }
    }

    /// Whether that moves on with time.
    pub fn is_moving(&self) -> bool {
        match self.state {
            State::Marked { .. } => self.horizon() < self.reached + LEAD,
            state => matches!(state, State::Unmarked { .. }),
        }
    }

    /// Whether the gateway hears what is being sent now.
    pub fn is_hearing(&self) -> bool {
        matches!(self.state, State::Marked { .. } | State::Unmarked { .. })
            && self.woke - self.reached <= PATIENCE
    }

    /// Whether a marker could come back.
    pub fn wants_markers(&self) -> bool {
        !self.is_embedded && !matches!(self.state, State::Down)
    }

    pub fn is_new(&self) -> bool {
        self.is_new
    }

    pub fn health(&self) -> Health {
        let lasts = |since: Time| self.woke - since >= PATIENCE;
        match self.state {
            _ if self.is_embedded => Health::Good,
            State::Marked { .. } => Health::Good,
            State::Down if lasts(self.moved) => Health::CutOff,
            State::Waiting { .. } if self.is_proven && lasts(self.heard) => Health::CutOff,
            // The connection for publishing may only be a little behind the other.
            State::Unmarked { since } if lasts(since) => Health::Unmarked,
            _ => Health::Unsure,
        }
    }

    /// Time has passed. It must be told at least once a second, and before all else.
    pub fn wake(&mut self, now: Time) -> Option<Gap> {
        let has_slept = now - std::mem::replace(&mut self.woke, now) > OVERDUE;
        match self.state {
            State::Down => {}
            _ if has_slept && self.is_embedded => return self.hold(),
            _ if has_slept => self.wait(LONGEST_BACKLOG),
            State::Marked { .. } if now - self.moved > OVERDUE => self.wait(LONGEST_BACKLOG),
            State::Marked { .. } => {}
            State::Holding { until, .. } if now < until => {}
            State::Holding { .. } => self.go_unmarked(),
            State::Unmarked { .. } => (self.reached, self.moved, self.heard) = (now, now, now),
            State::Waiting { since, messages, limit } => {
                let in_silence = messages == 0 && self.is_proven;
                if now - since < if in_silence { SURELY_ALIVE } else { PATIENCE } {
                    return None;
                }
                if messages >= DENSE && now < limit {
                    self.state = State::Waiting { since: now, messages: 0, limit };
                    return None;
                }
                let gap = self.gap(now);
                self.go_unmarked();
                return gap;
            }
        }
        None
    }

    /// Something has come from the broker. The gap, if any, goes before it.
    pub fn hear(&mut self) -> Option<Gap> {
        let now = self.woke;
        let was_silent = now - std::mem::replace(&mut self.heard, now) > OVERDUE;
        match &mut self.state {
            State::Down if self.is_embedded && self.is_new => self.go_unmarked(),
            State::Down if self.is_embedded => return self.hold(),
            State::Down => {
                let holds = self.was_lost || (!self.is_new && now - self.reached > REBOOT);
                self.trusted = if holds { now + HOLD } else { now };
                self.wait(LONGEST_BACKLOG);
                return if was_silent || !self.is_new { self.gap(self.trusted) } else { None };
            }
            State::Waiting { since, messages, limit } => {
                if *messages == 0 {
                    *since = now;
                }
                *messages = messages.saturating_add(1);
                if was_silent {
                    *limit = now + LONGEST_BACKLOG;
                    return self.gap(now);
                }
            }
            _ => {}
        }
        None
    }

    /// The subscriptions are in place. Only a session that was `resumed` can have a backlog.
    pub fn subscribed(&mut self, resumed: bool) {
        self.is_new = false;
        if let State::Waiting { .. } = self.state {
            self.wait(if resumed { LONGEST_BACKLOG } else { Duration::ZERO });
        }
    }

    /// What was heard is a marker of this run.
    pub fn marker(&mut self, sent: Time) -> Option<Gap> {
        let now = self.woke;
        if self.is_embedded || sent < self.trusted || sent > now {
            return None;
        }
        // A broker that has dropped markers has dropped messages too.
        let some_are_missing = sent - self.reached.max(self.covered) > OVERDUE;
        let has_stood = now - self.moved.max(self.covered) > OVERDUE;
        let gap = if some_are_missing || has_stood { self.gap(now) } else { None };
        let delay = if now - sent > PROMPT { now - sent } else { Duration::ZERO };
        (self.state, self.is_proven) = (State::Marked { delay }, true);
        (self.reached, self.moved) = (self.reached.max(sent), now);
        gap
    }

    /// Devices are still sending what they have queued.
    pub fn prolong(&mut self, now: Time) {
        if let State::Holding { until, limit } = &mut self.state {
            *until = (now + OVERDUE).clamp(*until, *limit);
        }
    }

    pub fn lose(&mut self) {
        (self.state, self.was_lost) = (State::Down, true);
    }

    fn wait(&mut self, longest: Duration) {
        self.state = State::Waiting { since: self.woke, messages: 0, limit: self.woke + longest };
    }

    fn hold(&mut self) -> Option<Gap> {
        let until = self.woke + HOLD;
        self.state = State::Holding { until, limit: self.woke + LONGEST_HOLD };
        self.gap(until)
    }

    fn go_unmarked(&mut self) {
        let now = self.woke;
        (self.state, self.reached, self.moved) = (State::Unmarked { since: now }, now, now);
    }

    fn gap(&mut self, until: Time) -> Option<Gap> {
        self.covered = until;
        Some(self.reached..until)
    }
}
