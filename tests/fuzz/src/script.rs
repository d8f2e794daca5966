//! Makes of any bytes a short story for a plugin: four bytes are one event, or one step of time.

use std::sync::LazyLock;

use weir::model::Message;
use weir_expr::{
    Dialect, Duration, Event, Expr, Frame, Position, Selector, Text, Time, TypePattern, Value,
};
use weir_sdk::Needs;
use weir_sdk::testing::json;

/// Few enough that a search among all the ways to choose from them is quick.
const MOST_STEPS: usize = 24;

const DELAYS_MS: [i64; 8] = [0, 1, 1_000, 2_000, 5_000, 30_000, 60_000, 600_000];
const NAMES: [&str; 4] = ["a", "a", "b", "c"];

/// Something that happens to a plugin.
#[derive(Debug)]
pub enum Step {
    /// It is late if time has been advanced to it.
    Event(Event),
    Advance(Time),
    Context(Time, String, bool),
    Gap(Time, Time),
    /// The site model changes, just after the advance to this time.
    Site(Time),
    Message(Message),
}

impl Step {
    pub fn time(&self) -> Time {
        match self {
            Self::Event(event) => event.time,
            Self::Message(message) => message.received,
            Self::Advance(time) | Self::Context(time, ..) | Self::Gap(time, _) => *time,
            Self::Site(time) => *time,
        }
    }
}

/// The site in which the stories play.
pub fn site_model() -> Value {
    static MODEL: LazyLock<Value> = LazyLock::new(|| {
        let model = json!({
            "zones": {"a": {"position": {"x": 0, "y": 0}, "radius": 1}, "b": {"parent": "a"}},
            "devices": {
                "a": {"accuracy": "1s", "expect_every": "30s", "zone": "a"},
                "c": {"reports": "alarms"},
            },
        });
        serde_json::from_value(model).unwrap()
    });
    MODEL.clone()
}

/// Bytes that look random, for a seed's story.
pub fn noise(seed: usize, len: usize) -> Vec<u8> {
    let hash = |index: usize| xxhash_rust::xxh3::xxh3_64_with_seed(&[index as u8], seed as u64);
    (0..len).map(|index| hash(index) as u8).collect()
}

/// The types, fields and contexts of a story, which are those that its plugin listens for.
pub struct Cast {
    kinds: Vec<Text>,
    fields: Vec<Text>,
    contexts: Vec<String>,
}

impl Cast {
    pub fn of(needs: &Needs) -> Self {
        let selectors = needs.selectors.iter().map(|wanted| wanted.text.as_deref().unwrap_or("*"));
        let mut read: Vec<_> =
            needs.values.iter().map(|text| Expr::parse(text, Dialect::RULE).unwrap()).collect();
        let mut kinds = Vec::new();
        for selector in selectors.map(|text| Selector::parse(text, Dialect::RULE).unwrap()) {
            read.extend(selector.condition);
            kinds.push(match selector.kind {
                TypePattern::Exact(kind) if !kind.is_empty() => kind,
                TypePattern::Below(parent) => format!("{parent}.a").into(),
                _ => "a".into(),
            });
        }
        kinds.push("b".into());
        let mut fields = vec![Text::from("value"), "rssi".into()];
        fields.extend(read.iter().flat_map(Expr::reads).take(6).map(|read| read.name.into()));
        Self { kinds, fields, contexts: needs.reads_contexts.clone() }
    }

    /// The steps that begin at `now`. The last lets an hour pass.
    pub fn story(&self, bytes: &[u8], mut now: Time) -> Vec<Step> {
        let mut steps = Vec::new();
        for &[when, what, who, data] in bytes.as_chunks().0.iter().take(MOST_STEPS) {
            let (before, delay) = (now, Duration::from_millis(pick(&DELAYS_MS, when)));
            now = now + delay;
            let event = |time| Step::Event(self.event(steps.len(), time, [what, who, data]));
            match when >> 3 {
                0 | 1 => steps.extend([Step::Advance(now), event(before - delay)]),
                2 => steps.push(Step::Advance(now)),
                3 => steps.push(Step::Gap(before, now)),
                4 => steps.extend([Step::Advance(now), Step::Site(now)]),
                5 | 6 if !self.contexts.is_empty() && now > before => {
                    steps.push(Step::Context(now, pick(&self.contexts, what), data % 2 == 0));
                }
                _ => steps.push(event(now)),
            }
        }
        steps.push(Step::Advance(now + Duration::from_secs(3_600)));
        steps
    }

    fn event(&self, number: usize, time: Time, [what, who, data]: [u8; 3]) -> Event {
        let values =
            [Value::Null, 0.into(), 1.into(), 40.5.into(), (-60).into(), 1e308.into(), true.into()];
        let value = |shift: u32| pick(&values, data.rotate_right(shift));
        let (x, y) = (f64::from(data & 3), f64::from(data >> 6));
        Event {
            id: number.to_string().into(),
            subject: (who >> 6 > 0).then(|| pick(&NAMES, who >> 2).into()),
            zone: Some(pick(&NAMES, who >> 4).into()),
            position: (what < 192).then_some(Position { frame: Frame::Planar, x, y, z: None }),
            data: self.fields.iter().cloned().zip((0..).map(value)).collect(),
            ..Event::new(pick(&self.kinds, what), time, pick(&NAMES, who))
        }
    }
}

fn pick<T: Clone>(choices: &[T], byte: u8) -> T {
    choices[usize::from(byte) % choices.len()].clone()
}
