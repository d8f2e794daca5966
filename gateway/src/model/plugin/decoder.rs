//! The trait through which decoders are called.

use bytes::Bytes;

use super::{Condition, Fault, SavedState, StartError};
use crate::model::{Message, Text, Value};

/// Starts one decoder in an instance of its own, afresh or from saved state.
pub type DecoderStarter =
    Box<dyn Fn(Option<&SavedState>) -> Result<Box<dyn Decoding>, StartError> + Send>;

/// A running decoder.
pub trait Decoding: Send {
    /// What a message holds.
    fn decode(&mut self, message: &Message) -> Result<Decoded, Fault>;

    /// Gives it a message that an earlier instance has decoded, to bring its state up to date.
    fn repeat(&mut self, message: &Message) -> Result<(), Fault>;

    /// That of its instance.
    fn condition(&self) -> Condition {
        Condition::Sound
    }

    /// Its state.
    fn save(&mut self) -> Result<SavedState, Fault>;
}

/// What one message holds.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Decoded {
    /// Each in the form of an input event, and not yet checked.
    pub events: Vec<Value>,
    /// Why the message, or parts of it, are rejected.
    pub problems: Vec<String>,
    /// What the decoder wants published.
    pub requests: Vec<Request>,
}

/// A message that a decoder wants published, such as a request for a rebirth.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Request {
    /// A topic that MQTT allows, and that is otherwise the plugin's choice.
    pub topic: Text,
    /// The payload.
    pub payload: Bytes,
}

impl Decoded {
    /// Of a message that is rejected whole.
    pub fn rejected(reason: String) -> Self {
        Self { problems: vec![reason], ..Self::default() }
    }
}
