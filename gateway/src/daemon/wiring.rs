//! Makes the parts of a gateway, and the channels between them.

use std::path::PathBuf;
use std::sync::Arc;

use tokio::runtime::Runtime;
use tokio::sync::{mpsc, watch};

use super::announcer::Announcer;
use super::answers::Answers;
use super::bell::Bell;
use super::builder::Builder;
use super::clerk::{Clerk, Docket, Follower};
use super::clock::{Clock, Markers, Reading, system_time};
use super::courier::{Courier, Pace};
use super::editor::{self, Editor, Job, Order, Past, Porter, Start};
use super::forwarder::Forwarder;
use super::intake::{Intake, Tickets, Troubles};
use super::keeper::{Keeper, Orders};
use super::lull::Lull;
use super::machine::{Hatch, Machine};
use super::network::Network;
use super::outbox::Outboxes;
use super::own_alerts::OwnAlerts;
use super::routes::{Books, Depot, Router};
use super::runner::Runner;
use super::saver::Saver;
use super::status::Status;
use super::throttle::LogLimit;
use super::{Gateway, control, monitor};
use crate::config::{Connection, Control};
use crate::model::{RecordId, Revision, topic};
use crate::mqtt::{Broker, Interest, Load, Uplink};
use crate::store::ledger::Ledger;
use crate::store::{Destination, Store};

/// What a gateway has opened.
pub struct Parts {
    pub runtime: Runtime,
    pub broker: Broker,
    pub uplink: Option<Uplink>,
    pub monitor: Option<monitor::Server>,
    pub store: Store,
    pub builder: Arc<Builder>,
    pub connection: Connection,
    pub files: Option<PathBuf>,
    pub bell: Arc<Bell>,
    pub lull: Arc<Lull>,
    pub load: Load,
}

pub fn assemble(parts: Parts, start: &Start) -> anyhow::Result<Gateway> {
    let Parts {
        runtime,
        broker,
        uplink,
        monitor,
        store,
        builder,
        connection,
        files,
        bell,
        lull,
        load,
    } = parts;
    let Store { journal, mut history, folder, troubles } = store;
    troubles.into_iter().for_each(|trouble| bell.tell(trouble));
    let (config, gateway) = (&start.built.config, &start.built.config.gateway);
    history.set_timezone(&config.site.timezone_name);
    let (handle, queries) = (journal.handle().clone(), history.queries().clone());
    let (stored, outboxes) = (history.position(), Arc::new(Outboxes::open(&history)?));
    let own_alerts = OwnAlerts::new(gateway.clone(), queries.active_alerts()?, system_time());
    let status = watch::Sender::new(Status::default());
    let (deadline, finished) = (watch::Sender::new(None), watch::Sender::new(false));
    let answers = Arc::new(Answers::new(gateway));
    let books = Books { tallies: status.borrow().routes.clone(), runner: bell.clone() };
    let router = Router::new(books.clone());
    let (keeper, keeper_thread) = Keeper::spawn(
        history,
        handle.clone(),
        outboxes.clone(),
        books.clone(),
        config.storage,
        folder.path(),
    )?;
    broker.settle_in(folder.path());
    let (docket, hatch) = (Docket::default(), Hatch::default());
    let (to_intake, errands) = mpsc::unbounded_channel();
    let (interests, changes) = mpsc::unbounded_channel();
    let rules = watch::Sender::new(editor::rule_names(config));

    let (ledger, orders) = (Ledger::of(folder.path()), std::sync::mpsc::channel());
    let left_over = ledger.requests(start.desk.next_request)?;
    let next_request = start.desk.next_request + left_over.len() as u64;
    for pending in left_over {
        let _ = orders.0.send(Order::Job(Job::left_over(pending), None));
    }
    let (porter, porter_task) = Porter::new(ledger, next_request, orders.0.clone());

    let follower = Follower {
        answers: answers.clone(),
        errands: to_intake.clone(),
        runner: bell.clone(),
        queries: queries.clone(),
        keeper: Orders(keeper.clone()),
    };
    let control = config.rights.control.unwrap_or(Control::default_for(&connection));
    let (markers, (pacer, pace)) = (Markers::new(gateway), watch::channel(Pace::Never));
    let is_in_tree = config.upstream.is_some() || !config.children.is_empty();
    let forwarder = uplink.zip(config.upstream.as_deref()).map(|way| {
        let outbox = outboxes.of(&Destination::Upstream);
        Forwarder::new(way, gateway, outbox, status.subscribe(), bell.clone())
    });
    let network = Network {
        forwarder,
        monitor,
        interest: Interest::of(config),
        changes,
        porter: Box::pin(porter_task),
        intake: Intake {
            prefix: topic::prefix(gateway),
            clerk: Clerk {
                control,
                porter,
                rules: rules.subscribe(),
                follower,
                log: LogLimit::new(),
            },
            docket: docket.clone(),
            errands,
            journal,
            tickets: Tickets::of(&handle),
            sync: config.storage.sync,
            clock: Clock::new(matches!(broker, Broker::Embedded(..)), None, Reading::now())
                .beating(is_in_tree),
            markers: markers.clone(),
            pace: pacer,
            troubles: Troubles::new(&bell),
            log: LogLimit::new(),
            deadline: deadline.subscribe(),
            status: status.clone(),
            lull: lull.clone(),
            runner: bell.clone(),
        },
        courier: Courier {
            gateway: gateway.clone(),
            broker: Arc::new(broker),
            markers,
            pace,
            outbox: outboxes.of(&Destination::Broker),
            books: books.clone(),
            answers: answers.clone(),
            status: status.subscribe(),
            runner: bell.clone(),
            lull: lull.clone(),
            finished: finished.subscribe(),
        },
        depot: Depot { outboxes: outboxes.clone(), hooks: router.hooks(), books },
        control: runtime.block_on(async { control::Server::bind(&folder) })?,
    };
    let keeper = Arc::new(keeper);
    let past = Past {
        predecessor: None,
        journal: handle.clone(),
        history: queries,
        keeper: Arc::downgrade(&keeper),
        status: status.subscribe(),
    };
    let runner = Runner {
        announcer: Announcer::new(gateway),
        own_alerts,
        machine: Machine::new(builder.clone(), hatch.clone(), handle.clone()),
        reader: handle.read_from(RecordId::default()),
        saver: Saver::new(folder.path(), config.storage, &handle, &keeper, &bell)?,
        load,
        own: Default::default(),
        journal: handle,
        stored,
        keeper,
        router,
        outboxes,
        lull,
        docket,
        notices: Vec::new(),
        timezone: config.site.timezone_name.clone(),
        deadline,
        status,
    };
    let editor = Editor {
        builder,
        folder: Arc::new(folder),
        files,
        head: Revision::default(),
        desk: start.desk.clone(),
        past,
        runner: bell,
        hatch,
        answers,
        intake: to_intake,
        interests,
        rules,
    };
    Ok(Gateway { runtime, network, runner, keeper: keeper_thread, editor, orders, finished })
}
