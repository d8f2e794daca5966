//! Records, outputs and a store in a temporary folder, for tests.

pub mod faults;

use std::path::Path;
use std::sync::Arc;

use tempfile::TempDir;

use super::{Answer, Case, Filter, Lookup, Query, Store};
use crate::model::{
    Alert, AlertChange, Derived, Duration, Event, Key, Message, Origin, Output, Record, RecordId,
    Severity, Time,
};

/// So many seconds after 2026-01-05T08:00:00Z.
pub fn at(seconds: i64) -> Time {
    Time::from_secs(1_767_600_000 + seconds)
}

/// A message about this second, which arrived 250 ms later.
pub fn message(second: i64, payload: impl AsRef<[u8]>) -> Record {
    Record::Message(Message {
        received: at(second) + Duration::from_millis(250),
        topic: "site/lab/probe".into(),
        payload: payload.as_ref().to_vec().into(),
        retained: false,
        postmark: Default::default(),
    })
}

/// The input that a [`message`] makes.
pub fn input(second: i64, record: RecordId) -> Event {
    let origin =
        Origin::Input { received: at(second) + Duration::from_millis(250), record: record.0 };
    Event {
        id: format!("in-{second}").into(),
        origin,
        ..Event::new("reading", at(second), "probe")
    }
}

/// An output of the rule `overheat`.
pub fn output(id: &str, kind: &str, time: Time, causes: &[Arc<Event>]) -> Arc<Event> {
    Arc::new(Event {
        id: id.into(),
        causes: causes.iter().map(|cause| cause.id.clone()).collect(),
        origin: Origin::Rule { gateway: "main".into(), rule: "overheat".into() },
        ..Event::new(kind, time, "weir/main")
    })
}

/// An active warning.
pub fn alert(id: &str, second: i64) -> Alert {
    Alert {
        id: id.into(),
        rule: "overheat".into(),
        key: Key::new(&"lab".into()),
        severity: Severity::Warning,
        message: "lab is hot".into(),
        description: None,
        zone: Some("lab".into()),
        subject: None,
        raised: at(second),
        cleared: None,
        acked: None,
        suppressed: false,
        count: 1,
        handling: Default::default(),
    }
}

/// The output that raises an alert, or clears it if it has a time for that.
pub fn change(alert: Alert, causes: &[Arc<Event>]) -> Output {
    let event = match alert.cleared {
        None => output(&alert.id, "alert.raised", alert.raised, causes),
        Some(time) => output(&format!("{}-end", alert.id), "alert.cleared", time, causes),
    };
    Output::Alert(Box::new(AlertChange { alert, event: Some(event), causes: causes.into() }))
}

/// Puts `overheat` in force as the only rule, with this text.
pub fn rules(text: &str) -> Output {
    Output::Rules(Arc::new([("overheat".into(), text.into())].into()))
}

/// A store, fed by hand.
pub struct Site {
    pub store: Store,
    pub folder: TempDir,
}

impl Site {
    pub fn new() -> Self {
        let folder = TempDir::new().unwrap();
        Self { store: Store::open(folder.path()).unwrap(), folder }
    }

    /// Closes the store, does something to its folder, and opens it again.
    pub fn restart(self, meanwhile: impl FnOnce(&Path)) -> Self {
        drop(self.store);
        meanwhile(self.folder.path());
        Self { store: Store::open(self.folder.path()).unwrap(), folder: self.folder }
    }

    /// Journals a message, and gives its input.
    pub fn receive(&mut self, second: i64, payload: impl AsRef<[u8]>) -> Arc<Event> {
        let record = self.store.journal.append(&message(second, payload)).unwrap();
        self.store.journal.flush().unwrap();
        input(second, record).into()
    }

    /// Adds an unpublished event at the time of its last cause.
    pub fn derive(&mut self, id: &str, causes: &[Arc<Event>]) -> Arc<Event> {
        let event = output(id, "hot", causes.last().unwrap().time, causes);
        let derived = Derived { event: event.clone(), causes: causes.into(), publish: false };
        self.store.history.add(Output::Event(derived));
        event
    }

    /// Adds a [`change`], and commits.
    pub fn announce(&mut self, alert: Alert, causes: &[Arc<Event>]) {
        self.store.history.add(change(alert, causes));
        self.commit();
    }

    pub fn commit(&mut self) {
        let journal = self.store.journal.handle();
        self.store.history.commit(journal.end(), journal).unwrap();
    }

    pub fn ask(&self, query: Query) -> Answer {
        self.store.history.queries().ask(&query).unwrap()
    }

    pub fn case(&self, id: &str) -> Case {
        case(self.ask(Query::Alert(id.into())))
    }

    /// The ids of the alerts that meet a filter.
    pub fn list(&self, filter: Filter) -> String {
        ids(self.ask(Query::Alerts { filter, from: None, limit: usize::MAX }))
    }
}

/// The alert that an answer has found.
pub fn case(answer: Answer) -> Case {
    let Answer::Alert(Lookup::Found(case)) = answer else { panic!("no alert: {answer:?}") };
    *case
}

/// The ids on a page, between spaces.
pub fn ids(answer: Answer) -> String {
    let Answer::Alerts(page) = answer else { panic!("no page: {answer:?}") };
    page.alerts.iter().map(|alert| &*alert.id).collect::<Vec<_>>().join(" ")
}

/// The question for all alerts.
pub fn all_alerts() -> Query {
    Query::Alerts { filter: Filter::default(), from: None, limit: usize::MAX }
}

/// Copies the files of an open store, which leaves what `kill -9` would.
pub fn as_if_killed(site: &Site) -> TempDir {
    let copy = TempDir::new().unwrap();
    for name in ["format.json", "history.redb"] {
        std::fs::copy(site.folder.path().join(name), copy.path().join(name)).unwrap();
    }
    copy
}
