//! Stores each request for a change before its sender hears back, however busy the editor is.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, mpsc as blocking};

use tokio::sync::mpsc;
use tokio::task::spawn_blocking;

use super::storing::unstored;
use super::{Job, Order};
use crate::model::MAX_COMPONENT;
use crate::mqtt::Receipt;
use crate::store::ledger::Ledger;

/// The bytes of requests that may wait for the editor: two of the largest plugins.
const ROOM: usize = 2 * MAX_COMPONENT + (1 << 20);
/// What is counted for a request beside its payload.
const OVERHEAD: usize = 1 << 10;

pub struct Porter {
    jobs: mpsc::UnboundedSender<(Job, Receipt, Claim)>,
    taken: Arc<AtomicUsize>,
}

/// The room that a request takes, until this is dropped.
pub struct Claim(Arc<AtomicUsize>, usize);

impl Drop for Claim {
    fn drop(&mut self) {
        self.0.fetch_sub(self.1, Ordering::Relaxed);
    }
}

impl Porter {
    /// A porter, and the task that works for it. The first request that it stores gets `number`.
    pub fn new(
        ledger: Ledger,
        mut number: u64,
        editor: blocking::Sender<Order>,
    ) -> (Self, impl Future<Output = anyhow::Result<()>>) {
        let (jobs, mut carried) = mpsc::unbounded_channel::<(Job, Receipt, Claim)>();
        let task = async move {
            let mut batch = Vec::new();
            while carried.recv_many(&mut batch, 1_000).await > 0 {
                // The broker keeps what it replays.
                let news = batch.iter().filter(|(job, ..)| !job.replayed);
                let requests: Vec<_> = news.map(|(job, ..)| job.as_pending()).collect();
                let mut failure = None;
                if !requests.is_empty() {
                    let ledger = ledger.clone();
                    let stored = spawn_blocking(move || ledger.add_requests(number, &requests));
                    failure = stored.await?.err().map(|error| unstored(&error));
                }
                for (job, receipt, claim) in batch.drain(..) {
                    receipt.acknowledge();
                    if let Some(cause) = failure.clone().filter(|_| !job.replayed) {
                        let _ = editor.send(Order::Refuse(job, cause, claim));
                        continue;
                    }
                    number += u64::from(!job.replayed);
                    // If the editor has ended, the next start finds the request.
                    let _ = editor.send(Order::Job(job, Some(claim)));
                }
            }
            Ok(())
        };
        (Self { jobs, taken: Arc::default() }, task)
    }

    /// Takes a job, or gives it back if too much waits already.
    pub fn carry(&self, job: Job, receipt: Receipt) -> Option<(Job, Receipt)> {
        let claim = Claim(self.taken.clone(), job.request.payload.len() + OVERHEAD);
        if self.taken.fetch_add(claim.1, Ordering::Relaxed) + claim.1 > ROOM {
            return Some((job, receipt));
        }
        // If the task has failed, the receipt is dropped and the sender keeps its request.
        let _ = self.jobs.send((job, receipt, claim));
        None
    }
}
