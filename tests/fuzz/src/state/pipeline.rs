//! The saved state of a whole pipeline, and the records of the journal. The rules run in the sandbox.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde_json::json;
use weir::config::Config;
use weir::model::{Digest, Document, Message, Output, Record, RecordId};
use weir::pipeline::{Components, Pipeline, Program, Saved};
use weir::sandbox::{Plugin, Sandbox};
use weir_expr::{Duration, Text, Time};

use crate::values::MONDAY;

const STABILITIES: [&str; 3] = [
    "mode = 'fixed'",
    "mode = 'adaptive'",
    "mode = 'guaranteed'\nwait_for = ['a']\nmax_window = '2s'",
];

static CONFIGS: LazyLock<[Config; 3]> = LazyLock::new(|| {
    STABILITIES.map(|stability| {
        let text = format!("{}\n[stability]\n{stability}", include_str!("weir.toml"));
        Config::parse(&[Document { name: "weir.toml".into(), text }]).unwrap()
    })
});

static SANDBOX: LazyLock<Sandbox> = LazyLock::new(|| Sandbox::new().unwrap());

static PLUGINS: LazyLock<BTreeMap<Text, (Digest, Plugin)>> = LazyLock::new(|| {
    let components = Components::standard(&CONFIGS[0]).unwrap().into_iter();
    components.map(|(name, it)| (name, (Digest::of(it), SANDBOX.load(it).unwrap()))).collect()
});

fn program(mark: u8) -> Program {
    Program::start(CONFIGS[usize::from(mark) % CONFIGS.len()].clone(), &PLUGINS).unwrap()
}

/// A little of all that `weir.toml` listens for, a second apart.
fn story(start: Time) -> Vec<Record> {
    let event = |kind: &str, id: &str| {
        ("weir/main/in/a", json!({"type": kind, "source": "a", "zone": "z", "id": id}))
    };
    let messages = [
        event("smoke", "1"),
        ("door/d", json!({"open": true})),
        ("weir/main/command/silence", json!({"rule": "open", "for": "1m"})),
        event("calm", "2"),
        ("door/d", json!({"open": false})),
        event("smoke", "3"),
    ];
    let record = |(second, (topic, payload)): (i64, (&str, serde_json::Value))| {
        Record::Message(Message {
            received: start + Duration::from_secs(second),
            topic: topic.into(),
            payload: payload.to_string().into(),
            retained: false,
            postmark: Default::default(),
        })
    };
    (0..).zip(messages).map(record).collect()
}

fn run(pipeline: &mut Pipeline, records: &[Record]) -> Vec<Output> {
    (1..).zip(records).for_each(|(id, record)| pipeline.push(RecordId(id), record));
    pipeline.drain()
}

fn saved(pipeline: &mut Pipeline) -> Vec<u8> {
    let mut bytes = Vec::new();
    pipeline.save().write_to(&mut bytes).unwrap();
    bytes
}

pub fn state_seeds() -> Vec<Vec<u8>> {
    let seed = |(mark, records): (u8, usize)| {
        let mut pipeline = Pipeline::new(program(mark), Some(MONDAY));
        run(&mut pipeline, &story(MONDAY)[..records]);
        [vec![mark], saved(&mut pipeline)].concat()
    };
    [(0, 0), (0, 4), (0, 6), (1, 2), (1, 6), (2, 3)].map(seed).into()
}

/// A byte that picks the stability mode, and then saved state.
pub fn state(bytes: &[u8]) {
    let [mark, bytes @ ..] = bytes else { return };
    let Ok(state) = Saved::read(bytes) else { return };
    let (mut pipeline, _) = Pipeline::restore(program(*mark), state);
    pipeline.active_alerts().for_each(drop);
    let now = pipeline.clock().unwrap_or(MONDAY);
    run(&mut pipeline, &story(now));
    let later = now + Duration::from_secs(400);
    run(&mut pipeline, &[Record::Clock(later)]);
    ends_well(pipeline);
}

pub fn journal_seeds() -> Vec<Vec<u8>> {
    let at = MONDAY + Duration::from_secs(9);
    let others =
        [Record::Redelivered(at), Record::Gap { at, until: at + Duration::DAY }, Record::Clock(at)];
    let records = story(MONDAY).into_iter().chain(others);
    let all: Vec<_> = records.map(|record| postcard::to_stdvec(&record).unwrap()).collect();
    all.iter().cloned().chain([all.concat()]).collect()
}

/// Records, as they are in the frames of the journal, whose clock never goes back.
pub fn journal(mut bytes: &[u8]) {
    let mut records: Vec<Record> = Vec::new();
    while let Ok((record, rest)) = postcard::take_from_bytes::<Record>(bytes) {
        let written = postcard::to_stdvec(&record).unwrap();
        assert_eq!(postcard::from_bytes::<Record>(&written).unwrap(), record);
        if records.last().is_none_or(|last| last.time() <= record.time()) {
            records.push(record);
        }
        bytes = rest;
    }
    let Some(first) = records.first() else { return };
    let mut pipeline = Pipeline::new(program(records.len() as u8), Some(first.time()));
    for output in run(&mut pipeline, &records) {
        serde_json::to_vec(&output.published()).unwrap();
    }
    ends_well(pipeline);
}

/// It can say how it stands, and reads what it saves.
fn ends_well(mut pipeline: Pipeline) {
    pipeline.next_deadline();
    pipeline.sources();
    Saved::read(&saved(&mut pipeline)).unwrap();
}
