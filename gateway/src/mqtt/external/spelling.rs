//! Learns which characters a broker hangs up on in a topic, and writes those as in a URL.
//!
//! MQTT allows spaces and dots. NATS takes no space, and before 2.10 no dot, and cannot say so. One
//! such output would hold up every alert for ever.

use std::borrow::Cow;
use std::sync::Arc;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

use tracing::warn;

use crate::mqtt::Publication;

/// In the order in which they are blamed.
const DOUBTFUL: [(char, &str); 2] = [(' ', "%20"), ('.', "%2E")];

/// So many connections in a row must end over a packet before it is blamed.
pub(super) const STRIKES: u8 = 3;

/// What is known of each doubtful character. Copies share the strikes.
#[derive(Clone, Default)]
pub(super) struct Spelling {
    strikes: Arc<[AtomicU8; DOUBTFUL.len()]>,
    /// On this connection. The next may be to another broker.
    taken: [bool; DOUBTFUL.len()],
}

impl Spelling {
    /// The message without the characters that the broker refuses.
    pub fn spell<'a>(&self, message: &'a Publication) -> Cow<'a, Publication> {
        let mut message = Cow::Borrowed(message);
        for ((char, escape), strikes) in DOUBTFUL.into_iter().zip(&*self.strikes) {
            if strikes.load(Relaxed) >= STRIKES && message.topic.contains(char) {
                message.to_mut().topic = message.topic.replace(char, escape);
            }
        }
        message
    }

    /// Whether a topic has a character that this connection has yet to take.
    pub fn doubts(&self, topic: &str) -> bool {
        self.doubtful_in(topic).next().is_some()
    }

    /// The broker has answered a message on this topic.
    pub fn acquit(&mut self, topic: &str) {
        for index in Vec::from_iter(self.doubtful_in(topic)) {
            self.taken[index] = true;
            self.strikes[index].store(0, Relaxed);
        }
    }

    /// The broker has hung up on a message on this topic, with no other on its way.
    pub fn blame(&self, topic: &str) {
        if let Some(index) = self.doubtful_in(topic).next()
            && self.strikes[index].fetch_add(1, Relaxed) + 1 == STRIKES
        {
            let (char, escape) = DOUBTFUL[index];
            warn!("the broker hangs up on a topic with {char:?}, so that is now written {escape}");
        }
    }

    fn doubtful_in(&self, topic: &str) -> impl Iterator<Item = usize> {
        (0..DOUBTFUL.len()).filter(|&index| !self.taken[index] && topic.contains(DOUBTFUL[index].0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spelt(spelling: &Spelling) -> String {
        let message = Publication { topic: "a b/c.d".to_owned(), ..Publication::default() };
        spelling.spell(&message).topic.clone()
    }

    #[test]
    fn only_a_character_that_ends_three_connections_in_a_row_is_escaped() {
        let spelling = Spelling::default();
        let hang_up = |times| (0..times).for_each(|_| spelling.blame(&spelt(&spelling)));
        hang_up(2);
        spelling.clone().acquit("a b");
        hang_up(2);
        assert_eq!(spelt(&spelling), "a b/c.d");
        hang_up(1);
        assert_eq!(spelt(&spelling), "a%20b/c.d");
        hang_up(3);
        assert_eq!(spelt(&spelling), "a%20b/c%2Ed");
    }
}
