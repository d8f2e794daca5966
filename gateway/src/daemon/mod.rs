//! The threads, tasks and channels of a running gateway, wired together.
//!
//! ```text
//!  network thread                      the caller's thread         history thread
//!  broker ─▶ intake ─▶ journal ──────▶ runner: pipeline ─────────▶ keeper ─▶ history
//!  broker ◀─ courier ◀─ outbox ◀────── announcer                      │
//!                          ▲──────────── what the broker missed ──────┘
//! ```
//!
//! The journal is the only queue of inputs, so a slow pipeline costs disk and not memory.

mod announcer;
mod clock;
pub mod control;
mod courier;
mod intake;
mod keeper;
mod levels;
mod machine;
mod network;
mod outbox;
mod own_alerts;
mod runner;
mod status;
mod throttle;

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use anyhow::{anyhow, bail, ensure};
use tokio::runtime::{self, Runtime};
use tokio::sync::watch;
use tracing::{info, warn};

use self::announcer::Announcer;
pub use self::clock::system_time;
use self::clock::{Clock, WallClock};
use self::courier::Courier;
use self::intake::Intake;
use self::keeper::Keeper;
use self::machine::Machine;
use self::network::Network;
use self::outbox::Outbox;
use self::own_alerts::OwnAlerts;
use self::runner::{Bell, Runner};
use self::status::Status;
use crate::config::{Config, ConfigError, Connection, Stability, SyncPolicy};
use crate::model::{Digest, Document, RecordId, Revision, Text};
use crate::mqtt::{Broker, Interest};
use crate::pipeline::{Components, Pipeline, Program};
use crate::sandbox::Sandbox;
use crate::store::Store;

/// What a gateway is started with.
pub struct Settings {
    /// Its configuration.
    pub documents: Vec<Document>,
    /// Its name, if that is not to be the configuration's.
    pub name: Option<Text>,
    /// What overrides the configuration's `[mqtt]` and `[broker]`.
    pub connection: Connection,
    /// Its data folder.
    pub data: PathBuf,
}

/// A configuration that is known to run.
struct Plan {
    revision: Revision,
    program: Program,
    components: Components,
    sandbox: Sandbox,
    interest: Interest,
    connection: Connection,
    stability: Stability,
    sync: SyncPolicy,
    timezone: Text,
}

impl Plan {
    fn check(Settings { documents, name, connection, .. }: Settings) -> anyhow::Result<Self> {
        let mut config = Config::parse(&documents)?;
        config.gateway = name.unwrap_or(config.gateway);
        let (components, sandbox) = (Components::gather(&config)?, Sandbox::new()?);
        let digests = components.0.iter().map(|(name, bytes)| (name.clone(), Digest::of(bytes)));
        Ok(Self {
            revision: Revision {
                gateway: config.gateway.clone(),
                documents,
                plugins: digests.collect(),
            },
            interest: Interest::of(&config),
            connection: connection.or(config.connection.clone())?,
            stability: config.stability.clone(),
            sync: config.sync,
            timezone: config.site.timezone_name.clone(),
            program: Program::check(config, &components, &sandbox)?,
            components,
            sandbox,
        })
    }
}

/// A gateway that has its port and its folder, and has recovered its state.
pub struct Gateway {
    runtime: Runtime,
    network: Network,
    runner: Runner,
    keeper: JoinHandle<anyhow::Result<()>>,
    /// Tells the network that the pipeline has made its last output.
    finished: watch::Sender<bool>,
}

impl Gateway {
    /// Checks the settings, and only then touches the folder: it runs the journal again, and puts
    /// the configuration in force if it has changed. It must be run on this same thread.
    pub fn open(settings: Settings) -> anyhow::Result<Self> {
        let data = settings.data.clone();
        let plan = Plan::check(settings)?;
        let runtime = runtime::Builder::new_current_thread().enable_all().build()?;
        let broker = runtime.block_on(Broker::open(&plan.connection, &plan.revision.gateway))?;
        plan.program.warnings.iter().for_each(|warning| warn!("{warning}"));
        let mut store = Store::open(&data)?;
        store.history.set_timezone(&plan.timezone);
        for component in plan.components.0.values() {
            store.folder.keep_component(component)?;
        }

        let revision = plan.revision.clone();
        let mut gateway = Self::assemble(plan, runtime, broker, store)?;
        gateway.recover(revision)?;
        Ok(gateway)
    }

