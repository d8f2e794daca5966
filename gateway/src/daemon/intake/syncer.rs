//! Under `sync = "always"`, acknowledges messages once the disk has them. All that come during one
//! sync share the next, and the intake goes on meanwhile.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::mpsc;
use tokio::task::{JoinHandle, spawn_blocking};
use tokio::time::timeout;

use crate::daemon::bell::Bell;
use crate::daemon::trouble::Trouble;
use crate::model::{Notice, Severity};
use crate::mqtt::Receipt;

/// A broker sends only so much without an acknowledgement, and an alarm may be next in its queue.
const PATIENCE: Duration = Duration::from_secs(5);

pub struct Syncer {
    receipts: mpsc::UnboundedSender<Vec<Receipt>>,
    task: JoinHandle<()>,
}

impl Syncer {
    pub fn spawn<S>(sync: S, runner: Arc<Bell>) -> Self
    where
        S: Fn() -> Result<(), String> + Clone + Send + 'static,
    {
        // Senders bound this queue: each waits for its acknowledgements.
        let (receipts, mut written) = mpsc::unbounded_channel::<Vec<Receipt>>();
        let task = tokio::spawn(async move {
            let mut trouble = Trouble::new(Notice::STORAGE, "sync", Severity::Critical, runner);
            let (mut batches, mut stuck) = (Vec::new(), None::<JoinHandle<_>>);
            while written.recv_many(&mut batches, usize::MAX).await > 0 {
                if stuck.as_ref().is_none_or(JoinHandle::is_finished) {
                    let mut syncing = spawn_blocking(sync.clone());
                    let outcome = timeout(PATIENCE, &mut syncing).await;
                    stuck = outcome.is_err().then_some(syncing);
                    match outcome {
                        Ok(Ok(Ok(()))) => trouble.mend(),
                        Ok(Ok(Err(cause))) => trouble.tell(|| unsynced(&cause)),
                        _ => trouble.tell(|| unsynced("the disk does not answer")),
                    }
                }
                batches.drain(..).flatten().for_each(Receipt::acknowledge);
            }
        });
        Self { receipts, task }
    }

    /// Takes the receipts of messages that have been written.
    pub fn take(&self, receipts: Vec<Receipt>) {
        // If the task has panicked, their senders keep the messages.
        let _ = self.receipts.send(receipts);
    }

    /// Waits until all are acknowledged.
    pub async fn finish(self) {
        drop(self.receipts);
        let _ = self.task.await;
    }
}

fn unsynced(cause: &str) -> String {
    format!("{cause}. Messages are acknowledged without a sync, so a power cut may lose them")
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU32, Ordering};

    use super::*;
    use crate::daemon::bell::Call;

    #[tokio::test]
    async fn many_messages_share_a_sync_and_one_that_fails_is_told_and_holds_none_back() {
        let (bell, syncs) = (Arc::new(Bell::here()), Arc::new(AtomicU32::new(0)));
        let counter = syncs.clone();
        let sync = move || match counter.fetch_add(1, Ordering::Relaxed) {
            0 => Err("no space left".to_owned()),
            _ => Ok(()),
        };
        let syncer = Syncer::spawn(sync, bell.clone());
        for _ in 0..2 {
            let (receipts, answers): (Vec<_>, Vec<_>) = (0..50).map(|_| Receipt::awaited()).unzip();
            receipts.into_iter().for_each(|receipt| syncer.take(vec![receipt]));
            for answer in answers {
                answer.await.unwrap();
            }
        }
        assert_eq!(syncs.load(Ordering::Relaxed), 2);
        assert!(matches!(bell.calls()[..], [Call::Notice(_), Call::Mended(..)]));
    }
}
