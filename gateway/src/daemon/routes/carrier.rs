//! Takes each webhook's outbox to its server, in order and apart from all others.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use tokio::sync::{oneshot, watch};
use tokio::time::timeout;

use super::http::{Client, Failure};
use super::router::{Hook, Hooks, is_about_route};
use super::{Books, Fate};
use crate::daemon::outbox::{Batch, Outbox, Outboxes};
use crate::daemon::system_time;
use crate::model::{Event, Text};
use crate::store::{Destination, Outgoing, codec};

/// The pause before a second try. It doubles up to the longest, which is short, because an alarm
/// may be waiting when the server comes back.
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// The longest pause that a server can ask for.
const LONGEST_ASKED: Duration = Duration::from_secs(300);
/// So many failures in a row raise the alert. They take eight seconds, which a restart need not.
const PATIENCE: u32 = 6;
/// The messages that are read at a time.
const BATCH: usize = 32;

/// Where carriers start from.
pub struct Depot {
    pub outboxes: Arc<Outboxes>,
    pub hooks: watch::Receiver<Hooks>,
    pub books: Books,
}

impl Depot {
    /// Starts a carrier for each webhook that is or was. They end with the runtime, wherever they
    /// are: what a server has not answered stays in its outbox.
    pub async fn run(mut self) {
        let mut started = BTreeSet::new();
        loop {
            let mut names = self.outboxes.webhooks();
            names.extend(self.hooks.borrow_and_update().keys().cloned());
            for name in names.into_iter().filter(|name| started.insert(name.clone())) {
                let carrier = Carrier {
                    outbox: self.outboxes.of(&Destination::Webhook(name.clone())),
                    name,
                    hooks: self.hooks.clone(),
                    books: self.books.clone(),
                    client: Client::default(),
                    failures: 0,
                    may_have_alert: true,
                };
                tokio::spawn(carrier.run());
            }
            if self.hooks.changed().await.is_err() {
                return;
            }
        }
    }
}

struct Carrier {
    name: Text,
    outbox: Arc<Outbox>,
    hooks: watch::Receiver<Hooks>,
    books: Books,
    client: Client,
    /// The tries that have failed since the server last took or refused a message.
    failures: u32,
    /// An alert may say that the server is away. At the start, that may be one of an earlier run.
    may_have_alert: bool,
}

impl Carrier {
    async fn run(mut self) {
        loop {
            let pause = match self.outbox.next(BATCH) {
                Ok(Some(batch)) => self.deliver(batch).await,
                Ok(None) => {
                    self.outbox.changed().await;
                    continue;
                }
                Err(error) => {
                    self.books.complain(&self.name, error.to_string());
                    Some(LONGEST_PAUSE)
                }
            };
            match pause {
                // A change of the configuration may be what mends it.
                Some(pause) => {
                    if let Ok(Err(_)) = timeout(pause, self.hooks.changed()).await {
                        return;
                    }
                }
                // A long backlog that is only dropped must leave the thread to the others.
                None => tokio::task::yield_now().await,
            }
        }
    }

    /// Sends messages until one fails, and then says how long to wait.
    async fn deliver(&mut self, Batch { messages, end }: Batch) -> Option<Duration> {
        for (index, (id, message)) in messages.iter().enumerate() {
            if let Err(Failure::Passing { cause, not_before }) = self.settle(message).await {
                let waiting = messages[index..].iter().map(|(_, message)| event(message));
                self.note_failure(&cause, waiting.flatten().all(|it| is_about_route(&it)));
                let pause = LONGEST_PAUSE.min(FIRST_PAUSE * (1 << (self.failures - 1).min(16)));
                return Some(pause.max(not_before.unwrap_or_default().min(LONGEST_ASKED)));
            }
            self.outbox.acknowledge(id.next());
        }
        self.outbox.acknowledge(end);
        None
    }

    /// Brings a message to its end, unless it is to be tried again.
    async fn settle(&mut self, message: &Outgoing) -> Result<(), Failure> {
        let hook = self.hooks.borrow_and_update().get(&self.name).cloned();
        let Some(hook) = hook.filter(|hook| !hook.is_removed || self.failures == 0) else {
            self.books.count(&self.name, Fate::Dropped, 1);
            self.books.log(&self.name, "it is removed, and what waited for it is dropped");
            self.clear_alert();
            return Ok(());
        };
        let Some(event) = event(message) else {
            self.books.fail(&self.name, false, "it is damaged in the outbox");
            return Ok(());
        };
        if hook.route.max_age.is_some_and(|age| event.time + age < system_time()) {
            self.books.count(&self.name, Fate::Expired, 1);
            return Ok(());
        }
        let is_about_route = is_about_route(&event);
        match self.send(hook, event).await {
            Ok(()) => {
                self.books.count(&self.name, Fate::Delivered, 1);
                self.clear_alert();
            }
            Err(Failure::Final(cause)) => self.books.fail(&self.name, is_about_route, &cause),
            Err(passing) => return Err(passing),
        }
        self.failures = 0;
        Ok(())
    }

    /// The request blocks, so it gets a thread that nothing waits for when the gateway stops.
    async fn send(&mut self, hook: Hook, event: Event) -> Result<(), Failure> {
        let (mut client, (answer, answered)) =
            (std::mem::take(&mut self.client), oneshot::channel());
        let exchange = move || drop(answer.send((client.send(&hook, &event), client)));
        let thread = thread::Builder::new().name("webhook".to_owned());
        thread.spawn(exchange).map_err(Failure::passing)?;
        let outcome;
        (outcome, self.client) =
            answered.await.map_err(|_| Failure::passing("the request panicked"))?;
        outcome
    }

    /// Alerts about routes raise no further one while they alone are waiting.
    fn note_failure(&mut self, cause: &str, only_about_routes: bool) {
        self.failures = self.failures.saturating_add(1);
        if self.failures < PATIENCE || only_about_routes {
            return self.books.log(&self.name, &format!("{cause}; trying again"));
        }
        self.may_have_alert = true;
        let cause = format!("its webhook keeps failing, and messages wait: {cause}");
        self.books.complain(&self.name, cause);
    }

    fn clear_alert(&mut self) {
        if std::mem::take(&mut self.may_have_alert) {
            self.books.mended(&self.name);
        }
    }
}

fn event(message: &Outgoing) -> Option<Event> {
    codec::decode(&message.payload).ok()
}
