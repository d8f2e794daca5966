//! Wall time that neither jumps nor goes back, whatever is done to the system's clock.

use std::fmt;

use rustix::time::{ClockId, clock_gettime};

use crate::model::{Duration, Time, YEAR_2000};

/// A difference from the system's clock up to this is not worth a word.
const STEP: Duration = Duration::from_secs(1);
/// One up to this is an error of reading.
const NOISE: Duration = Duration::from_millis(10);
/// While a difference is worked off, time runs fast or slow by one part in so many.
const SLEW: i64 = 50;
/// A greater difference would take months to work off, and timeouts would be long for nothing.
const MOST_SLEWED: Duration = Duration::DAY;
/// How long a step forward waits for a moment at which it makes no deadline fall due.
pub const STEP_PATIENCE: Duration = Duration::from_secs(600);
/// How long devices get to follow a step, before they are blamed for their clocks again.
pub const SETTLING: Duration = Duration::from_secs(600);

/// The machine's two clocks at one moment.
#[derive(Clone, Copy)]
pub struct Reading {
    /// See [`uptime`].
    pub uptime: Time,
    pub system: Time,
}

impl Reading {
    pub fn now() -> Self {
        loop {
            let reading = Self { uptime: uptime(), system: system_time() };
            // A thread that lost the processor between the two would see a step.
            if uptime() - reading.uptime < NOISE {
                return reading;
            }
        }
    }
}

/// What the system's clock reads.
pub fn system_time() -> Time {
    jiff::Timestamp::now().into()
}

/// A clock that nobody sets, and that goes on while the machine is suspended.
pub fn uptime() -> Time {
    #[cfg(target_os = "linux")]
    let time = clock_gettime(ClockId::Boottime);
    #[cfg(not(target_os = "linux"))]
    let time = clock_gettime(ClockId::Monotonic);
    Time::from_secs(time.tv_sec) + Duration::from_micros(time.tv_nsec / 1_000)
}

/// Why the gateway does not trust its own time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Doubt {
    /// The system's clock has never been set.
    Unset,
    /// It differs from wall time by this.
    Skewed(Duration),
    /// It did a while ago.
    Settling,
}

pub struct Wall {
    /// Wall time less uptime.
    offset: Duration,
    /// The system's clock less wall time.
    skew: Duration,
    /// These four are uptimes.
    now: Time,
    slewed: Time,
    behind_since: Option<Time>,
    settled: Time,
}

impl Wall {
    /// It starts from the system's clock, or from `floor` if that is later.
    pub fn new(reading: Reading, floor: Time) -> Self {
        let (now, offset) = (reading.uptime, reading.system.max(floor) - reading.uptime);
        let skew = Duration::ZERO;
        let mut wall =
            Self { offset, skew, now, slewed: now, behind_since: None, settled: Time::MIN };
        wall.observe(reading);
        wall
    }

    pub fn observe(&mut self, Reading { uptime, system }: Reading) {
        self.now = uptime;
        let skew = system - self.now();
        let room = (uptime - self.slewed).micros() / SLEW;
        self.slewed = self.slewed + Duration::from_micros(room * SLEW);
        let is_slewed = skew.abs() > NOISE && -MOST_SLEWED <= skew && skew <= STEP;
        let slew = if is_slewed { skew.micros().clamp(-room, room) } else { 0 };
        self.offset = self.offset + Duration::from_micros(slew);
        self.skew = system - self.now();
        self.behind_since = (self.skew > STEP).then(|| self.behind_since.unwrap_or(uptime));
        if self.skew.abs() > STEP {
            self.settled = uptime + SETTLING;
        }
    }

    pub fn now(&self) -> Time {
        self.at(self.now)
    }

    /// The wall time of an uptime.
    pub fn at(&self, uptime: Time) -> Time {
        uptime + self.offset
    }

    /// How far the system's clock is ahead.
    pub fn skew(&self) -> Duration {
        if self.skew.abs() > NOISE + NOISE { self.skew } else { Duration::ZERO }
    }

    /// Follows a step forward if it passes no `deadline`, or has waited too long. Says if it did.
    pub fn follow(&mut self, deadline: Option<Time>) -> bool {
        let Some(since) = self.behind_since else { return false };
        let is_harmless = deadline.is_none_or(|due| due > self.now() + self.skew);
        let follows = is_harmless || self.now - since >= STEP_PATIENCE;
        if follows {
            (self.offset, self.skew, self.behind_since) =
                (self.offset + self.skew, Duration::ZERO, None);
        }
        follows
    }

    pub fn doubt(&self) -> Option<Doubt> {
        if self.now() + self.skew < YEAR_2000 {
            Some(Doubt::Unset)
        } else if self.skew.abs() > STEP {
            Some(Doubt::Skewed(self.skew))
        } else {
            (self.now < self.settled).then_some(Doubt::Settling)
        }
    }
}

impl fmt::Display for Doubt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unset => f.write_str("the system's clock is not set")?,
            Self::Skewed(skew) => {
                let way = if *skew > Duration::ZERO { "forward" } else { "back" };
                let size = Duration::from_secs(skew.abs().secs().round() as i64);
                write!(f, "the system's clock has gone {way} by {size}")?;
            }
            Self::Settling => f.write_str("the system's clock has been set")?,
        }
        f.write_str(
            ". Until the gateway has caught up with it, times in outputs may be off, and an event \
             whose time does not fit gets its arrival time",
        )
    }
}
