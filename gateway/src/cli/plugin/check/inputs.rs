//! The streams that a plugin is tried on: each test's own, and a longer one made from them all.

use xxhash_rust::xxh3::xxh3_64;

use crate::config::Test;
use crate::model::{Duration, Map, Time, Value};

/// More than fill two batches, and few enough to start a large runtime again after each.
const LONGER: usize = 600;

/// How many things each of a test's stands for.
const COPIES: u64 = 4;

/// Well beyond the default window.
const LATE_BY: Duration = Duration::from_secs(30);

/// Inputs in order of arrival.
pub struct Stream {
    /// What it is, in words.
    pub title: String,
    pub lines: Vec<Line>,
    /// How far time runs on.
    pub until: Option<Time>,
}

/// An event or a message.
#[derive(Clone)]
pub struct Line {
    at: Option<Time>,
    received: Option<Time>,
    fields: Map,
}

/// Rolls that are the same in every run.
pub struct Dice(pub u64);

impl Dice {
    pub fn below(&mut self, bound: u64) -> u64 {
        self.0 += 1;
        xxh3_64(&self.0.to_le_bytes()) % bound
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len() as u64) as usize]
    }
}

impl Line {
    pub fn arrival(&self) -> Option<Time> {
        self.received.or(self.at)
    }

    /// As a line of a recording.
    pub fn json(&self) -> serde_json::Result<Vec<u8>> {
        let mut fields = self.fields.clone();
        for (name, time) in [("time", self.at), ("received", self.received)] {
            time.into_iter().for_each(|time| fields.insert(name, time));
        }
        serde_json::to_vec(&fields)
    }

    /// The same at another time, and unless `copy` is 0, about another thing.
    fn moved(&self, time: Time, copy: u64) -> Self {
        let mut fields = self.fields.clone();
        fields.remove("time");
        for name in ["source", "subject", "topic"] {
            if let Some(text) = fields.get(name).and_then(Value::to_text).filter(|_| copy > 0) {
                fields.insert(name, format!("{text}-{copy}"));
            }
        }
        let delay = self.received.map(|received| received - self.at.unwrap_or(received));
        let is_message = self.at.is_none() && self.received.is_some();
        Self { at: (!is_message).then_some(time), received: delay.map(|it| time + it), fields }
    }
}

impl Stream {
    pub fn of(test: &Test) -> Self {
        let lines = test.events.iter().map(|event| Line {
            at: event.at.map(|at| at.time),
            received: event.received.map(|received| received.time),
            fields: event.fields.clone(),
        });
        let title = format!("the test {:?} ({})", test.name, test.place);
        Self { title, lines: lines.collect(), until: test.until }
    }

    /// Tells the tests' stories again and again: of more things, overlapping or after a pause,
    /// faster, slower or all at once, and with inputs left out, repeated and late.
    pub fn made_from(tests: &[&Test]) -> Option<Self> {
        let stories: Vec<_> = tests.iter().map(|test| Self::of(test)).collect();
        let (mut start, mut until) = (stories.first()?.start(), Time::MIN);
        let (mut dice, mut lines) = (Dice(0), Vec::new());
        for story in stories.iter().cycle() {
            let (copy, pace) = (dice.below(COPIES), dice.pick(&[1.0, 1.0, 1.0, 0.0, 0.5, 2.0]));
            let (first, mut time) = (story.start(), start);
            for line in &story.lines {
                let since = line.at.or(line.received).map(|time| (time - first).micros() as f64);
                time =
                    since.and_then(|it| Duration::rounded(it * pace)).map_or(time, |it| start + it);
                for _ in 0..dice.pick(&[1, 1, 1, 1, 1, 1, 0, 2]) {
                    let mut line = line.moved(time, copy);
                    if dice.below(25) == 0 {
                        line.received = Some(time + LATE_BY);
                    }
                    lines.push(line);
                }
            }
            let end = story.until.map_or(time, |until| time.max(start + (until - first)));
            until = until.max(end);
            start = dice.pick(&[start, start, time, time, time + Duration::from_secs(1), end]);
            if lines.len() >= LONGER {
                break;
            }
        }
        lines.truncate(LONGER);
        lines.sort_by_key(Line::arrival);
        for (line, number) in lines.iter_mut().zip(1..) {
            if line.fields.remove("id").is_some() {
                line.fields.insert("id", format!("e{number}"));
            }
        }
        Some(Self {
            title: "the longer stream made from the tests".into(),
            lines,
            until: Some(until),
        })
    }

    fn start(&self) -> Time {
        let first = self.lines.iter().find_map(|line| line.at.or(line.received));
        first.unwrap_or(crate::config::Moment::ZERO)
    }
}
