//! The threads, tasks and channels of a running gateway, wired together.
//!
//! ```text
//!  network thread                      the caller's thread         history thread
//!  broker ─▶ intake ─▶ journal ──────▶ runner: pipeline ─────────▶ keeper ─▶ history
//!  broker ◀─ courier ◀─ outbox ◀────── announcer                      │
//!                          ▲──────────── what the broker missed ──────┘
//!  webhooks ◀─ carriers ◀─ outboxes ◀─ router
//!  upstream ◀─ forwarder ◀─ outbox ◀────┘
//!
//!                                      editor thread
//!  intake ─▶ clerk ─▶ porter ─▶ ledger ─▶ editor ─▶ a record in the journal, and an answer
//! ```
//!
//! The journal is the only queue of inputs, so a slow pipeline costs disk and not memory.

mod announcer;
mod answers;
mod bell;
pub mod builder;
mod clerk;
mod clock;
pub mod control;
mod courier;
mod editor;
mod forwarder;
mod heap;
mod home_assistant;
mod intake;
mod keeper;
mod levels;
mod lull;
mod machine;
mod monitor;
mod network;
mod outbox;
mod own_alerts;
mod rerun;
mod routes;
mod runner;
mod saver;
mod snapshot;
mod status;
mod throttle;
mod trouble;
mod understudy;
mod wiring;

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use anyhow::{anyhow, ensure};
use rustix::process::Signal;
use tokio::runtime::{self, Runtime};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::{oneshot, watch};
use tracing::{info, warn};

pub use self::answers::{Verdict, answer_levels};
use self::bell::Bell;
use self::builder::Builder;
pub use self::clock::system_time;
pub use self::editor::ROLLBACK;
use self::editor::{Editor, Order, Start, Stopped};
use self::lull::Lull;
pub use self::monitor::{Pulse, ailments};
use self::network::Network;
pub use self::rerun::Rerun;
use self::runner::Runner;
pub use self::snapshot::Snapshot;
use crate::config::{self, Connection, HttpListen};
use crate::model::Text;
use crate::mqtt::{Broker, Load, Uplink};
use crate::pipeline::Pipeline;
use crate::sandbox::Sandbox;
use crate::store::Store;

/// How long a stopping gateway waits for a change that is being checked. The next start takes it up.
const EDITOR_PATIENCE: Duration = Duration::from_millis(500);

/// What a gateway is started with.
pub struct Settings {
    /// Its configuration: a file, or a folder of them.
    pub config: Option<PathBuf>,
    /// Its name, if that is not to be the configuration's.
    pub name: Option<Text>,
    /// What overrides the configuration's `[mqtt]` and `[broker]`.
    pub connection: Connection,
    /// What overrides its `[http] listen`.
    pub http: Option<HttpListen>,
    /// Its data folder.
    pub data: PathBuf,
}

/// A gateway that has its port and its folder, and has recovered its state.
pub struct Gateway {
    runtime: Runtime,
    network: Network,
    runner: Runner,
    keeper: JoinHandle<anyhow::Result<()>>,
    editor: Editor,
    orders: (mpsc::Sender<Order>, mpsc::Receiver<Order>),
    /// Tells the network that the pipeline has made its last output.
    finished: watch::Sender<bool>,
}

impl Gateway {
    /// Checks the settings, and only then touches the folder: it runs the journal again, and puts
    /// the configuration in force if it has changed. It must be run on this same thread.
    pub fn open(
        Settings { config: files, name, connection, http, data }: Settings,
    ) -> anyhow::Result<Self> {
        heap::return_large_blocks();
        let documents = files.as_deref().map(config::read).transpose()?.unwrap_or_default();
        let builder = Arc::new(Builder::new(&data)?);
        let start = Start::check(documents, name, &data, &builder)?;
        let config = &start.built.config;
        let connection = Connection {
            routed: config.routed_topics(),
            ..connection.or(config.connection.clone())?
        };
        let lull = Arc::new(Lull::default());
        let rest = {
            let lull = lull.clone();
            move || lull.rest()
        };
        let runtime =
            runtime::Builder::new_current_thread().enable_all().on_thread_park(rest).build()?;
        // A write past `ulimit -f` then fails like any other, and does not end the process.
        let within_runtime = runtime.enter();
        drop(signal(SignalKind::from_raw(Signal::XFSZ.as_raw()))?);
        let bell = Arc::new(Bell::here());
        let load = Load::new(config, {
            let bell = bell.clone();
            move |notice| bell.tell(notice)
        });
        let broker = Broker::open(&connection, &config.gateway, load.clone())?;
        let uplink =
            config.upstream.as_ref().map(|it| Uplink::new(it, &config.gateway)).transpose()?;
        let monitor = http.or(config.http).map(|it| monitor::Server::bind(it.0)).transpose()?;
        drop(within_runtime);
        editor::tell_warnings(&start.built);
        let store = Store::open(&data)?;
        let parts = wiring::Parts {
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
        };
        let mut gateway = wiring::assemble(parts, &start)?;
        gateway.recover(start)?;
        Ok(gateway)
    }

