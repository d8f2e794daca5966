//! What a connected client and the broker say to each other.

use std::collections::VecDeque;
use std::num::{NonZeroU16, NonZeroU32};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use bytestring::ByteString;
use rmqtt_codec::types::{Publish, QoS};
use rmqtt_codec::v5::{
    ConnectAck, Disconnect, Packet, PublishAckReason, RetainHandling, Subscribe, SubscribeAck,
    SubscribeAckReason, SubscriptionOptions, Unsubscribe, UnsubscribeAck, UnsubscribeAckReason,
};
use tokio::sync::oneshot;
use tokio::task::yield_now;

use super::TURN;
use super::door::Caller;
use super::post::{Filters, Terms};
use super::tap::Taken;
use super::visit::Seat;
use super::wire::{Answer, Received, Socket, Wire};
use crate::model::topic;
use crate::mqtt::load::Trouble;

/// The messages of one client that may wait for the journal, and so share a write.
const MAX_OWED: usize = 64;
/// How often a client that is held back looks whether the gateway has caught up.
const GLANCE: Duration = Duration::from_millis(20);

/// An answer that waits for its turn, and maybe for the journal.
struct Debt {
    answer: Answer,
    id: NonZeroU16,
    refusal: Option<PublishAckReason>,
    stored: Option<oneshot::Receiver<()>>,
}

pub struct Client<'a, S> {
    seat: &'a Seat<'a>,
    caller: Caller<'a>,
    wire: &'a mut Wire<S>,
    window: usize,
    owed: VecDeque<Debt>,
    hold: Option<Instant>,
    /// The packets that it has sent, but for acknowledgements.
    packets: usize,
}

pub fn is_topic(topic: &str) -> bool {
    !topic.is_empty() && !topic.bytes().any(|byte| b"+#\0".contains(&byte))
}

impl<'a, S: Socket> Client<'a, S> {
    pub fn new(
        seat: &'a Seat<'a>,
        caller: Caller<'a>,
        wire: &'a mut Wire<S>,
        window: usize,
    ) -> Self {
        Self { seat, caller, wire, window, owed: VecDeque::new(), hold: None, packets: 0 }
    }

    /// Runs until the client says goodbye.
    pub async fn serve(&mut self, welcome: ConnectAck) -> Result<Disconnect> {
        self.wire.send(Packet::ConnectAck(welcome.into())).await?;
        self.seat.line.mail.notify_one();
        loop {
            let load = &self.seat.hall.load;
            self.hold = self.hold.filter(|until| load.is_behind() && Instant::now() < *until);
            let (hold, reads) = (self.hold, self.hold.is_none() && self.owed.len() < MAX_OWED);
            tokio::select! {
                received = self.wire.next(), if reads => {
                    let handled = self.handle(received?).await;
                    if !matches!(handled, Ok(None)) {
                        // What has reached the journal is still acknowledged, if the client listens.
                        let _ = self.pay_all().await;
                    }
                    if let Some(goodbye) = handled? {
                        return Ok(goodbye);
                    }
                }
                stored = first_stored(&mut self.owed), if !self.owed.is_empty() => {
                    stored?;
                    self.pay().await?;
                }
                () = self.seat.line.mail.notified() => self.deliver().await?,
                () = pause(hold), if hold.is_some() => {}
            }
        }
    }

    async fn handle(&mut self, received: Received) -> Result<Option<Disconnect>> {
        let (Seat { hall, number, line, .. }, Received { packet, is_cut, room }) =
            (self.seat, received);
        match packet {
            Packet::PublishAck(ack) => {
                hall.post().settle(*number, ack.packet_id);
                line.mail.notify_one();
                return Ok(None);
            }
            Packet::Publish(publish) => self.publish(publish, is_cut).await?,
            Packet::PublishRelease(release) => {
                let (answer, id) = (Answer::Complete, release.packet_id);
                hall.post().set_taken(*number, id, false);
                self.owed.push_back(Debt { answer, id, refusal: None, stored: None });
            }
            Packet::Subscribe(request) => self.subscribe(request).await?,
            Packet::Unsubscribe(request) => self.unsubscribe(request).await?,
            Packet::PingRequest => _ = self.wire.send(Packet::PingResponse).await?,
            Packet::Disconnect(goodbye) => return Ok(Some(goodbye)),
            _ => bail!("a packet is out of place"),
        }
        self.packets += 1;
        if room.is_some() || self.packets.is_multiple_of(TURN) {
            drop(room);
            yield_now().await;
        }
        Ok(None)
    }

    async fn publish(&mut self, mut publish: Box<Publish>, is_cut: bool) -> Result<()> {
        let Seat { hall, number, name, .. } = self.seat;
        let alias = publish.properties.as_ref().and_then(|it| it.topic_alias);
        ensure!(is_topic(&publish.topic) && alias.is_none(), "a message has no proper topic");
        publish.properties.iter_mut().for_each(|it| it.subscription_ids = Vec::new());
        let once = publish.packet_id.filter(|_| publish.qos == QoS::ExactlyOnce);
        let (mut refusal, mut taken) = (None, Taken::default());
        if !hall.door.may_publish(self.caller, &publish) {
            // Hanging up would make the client send it again for ever, ahead of what it may send.
            refusal = Some(PublishAckReason::NotAuthorized);
        } else if is_cut {
            hall.load.report(Trouble::TooLarge, name, 1);
            refusal = Some(PublishAckReason::QuotaExceeded);
        } else if self.wire.is_v5() && self.reaches_no_gateway(&publish.topic) {
            refusal = Some(PublishAckReason::NoMatchingSubscribers);
        } else if !once.is_some_and(|id| hall.post().has_taken(*number, id)) {
            taken = hall.tap.take(name, &publish).await?;
            let mut post = hall.post();
            post.forward(&publish, *number, name);
            once.into_iter().for_each(|id| post.set_taken(*number, id, true));
        }
        self.hold = taken.hold;
        let answer = if once.is_some() { Answer::Received } else { Answer::Acknowledged };
        let debt = publish.packet_id.map(|id| Debt { answer, id, refusal, stored: taken.stored });
        self.owed.extend(debt);
        Ok(())
    }

