//! The `sparkplug` decoder: Sparkplug B, whose data can be read only by the births before it.
//! `docs/plugins/decoders.md` is its manual.

mod catalogue;
mod node;
mod nodes;
mod proto;
#[cfg(test)]
mod tests;
mod topic;
mod value;

use prost::Message as _;
use weir_sdk::wit::{Chunk, Decoded, Level, Message, Setup, StartError};
use weir_sdk::{
    Decoder, Duration, Host, Readings, SettingKeys, Settings, Time, Vocabulary, export_decoder,
};

use crate::catalogue::Pass;
use crate::node::Node;
use crate::nodes::Nodes;
use crate::proto::{Metric, Payload, Wire};
use crate::topic::{Topic, Verb};

/// A birth is a node's largest message, and every host gets it, so it is not asked for often.
const REBIRTH_EVERY: Duration = Duration::from_secs(60);

/// Long enough for the nodes of a clustered broker to catch up with each other.
const REORDER: Duration = Duration::from_secs(2);

/// After an outage every node has a gap. One message deals with this many, and later ones go on.
const GAPS_A_MESSAGE: usize = 8;

/// The `uuid` of a payload whose body is the real one, compressed.
const COMPRESSED: &str = "SPBV1.0_COMPRESSED";

struct Sparkplug {
    plan: Plan,
    nodes: Nodes,
}

/// The settings.
struct Plan {
    vocabulary: Vocabulary,
    /// How often a node may be asked for a rebirth, if at all.
    rebirth: Option<Duration>,
    reorder: Duration,
    keeps_historical: bool,
    /// How many nodes, devices and metrics may be remembered.
    most: usize,
}

impl Decoder for Sparkplug {
    const SETTINGS: SettingKeys = &[
        ("rebirth", "whether it may ask a node for a rebirth (false)"),
        ("rebirth_every", "the least time between two such requests (1m)"),
        ("reorder", "how long a gap in seq may take to fill (2s)"),
        ("historical", "what to do with stored values: keep or drop (keep)"),
        ("types", "the event type of a name"),
        ("units", "the unit of a name"),
    ];

    fn start(setup: Setup, _: &dyn Host) -> Result<Self, StartError> {
        let settings = Settings::new(&setup, Self::SETTINGS)?;
        let every = settings.span("rebirth_every")?.unwrap_or(REBIRTH_EVERY);
        let historical = settings.choice("historical", &[("keep", true), ("drop", false)])?;
        let plan = Plan {
            vocabulary: Vocabulary::new(&settings)?,
            rebirth: settings.optional("rebirth")?.unwrap_or(false).then_some(every),
            reorder: settings.optional("reorder")?.unwrap_or(REORDER),
            keeps_historical: historical.unwrap_or(true),
            most: setup.limits.keys as usize,
        };
        let nodes = match &setup.saved {
            Some(chunks) => Nodes::restore(&chunks.concat()).ok_or(StartError::UnreadableState)?,
            None => Nodes::default(),
        };
        Ok(Self { plan, nodes })
    }

    fn decode(
        &mut self,
        message: &Message,
        bytes: &[u8],
        host: &dyn Host,
    ) -> Result<Decoded, String> {
        let (topic, bytes) =
            (String::from_utf8_lossy(message.topic.of(bytes)), message.payload.of(bytes));
        let Some(topic) = Topic::parse(&topic)?.filter(|_| !bytes.is_empty()) else {
            return Ok(Readings::new(&self.plan.vocabulary, None).finish());
        };
        let mut turn = Turn {
            plan: &self.plan,
            now: Time::from_micros(message.received),
            live: !message.retained,
            readings: Readings::new(&self.plan.vocabulary, Some(topic.source(topic.device).into())),
        };
        let mut node = self.nodes.take(&topic.commands);
        turn.message(&mut node, &topic, bytes);
        self.nodes.put(topic.commands, node);
        for _ in 0..GAPS_A_MESSAGE {
            let Some(name) = self.nodes.overdue(turn.now).filter(|_| turn.live) else { break };
            let mut node = self.nodes.take(&name);
            let (lost, shown) = (node.close_gap(), name.replacen("/NCMD/", "/", 1));
            host.log(Level::Warn, &format!("{shown}: {lost} of its messages never came"));
            // One of them may have been a birth.
            node.session = None;
            turn.ask_for_rebirth(&mut node, &name);
            self.nodes.put(name, node);
        }
        if self.nodes.shrink_to(self.plan.most) > 0 {
            host.log(
                Level::Warn,
                "it has forgotten the births of its quietest nodes (limits.keys)",
            );
        }
        Ok(turn.readings.finish())
    }