    fn recover(&mut self, start: Start) -> anyhow::Result<()> {
        let Self { network: Network { intake, interest, .. }, runner, editor, .. } = self;
        runner.machine.checked = Some(editor.begin(start)?);
        runner.recover()?;
        let unused = runner.machine.checked.take();
        *interest = runner.machine.with_history(interest.clone());
        intake.resume(runner.machine.pipeline().and_then(Pipeline::clock));
        editor.past.predecessor =
            runner.machine.running.as_ref().map(|it| it.as_predecessor.clone());
        match &runner.machine.running {
            Some(running) if running.revision == editor.head => return Ok(()),
            Some(_) => info!("the configuration has changed"),
            None => {}
        }
        let built = unused.map_or_else(|| editor.builder.rebuild(editor.head.clone()), Ok)?;
        let (change, afresh) = editor.prepare(built);
        intake.configure(change)?;
        runner.catch_up()?;
        let afresh = afresh.try_recv();
        ensure!(afresh.is_ok(), "the configuration does not start");
        editor::tell_afresh(&afresh?);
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
        self.editor.builder.sandbox()
    }

    /// What shows whether its rules go on.
    pub fn pulse(&self) -> Pulse {
        Pulse(self.network.intake.runner.clone())
    }

    /// What makes it read its files again.
    pub fn reloader(&self) -> impl Fn() + Send + use<> {
        let editor = self.orders.0.clone();
        move || drop(editor.send(Order::Reload))
    }

    /// Runs until `stop` ends or a part fails, and leaves all that it has made stored.
    pub fn run(self, stop: impl Future<Output = ()> + Send + 'static) -> anyhow::Result<()> {
        let Self { runtime, network, mut runner, keeper, editor, orders, finished } = self;
        // The folder stays locked until the last commit is done.
        let (bell, folder) = (network.intake.runner.clone(), editor.folder.clone());
        let (editor_alive, editor_ended) = oneshot::channel::<()>();
        let (edited, editor_outcome) = mpsc::channel();
        let (to_editor, editor_orders) = orders;
        thread::Builder::new().name("editor".to_owned()).spawn(move || {
            let _alive = editor_alive;
            edited.send(
                editor.run(&editor_orders).or_else(|error| error.downcast().map(|Stopped| ())),
            )
        })?;
        let stop = async move {
            tokio::select! {
                () = stop => {}
                _ = editor_ended => {}
            }
        };
        let network = thread::Builder::new()
            .name("network".to_owned())
            .spawn(move || runtime.block_on(network.run(stop)))?;
        let followed = runner.follow(&bell);
        finished.send_replace(true);
        let served = join(network);
        if followed.is_ok() {
            runner.save_last();
        }
        if let Some(Err(cause)) = runner.snapshot().map(|it| control::leave(&folder, it)) {
            warn!("`weir status` will lack the last figures: {cause:#}");
        }
        drop((runner, to_editor.send(Order::Stop)));
        let edited = match editor_outcome.recv_timeout(EDITOR_PATIENCE) {
            Err(mpsc::RecvTimeoutError::Disconnected) => Err(anyhow!(PANICKED)),
            outcome => outcome.unwrap_or(Ok(())),
        };
        // If the history failed, the runner only knows that it is gone.
        join(keeper).and(followed).and(served).and(edited)
    }
}

const PANICKED: &str = "a thread of the gateway panicked";

fn join(thread: JoinHandle<anyhow::Result<()>>) -> anyhow::Result<()> {
    thread.join().map_err(|_| anyhow!(PANICKED))?
}
