//! One of the gateway's own alerts, in the hands of the part that sees its cause.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::bell::{Bell, Call};
use crate::model::{Notice, Severity, Text};

/// Often enough that the alert stays, and is back soon if a step of the clock has made it expire.
const REPEAT: Duration = Duration::from_secs(600);

/// One alert, which is told or mended as often as its cause is looked at, and says so only as needed.
pub struct Trouble {
    rule: &'static str,
    about: Text,
    severity: Severity,
    runner: Arc<Bell>,
    told: Option<Instant>,
    /// An earlier run may have left it active.
    is_mended: bool,
}

impl Trouble {
    pub fn new(
        rule: &'static str,
        about: impl Into<Text>,
        severity: Severity,
        runner: Arc<Bell>,
    ) -> Self {
        Self { rule, about: about.into(), severity, runner, told: None, is_mended: false }
    }

    pub fn tell(&mut self, message: impl FnOnce() -> String) {
        if self.told.is_none_or(|told| told.elapsed() >= REPEAT) {
            (self.told, self.is_mended) = (Some(Instant::now()), false);
            let Self { rule, severity, .. } = *self;
            let (about, message) = (self.about.clone(), message());
            self.runner.tell(Notice::Trouble { rule, about, severity, message });
        }
    }

    /// Has it told again the next time, however soon.
    pub fn forget(&mut self) {
        self.told = None;
    }

    pub fn mend(&mut self) {
        self.told = None;
        if !std::mem::replace(&mut self.is_mended, true) {
            self.runner.call(Call::Mended(self.rule, self.about.clone()));
        }
    }
}
