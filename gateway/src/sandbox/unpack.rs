//! Unpacks what a plugin hands back. Packed values take far less room than unpacked ones, so each
//! call has an allowance.

use std::sync::Arc;

use weir_expr::pack;

use super::wit::types;
use crate::model::plugin::{Fault, size};
use crate::model::{Event, Key, Map, Value, seal};

/// The most that one call may hand back, both packed and unpacked.
pub const CALL_BYTES: usize = 64 << 20;

/// The most in one packed value. The values of all the events that a rule may hold fit in it.
const VALUE_BYTES: usize = 4 << 20;

/// For the answer of one call.
#[derive(Default)]
pub struct Unpacker {
    used: usize,
}

impl Unpacker {
    pub fn value(&mut self, bytes: &[u8]) -> Result<Value, Fault> {
        let value = pack::read_value(within_limit(bytes)?)
            .map_err(|_| Fault::new("it gave a value that is not CBOR with definite lengths"))?;
        self.count(size::of_value(&value)).map(|()| value)
    }

    pub fn key(&mut self, bytes: &[u8]) -> Result<Key, Fault> {
        self.value(bytes).map(|value| Key::new(&value))
    }

    pub fn named_values(&mut self, values: types::NamedValues) -> Result<Map, Fault> {
        values.into_iter().map(|(name, bytes)| Ok((name, self.value(&bytes)?))).collect()
    }

    /// Any event, such as one that a plugin has made up for templates to read.
    pub fn event(&mut self, bytes: &[u8]) -> Result<Arc<Event>, Fault> {
        let event = pack::read_event(within_limit(bytes)?)
            .map_err(|_| Fault::new("it gave as an event what is none"))?;
        self.count(size::of_event(&event)).map(|()| Arc::new(event))
    }

    /// An event that the gateway has given out.
    pub fn cause(&mut self, bytes: &[u8]) -> Result<Arc<Event>, Fault> {
        if !seal::is_whole(bytes) {
            return Err(Fault::new(
                "it invented or changed a cause: a cause is the bytes of an event as they came",
            ));
        }
        self.event(bytes)
    }

    fn count(&mut self, bytes: usize) -> Result<(), Fault> {
        self.used += bytes;
        if self.used > CALL_BYTES { Err(too_much("call", CALL_BYTES)) } else { Ok(()) }
    }
}

fn within_limit(bytes: &[u8]) -> Result<&[u8], Fault> {
    if bytes.len() > VALUE_BYTES { Err(too_much("value", VALUE_BYTES)) } else { Ok(bytes) }
}

fn too_much(what: &str, limit: usize) -> Fault {
    Fault::new(format!("it handed over more than {} MiB in one {what}", limit >> 20))
}
