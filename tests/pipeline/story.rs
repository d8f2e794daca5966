//! A pipeline that a test tells events to, with times in seconds from a Monday's midnight.

#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

use std::path::Path;
use std::sync::LazyLock;

use serde_json::{Value as Json, json};
use weir::config::{Checked, Config};
use weir::model::{
    Document, Duration, Event, Message, Output, Record, RecordId, Text, Time, context_type,
};
use weir::pipeline::{Components, Pipeline, Predecessor, Program, Warming};
use weir::sandbox::Sandbox;

const ZERO: Time = Time::from_secs(1_767_571_200);

static SANDBOX: LazyLock<Sandbox> = LazyLock::new(|| {
    let cache = Path::new(env!("CARGO_TARGET_TMPDIR")).join("compiled");
    Sandbox::with(env!("CARGO_BIN_EXE_weir").into(), Some(cache)).unwrap()
});

pub fn time(seconds: f64) -> Time {
    ZERO + Duration::rounded(seconds * 1e6).unwrap()
}

/// Checks a configuration, which names files as if it stood in `tests/fixtures`.
pub fn program(text: &str) -> Checked<Program> {
    check(parse(text)?)
}

fn parse(text: &str) -> Checked<Config> {
    let name = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/fixtures/weir.toml").to_owned();
    Config::parse(&[Document { name, text: text.to_owned() }])
}

fn check(config: Config) -> Checked<Program> {
    let components = Components::gather(&config)?;
    Program::check(config, &components, &SANDBOX)
}

pub struct Story {
    pub pipeline: Pipeline,
    outputs: Vec<Output>,
    records: Vec<Record>,
    in_force: Predecessor,
}

impl Story {
    pub fn new(config: &str) -> Self {
        let program = program(config).unwrap();
        Self {
            in_force: program.as_predecessor(),
            pipeline: Pipeline::new(program, Some(ZERO)),
            outputs: Vec::new(),
            records: Vec::new(),
        }
    }

    /// An event that arrives at its own time.
    pub fn event(&mut self, at: f64, kind: &str, fields: Json) -> &mut Self {
        self.delayed(at, at, kind, fields)
    }

    /// An event that arrives at `received`. Its id is its type and time, as in `smoke@1.5`.
    pub fn delayed(&mut self, at: f64, received: f64, kind: &str, mut fields: Json) -> &mut Self {
        let event = fields.as_object_mut().unwrap();
        event.entry("id").or_insert(json!(format!("{kind}@{at}")));
        event.entry("source").or_insert(json!("s"));
        event.extend([("type".to_owned(), json!(kind)), ("time".to_owned(), json!(time(at)))]);
        self.message(received, "weir/main/in/test", fields.to_string())
    }

    pub fn message(
        &mut self,
        received: f64,
        topic: &str,
        payload: impl Into<Vec<u8>>,
    ) -> &mut Self {
        let message = Message {
            received: time(received),
            topic: topic.into(),
            payload: payload.into().into(),
            retained: false,
            postmark: Default::default(),
        };
        self.record(&Record::Message(message))
    }

    pub fn record(&mut self, record: &Record) -> &mut Self {
        self.records.push(record.clone());
        self.pipeline.push(RecordId(self.records.len() as u64), record);
        self
    }

    pub fn clock(&mut self, now: f64) -> &mut Self {
        self.record(&Record::Clock(time(now)))
    }

    /// Moves the clock without using up a record's number, which outputs may hold.
    pub fn tick(&mut self, now: Time) -> &mut Self {
        self.pipeline.push(RecordId(self.records.len() as u64), &Record::Clock(now));
        self
    }

    /// Changes the configuration, with the warm-up that a gateway would give it.
    pub fn configure(&mut self, now: f64, config: &str) -> &mut Self {
        self.outputs.extend(self.pipeline.drain());
        let next = program(config).unwrap();
        let contexts = |name: &Text| {
            let all = self.pipeline.contexts();
            all.filter(|event| event.kind == context_type(name)).cloned().collect()
        };
        let warm_up = next.warm_up(&self.in_force, ZERO..self.pipeline.watermark(), contexts);
        let warming = warm_up.map(|warm_up| {
            let rehearsed = check(next.rehearsed(parse(config).unwrap(), &warm_up)).unwrap();
            let mut warming = Warming::new(rehearsed, &warm_up);
            let records = (1..).map(RecordId).zip(&self.records);
            let recent = records.filter(|(_, record)| record.time() >= warm_up.since);
            recent.for_each(|(id, record)| warming.push(id, record));
            warming
        });
        self.in_force = next.as_predecessor();
        self.pipeline.configure(time(now), next, warming);
        self
    }

    /// Every output so far.
    pub fn outputs(&mut self) -> &[Output] {
        self.outputs.extend(self.pipeline.drain());
        &self.outputs
    }

    /// What subscribers have got so far.
    pub fn published(&mut self) -> Vec<Event> {
        self.outputs().iter().filter_map(Output::published).cloned().collect()
    }

    /// The same in brief: the second, the type, and the values at these JSON pointers.
    pub fn told(&mut self, pointers: &[&str]) -> Vec<String> {
        let brief = |event: &Event| {
            let json = json!(event);
            let values = pointers
                .iter()
                .filter_map(|pointer| json.pointer(pointer))
                .map(|value| format!(" {value}").replace('"', ""));
            format!("{} {}{}", (event.time - ZERO).secs(), event.kind, values.collect::<String>())
        };
        self.published().iter().map(brief).collect()
    }

    pub fn notices(&mut self) -> Vec<String> {
        let notice = |output: &Output| {
            if let Output::Notice(notice) = output { Some(notice.to_string()) } else { None }
        };
        self.outputs().iter().filter_map(notice).collect()
    }

    pub fn rejections(&mut self) -> Vec<String> {
        let reason = |output: &Output| {
            if let Output::Rejected(rejection) = output {
                Some(rejection.reason.clone())
            } else {
                None
            }
        };
        self.outputs().iter().filter_map(reason).collect()
    }
}

/// Asserts that there are as many texts as parts, and that each holds its part.
#[track_caller]
pub fn assert_each_holds(texts: &[String], parts: &[&str]) {
    let agree = texts.len() == parts.len()
        && texts.iter().zip(parts).all(|(text, part)| text.contains(part));
    assert!(agree, "wanted {parts:#?}, got {texts:#?}");
}
