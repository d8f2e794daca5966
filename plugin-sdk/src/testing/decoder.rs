//! A decoder under test.

use weir_expr::{Time, Value, pack};

use super::Rig;
use crate::Decoder;
use crate::wit::{Message, Request, Span, StartError};

/// A decoder that has started.
pub struct Reader<D> {
    /// The decoder itself.
    pub plugin: D,
    /// Whether further messages are retained ones.
    pub retained: bool,
    rig: Rig,
}

/// What a decoder made of a message.
#[derive(Debug, Default, PartialEq)]
pub struct Decoded {
    /// Its events.
    pub events: Vec<Value>,
    /// Why it, or parts of it, were rejected.
    pub problems: Vec<String>,
    /// What the decoder wants published.
    pub requests: Vec<Request>,
}

impl Rig {
    /// Starts a decoder.
    pub fn decoder<D: Decoder>(self) -> Result<Reader<D>, StartError> {
        Ok(Reader { plugin: D::start(self.setup.clone(), &self.site)?, retained: false, rig: self })
    }
}

impl<D: Decoder> Reader<D> {
    /// Gives it a message.
    pub fn decode(&mut self, received: Time, topic: &str, payload: impl AsRef<[u8]>) -> Decoded {
        let bytes = [topic.as_bytes(), payload.as_ref()].concat();
        let topic = Span { start: 0, len: topic.len() as u32 };
        let payload = Span { start: topic.len, len: bytes.len() as u32 - topic.len };
        let message =
            Message { received: received.micros(), retained: self.retained, topic, payload };
        let unpack = |event: &Vec<u8>| pack::read_value(event).expect("a packed value");
        match self.plugin.decode(&message, &bytes, &self.rig.site) {
            Ok(decoded) => Decoded {
                events: decoded.events.iter().map(unpack).collect(),
                problems: decoded.problems,
                requests: decoded.requests,
            },
            Err(reason) => Decoded { problems: vec![reason], ..Decoded::default() },
        }
    }

    /// Saves its state, and starts it again from that.
    pub fn restart(&mut self) {
        let setup = self.rig.resumed(|cursor| self.plugin.save(cursor));
        self.plugin = D::start(setup, &self.rig.site).expect("a decoder reads what it has saved");
    }
}
