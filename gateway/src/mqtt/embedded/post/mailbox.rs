//! What waits for one subscriber, and what it has yet to acknowledge.

use std::collections::VecDeque;
use std::num::NonZeroU16;

use rmqtt_codec::types::Publish;

use super::letter::{Delivery, Rank};

#[derive(Default)]
pub struct Mailbox {
    queue: VecDeque<Delivery>,
    /// Handed to a connection, each with its packet id.
    sent: VecDeque<(NonZeroU16, Delivery)>,
    /// How many of those went to the present connection. It gets the others again.
    current: usize,
    last_id: u16,
    weights: [usize; Rank::ALL.len()],
}

impl Mailbox {
    pub fn push(&mut self, delivery: Delivery) {
        self.weights[delivery.letter.rank as usize] += delivery.weight();
        self.queue.push_back(delivery);
    }

    pub fn weight(&self, rank: Rank) -> usize {
        self.weights[rank as usize]
    }

    /// Oldest first.
    pub fn iter(&self) -> impl Iterator<Item = &Delivery> {
        self.sent.iter().map(|(_, delivery)| delivery).chain(&self.queue)
    }

    /// The next packet, if fewer than `window` are under way. Even one at QoS 0 is to be settled.
    pub fn next(&mut self, window: usize) -> Option<(NonZeroU16, Publish)> {
        if self.current >= window {
            return None;
        }
        let is_repeat = self.current < self.sent.len();
        while self.current == self.sent.len() {
            let delivery = self.queue.pop_front()?;
            if self.queue.is_empty() {
                self.queue.shrink_to(16);
            }
            if delivery.letter.is_expired() {
                self.weights[delivery.letter.rank as usize] -= delivery.weight();
            } else {
                let id = self.free_id();
                self.sent.push_back((id, delivery));
            }
        }
        let (id, delivery) = &self.sent[self.current];
        self.current += 1;
        let packet_id = delivery.manner.reliable.then_some(*id);
        Some((*id, Publish { dup: is_repeat, packet_id, ..delivery.publish() }))
    }

    fn free_id(&mut self) -> NonZeroU16 {
        loop {
            self.last_id = self.last_id.wrapping_add(1);
            let is_free = |id: &NonZeroU16| self.sent.iter().all(|(used, _)| used != id);
            if let Some(id) = NonZeroU16::new(self.last_id).filter(is_free) {
                return id;
            }
        }
    }

    pub fn settle(&mut self, id: NonZeroU16) -> Option<Delivery> {
        let index = self.sent.iter().position(|(sent, _)| *sent == id)?;
        let (_, delivery) = self.sent.remove(index)?;
        self.current -= usize::from(index < self.current);
        self.weights[delivery.letter.rank as usize] -= delivery.weight();
        Some(delivery)
    }

    /// The connection is gone, with all that was under way.
    pub fn rewind(&mut self) {
        self.current = 0;
    }

    /// Takes out those that are picked: the oldest that wait first, and then those under way.
    pub fn take_out(&mut self, mut pick: impl FnMut(&Delivery) -> bool) -> Vec<Delivery> {
        let (mut taken, kept): (Vec<_>, Vec<_>) = self.queue.drain(..).partition(&mut pick);
        self.queue = kept.into();
        for delivery in &taken {
            self.weights[delivery.letter.rank as usize] -= delivery.weight();
        }
        let ids = Vec::from_iter(self.sent.iter().filter(|it| pick(&it.1)).map(|it| it.0));
        taken.extend(ids.into_iter().filter_map(|id| self.settle(id)));
        self.sent.shrink_to_fit();
        taken
    }
}
