//! Keeps a decoder's fault from costing more than the message that caused it.

use std::collections::BTreeMap;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::{
    Condition, Decoded, DecoderStarter, Decoding, Fault, Past, Rebuildable, Repeatable, SavedState,
    StartError,
};
use crate::model::{Duration, Message, Text, Time};

/// A fault may take seconds. So after this many in a row on one topic, that topic is turned away
/// for a while, and the other devices of the source are not.
const FAULTS_IN_A_ROW: u32 = 3;
const REST: Duration = Duration::from_secs(60);

/// For how many topics faults are counted.
const MOST_SUSPECTS: usize = 1_000;

impl Repeatable for dyn Decoding {
    type Step = Message;

    fn take_again(&mut self, message: &Message) -> Result<(), Fault> {
        self.repeat(message)
    }

    fn instance(&self) -> Condition {
        self.condition()
    }

    fn state(&mut self) -> Result<SavedState, Fault> {
        self.save()
    }
}

/// A running decoder that can be put back.
pub struct GuardedDecoder {
    plugin: Rebuildable<dyn Decoding>,
    /// The topics whose latest messages were faults: how many, and when the last arrived.
    suspects: BTreeMap<Text, (u32, Time)>,
    /// It has its state from another instance, and has yet to decode a message with that.
    is_heir: bool,
}

/// All that a decoder knows.
#[derive(Serialize, Deserialize)]
pub struct SavedDecoder {
    past: Option<Past<Message>>,
    suspects: BTreeMap<Text, (u32, Time)>,
    is_heir: bool,
}

impl GuardedDecoder {
    /// Starts a decoder that has seen nothing.
    pub fn start(starter: DecoderStarter) -> Result<Self, StartError> {
        Ok(Self { plugin: Rebuildable::start(starter)?, suspects: BTreeMap::new(), is_heir: false })
    }

    /// What a message holds. If the plugin fails, that is the one problem of the message, and the
    /// plugin is as if it had never had it.
    pub fn decode(&mut self, message: &Message) -> Decoded {
        let suspect = self.suspects.get(&message.topic).copied();
        let (faults, last) = suspect.unwrap_or((0, message.received));
        if faults >= FAULTS_IN_A_ROW && (message.received - last).abs() < REST {
            return Decoded::rejected(format!(
                "the decoder failed {faults} times in a row on this topic, and is spared it for {REST}"
            ));
        }
        match self.plugin.call(|running| running.decode(message)) {
            Ok(mut decoded) => {
                self.suspects.remove(&message.topic);
                self.is_heir = false;
                if let Err(fault) = self.remember(message) {
                    decoded.problems.push(format!(
                        "the decoder failed to save its state, which a further fault would cost: {fault}"
                    ));
                }
                decoded
            }
            Err(fault) => {
                if suspect.is_none() && self.suspects.len() >= MOST_SUSPECTS {
                    self.suspects.pop_first();
                }
                self.suspects
                    .insert(message.topic.clone(), (faults.saturating_add(1), message.received));
                // An unrelated plugin under the old name may have misread what it was left.
                let is_misled = self.is_heir && faults.saturating_add(1) == FAULTS_IN_A_ROW;
                let is_lost = is_misled || self.plugin.is_lost();
                if is_misled {
                    self.plugin.forget();
                    self.suspects.clear();
                    self.is_heir = false;
                }
                let loss = if is_lost { "; it starts again, knowing nothing" } else { "" };
                Decoded::rejected(format!("the decoder failed: {fault}{loss}"))
            }
        }
    }

    /// Its plugin's state.
    pub fn save(&mut self) -> Result<SavedState, Fault> {
        self.plugin.call(|running| running.save())
    }

    /// Goes on from a plugin's state. If the plugin cannot read that, nothing changes.
    pub fn restore(&mut self, saved: SavedState) -> Result<(), StartError> {
        self.plugin.adopt(saved)
    }

    /// Takes over the state of its predecessor, and says whether it could.
    pub fn succeed(&mut self, old: &mut Self) -> bool {
        self.is_heir = old.save().is_ok_and(|saved| self.restore(saved).is_ok());
        self.is_heir
    }

    /// A copy of all that it knows, for which the plugin is not called.
    pub fn snapshot(&self) -> SavedDecoder {
        let (past, suspects) = (self.plugin.past().cloned(), self.suspects.clone());
        SavedDecoder { past, suspects, is_heir: self.is_heir }
    }

    /// Goes on from such a copy, and says whether the plugin could.
    pub fn resume(&mut self, SavedDecoder { past, suspects, is_heir }: SavedDecoder) -> bool {
        (self.suspects, self.is_heir) = (suspects, is_heir);
        past.is_some_and(|past| self.plugin.resume(past))
    }

    /// Logs a message, and saves if it is time to.
    fn remember(&mut self, message: &Message) -> Result<(), Fault> {
        // A copy, since the payload may be a part of a far larger buffer.
        let copy = Message { payload: Bytes::copy_from_slice(&message.payload), ..message.clone() };
        self.plugin.log(copy, size_of::<Message>() + message.topic.len() + message.payload.len());
        self.plugin.tidy()
    }
}
