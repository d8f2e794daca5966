//! The thread on which everything waits that has a socket or a timer: the broker, the intake, the
//! courier and the control socket.

use std::sync::Arc;
use std::sync::mpsc::SyncSender;
use std::time::Duration;

use anyhow::anyhow;
use tokio::sync::{mpsc, oneshot};
use tokio::task::{JoinHandle, spawn_blocking};
use tokio::time::timeout;

use super::control;
use super::courier::Courier;
use super::intake::{self, Intake};
use super::keeper::Order;
use super::runner::Bell;
use crate::mqtt::Interest;
use crate::store::Queries;

/// How long a stopping gateway waits for its broker. What is left stays in the outbox.
const PATIENCE: Duration = Duration::from_secs(3);

pub struct Network {
    pub interest: Interest,
    pub intake: Intake,
    pub courier: Courier,
    pub control: control::Server,
    pub queries: Queries,
    pub keeper: SyncSender<Order>,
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
        let Self { interest, intake, courier, control, queries, keeper } = self;
        let runner = StopOnDrop(intake.runner.clone());
        let (broker, mut finished) = (courier.broker.clone(), courier.finished.clone());
        let (sender, inputs) = mpsc::channel(intake::BATCH);
        // A task that ends drops its sender, and one that ends early stops the others.
        let (courier_alive, courier_ended) = oneshot::channel::<()>();
        let mut runner_ended = finished.clone();
        let stop = async move {
            tokio::select! {
                () = stop => {}
                _ = courier_ended => {}
                _ = runner_ended.changed() => {}
            }
        };

        let intake = tokio::spawn(intake.run(inputs, stop));
        let receiver = tokio::spawn(async move { broker.receive(interest, sender).await });
        let courier = tokio::spawn(async move {
            let _alive = courier_alive;
            courier.run().await
        });
        tokio::spawn(control.serve(queries, move || commit(keeper.clone())));

        let taken = outcome(intake).await;
        drop(runner);
        let _ = finished.wait_for(|finished| *finished).await;
        let farewells = timeout(PATIENCE, async { tokio::join!(outcome(courier), receiver).0 });
        taken.and(farewells.await.unwrap_or(Ok(())))
    }
}

async fn outcome(task: JoinHandle<anyhow::Result<()>>) -> anyhow::Result<()> {
    task.await.map_err(|failure| anyhow!(failure))?
}

/// Ends once all outputs so far are committed, or the history has failed.
async fn commit(keeper: SyncSender<Order>) {
    let (done, committed) = oneshot::channel();
    spawn_blocking(move || drop(keeper.send(Order::Commit(done))));
    let _ = committed.await;
}
