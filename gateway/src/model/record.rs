//! Records: all that the pipeline ever learns of the world, and all that the journal holds.

use std::collections::BTreeMap;
use std::fmt;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};

use super::{Text, Time};

/// The largest payload that is read. A larger one is rejected.
pub const MAX_MESSAGE: usize = 1 << 20;

/// Where the journal has a record. Later records have greater ids.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct RecordId(pub u64);

/// One step of the pipeline. The same records always give the same outputs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Record {
    /// A message arrived.
    Message(Message),
    /// A message of more than [`MAX_MESSAGE`] bytes arrived. Its payload holds only the first few.
    Oversized {
        /// The message, cut short.
        message: Message,
        /// How long its payload was.
        len: u64,
    },
    /// The clock reached this time.
    Clock(Time),
    /// Another configuration came into force.
    Configure {
        /// The clock at that moment.
        at: Time,
        /// The configuration.
        revision: Revision,
    },
}

/// An MQTT message as it arrived.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Message {
    /// The gateway's clock when it arrived.
    pub received: Time,
    /// Its topic. Empty for an event that a replay read from a file.
    pub topic: Text,
    /// Its payload.
    pub payload: Bytes,
    /// The broker sent it from its store of retained messages, on subscribing.
    pub retained: bool,
}

/// A configuration, whole enough to be run again after its files have changed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Revision {
    /// The gateway's name, which flags and variables can set too.
    pub gateway: Text,
    /// Its files.
    pub documents: Vec<Document>,
    /// The component of each plugin that it uses.
    pub plugins: BTreeMap<Text, Digest>,
}

/// The text of one configuration file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Document {
    /// Its path, as the user gave it.
    pub name: String,
    /// Its content.
    pub text: String,
}

/// The SHA-256 of a component, by which it is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Digest([u8; 32]);

impl Digest {
    /// The digest of these bytes.
    pub fn of(bytes: &[u8]) -> Self {
        Self(Sha256::digest(bytes).into())
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}
