//! Which time an event gets, where its device's clock or the gateway's may be wrong.

use crate::config::Stability;
use crate::model::{Duration, Postmark, Time, YEAR_2000};

/// While the gateway's own time is in doubt, no event waits longer than this for its time to come.
const AHEAD_IN_DOUBT: Duration = Duration::from_secs(2);

pub struct Dated {
    pub time: Time,
    /// How far the device's clock is ahead, if that is why its time is not believed.
    pub wrong_clock: Option<Duration>,
}

#[inline]
pub fn date(
    claimed: Option<Time>,
    received: Time,
    postmark: &Postmark,
    stability: &Stability,
) -> Dated {
    let (on_arrival, wall) = (received + postmark.undated, received + postmark.lag);
    let Some(mut time) = claimed else { return Dated { time: on_arrival, wrong_clock: None } };
    if postmark.skew != Duration::ZERO {
        // Some devices have followed the system's step, and some have not.
        let misfit = |time: Time| (time - time.clamp(received.min(wall), wall)).abs();
        time = std::cmp::min_by_key(time, time - postmark.skew, |time| misfit(*time));
    }
    let ahead = time - wall;
    let is_wrong = ahead > stability.max_ahead || (time < YEAR_2000 && received >= YEAR_2000);
    if postmark.doubt {
        let fits = ahead <= AHEAD_IN_DOUBT && received - time <= stability.longest_wait();
        return Dated {
            time: if fits && !is_wrong { time } else { on_arrival },
            wrong_clock: None,
        };
    }
    Dated { time: if is_wrong { on_arrival } else { time }, wrong_clock: is_wrong.then_some(ahead) }
}
