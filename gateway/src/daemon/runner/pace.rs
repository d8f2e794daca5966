//! How fast the pipeline gets through the journal.

use std::time::Duration;

/// The weight of the latest step, so that one slow step is no backlog.
const WEIGHT: f64 = 0.125;

/// The seconds that a byte has lately taken, when there were enough for a whole step.
#[derive(Default)]
pub struct Pace(Option<f64>);

impl Pace {
    pub fn note(&mut self, bytes: u64, took: Duration) {
        let latest = took.as_secs_f64() / bytes as f64;
        self.0 = Some(self.0.map_or(latest, |before| before + (latest - before) * WEIGHT));
    }

    pub fn time_for(&self, bytes: u64) -> Duration {
        Duration::try_from_secs_f64(self.0.unwrap_or(0.0) * bytes as f64).unwrap_or(Duration::MAX)
    }
}
