//! Keeps a decoder's fault from costing more than the message that caused it.
//!
//! A trap spoils an instance. So the last saved state is kept with the messages since, and from
//! those a new instance is built that stands where the old one did.

use std::collections::BTreeMap;

use bytes::Bytes;

use super::{Decoded, DecoderStarter, Decoding, Fault, SavedState, StartError};
use crate::model::{Duration, Message, Text, Time};

/// The state is saved again when the messages since take this many times its size.
const LOG_PER_STATE: usize = 4;

/// Below this many bytes of messages, saving is not worth a call.
const LEAST_LOG: usize = 16 << 10;

/// A fault may take seconds. So after this many in a row on one topic, that topic is turned away
/// for a while, and the other devices of the source are not.
const FAULTS_IN_A_ROW: u32 = 3;
const REST: Duration = Duration::from_secs(60);

/// For how many topics faults are counted.
const MOST_SUSPECTS: usize = 1_000;

/// A running decoder that can be put back.
pub struct GuardedDecoder {
    starter: DecoderStarter,
    /// None from a fault until it is needed again.
    running: Option<Box<dyn Decoding>>,
    saved: Option<SavedState>,
    /// The messages since. None if saving has failed, so that the next fault costs the whole state.
    log: Option<Vec<Message>>,
    /// The bytes that may still be logged before the next save.
    log_room: usize,
    /// The topics whose latest messages were faults: how many, and when the last arrived.
    suspects: BTreeMap<Text, (u32, Time)>,
}

impl GuardedDecoder {
    /// Starts a decoder that has seen nothing.
    pub fn start(starter: DecoderStarter) -> Result<Self, StartError> {
        Ok(Self {
            running: Some(starter(None)?),
            starter,
            saved: None,
            log: Some(Vec::new()),
            log_room: LEAST_LOG,
            suspects: BTreeMap::new(),
        })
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
        match self.with_running(|running| running.decode(message)) {
            Ok(mut decoded) => {
                self.suspects.remove(&message.topic);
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
                self.suspects.insert(message.topic.clone(), (faults + 1, message.received));
                let loss =
                    if self.log.is_none() { "; it starts again, knowing nothing" } else { "" };
                Decoded::rejected(format!("the decoder failed: {fault}{loss}"))
            }
        }
    }

    /// Its state, for a checkpoint.
    pub fn save(&mut self) -> Result<SavedState, Fault> {
        self.with_running(|running| running.save())
    }

    /// Goes on from a saved state. If the plugin cannot read that, nothing changes.
    pub fn restore(&mut self, saved: SavedState) -> Result<(), StartError> {
        self.running = Some((self.starter)(Some(&saved))?);
        self.rest_on(Some(saved));
        Ok(())
    }

    /// Takes over the state of its predecessor, and says whether it could.
    pub fn succeed(&mut self, old: &mut Self) -> bool {
        old.save().is_ok_and(|saved| self.restore(saved).is_ok())
    }

    /// Logs a message, and saves if it is time to. A plugin that fails at that is put back and is
    /// not asked again, since the log would otherwise grow without end.
    fn remember(&mut self, message: &Message) -> Result<(), Fault> {
        let Some(log) = &mut self.log else { return Ok(()) };
        // A copy, since the payload may be a part of a far larger buffer.
        log.push(Message { payload: Bytes::copy_from_slice(&message.payload), ..message.clone() });
        let size = size_of::<Message>() + message.topic.len() + message.payload.len();
        self.log_room = self.log_room.saturating_sub(size);
        if self.log_room == 0 {
            let saved = self.save().inspect_err(|_| {
                self.running = self.rebuild().ok();
                (self.saved, self.log) = (None, None);
            })?;
            self.rest_on(Some(saved));
        }
        Ok(())
    }

    fn rest_on(&mut self, saved: Option<SavedState>) {
        let size: usize = saved.iter().flatten().map(Vec::len).sum();
        self.log_room = LEAST_LOG.max(LOG_PER_STATE * size);
        (self.saved, self.log) = (saved, Some(Vec::new()));
    }

    fn with_running<T>(
        &mut self,
        call: impl FnOnce(&mut dyn Decoding) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        if self.running.is_none() && self.log.is_none() {
            self.rest_on(None);
        }
        let rebuilt = self.running.take().map_or_else(|| self.rebuild(), Ok);
        // What could not be built now never can, and must not cost every later message.
        let mut running = rebuilt.inspect_err(|_| (self.saved, self.log) = (None, None))?;
        let result = call(&mut *running)?;
        self.running = Some(running);
        Ok(result)
    }

    fn rebuild(&self) -> Result<Box<dyn Decoding>, Fault> {
        let mut running =
            (self.starter)(self.saved.as_ref()).map_err(|error| Fault(error.to_string()))?;
        self.log.iter().flatten().try_for_each(|message| running.repeat(message))?;
        Ok(running)
    }
}