    /// Whether a topic is that of a child whose outputs would be lost here. Told so, it keeps them.
    fn reaches_no_gateway(&self, topic: &str) -> bool {
        let hall = self.seat.hall;
        let is_heard = || hall.tap.interest.borrow().is_of_child(topic);
        topic::child(topic).is_some() && !is_heard().unwrap_or_else(|| hall.post().has_taker(topic))
    }

    /// Sends the answers whose turn has come.
    async fn pay(&mut self) -> Result<()> {
        while let Some(debt) = self.owed.front() {
            if debt.stored.as_ref().is_some_and(|stored| stored.is_empty()) {
                break;
            }
            self.wire.answer(debt.answer, debt.id, debt.refusal);
            self.owed.pop_front();
        }
        self.wire.flush().await
    }

    async fn pay_all(&mut self) -> Result<()> {
        while !self.owed.is_empty() {
            first_stored(&mut self.owed).await?;
            self.pay().await?;
        }
        Ok(())
    }

    async fn deliver(&mut self) -> Result<()> {
        let Seat { hall, number, line, .. } = self.seat;
        for _ in 0..TURN {
            let next = hall.post().next(*number, self.window);
            let Some((id, publish)) = next else { return Ok(()) };
            let awaits_ack = publish.packet_id.is_some();
            let is_sent = hall.door.may_receive(self.caller, &publish.topic)
                && self.wire.send(Packet::Publish(publish.into())).await?;
            if !(is_sent && awaits_ack) {
                hall.post().settle(*number, id);
            }
        }
        line.mail.notify_one();
        tokio::task::coop::consume_budget().await;
        Ok(())
    }

    async fn subscribe(&mut self, request: Subscribe) -> Result<()> {
        let mut status = Vec::new();
        for (filter, options) in &request.topic_filters {
            let granted = self.grant(filter, options, request.id);
            status.push(granted.unwrap_or_else(|refusal| refusal));
            // Each filter may walk all retained messages.
            yield_now().await;
        }
        self.seat.hall.post().save();
        self.seat.line.mail.notify_one();
        let (packet_id, properties) = (request.packet_id, Vec::new());
        let answer = SubscribeAck { packet_id, properties, reason_string: None, status };
        self.wire.send(Packet::SubscribeAck(answer)).await.map(drop)
    }

    fn grant(
        &self,
        filter: &str,
        options: &SubscriptionOptions,
        id: Option<NonZeroU32>,
    ) -> Result<SubscribeAckReason, SubscribeAckReason> {
        let Seat { hall, number, .. } = self.seat;
        if filter.starts_with("$share/") {
            return Err(SubscribeAckReason::SharedSubscriptionNotSupported);
        }
        if !Filters::is_valid(filter) {
            return Err(SubscribeAckReason::TopicFilterInvalid);
        }
        if !hall.door.may_subscribe(self.caller, filter) {
            return Err(SubscribeAckReason::NotAuthorized);
        }
        let SubscriptionOptions { qos, no_local, retain_as_published, retain_handling } = *options;
        let terms = Terms { reliable: qos != QoS::AtMostOnce, no_local, retain_as_published, id };
        let mut post = hall.post();
        let is_new = post.subscribe(*number, filter, terms);
        match (retain_handling, is_new.ok_or(SubscribeAckReason::QuotaExceeded)?) {
            (RetainHandling::NoAtSubscribe, _) | (RetainHandling::AtSubscribeNew, false) => {}
            _ => post.replay(*number, filter, terms),
        }
        Ok(match terms.reliable {
            true => SubscribeAckReason::GrantedQos1,
            false => SubscribeAckReason::GrantedQos0,
        })
    }

    async fn unsubscribe(&mut self, request: Unsubscribe) -> Result<()> {
        let Seat { hall, number, .. } = self.seat;
        let end = |filter: &ByteString| match hall.post().unsubscribe(*number, filter) {
            true => UnsubscribeAckReason::Success,
            false => UnsubscribeAckReason::NoSubscriptionExisted,
        };
        let status = request.topic_filters.iter().map(end).collect();
        hall.post().save();
        let (packet_id, properties) = (request.packet_id, Vec::new());
        let answer = UnsubscribeAck { packet_id, properties, reason_string: None, status };
        self.wire.send(Packet::UnsubscribeAck(answer)).await.map(drop)
    }
}

/// Waits until the first answer may be sent. It may be cancelled.
async fn first_stored(owed: &mut VecDeque<Debt>) -> Result<()> {
    if let Some(Debt { stored, .. }) = owed.front_mut()
        && let Some(receipt) = stored
    {
        receipt.await.context("the gateway stops")?;
        *stored = None;
    }
    Ok(())
}

async fn pause(until: Option<Instant>) {
    let left = until.map_or(GLANCE, |until| until - Instant::now());
    tokio::time::sleep(left.min(GLANCE)).await;
}
