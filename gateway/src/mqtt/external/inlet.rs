//! One input connection: it subscribes, hands messages over, and acknowledges each in its turn
//! once the journal has it.

use std::collections::VecDeque;
use std::convert::Infallible;

use tokio::sync::{mpsc, oneshot};
use tracing::{error, warn};

use super::mirror::Mirror;
use super::shift::Shift;
use super::wire::{Connection, Events, Failure, Grant, Packet, Requests};
use crate::mqtt::interest::Subscription;
use crate::mqtt::{Changes, Input, Interest, Load, Receipt, Retention};

/// The bytes that may wait for the intake, whose queue only counts messages.
const MAX_HANDED: usize = 8 << 20;

/// A message that the broker wants acknowledged.
struct Debt {
    packet_id: u16,
    /// None for a message that nothing wants, which still has to wait for its turn.
    stored: Option<oneshot::Receiver<()>>,
}

/// Runs until the connection fails, or `inputs` is closed and all that was taken is acknowledged.
pub(super) async fn serve(
    mut connection: Connection,
    interest: &mut Interest,
    changes: &mut Changes,
    mirror: &Mirror,
    inputs: &mpsc::Sender<Input>,
    load: &Load,
) -> Result<(), Failure> {
    let Connection { requests, events, terms } = &mut connection;
    // MQTT bounds this queue: a broker has only 65,535 packet ids.
    let (debts, owed) = mpsc::unbounded_channel();
    let (asked, shift) = Default::default();
    let mut reader = Reader {
        interest,
        mirror,
        inputs,
        requests,
        load,
        debts,
        asked,
        shift,
        refused: Vec::new(),
        handed: 0,
    };
    // Even a session that the broker kept may be that of another configuration.
    let (wanted, stale) = (reader.interest.subscriptions(), reader.interest.stale_subscriptions());
    reader.subscribe(wanted, stale, Cause::Connected { resumed: terms.resumed })?;
    let reading = async move {
        tokio::select! {
            biased;
            () = inputs.closed() => Ok(()),
            Err(failure) = reader.run(events, changes) => Err(failure),
        }
    };
    tokio::try_join!(reading, acknowledge(owed, requests))?;
    connection.close().await;
    Ok(())
}

async fn acknowledge(
    mut owed: mpsc::UnboundedReceiver<Debt>,
    requests: &Requests,
) -> Result<(), Failure> {
    while let Some(Debt { packet_id, stored }) = owed.recv().await {
        if let Some(stored) = stored
            && stored.await.is_err()
        {
            break;
        }
        requests.acknowledge(packet_id)?;
    }
    Ok(())
}

struct Reader<'a> {
    interest: &'a mut Interest,
    mirror: &'a Mirror,
    inputs: &'a mpsc::Sender<Input>,
    requests: &'a Requests,
    load: &'a Load,
    debts: mpsc::UnboundedSender<Debt>,
    /// The requests to subscribe that the broker has yet to answer.
    asked: VecDeque<(Vec<Subscription>, Cause)>,
    shift: Shift,
    refused: Vec<String>,
    /// The bytes handed over since the intake's queue was last seen empty.
    handed: usize,
}

/// Why subscriptions are asked for.
enum Cause {
    Connected { resumed: bool },
    Changed(oneshot::Sender<()>),
}

impl Reader<'_> {
    async fn run(
        mut self,
        events: &mut Events,
        changes: &mut Changes,
    ) -> Result<Infallible, Failure> {
        loop {
            // The library must not be dropped halfway through a write.
            let mut next = std::pin::pin!(events.next());
            let packet = loop {
                tokio::select! {
                    biased;
                    Some((interest, done)) = changes.recv() => self.change(interest, done).await?,
                    packet = &mut next => break packet?,
                }
            };
            match packet {
                Packet::Message { message, packet_id } => {
                    let is_copy =
                        message.retention == Retention::Live && self.shift.is_copy(&message);
                    let is_news = !is_copy && !self.mirror.is_own(&message);
                    let role = self.interest.wants(&message.topic).filter(|_| is_news);
                    let bytes = message.topic.len() + message.payload.len();
                    let role = role.filter(|role| {
                        self.load.takes(*role, &message.topic, bytes, packet_id.is_some())
                    });
                    let receipt = self.owe(packet_id, role.is_some());
                    if let Some(role) = role {
                        self.hand_over(message.into_input(role, receipt)).await;
                        self.pace(bytes).await;
                    }
                }
                Packet::Subscribed(grants) => self.subscribed(grants).await,
                Packet::Unsubscribed => self.shift.left(),
                _ => {}
            }
        }
    }

    /// If the gateway is stopping, a message's receipt is dropped and the broker keeps it.
    async fn hand_over(&self, input: Input) {
        let _ = self.inputs.send(input).await;
    }

    async fn pace(&mut self, bytes: usize) {
        self.handed += bytes;
        if self.handed > MAX_HANDED {
            drop(self.inputs.reserve_many(self.inputs.max_capacity()).await);
            self.handed = 0;
        }
    }

    async fn change(&mut self, next: Interest, done: oneshot::Sender<()>) -> Result<(), Failure> {
        let (added, dropped) = (next.beyond(self.interest), next.dropped(self.interest));
        *self.interest = next.after(self.interest.clone());
        self.refused.retain(|filter| !dropped.contains(filter));
        self.hand_over(Input::Resubscribed(self.refused.clone())).await;
        self.subscribe(added, dropped, Cause::Changed(done))
    }

    fn subscribe(
        &mut self,
        added: Vec<Subscription>,
        dropped: Vec<String>,
        cause: Cause,
    ) -> Result<(), Failure> {
        if !added.is_empty() {
            self.requests.subscribe(added.clone())?;
            self.asked.push_back((added, cause));
        }
        dropped.into_iter().try_for_each(|filter| {
            self.shift.leave(filter.clone());
            self.requests.unsubscribe(filter)
        })
    }

    fn owe(&self, packet_id: Option<u16>, wanted: bool) -> Receipt {
        let Some(packet_id) = packet_id else { return Receipt::UNWANTED };
        let (receipt, stored) = Receipt::awaited();
        // Nothing more is acknowledged once one message could not be stored.
        let _ = self.debts.send(Debt { packet_id, stored: wanted.then_some(stored) });
        receipt
    }

    async fn subscribed(&mut self, grants: Vec<Grant>) {
        let Some((asked, cause)) = self.asked.pop_front() else { return };
        for (Subscription { filter, reliable, vital }, grant) in asked.into_iter().zip(grants) {
            match grant {
                Grant::Unreliable if reliable && vital => {
                    warn!("the broker grants {filter} only at QoS 0, so an outage loses messages");
                }
                Grant::Reliable | Grant::Unreliable => {}
                Grant::Refused(reason) if !vital => {
                    warn!("the broker refused the subscription to {filter} ({reason})");
                }
                Grant::Refused(reason) => {
                    error!(
                        "the broker refused the subscription to {filter} ({reason}): nothing \
                         there is heard. Give this client the right to it, and start it again"
                    );
                    self.refused.push(filter);
                }
            }
        }
        let refused = self.refused.clone();
        match cause {
            Cause::Connected { resumed } => {
                self.hand_over(Input::Subscribed { resumed, refused }).await;
            }
            Cause::Changed(done) => {
                self.hand_over(Input::Resubscribed(refused)).await;
                let _ = done.send(());
            }
        }
    }
}