    fn save(&self, _: u64) -> Chunk {
        Chunk { bytes: self.nodes.save(), next: None }
    }
}

/// The work on one message.
struct Turn<'a> {
    plan: &'a Plan,
    now: Time,
    /// Retained messages come in any order, and say nothing of what has been missed.
    live: bool,
    readings: Readings<'a>,
}

impl Turn<'_> {
    fn message(&mut self, node: &mut Node, topic: &Topic, bytes: &[u8]) {
        match (topic.verb, topic.device) {
            (Verb::Birth, "") if self.live => node.begin_again(),
            (Verb::Birth, device) => _ = node.take(device),
            _ => {}
        }
        let payload = match Payload::decode(bytes) {
            Ok(payload) if payload.uuid.as_deref() != Some(COMPRESSED) => payload,
            Ok(_) => {
                return self.readings.problem("it is compressed; turn that off at the node".into());
            }
            Err(error) => return self.readings.problem(format!("not Sparkplug B: {error}")),
        };
        match (topic.verb, topic.device) {
            (Verb::Death, "") => return self.death(node, topic, &payload),
            (Verb::Birth, "") => node.session = session(&payload),
            // It has come back, and the birth was missed.
            _ if node.dead && self.live && topic.verb != Verb::Death => {
                node.session = None;
                self.readings.availability(&topic.source(""), true);
                self.ask_for_rebirth(node, &topic.commands);
            }
            _ => {}
        }
        node.dead &= topic.verb == Verb::Death || (topic.verb == Verb::Data && !self.live);
        if let Some(seq) = payload.seq.filter(|_| self.live) {
            let may_ask =
                node.asked.zip(self.plan.rebirth).map(|(asked, every)| asked.min(self.now) + every);
            node.count(seq as u8, may_ask.unwrap_or(Time::MIN).max(self.now + self.plan.reorder));
        }
        let mut catalogue = node.take(topic.device).unwrap_or_default();
        if topic.verb != Verb::Data {
            self.readings.availability(&topic.source(topic.device), topic.verb == Verb::Birth);
        }
        if topic.verb == Verb::Death {
            return;
        }
        let pass = Pass {
            catalogue: &mut catalogue,
            readings: &mut self.readings,
            payload: &payload,
            room: (topic.verb == Verb::Birth).then(|| node.room(self.plan.most)),
            keeps_historical: self.plan.keeps_historical,
            met: 0,
            puzzled: false,
        };
        if pass.run() {
            self.ask_for_rebirth(node, &topic.commands);
        }
        node.put(topic.device, catalogue, self.plan.most);
    }

    /// The will of an earlier connection may come after the birth of the next.
    fn death(&mut self, node: &mut Node, topic: &Topic, payload: &Payload) {
        let is_stale = node.session.zip(session(payload)).is_some_and(|(born, died)| born != died);
        if !is_stale && !node.dead {
            self.readings.availability(&topic.source(""), false);
            for device in node.die() {
                self.readings.availability(&topic.source(&device), false);
            }
        }
    }

    fn ask_for_rebirth(&mut self, node: &mut Node, commands: &str) {
        let Some(every) = self.plan.rebirth.filter(|_| self.live) else { return };
        if node.asked.is_some_and(|asked| (self.now - asked).abs() < every) {
            return;
        }
        node.asked = Some(self.now);
        let rebirth = Metric {
            name: "Node Control/Rebirth".to_owned(),
            datatype: value::BOOLEAN,
            value: Some(Wire::Boolean(true)),
            ..Metric::default()
        };
        let timestamp = u64::try_from(self.now.micros() / 1_000).ok();
        let payload =
            Payload { timestamp, metrics: vec![rebirth.encode_to_vec()], ..Payload::default() };
        self.readings.request(commands.to_owned(), payload.encode_to_vec());
    }
}

/// The `bdSeq` of a node's birth or death.
fn session(payload: &Payload) -> Option<u64> {
    let mut metrics = payload.metrics.iter().filter_map(|bytes| Metric::decode(&bytes[..]).ok());
    match metrics.find(|metric| metric.name == "bdSeq")?.value? {
        Wire::Int(number) => Some(number.into()),
        Wire::Long(number) => Some(number),
        _ => None,
    }
}

export_decoder!(Sparkplug);
