//! Tells a broker's copy of a message from a second message, while subscriptions change.
//!
//! New filters are subscribed to before old ones are dropped, so that nothing is missed. For that
//! moment a topic may match both, and a broker may then send its messages twice in a row.

use std::collections::VecDeque;

use bytes::Bytes;

use crate::model::Text;
use crate::mqtt::Incoming;
use crate::mqtt::interest::overlap;

#[derive(Default)]
pub(super) struct Shift {
    /// The filters that the broker has been asked to drop, and has yet to confirm.
    leaving: VecDeque<String>,
    /// The last message on one of them, unless that was a copy.
    last: Option<(Text, Bytes)>,
}

impl Shift {
    pub fn leave(&mut self, filter: String) {
        self.leaving.push_back(filter);
    }

    pub fn left(&mut self) {
        self.leaving.pop_front();
    }

    pub fn is_copy(&mut self, Incoming { topic, payload, .. }: &Incoming) -> bool {
        let last = self.last.take();
        if !self.leaving.iter().any(|filter| overlap(filter, topic)) {
            return false;
        }
        let this = Some((topic.clone(), payload.clone()));
        let is_copy = last == this;
        self.last = this.filter(|_| !is_copy);
        is_copy
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::mqtt::Retention;

    fn copies(shift: &mut Shift, topics: &str) -> Vec<bool> {
        let is_copy = |topic: &str| {
            let (topic, retention) = (topic.into(), Retention::Live);
            shift.is_copy(&Incoming {
                topic,
                payload: "1".into(),
                retention,
                response: None,
                labels: Vec::new(),
                delivery: None,
            })
        };
        topics.split(' ').map(is_copy).collect()
    }

    #[test]
    fn every_second_of_equal_messages_is_a_copy_until_the_old_filter_is_gone() {
        let mut shift = Shift::default();
        shift.leave("a/+".to_owned());
        assert_eq!(
            copies(&mut shift, "a/1 a/1 a/1 a/1 b b"),
            [false, true, false, true, false, false]
        );
        shift.left();
        assert_eq!(copies(&mut shift, "a/1 a/1"), [false, false]);
    }
}
