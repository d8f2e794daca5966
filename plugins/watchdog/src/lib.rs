//! The `watchdog` plugin: devices that fall silent, and come back. `docs/plugins/watchdog.md` is its
//! manual.

mod reach;
#[cfg(test)]
mod tests;

use serde::{Deserialize, Serialize};
use weir_sdk::expr::{Field, Map, Section, Text};
use weir_sdk::wit::Level;
use weir_sdk::{
    Cx, Deadline, DefaultKey, Duration, Fields, Held, Host, Input, Key, Keyed, Keys, Marks, Needs,
    ReportKind, SettingError, SettingKeys, Settings, Signal, Stamped, Time, Value, Waiting,
    export_keyed,
};

use crate::reach::Reach;

const NOTHING_TO_WATCH: &str =
    "it watches nothing: give it a `timeout`, or give devices `expect_every`";
const SILENT: &str = "device.silent";
const BACK: &str = "device.back";

struct Watchdog {
    timeout: Option<Duration>,
    reach: Reach,
    /// Whether keys are sources, so that a device's key is known before it has spoken.
    by_source: bool,
}

/// A source that is watched.
#[derive(PartialEq, Serialize, Deserialize)]
struct Watch {
    last: Option<Held>,
    /// The time of that event, or the time from which it is watched if that is later.
    since: Time,
    timeout: Duration,
    silent: bool,
}

impl Watch {
    fn new(since: Time, timeout: Duration) -> Self {
        Self { last: None, since, timeout, silent: false }
    }

    fn source(&self, key: &[u8]) -> Text {
        let source = self.last.as_ref().map(|last| last.field(Field::Source));
        source.unwrap_or_else(|| Key::from_bytes(key).value()).to_text().unwrap_or_default()
    }

    /// Reports with an event of the device, in the zone that the site model gives it.
    fn report(&self, kind: ReportKind, event: &str, data: &Map, cx: &mut Cx<Watchdog>) {
        let source = self.source(cx.key());
        let zone = cx.env().host.attribute(Section::Devices, &source, "zone");
        let mut report = cx.report(kind);
        report.causes(&self.last).field("source", source).emit(event, &Map::default(), data);
        if !zone.is_null() {
            report.field("zone", zone);
        }
    }
}

impl Watchdog {
    /// Starts to watch the devices that are expected to speak, if they are not watched yet.
    fn enlist(&self, keys: &mut Keys<Self>) {
        let (host, mut any) = (keys.env().host, false);
        for device in host.names(Section::Devices) {
            let Some(timeout) = expected(&device, host) else { continue };
            if self.reach.leaves_out(&device, false, host) {
                continue;
            }
            any = true;
            let key = Key::new(&device.into());
            if self.by_source && keys.get(key.as_bytes()).is_none() {
                keys.visit(key.as_bytes(), |watch, cx| {
                    *watch = Some(Watch::new(cx.now(), timeout));
                    *cx.deadline = Some(Deadline::by_key(cx.now() + timeout));
                });
            }
        }
        if !any && self.timeout.is_none() {
            host.log(Level::Warn, NOTHING_TO_WATCH);
        }
    }

    /// Holds a source to what the site model now expects of it.
    fn review(&self, state: &mut Option<Watch>, cx: &mut Cx<Self>) {
        let Some(watch) = state else { return };
        let (source, host, heard) = (watch.source(cx.key()), cx.env().host, watch.last.is_some());
        let timeout = expected(&source, host).or(self.timeout.filter(|_| heard));
        let Some(timeout) = timeout.filter(|_| !self.reach.leaves_out(&source, heard, host)) else {
            // Nobody waits for it any more, so its alert must not stay for ever.
            if watch.silent {
                cx.report(ReportKind::End);
            }
            (*state, *cx.deadline) = (None, None);
            return;
        };
        if std::mem::replace(&mut watch.timeout, timeout) != timeout && !watch.silent {
            *cx.deadline = Some(Deadline::by_key(cx.now().max(watch.since + timeout)));
        }
    }
}

fn expected(device: &str, host: &dyn Host) -> Option<Duration> {
    span(host.attribute(Section::Devices, device, "expect_every"))
}