    fn assemble(
        plan: Plan,
        runtime: Runtime,
        broker: Broker,
        store: Store,
    ) -> anyhow::Result<Self> {
        let Plan { revision, program, sandbox, interest, stability, sync, .. } = plan;
        let Store { journal, history, folder } = store;
        let (handle, queries) = (journal.handle().clone(), history.queries().clone());
        let (stored, outbox) = (history.position(), Arc::new(Outbox::open(&history)?));
        let own_alerts =
            OwnAlerts::new(revision.gateway.clone(), queries.active_alerts()?, system_time());
        let (orders, keeper) = Keeper::spawn(history, handle.clone(), outbox.clone(), sync)?;
        let status = watch::Sender::new(Status { window: stability.window, ..Status::default() });
        let (deadline, finished) = (watch::Sender::new(None), watch::Sender::new(false));
        let bell = Arc::new(Bell::here());
        let network = Network {
            interest,
            intake: Intake {
                journal,
                sync,
                wall: WallClock::new(),
                clock: Clock::new(stability.max_ahead),
                deadline: deadline.subscribe(),
                status: status.clone(),
                runner: bell.clone(),
            },
            courier: Courier {
                gateway: revision.gateway.clone(),
                broker: Arc::new(broker),
                outbox: outbox.clone(),
                status: status.subscribe(),
                runner: bell,
                finished: finished.subscribe(),
            },
            control: runtime.block_on(async { control::Server::bind(&folder) })?,
            queries,
            keeper: orders.clone(),
        };
        let runner = Runner {
            announcer: Announcer::new(&revision.gateway),
            own_alerts,
            machine: Machine::new(folder, sandbox, (revision, program)),
            reader: handle.read_from(RecordId::default()),
            journal: handle,
            stored,
            keeper: orders,
            outbox,
            deadline,
            status,
        };
        Ok(Self { runtime, network, runner, keeper, finished })
    }

    fn recover(&mut self, revision: Revision) -> anyhow::Result<()> {
        let Self { network: Network { intake, interest, .. }, runner, .. } = self;
        runner.catch_up()?;
        *interest = runner.machine.with_history(interest.clone());
        intake.resume(runner.machine.pipeline().and_then(Pipeline::clock));
        match runner.machine.revision() {
            Some(last) if *last == revision => return Ok(()),
            // A forgotten flag must not clear every alert of the site.
            Some(last) if revision.documents.is_empty() && !last.documents.is_empty() => {
                bail!(ConfigError::new(format!(
                    "this gateway last ran with {}; give --config, with an empty file if it is to have no rules",
                    last.documents[0].name
                )));
            }
            Some(_) => info!("the configuration has changed"),
            None => {}
        }
        intake.configure(revision.clone())?;
        runner.catch_up()?;
        ensure!(runner.machine.revision() == Some(&revision), "the configuration does not start");
        for rule in &runner.machine.afresh {
            warn!("rules.{rule} has changed, and starts without what it was waiting for");
        }
        Ok(())
    }

    /// Where its embedded broker listens.
    pub fn address(&self) -> Option<SocketAddr> {
        self.network.courier.broker.local_address()
    }

    /// The runtime on which its network runs.
    pub fn runtime(&self) -> &Runtime {
        &self.runtime
    }

    /// The sandbox of its plugins.
    pub fn sandbox(&self) -> &Sandbox {
        self.runner.machine.sandbox()
    }

    /// Runs until `stop` ends or a part fails, and leaves all that it has made stored.
    pub fn run(self, stop: impl Future<Output = ()> + Send + 'static) -> anyhow::Result<()> {
        let Self { runtime, network, mut runner, keeper, finished } = self;
        let bell = network.intake.runner.clone();
        let network = thread::Builder::new()
            .name("network".to_owned())
            .spawn(move || runtime.block_on(network.run(stop)))?;
        let followed = runner.follow(&bell);
        finished.send_replace(true);
        let served = join(network);
        // The folder stays locked until the last commit is done.
        let Runner { machine: _locked, keeper: orders, .. } = runner;
        drop(orders);
        // If the history failed, the runner only knows that it is gone.
        join(keeper).and(followed).and(served)
    }
}

fn join(thread: JoinHandle<anyhow::Result<()>>) -> anyhow::Result<()> {
    thread.join().map_err(|_| anyhow!("a thread of the gateway panicked"))?
}
