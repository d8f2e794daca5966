//! A decoder, as a source calls it, on a decoder plugin.

use wasmtime::component::ResourceAny;

use super::instance::Instance;
use super::unpack::Unpacker;
use super::wit::{self, decoder, types};
use super::{Plugin, Setup};
use crate::model::plugin::{Condition, Decoded, Decoding, Fault, Request, SavedState, StartError};
use crate::model::{Message, Printable, Text};

/// The most that one message may become. The largest message has room for about half as many events.
const MOST_BYTES: usize = 16 << 20;
const MOST_EVENTS: usize = 100_000;
const MOST_REQUESTS: usize = 16;

/// How many of its problems are passed on, and how much of each.
const MOST_PROBLEMS: usize = 16;
const PROBLEM_CHARS: usize = 1_000;

pub struct Decoder {
    /// As in `sources.plant`.
    name: Text,
    instance: Instance,
    plugin: decoder::Guest,
    decoder: ResourceAny,
}

impl Decoder {
    pub fn start(
        component: &Plugin,
        exports: &decoder::GuestIndices,
        setup: &Setup,
        saved: Option<&SavedState>,
    ) -> Result<Self, StartError> {
        let mut instance = Instance::new(component, setup);
        let plugin = instance.call(|store| {
            let made = component.pre.instantiate(&mut *store)?;
            exports.load(store, &made)
        })?;
        let decoder = instance.start(saved, |store| {
            plugin.decoder().call_start(store, &wit::setup(setup, saved))
        })??;
        Ok(Self { name: setup.title(), instance, plugin, decoder })
    }

    fn call(
        &mut self,
        message: &Message,
        repeated: bool,
    ) -> Result<Result<decoder::Decoded, String>, Fault> {
        if self.instance.needs_moment {
            self.instance.host().moment.receive(message);
        }
        let bytes = [message.topic.as_bytes(), &message.payload].concat();
        let topic = types::Span { start: 0, len: message.topic.len() as u32 };
        let message = decoder::Message {
            received: message.received.micros(),
            retained: message.retained,
            topic,
            payload: types::Span { start: topic.len, len: message.payload.len() as u32 },
        };
        let answers = self.instance.attempt(repeated, |store| {
            let usual = store.hostcall_fuel();
            store.set_hostcall_fuel(MOST_BYTES);
            let decoder = self.plugin.decoder();
            let answers =
                decoder.call_decode(&mut *store, self.decoder, &[message], &bytes, &Vec::new());
            store.set_hostcall_fuel(usual);
            answers
        })?;
        let [answer] =
            answers.try_into().or(Err(Fault::new("it did not give one answer to one message")))?;
        Ok(answer)
    }

    /// A rejection has no room for what the plugin's author needs, so that goes to the log.
    fn tell(&self, fault: &Fault, message: &Message) {
        let hex = data_encoding::HEXLOWER.encode(&message.payload);
        let (topic, received) = (&message.topic, message.received);
        let input = serde_json::json!({ "received": received, "topic": topic, "payload_hex": hex });
        let (name, cause, trace) = (&self.name, Printable(&fault.cause), fault.trace_lines());
        let input = Fault::replay_line(&input.to_string());
        tracing::warn!("{name}: the decoder failed: {cause}{trace}{input}");
    }
}

impl Decoding for Decoder {
    fn decode(&mut self, message: &Message) -> Result<Decoded, Fault> {
        let problem = |text: &String| text.chars().take(PROBLEM_CHARS).collect();
        let decoded = match self.call(message, false).inspect_err(|it| self.tell(it, message))? {
            Ok(decoded) => decoded,
            Err(reason) => return Ok(Decoded::rejected(problem(&reason))),
        };
        if decoded.events.len() > MOST_EVENTS || decoded.requests.len() > MOST_REQUESTS {
            return Err(Fault::new(format!(
                "it made more than {MOST_EVENTS} events or {MOST_REQUESTS} requests of one message"
            )));
        }
        let unpack = &mut Unpacker::default();
        Ok(Decoded {
            events: decoded
                .events
                .iter()
                .map(|bytes| unpack.value(bytes))
                .collect::<Result<_, _>>()?,
            problems: decoded.problems.iter().take(MOST_PROBLEMS).map(problem).collect(),
            requests: decoded.requests.into_iter().map(request).collect::<Result<_, _>>()?,
        })
    }

    fn repeat(&mut self, message: &Message) -> Result<(), Fault> {
        self.call(message, true).map(drop)
    }

    fn condition(&self) -> Condition {
        self.instance.condition()
    }

    fn save(&mut self) -> Result<SavedState, Fault> {
        self.instance
            .save(|store, cursor| self.plugin.decoder().call_save(store, self.decoder, cursor))
    }
}

/// A broker hangs up on a client that publishes on a topic that is none.
fn request(decoder::Request { topic, payload }: decoder::Request) -> Result<Request, Fault> {
    let fits = (1..=usize::from(u16::MAX)).contains(&topic.len())
        && payload.len() <= crate::model::MAX_MESSAGE;
    if !fits || topic.contains(|c: char| c.is_control() || c == '+' || c == '#') {
        return Err(Fault::new("it made a request that cannot be published"));
    }
    Ok(Request { topic: topic.into(), payload: payload.into() })
}
