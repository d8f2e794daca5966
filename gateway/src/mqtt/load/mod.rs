//! How far the gateway is behind, who sends too much, and what it has dropped for that.

mod meter;
mod reports;

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use self::meter::Meter;
use self::reports::Reports;
pub(super) use self::reports::Trouble;
use crate::config::Config;
use crate::model::Notice;
use crate::model::topic::{self, Role};

/// The backlog from which heavy senders give way, and so about what a flood adds to an alert's delay.
const MAX_BACKLOG: Duration = Duration::from_millis(500);
/// The messages a second that any sender may go on sending meanwhile. No sensor needs more.
const FAIR_RATE: u32 = 100;
/// Each so many bytes count as one more message.
const BYTES_PER_MESSAGE: usize = 1_024;
/// A sender is named once it has been over its share for so many messages. Less is a mere burst.
const LASTING: u32 = 1_000;

/// What the broker and the pipeline share of the load on a gateway.
#[derive(Clone)]
pub struct Load(Arc<Shared>);

struct Shared {
    tell: Box<dyn Fn(Notice) + Send + Sync>,
    /// What the gateway's own topics start with.
    prefix: String,
    behind: AtomicBool,
    dropped: AtomicU64,
    /// It sees only what comes while the gateway is behind.
    shares: Mutex<Meter>,
    max_rate: Option<(u32, Mutex<Meter>)>,
    reports: Mutex<Reports>,
}

impl Load {
    /// `tell` raises an alert.
    pub fn new(config: &Config, tell: impl Fn(Notice) + Send + Sync + 'static) -> Self {
        Self(Arc::new(Shared {
            tell: Box::new(tell),
            prefix: topic::prefix(&config.gateway),
            behind: false.into(),
            dropped: 0.into(),
            shares: Meter::new(FAIR_RATE).into(),
            max_rate: config.max_rate.map(|rate| (rate, Meter::new(rate).into())),
            reports: Mutex::default(),
        }))
    }

    /// The pipeline needs about so long for the part of the journal that it has not read.
    pub fn set_backlog(&self, backlog: Duration) {
        self.0.behind.store(backlog > MAX_BACKLOG, Ordering::Relaxed);
    }

    /// How many messages were dropped since the gateway started.
    pub fn dropped(&self) -> u64 {
        self.0.dropped.load(Ordering::Relaxed)
    }

    /// Raises an alert.
    pub fn tell(&self, notice: Notice) {
        (self.0.tell)(notice);
    }

    pub(super) fn prefix(&self) -> &str {
        &self.0.prefix
    }

    pub(super) fn is_behind(&self) -> bool {
        self.0.behind.load(Ordering::Relaxed)
    }

    /// Counts the messages that a client or topic has lost, and alerts unless that was just done.
    pub(super) fn report(&self, trouble: Trouble, who: &str, dropped: u64) {
        self.0.dropped.fetch_add(dropped, Ordering::Relaxed);
        let notice = lock(&self.0.reports).notice(trouble, who, Instant::now());
        notice.into_iter().for_each(|notice| self.tell(notice));
    }

    /// Whether a message is within `max_rate`. One that is not is counted as dropped.
    pub(super) fn allows(&self, role: Role, topic: &str) -> bool {
        let Some((rate, meter)) = self.0.max_rate.as_ref().filter(|_| is_event(role)) else {
            return true;
        };
        let is_over = lock(meter).refuses(topic, 1, Instant::now());
        if is_over {
            self.report(Trouble::MaxRate(*rate), topic, 1);
        }
        !is_over
    }

    /// Whether to take a message from an external broker, where one sender cannot be held back.
    pub(super) fn takes(&self, role: Role, topic: &str, bytes: usize, reliable: bool) -> bool {
        if !self.allows(role, topic) {
            return false;
        }
        if !self.is_behind() || !is_event(role) {
            return true;
        }
        let mut shares = lock(&self.0.shares);
        if !shares.refuses(topic, cost(bytes), Instant::now()) {
            return true;
        }
        if !reliable {
            self.report(Trouble::Shed, topic, 1);
        } else if shares.excess(topic) >= LASTING {
            self.report(Trouble::Flood, topic, 0);
        }
        reliable
    }

