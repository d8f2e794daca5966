//! One input connection: it subscribes, hands messages over, and acknowledges each in its turn
//! once the journal has it.

use std::convert::Infallible;

use tokio::sync::{mpsc, oneshot};
use tracing::{error, warn};

use super::wire::{Connection, Events, Failure, Grant, Packet, Requests};
use crate::mqtt::interest::Subscription;
use crate::mqtt::{Arrival, Input, Interest, Receipt};

/// A message that the broker wants acknowledged.
struct Debt {
    packet_id: u16,
    /// None for a message that nothing wants, which still has to wait for its turn.
    stored: Option<oneshot::Receiver<()>>,
}

/// Runs until the connection fails, or `inputs` is closed and all that was taken is acknowledged.
pub(super) async fn serve(
    mut connection: Connection,
    interest: &Interest,
    inputs: &mpsc::Sender<Input>,
) -> Result<(), Failure> {
    let Connection { requests, events, terms } = &mut connection;
    // Even a session that the broker kept may be that of another configuration.
    requests.subscribe(interest.subscriptions())?;
    for filter in interest.stale_subscriptions() {
        requests.unsubscribe(filter)?;
    }

    // MQTT bounds this queue: a broker has only 65,535 packet ids.
    let (debts, owed) = mpsc::unbounded_channel();
    let reader = Reader { interest, inputs, debts, resumed: terms.resumed };
    let reading = async move {
        tokio::select! {
            biased;
            () = inputs.closed() => Ok(()),
            Err(failure) = reader.run(events) => Err(failure),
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
    interest: &'a Interest,
    inputs: &'a mpsc::Sender<Input>,
    debts: mpsc::UnboundedSender<Debt>,
    resumed: bool,
}

impl Reader<'_> {
    async fn run(self, events: &mut Events) -> Result<Infallible, Failure> {
        loop {
            let input = match events.next().await? {
                Packet::Message { topic, payload, retained, packet_id } => {
                    let topic = String::from_utf8_lossy(&topic);
                    let wanted = self.interest.wants(&topic);
                    let receipt = self.owe(packet_id, wanted);
                    wanted
                        .then(|| Input::Message(Arrival::new(&topic, &payload, retained), receipt))
                }
                Packet::Subscribed(grants) => Some(self.subscribed(grants)),
                _ => None,
            };
            if let Some(input) = input {
                // If the gateway is stopping, the receipt is dropped and the broker keeps it.
                let _ = self.inputs.send(input).await;
            }
        }
    }

    fn owe(&self, packet_id: Option<u16>, wanted: bool) -> Receipt {
        let Some(packet_id) = packet_id else { return Receipt::UNWANTED };
        let (receipt, stored) = Receipt::awaited();
        // Nothing more is acknowledged once one message could not be stored.
        let _ = self.debts.send(Debt { packet_id, stored: wanted.then_some(stored) });
        receipt
    }

    fn subscribed(&self, grants: Vec<Grant>) -> Input {
        let mut refused = Vec::new();
        for (Subscription { filter, reliable }, grant) in
            self.interest.subscriptions().into_iter().zip(grants)
        {
            match grant {
                Grant::Unreliable if reliable => {
                    warn!("the broker grants {filter} only at QoS 0, so an outage loses messages");
                }
                Grant::Reliable | Grant::Unreliable => {}
                Grant::Refused(reason) => {
                    error!(
                        "the broker refused the subscription to {filter} ({reason}): nothing \
                         there is heard. Give this client the right to it, and start it again"
                    );
                    refused.push(filter);
                }
            }
        }
        Input::Subscribed { resumed: self.resumed, refused }
    }
}
