//! How long a commit can be put off. Each writes some tens of KiB, so one a second would wear out an
//! SD card for the sake of a few events, which a start makes again from the journal anyway.

use std::time::{Duration, Instant};

use crate::daemon::outbox::Post;
use crate::model::{Output, RecordId};
use crate::store::{Destination, Outgoing};

const LONGEST: Duration = Duration::from_secs(10);
/// Beside so many bytes of journal a commit is little.
const GROWTH: u64 = 256 << 10;

/// The time since the last commit.
pub struct Leisure {
    since: Instant,
    journal_end: RecordId,
    is_over: bool,
}

impl Leisure {
    pub fn new(since: Instant, journal_end: RecordId, is_over: bool) -> Self {
        Self { since, journal_end, is_over }
    }

    /// It ends with what a command watches for, and with what had better not come twice after a crash.
    pub fn note(&mut self, outputs: &[Output], messages: &Post) {
        let can_wait = |output: &Output| match output {
            Output::Alert(change) => change.event.is_none() && !change.alert.suppressed,
            Output::Event(_) | Output::Forgotten(_) | Output::Late(_) | Output::Rejected(_) => true,
            _ => false,
        };
        let is_routed = |(to, messages): (&Destination, &Vec<Outgoing>)| {
            *to != Destination::Broker || messages.iter().any(|message| message.route.is_some())
        };
        self.is_over |= !outputs.iter().all(can_wait) || messages.iter().any(is_routed);
    }

    pub fn lasts(&self, now: Instant, journal_end: RecordId) -> bool {
        !self.is_over && now - self.since < LONGEST && journal_end.0 - self.journal_end.0 < GROWTH
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Derived;
    use crate::store::testing::{alert, at, change, output};

    fn event(kind: &str) -> Output {
        let event = output("id", kind, at(0), &[]);
        Output::Event(Derived { event, causes: [].into(), publish: true })
    }

    fn after(output: Output, messages: Post) -> Leisure {
        let mut leisure = Leisure::new(Instant::now(), RecordId(0), false);
        leisure.note(&[output], &messages);
        leisure.note(&[event("zone.exit")], &Post::new());
        leisure
    }

    #[test]
    fn plain_events_wait_until_time_has_passed_or_the_journal_has_grown() {
        let published = Post::from([(Destination::Broker, vec![Outgoing::default()])]);
        let leisure = after(event("zone.enter"), published);
        assert!(leisure.lasts(leisure.since + LONGEST / 2, RecordId(GROWTH / 2)));
        assert!(!leisure.lasts(leisure.since + LONGEST, RecordId(0)));
        assert!(!leisure.lasts(leisure.since, RecordId(GROWTH)));
    }

    #[test]
    fn an_alert_and_what_a_route_sends_do_not_wait() {
        let routed = Outgoing { route: Some("valve".into()), ..Outgoing::default() };
        let hooked = (Destination::Webhook("pager".into()), vec![Outgoing::default()]);
        for leisure in [
            after(change(alert("a", 0), &[]), Post::new()),
            after(event("dry"), Post::from([(Destination::Broker, vec![routed])])),
            after(event("dry"), Post::from([hooked])),
        ] {
            assert!(!leisure.lasts(leisure.since, RecordId(0)));
        }
    }
}