fn span(value: Value) -> Option<Duration> {
    match value {
        Value::Duration(span) if span > Duration::ZERO => Some(span),
        _ => None,
    }
}

impl Keyed for Watchdog {
    type State = Option<Watch>;
    /// The end of the latest outage.
    type Shared = Option<Time>;
    const SETTINGS: SettingKeys =
        &[("timeout", "how long a source without expect_every may be silent")];

    fn start(settings: &Settings) -> Result<Self, SettingError> {
        let by: Option<Vec<Text>> = settings.written("by")?;
        Ok(Self {
            timeout: settings.span("timeout")?,
            reach: Reach::new(settings.written("on")?),
            by_source: by.is_none_or(|by| matches!(&by[..], [by] if by.trim() == "source")),
        })
    }

    fn check_site(&self, host: &dyn Host) -> Result<(), SettingError> {
        let expects = |device: &String| expected(device, host).is_some();
        if self.timeout.is_none() && !host.names(Section::Devices).iter().any(expects) {
            return Err(SettingError::new("", NOTHING_TO_WATCH));
        }
        Ok(())
    }

    fn needs(&self) -> Needs {
        Needs {
            values: vec!["source.expect_every".to_owned()],
            key: DefaultKey::Source,
            accepts_late: true,
            emits: vec![SILENT.to_owned(), BACK.to_owned()],
            ends: true,
            ..Needs::default()
        }
    }

    fn on_event(&self, state: &mut Option<Watch>, event: &Input, cx: &mut Cx<Self>) {
        let Some(timeout) = span(event.value(0)).or(self.timeout) else { return };
        let watch = state.get_or_insert(Watch::new(Time::MIN, timeout));
        // A sign of life from before the wait began says nothing of the time since.
        if event.is(Marks::LATE) && event.time() <= watch.since {
            if watch.last.as_ref().is_none_or(|last| last.time() < event.time()) {
                watch.last = Some(event.hold());
            }
            return;
        }
        (watch.last, watch.since, watch.timeout) = (Some(event.hold()), event.time(), timeout);
        if std::mem::take(&mut watch.silent) {
            watch.report(ReportKind::End, BACK, &Map::default(), cx);
        }
        cx.wake_at(event.time() + timeout);
    }

    fn on_deadline(&self, state: &mut Option<Watch>, cx: &mut Cx<Self>) {
        let Some(watch) = state else { return };
        let after_gap = cx.shared.map(|end| end + watch.timeout).filter(|due| *due > cx.now());
        if let Some(due) = after_gap {
            *cx.deadline = Some(Deadline::by_key(due));
            return;
        }
        watch.silent = true;
        let last_seen = Value::from(watch.last.as_ref().map(Stamped::time));
        watch.report(ReportKind::Begin, SILENT, &Map::from_iter([("last_seen", last_seen)]), cx);
    }

    fn on_signal(&self, signal: Signal, keys: &mut Keys<Self>) {
        match signal {
            Signal::Start => self.enlist(keys),
            Signal::Site => {
                keys.each(|state, cx| self.review(state, cx));
                self.enlist(keys);
            }
            Signal::Gap { .. } => *keys.shared() = Some(keys.now()),
            Signal::Context(_) => {}
        }
    }

    fn waiting(&self, state: &Option<Watch>, gap_end: &Option<Time>, waiting: &mut Waiting) {
        let Some(watch) = state else { return };
        let description = match (watch.silent, &watch.last) {
            (true, _) => "reported as silent, until it speaks again".to_owned(),
            (false, None) => format!("never heard; waiting for a silence of {}", watch.timeout),
            (false, Some(_)) => format!("waiting for a silence of {}", watch.timeout),
        };
        let after_gap = gap_end.map_or(Time::MIN, |end| end + watch.timeout);
        let until = waiting.deadline().map(|deadline| deadline.max(after_gap));
        waiting.note_holding(description, until, &watch.last);
    }

    fn held(&self, state: &Option<Watch>) -> usize {
        state.iter().flat_map(|watch| &watch.last).count()
    }
}

export_keyed!(Watchdog);
