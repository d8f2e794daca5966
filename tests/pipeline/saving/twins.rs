//! Two pipelines that get the same records, of which one is stopped and restored.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use proptest::prelude::Rng as _;
use proptest::test_runner::{RngAlgorithm, TestRng};
use serde_json::{Value as Json, json};
use weir::config::Config;
use weir::model::{Digest, Document, Message, Output, Record, RecordId, Text, WarmUp};
use weir::pipeline::{Pipeline, Program, Saved, Warming};
use weir::sandbox::Plugin;

use crate::decoders::{BIRTH, DATA};
use crate::loading::load;
use crate::story::time;

pub const SITE: &str = include_str!("site.toml");

pub type Plugins = BTreeMap<Text, (Digest, Plugin)>;

pub static PLUGINS: LazyLock<Plugins> = LazyLock::new(|| {
    let unruly = ("unruly", &include_bytes!("../../fixtures/unruly.wasm")[..]);
    let all = weir_plugins::STANDARD.iter().copied().chain([unruly]);
    all.map(|(name, bytes)| (name.into(), (Digest::of(bytes), load(bytes)))).collect()
});

pub fn config(text: &str) -> Config {
    let name = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/fixtures/weir.toml").to_owned();
    Config::parse(&[Document { name, text: text.to_owned() }]).unwrap()
}

pub fn program(text: &str) -> Program {
    Program::start(config(text), &PLUGINS).unwrap()
}

pub fn bytes_of(saved: &Saved) -> Vec<u8> {
    let mut bytes = Vec::new();
    saved.write_to(&mut bytes).unwrap();
    bytes
}

pub fn message(at: f64, topic: &str, payload: impl Into<Vec<u8>>) -> Message {
    let (topic, payload) = (topic.into(), payload.into().into());
    Message { received: time(at), topic, payload, retained: false, postmark: Default::default() }
}

pub fn event(at: f64, fields: Json) -> Record {
    Record::Message(message(at, "weir/main/in/test", fields.to_string()))
}

pub fn warming(rehearsed: Program, warm_up: &WarmUp, records: &[Record]) -> Warming {
    let mut warming = Warming::new(rehearsed, warm_up);
    let recent = (1..).map(RecordId).zip(records).filter(|(_, it)| it.time() >= warm_up.since);
    recent.for_each(|(id, record)| warming.push(id, record));
    warming
}

/// All that a pipeline shows beside its outputs.
fn showing(pipeline: &Pipeline) -> impl PartialEq + std::fmt::Debug {
    let alerts = pipeline.active_alerts().map(|(alert, event)| (alert.clone(), event));
    let mut contexts = Vec::from_iter(pipeline.contexts().cloned());
    contexts.sort_by_key(|event| event.id.clone());
    (
        (pipeline.clock(), pipeline.watermark(), pipeline.next_deadline()),
        (pipeline.counts(), pipeline.mean_wait(), pipeline.sources()),
        (Vec::from_iter(alerts), Vec::from_iter(pipeline.silences().cloned()), contexts),
        (Vec::from_iter(pipeline.keyless().cloned()), pipeline.is_off("rules.hopeless")),
    )
}

pub struct Twins {
    pub config: String,
    pub steady: Pipeline,
    pub stopped: Pipeline,
    pub outputs: Vec<Output>,
    records: Vec<Record>,
    dice: TestRng,
    pub now: f64,
}

impl Twins {
    /// Without a `start` the rules start with the first event, as in a replay.
    pub fn new(config: String, start: Option<f64>, seed: u8) -> Self {
        let [steady, stopped] = [(); 2].map(|()| Pipeline::new(program(&config), start.map(time)));
        let dice = TestRng::from_seed(RngAlgorithm::ChaCha, &[seed; 32]);
        let (outputs, records) = Default::default();
        let mut twins = Self { config, steady, stopped, outputs, records, dice, now: 20.0 };
        twins.compare();
        twins
    }

    pub fn restart_from(&mut self, bytes: &[u8]) {
        let afresh;
        (self.stopped, afresh) =
            Pipeline::restore(program(&self.config), Saved::read(bytes).unwrap());
        assert_eq!(afresh, [""; 0]);
    }

