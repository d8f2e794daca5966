//! The thread on which everything waits that has a socket or a timer: the broker, the intake, the
//! courier, the forwarder, the carriers of webhooks, the control socket and the HTTP port.

use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use anyhow::anyhow;
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinHandle;
use tokio::time::timeout;

use super::answers::{Asker, Verdict};
use super::bell::{Bell, Call};
use super::clerk::{Asked, Follower};
use super::control;
use super::courier::Courier;
use super::forwarder::Forwarder;
use super::intake::{self, Errand, Intake};
use super::monitor::{self, Pulse};
use super::routes::Depot;
use super::snapshot::Snapshot;
use crate::mqtt::{Changes, Interest, Receipt, Retention};
use crate::store::ledger::Request;

/// How long a stopping gateway waits for its broker. What is left stays in the outbox.
const PATIENCE: Duration = Duration::from_secs(3);

pub struct Network {
    pub interest: Interest,
    pub intake: Intake,
    pub courier: Courier,
    pub forwarder: Option<Forwarder>,
    pub depot: Depot,
    pub monitor: Option<monitor::Server>,
    pub control: control::Server,
    pub changes: Changes,
    /// The porter's task.
    pub porter: Pin<Box<dyn Future<Output = anyhow::Result<()>> + Send>>,
}

/// Stops the runner when it goes out of scope, even in a panic.
struct StopOnDrop(Arc<Bell>);

impl Drop for StopOnDrop {
    fn drop(&mut self) {
        self.0.stop();
    }
}

impl Network {
    /// Runs until `stop` or a failure. Then the parts end in the order in which a message passes
    /// them, so that each finishes what the one before it left.
    pub async fn run(self, stop: impl Future<Output = ()> + Send + 'static) -> anyhow::Result<()> {
        let Self { interest, intake, courier, forwarder, depot, monitor, control, changes, porter } =
            self;
        let follower = intake.clerk.follower.clone();
        let runner = StopOnDrop(intake.runner.clone());
        let (broker, mut finished) = (courier.broker.clone(), courier.finished.clone());
        let (sender, inputs) = mpsc::channel(intake::BATCH);
        // A task that ends drops its sender, and one that ends early stops the others.
        let (courier_alive, courier_ended) = oneshot::channel::<()>();
        let (porter_alive, porter_ended) = oneshot::channel::<()>();
        let mut runner_ended = finished.clone();
        let stop = async move {
            tokio::select! {
                () = stop => {}
                _ = courier_ended => {}
                _ = porter_ended => {}
                _ = runner_ended.changed() => {}
            }
        };

        let intake = tokio::spawn(intake.run(inputs, stop));
        let receiver = tokio::spawn(async move { broker.receive(interest, changes, sender).await });
        let courier = tokio::spawn(async move {
            let _alive = courier_alive;
            courier.run().await
        });
        let porter = tokio::spawn(async move {
            let _alive = porter_alive;
            porter.await
        });
        tokio::spawn(depot.run());
        if let Some(forwarder) = forwarder {
            tokio::spawn(forwarder.run());
        }
        if let Some(monitor) = monitor {
            tokio::spawn(monitor.serve(Pulse(runner.0.clone())));
        }
        tokio::spawn(control.serve(follower.queries.clone(), follower));

        let taken = outcome(intake).await.and(outcome(porter).await);
        drop(runner);
        let _ = finished.wait_for(|finished| *finished).await;
        let farewells = timeout(PATIENCE, async { tokio::join!(outcome(courier), receiver).0 });
        taken.and(farewells.await.unwrap_or(Ok(())))
    }
}

async fn outcome(task: JoinHandle<anyhow::Result<()>>) -> anyhow::Result<()> {
    task.await.map_err(|failure| anyhow!(failure))?
}

impl control::Host for Follower {
    async fn commit(&self) {
        self.keeper.commit().await;
    }

    async fn snapshot(&self) -> Option<Snapshot> {
        let (asker, answered) = oneshot::channel();
        self.runner.call(Call::Snapshot(asker));
        answered.await.ok()?
    }

    async fn change(&self, request: Request) -> Option<Verdict> {
        let (answer, answered) = oneshot::channel();
        let (retention, asker) = (Retention::Live, Asker::Local(answer));
        let asked = Asked { request, retention, asker, receipt: Receipt::UNWANTED };
        self.errands.send(Errand::Ask(asked)).ok()?;
        answered.await.ok()
    }
}
