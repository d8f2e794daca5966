//! A gateway from one start to its crash, with a method for each thing that one of its threads does.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, Mutex};

use tokio::sync::watch;

use super::plot::BUILDER;
use crate::config::{Config, Storage};
use crate::daemon::announcer::Announcer;
use crate::daemon::bell::Bell;
use crate::daemon::keeper::{Keeper, Order};
use crate::daemon::machine::{Hatch, Machine};
use crate::daemon::outbox::Outboxes;
use crate::daemon::own_alerts::OwnAlerts;
use crate::daemon::routes::{Books, Router};
use crate::daemon::runner::Runner;
use crate::daemon::saver::{Saver, Writer};
use crate::daemon::status::Status;
use crate::daemon::system_time;
use crate::engine::{Offer, Watch, Witness};
use crate::model::{Alert, Record, RecordId, Time};
use crate::mqtt::Load;
use crate::store::{Answer, Destination, Folder, Journal, Queries, Query, Store};

/// The type of an event that stands for a fault in the engine.
pub const FATAL: &str = "fatal";

struct Fault;

impl Witness for Fault {
    fn offered(&mut self, offer: &Offer) {
        assert_ne!(offer.event.kind, FATAL);
    }
}

/// What the world has of a gateway.
#[derive(Clone, Default)]
pub struct Told {
    /// The topic and payload of each message, when it first came.
    pub published: Vec<(String, String)>,
    seen: BTreeSet<(String, String)>,
    /// The history at the end: the alerts of rules, those of the gateway, and derived events.
    pub alerts: Vec<Alert>,
    pub own: Vec<Alert>,
    pub events: Vec<String>,
}

impl Told {
    pub fn assert_same(&self, expected: &Self, seed: u64) {
        fn same<T: PartialEq + std::fmt::Debug>(got: &[T], expected: &[T], seed: u64) {
            got.iter().zip(expected).for_each(|pair| assert_eq!(pair.0, pair.1, "seed {seed}"));
            assert_eq!(got.len(), expected.len(), "seed {seed}");
        }
        same(&self.published, &expected.published, seed);
        same(&self.alerts, &expected.alerts, seed);
        same(&self.events, &expected.events, seed);
    }
}

pub struct Life {
    pub runner: Runner,
    pub told: Told,
    journal: Journal,
    keeper: Keeper,
    orders: Receiver<Order>,
    writer: Writer,
    queries: Queries,
    _folder: Folder,
}

impl Life {
    pub fn start(path: &Path, told: Told) -> Self {
        let Store { mut journal, history, folder, .. } = Store::open(path).unwrap();
        journal.set_segment_size(8 << 10);
        let (handle, queries) = (journal.handle().clone(), history.queries().clone());
        let (stored, outboxes) = (history.position(), Arc::new(Outboxes::open(&history).unwrap()));
        let (bell, storage) = (Arc::new(Bell::here()), Storage::default());
        let books = Books { tallies: Default::default(), runner: bell.clone() };
        let (keeper, orders) = mpsc::sync_channel(1_000);
        let (saver, writer) = Saver::with_writer(path, storage, &handle, &keeper, &bell);
        let mut machine =
            Machine::new(BUILDER.for_folder(path).into(), Hatch::default(), handle.clone());
        machine.watch = Some(Watch::new(None, Arc::new(Mutex::new(Fault))));
        let mut runner = Runner {
            machine,
            reader: handle.read_from(RecordId::default()),
            journal: handle.clone(),
            stored,
            announcer: Announcer::new("main"),
            own_alerts: OwnAlerts::new(
                "main".into(),
                queries.active_alerts().unwrap(),
                system_time(),
            ),
            keeper: keeper.into(),
            saver,
            load: Load::new(&Config::parse(&[]).unwrap(), drop),
            router: Router::new(books.clone()),
            outboxes: outboxes.clone(),
            lull: Default::default(),
            docket: Default::default(),
            notices: Vec::new(),
            timezone: "UTC".into(),
            deadline: watch::Sender::new(None),
            status: watch::Sender::new(Status::default()),
            own: Default::default(),
        };
        let keeper = Keeper::new(history, handle, outboxes, books, storage, path);
        runner.recover().unwrap();
        Self { runner, told, journal, keeper, orders, writer, queries, _folder: folder }
    }

    /// How many records the journal has.
    pub fn journaled(&self) -> usize {
        self.journal.handle().read_from(RecordId::default()).map(Result::unwrap).count()
    }

    pub fn hear(&mut self, records: &[Record]) {
        for record in records {
            self.journal.append(record).unwrap();
        }
        self.journal.flush().unwrap();
    }

    pub fn step(&mut self) {
        self.runner.step().unwrap();
    }

    /// The keeper takes so many orders, if it has them.
    pub fn keep(&mut self, count: usize) {
        for order in self.orders.try_iter().take(count) {
            self.keeper.obey(order).unwrap();
        }
    }

    /// What a failed commit has not stored, a later one must.
    pub fn commit(&mut self) {
        let _ = self.keeper.commit();
    }

    pub fn write_checkpoint(&mut self) {
        if let Ok(job) = self.writer.jobs.try_recv() {
            self.keep(usize::MAX);
            self.writer.work(job);
        }
    }

    /// Takes one at the end of the journal.
    pub fn checkpoint(&mut self) {
        self.runner.catch_up().unwrap();
        self.write_checkpoint();
        self.runner.saver.hurry();
        self.step();
        self.write_checkpoint();
    }

    /// Publishes some messages. The broker's answer may be lost.
    pub fn deliver(&mut self, most: usize, is_answered: bool) {
        let outbox = self.runner.outboxes.of(&Destination::Broker);
        let Ok(Some(batch)) = outbox.next(most) else { return };
        for (_, message) in batch.messages {
            // These go by the system's clock, and not by the journal.
            let is_timely =
                ["/late", "/rejected", "/weir."].iter().any(|it| message.topic.contains(it));
            let message =
                (message.topic.to_string(), String::from_utf8(message.payload.into()).unwrap());
            if !is_timely && self.told.seen.insert(message.clone()) {
                self.told.published.push(message);
            }
        }
        if is_answered {
            outbox.acknowledge(batch.end);
        }
    }

    /// Does all that is left to do.
    pub fn finish(mut self) -> Told {
        self.runner.catch_up().unwrap();
        self.keep(usize::MAX);
        self.keeper.commit().unwrap();
        while self.runner.outboxes.of(&Destination::Broker).next(1).unwrap().is_some() {
            self.deliver(1_000, true);
        }
        let (mut alerts, mut from) = (Vec::new(), None);
        loop {
            let query = Query::Alerts { filter: Default::default(), from, limit: usize::MAX };
            let Answer::Alerts(page) = self.queries.ask(&query).unwrap() else { unreachable!() };
            alerts.extend(page.alerts);
            let Some(next) = page.next else { break };
            from = Some(next);
        }
        let (mut events, mut from) = (Vec::new(), None);
        loop {
            let query = Query::Outputs { span: Time::MIN..Time::MAX, from };
            let Answer::Outputs(page) = self.queries.ask(&query).unwrap() else { unreachable!() };
            events.extend(page.events.iter().map(|event| event.id.to_string()));
            let Some(next) = page.next else { break };
            from = Some(next);
        }
        let (own, alerts) = alerts.into_iter().partition(|alert| alert.rule.starts_with("weir."));
        Told { alerts, own, events, ..self.told }
    }
}
