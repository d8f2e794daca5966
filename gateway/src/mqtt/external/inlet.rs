//! One input connection: it subscribes, hands messages over, and acknowledges each in its turn
//! once the journal has it.

use std::collections::VecDeque;

use tokio::sync::{mpsc, oneshot};
use tracing::{error, warn};

use super::mirror::Mirror;
use super::shift::Shift;
use super::wire::{Connection, Failure, Grant, Packet};
use crate::mqtt::interest::Subscription;
use crate::mqtt::{Changes, Incoming, Input, Interest, Load, Receipt, Retention};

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
    connection: Connection,
    interest: &mut Interest,
    changes: &mut Changes,
    mirror: &Mirror,
    inputs: &mpsc::Sender<Input>,
    load: &Load,
) -> Result<(), Failure> {
    let cause = Cause::Connected { resumed: connection.terms.resumed };
    let (debts, asked, shift, refused) = Default::default();
    let mut reader = Reader {
        connection,
        interest,
        mirror,
        inputs,
        load,
        debts,
        asked,
        shift,
        refused,
        handed: 0,
    };
    // Even a session that the broker kept may be that of another configuration.
    let (wanted, stale) = (reader.interest.subscriptions(), reader.interest.stale_subscriptions());
    reader.subscribe(wanted, stale, cause)?;
    reader.run(changes).await?;
    while !reader.debts.is_empty() && first_stored(&mut reader.debts).await {
        reader.pay()?;
    }
    reader.connection.close().await;
    Ok(())
}

/// Waits until the first debt may be paid, or says that it never may. It may be cancelled.
async fn first_stored(debts: &mut VecDeque<Debt>) -> bool {
    let Some(Debt { stored, .. }) = debts.front_mut() else { return true };
    if let Some(receipt) = stored
        && (receipt.is_terminated() || receipt.await.is_err())
    {
        return false;
    }
    *stored = None;
    true
}

struct Reader<'a> {
    connection: Connection,
    interest: &'a mut Interest,
    mirror: &'a Mirror,
    inputs: &'a mpsc::Sender<Input>,
    load: &'a Load,
    /// MQTT bounds this queue: a broker has only 65,535 packet ids.
    debts: VecDeque<Debt>,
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
    /// Runs until `inputs` is closed.
    async fn run(&mut self, changes: &mut Changes) -> Result<(), Failure> {
        let mut closed = std::pin::pin!(self.inputs.closed());
        loop {
            while let Some(packet) = self.connection.arrived()? {
                match packet {
                    Packet::Message(message) => self.take(message).await,
                    Packet::Subscribed(grants) => self.subscribed(grants).await,
                    Packet::Unsubscribed => self.shift.left(),
                    _ => {}
                }
            }
            tokio::select! {
                biased;
                () = &mut closed => return Ok(()),
                Some((interest, done)) = changes.recv() => self.change(interest, done).await?,
                true = first_stored(&mut self.debts), if !self.debts.is_empty() => self.pay()?,
                advanced = self.connection.advance() => advanced?,
            }
        }
    }

    async fn take(&mut self, message: Incoming) {
        let is_copy = message.retention == Retention::Live && self.shift.is_copy(&message);
        let is_news = !is_copy && !self.mirror.is_own(&message);
        let role = self.interest.wants(&message.topic).filter(|_| is_news);
        let bytes = message.topic.len() + message.payload.len();
        let packet_id = message.delivery.map(|delivery| delivery.packet);
        let role =
            role.filter(|role| self.load.takes(*role, &message.topic, bytes, packet_id.is_some()));
        let receipt = self.owe(packet_id, role.is_some());
        if let Some(role) = role {
            self.hand_over(message.into_input(role, receipt)).await;
            self.pace(bytes).await;
        }
    }

    /// Acknowledges all whose turn has come, and so nothing after one that could not be stored.
    fn pay(&mut self) -> Result<(), Failure> {
        let is_due = |debt: &mut Debt| debt.stored.as_ref().is_none_or(|stored| !stored.is_empty());
        while let Some(Debt { packet_id, .. }) = self.debts.pop_front_if(is_due) {
            self.connection.acknowledge(packet_id)?;
        }
        Ok(())
    }

    /// If the gateway is stopping, a message's receipt is dropped and the broker keeps it.
    async fn hand_over(&mut self, input: Input) {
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
            self.connection.subscribe(&added)?;
            self.asked.push_back((added, cause));
        }
        dropped.into_iter().try_for_each(|filter| {
            self.shift.leave(filter.clone());
            self.connection.unsubscribe(filter)
        })
    }

    fn owe(&mut self, packet_id: Option<u16>, wanted: bool) -> Receipt {
        let Some(packet_id) = packet_id else { return Receipt::UNWANTED };
        let (receipt, stored) = Receipt::awaited();
        self.debts.push_back(Debt { packet_id, stored: wanted.then_some(stored) });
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