    /// Until when not to read from a client of the embedded broker that has sent this message.
    pub(super) fn hold(&self, role: Role, client: &str, bytes: usize) -> Option<Instant> {
        if !self.is_behind() || !is_event(role) {
            return None;
        }
        let mut shares = lock(&self.0.shares);
        let until = shares.charge(client, cost(bytes), Instant::now())?;
        if shares.excess(client) >= LASTING {
            self.report(Trouble::HeldBack, client, 0);
        }
        Some(until)
    }
}

fn is_event(role: Role) -> bool {
    matches!(role, Role::Input | Role::Foreign)
}

fn cost(bytes: usize) -> u32 {
    1 + (bytes.min(crate::model::MAX_MESSAGE) / BYTES_PER_MESSAGE) as u32
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;
    use crate::model::Document;

    /// A load, and the messages of its alerts.
    pub fn load(config: &str) -> (Load, Arc<Mutex<Vec<String>>>) {
        let document = Document { name: "weir.toml".to_owned(), text: config.to_owned() };
        let told = Arc::new(Mutex::new(Vec::new()));
        let alerts = told.clone();
        let tell = move |notice: Notice| lock(&alerts).push(notice.to_string());
        (Load::new(&Config::parse(&[document]).unwrap(), tell), told)
    }

    fn taken(load: &Load, role: Role, topic: &str, reliable: bool) -> u64 {
        (0..20_000).filter(|_| load.takes(role, topic, 50, reliable)).count() as u64
    }

    #[test]
    fn a_gateway_that_keeps_up_drops_and_holds_nothing() {
        let (load, told) = load("");
        load.set_backlog(MAX_BACKLOG);
        assert_eq!(taken(&load, Role::Input, "chatty", false), 20_000);
        assert!((0..20_000).all(|_| load.hold(Role::Input, "chatty", 50).is_none()));
        assert_eq!((load.dropped(), lock(&told).len()), (0, 0));
    }

    #[test]
    fn one_that_is_behind_drops_only_the_heavy_topics_unacknowledged_events() {
        let (load, told) = load("");
        load.set_backlog(MAX_BACKLOG * 2);
        let kept = taken(&load, Role::Input, "chatty", false);
        assert!((100..10_000).contains(&kept), "{kept}");
        assert!(load.takes(Role::Input, "quiet", 50, false));
        assert_eq!(taken(&load, Role::Foreign, "careful", true), 20_000);
        assert_eq!(taken(&load, Role::Command, "command", false), 20_000);
        assert_eq!(load.dropped(), 20_000 - kept);
        let [shed, flood] = &lock(&told)[..] else { panic!("not two alerts") };
        assert!(shed.contains("chatty"), "{shed}");
        assert!(flood.contains("careful") && flood.contains("max_rate"), "{flood}");
    }

    #[test]
    fn bytes_make_a_client_heavy_too() {
        let (load, _) = load("");
        load.set_backlog(MAX_BACKLOG * 2);
        assert!(load.hold(Role::Input, "camera", 500_000).is_some());
        assert!(load.hold(Role::Input, "door", 50).is_none());
        assert!(load.hold(Role::Config, "camera", 500_000).is_none());
    }

    #[test]
    fn max_rate_drops_acknowledged_events_but_never_a_request() {
        let (load, _) = load("gateway.max_rate = 10");
        let kept = taken(&load, Role::Input, "chatty", true);
        assert!((10..1_000).contains(&kept), "{kept}");
        assert_eq!(taken(&load, Role::Config, "config", true), 20_000);
        assert_eq!(load.dropped(), 20_000 - kept);
    }
}
