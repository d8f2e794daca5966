//! Tells a message that comes again, because its acknowledgement was lost, from a new one.

use std::collections::VecDeque;

use foldhash::HashMap;
use tracing::warn;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::model::{Record, RecordId, Ticket};
use crate::mqtt::Delivery;
use crate::store::{JournalError, JournalHandle};

/// How many unacknowledged messages of an external broker are recognised. It is well short of the
/// 65,535 after which packet ids come round, since a sensor's bytes come round too.
const FROM_A_BROKER: u16 = 16_384;
/// The same for each client of the embedded broker.
const FROM_A_DEVICE: u16 = 2_048;
/// Of all senders together. Past this, the older half is forgotten.
const MOST: usize = 1 << 17;
/// How much of the journal's end a start reads, each tried if the one before has too few tickets.
const TAILS: [u64; 3] = [4 << 20, 16 << 20, 64 << 20];

/// The latest messages of each sender that the journal has.
#[derive(Default)]
pub struct Tickets {
    senders: HashMap<u32, VecDeque<Stub>>,
    len: usize,
    /// How many have ever been noted.
    noted: u64,
}

struct Stub {
    packet: u16,
    content: u32,
    serial: u64,
}

impl Tickets {
    /// Those at the end of a journal.
    pub fn of(journal: &JournalHandle) -> Self {
        let mut tickets = Self::default();
        for tail in TAILS {
            let start = RecordId(journal.end().0.saturating_sub(tail));
            tickets = Self::default();
            if let Err(error) = tickets.read(journal, start) {
                warn!("{error}; a message that is delivered again may count twice");
                break;
            }
            if start.0 == 0 || tickets.noted >= FROM_A_BROKER.into() {
                break;
            }
        }
        tickets
    }

    fn read(&mut self, journal: &JournalHandle, start: RecordId) -> Result<(), JournalError> {
        let mut reader = journal.read_after(start);
        while let Some((_, record)) = reader.next_whole()? {
            self.note(&record);
        }
        Ok(())
    }

    /// Whether its sender says that it may have come before, and it has.
    pub fn has(&self, delivery: Option<Delivery>, topic: &str, payload: &[u8]) -> bool {
        let earlier = || {
            let Ticket { sender, packet } = delivery.filter(|it| it.again)?.ticket();
            self.senders.get(&sender)?.iter().rfind(|stub| stub.packet == packet)
        };
        earlier().is_some_and(|stub| stub.content == content(topic, payload))
    }

    /// Takes note of a record that goes into the journal.
    pub fn note(&mut self, record: &Record) {
        let (Record::Message(message) | Record::Oversized { message, .. }) = record else { return };
        let Some(Ticket { sender, packet }) = message.postmark.ticket else { return };
        let reach = if sender == 0 { FROM_A_BROKER } else { FROM_A_DEVICE };
        let stubs = self.senders.entry(sender).or_default();
        // Ids are also spent on what is never journaled, so counting stubs is not enough.
        let is_far = |stub: &Stub| {
            packet.wrapping_sub(stub.packet).cast_signed().unsigned_abs() > FROM_A_BROKER
        };
        while stubs.len() >= reach.into() || stubs.front().is_some_and(is_far) {
            stubs.pop_front();
            self.len -= 1;
        }
        let content = content(&message.topic, &message.payload);
        stubs.push_back(Stub { packet, content, serial: self.noted });
        (self.len, self.noted) = (self.len + 1, self.noted + 1);
        if self.len > MOST {
            self.forget_before(self.noted - MOST as u64 / 2);
        }
    }

    fn forget_before(&mut self, serial: u64) {
        self.senders.retain(|_, stubs| {
            stubs.retain(|stub| stub.serial >= serial);
            stubs.shrink_to_fit();
            !stubs.is_empty()
        });
        self.len = self.senders.values().map(VecDeque::len).sum();
    }
}

fn content(topic: &str, payload: &[u8]) -> u32 {
    xxh3_64_with_seed(payload, xxh3_64(topic.as_bytes())) as u32
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Message, Postmark, Time};
    use crate::store::Journal;

    fn sent(sender: u32, packet: u16, payload: &str) -> Record {
        let postmark = Postmark { ticket: Some(Ticket { sender, packet }), ..Postmark::default() };
        let (topic, payload) = ("door".into(), payload.to_owned().into());
        let received = Time::from_secs(0);
        Record::Message(Message { received, topic, payload, retained: false, postmark })
    }

    fn knows(tickets: &Tickets, sender: u64, packet: u16, payload: &str) -> bool {
        tickets.has(Some(Delivery { sender, packet, again: true }), "door", payload.as_bytes())
    }

    #[test]
    fn only_the_same_bytes_under_the_same_ticket_and_flagged_are_a_redelivery() {
        let mut tickets = Tickets::default();
        tickets.note(&sent(7, 1, "open"));
        assert!(knows(&tickets, 7, 1, "open"));
        assert!(!knows(&tickets, 8, 1, "open") && !knows(&tickets, 7, 2, "open"));
        assert!(!tickets.has(
            Some(Delivery { sender: 7, packet: 1, again: false }),
            "door",
            b"open"
        ));
        tickets.note(&sent(7, 1, "shut"));
        assert!(!knows(&tickets, 7, 1, "open"));
    }

    #[test]
    fn an_id_that_has_come_round_is_new_however_few_were_journaled_meanwhile() {
        let mut tickets = Tickets::default();
        (5..u16::MAX).step_by(1_000).for_each(|packet| tickets.note(&sent(0, packet, "open")));
        tickets.note(&sent(0, 4, "open"));
        assert!(!knows(&tickets, 0, 5, "open"));
        assert!(knows(&tickets, 0, 65_005, "open"));
    }

    #[test]
    fn a_chatty_device_pushes_out_no_other_and_ever_new_ones_take_bounded_room() {
        let mut tickets = Tickets::default();
        tickets.note(&sent(1, 1, "open"));
        (0..2 * MOST).for_each(|count| tickets.note(&sent(2, count as u16, "")));
        assert!(knows(&tickets, 1, 1, "open"));
        (3..2 * MOST as u32).for_each(|sender| tickets.note(&sent(sender, 1, "")));
        assert!(tickets.senders.len() <= MOST && knows(&tickets, 2 * MOST as u64 - 1, 1, ""));
    }

    #[test]
    fn a_start_finds_those_of_large_messages_in_earlier_segments() {
        let folder = tempfile::tempdir().unwrap();
        let mut journal = Journal::open(folder.path(), RecordId::default()).unwrap();
        let large = "x".repeat(1 << 20);
        for packet in 1..=20 {
            journal.append(&sent(0, packet, &large)).unwrap();
            journal.flush().unwrap();
        }
        let tickets = Tickets::of(journal.handle());
        assert!((1..=20).all(|packet| knows(&tickets, 0, packet, &large)));
    }
}
