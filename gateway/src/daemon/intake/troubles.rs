//! The alerts about the link and about the gateway's own clock.

use std::sync::Arc;

use crate::daemon::bell::Bell;
use crate::daemon::clock::{Clock, Doubt, Health};
use crate::daemon::trouble::Trouble;
use crate::model::{Notice, Severity};

pub struct Troubles {
    cut_off: Trouble,
    unmarked: Trouble,
    session: Trouble,
    clock: Trouble,
    was_unset: bool,
}

impl Troubles {
    pub fn new(runner: &Arc<Bell>) -> Self {
        let trouble =
            |rule, about: &str, severity| Trouble::new(rule, about, severity, runner.clone());
        Self {
            cut_off: trouble(Notice::LINK, "broker", Severity::Critical),
            unmarked: trouble(Notice::LINK, "tick", Severity::Warning),
            session: trouble(Notice::LINK, "session", Severity::Warning),
            clock: trouble(Notice::CLOCK, "gateway", Severity::Warning),
            was_unset: false,
        }
    }

    pub fn follow(&mut self, clock: &Clock, prefix: &str) {
        match clock.health() {
            Health::Good => {
                self.cut_off.mend();
                self.unmarked.mend();
            }
            Health::Unsure => {}
            Health::CutOff => self.cut_off.tell(|| {
                "the gateway is cut off from its broker: it hears no device, and no deadline falls due"
                    .to_owned()
            }),
            Health::Unmarked => {
                self.cut_off.mend();
                self.unmarked.tell(|| {
                    format!(
                        "what the gateway sends to {prefix}tick does not come back, so a backlog \
                         may be late and a silent cut may raise false alarms. Give it the right to \
                         publish and subscribe there"
                    )
                });
            }
        }
        let doubt = clock.doubt();
        let is_unset = doubt == Some(Doubt::Unset);
        // Setting the date makes an alert of 1970 expire.
        if std::mem::replace(&mut self.was_unset, is_unset) != is_unset {
            self.clock.forget();
        }
        match doubt {
            Some(doubt) => self.clock.tell(|| doubt.to_string()),
            None => self.clock.mend(),
        }
    }

    pub fn lost_session(&mut self) {
        self.session.tell(|| {
            "the broker had no session for the gateway, so what devices sent while it was away is \
             lost. Turn on the broker's persistence"
                .to_owned()
        });
    }
}