    pub fn restart(&mut self) {
        let bytes = bytes_of(&self.stopped.save());
        self.restart_from(&bytes);
    }

    pub fn push(&mut self, record: Record) {
        let id = RecordId(self.records.len() as u64 + 1);
        self.steady.push(id, &record);
        self.stopped.push(id, &record);
        self.records.push(record);
        self.compare();
    }

    /// Changes the configuration, and warms up the rules that this touches.
    pub fn configure(&mut self, text: String) {
        let old = program(&self.config).as_predecessor();
        for pipeline in [&mut self.steady, &mut self.stopped] {
            let next = program(&text);
            let warm_up = next.warm_up(&old, time(0.0)..pipeline.watermark(), |_| Vec::new());
            let warming = warm_up.map(|it| {
                let rehearsed = Program::start(next.rehearsed(config(&text), &it), &PLUGINS);
                warming(rehearsed.unwrap(), &it, &self.records)
            });
            pipeline.configure(time(self.now), next, warming);
        }
        self.config = text;
        self.compare();
    }

    fn compare(&mut self) {
        let (outputs, last) = (self.steady.drain(), self.records.last());
        assert_eq!(self.stopped.drain(), outputs, "after {last:?}");
        assert_eq!(showing(&self.stopped), showing(&self.steady), "after {last:?}");
        self.outputs.extend(outputs);
    }

    fn roll(&mut self, sides: u32) -> u32 {
        self.dice.next_u32() % sides
    }

    /// Something that may happen at [`SITE`].
    pub fn anything(&mut self) -> Record {
        self.now += f64::from(self.roll(3)) / 4.0;
        let (now, source, value) = (self.now, self.roll(3), self.roll(4));
        let sent = |topic: &str, payload: Json| message(now, topic, payload.to_string());
        let reading = |kind: &str| sent(&format!("{kind}/{source}"), json!({"value": value}));
        Record::Message(match self.roll(32) {
            0 => return Record::Clock(time(now)),
            1 => message(now, "spBv1.0/g/NBIRTH/n", BIRTH),
            2 => message(now, "spBv1.0/g/NDATA/n", DATA),
            3 => sent("senml/p", json!([{"n": "in", "u": "Cel", "v": value}])),
            4 => reading("door"),
            5 => sent("tag/1", json!({"value": value % 2})),
            6 => reading("info"),
            7 => Message { retained: true, ..reading("total") },
            8 | 9 => {
                let ids = Vec::from_iter(self.steady.active_alerts().map(|it| it.0.id.clone()));
                let alert = ids.get(self.roll(ids.len().max(1) as u32) as usize);
                let verb = if value == 0 { "clear" } else { "ack" };
                sent(&format!("weir/main/command/{verb}"), json!({"alert": alert, "by": "nurse"}))
            }
            10 => {
                let scope = json!({"zone": source, "for": format!("{}s", 2 * value)});
                sent("weir/main/command/silence", scope)
            }
            11 => return event(now, json!({"type": "x", "do": (value == 0).then_some("trap")})),
            12 | 13 => {
                let trap = json!({"type": "y", "source": "y", "do": "trap"});
                return event(now, json!([trap, trap]));
            }
            14 => return event(now, json!({"type": "z", "source": "fast", "time": time(9e5)})),
            // Very late, and alike in all that an id is made of.
            15 | 16 => {
                return event(now, json!({"type": "z", "source": "slow", "time": time(1.0)}));
            }
            17..=20 => {
                let beat = time((now - 0.3).floor());
                return event(now, json!({"type": "z", "source": "beat", "time": beat}));
            }
            kind => {
                let delay = f64::from(self.roll(5).pow(2)) / 4.0;
                let (id, subject) = ((value == 1).then(|| self.roll(4)), self.roll(4));
                let fields = json!({
                    "type": (["a", "b", "c"][kind as usize % 3]), "time": time(now - delay), "id": id,
                    "source": source, "zone": source % 2, "subject": subject, "value": value,
                    "position": {"x": value, "y": 0.5},
                });
                return event(now, fields);
            }
        })
    }
}
