//! What happens at a simulated site: its configurations, and the records of some minutes.

use std::sync::LazyLock;

use serde_json::json;
use tempfile::TempDir;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::daemon::builder::{Builder, Built, Fresh};
use crate::model::{Document, Duration, Files, Message, Record, Revision, Time};
use crate::sandbox::Sandbox;
use crate::store::{Folder, Purpose};

/// Each plugin is loaded once for all lives.
pub static BUILDER: LazyLock<Builder> = LazyLock::new(|| {
    // Cargo tells only other kinds of test where it has put `weir`, which compiles plugins.
    let test = std::env::current_exe().unwrap();
    let built = test.ancestors().nth(2).unwrap();
    let sandbox = Sandbox::with(built.join("weir"), Some(built.with_file_name("tmp/compiled")));
    Builder::with(sandbox.unwrap(), "".as_ref())
});

const RULES: &str = r#"
    [devices.s0]
    expect_every = "3s"
    [filters.calm]
    plugin = "deadband"
    on = "c"
    delta = 1
    [rules.pair]
    match = "a as first -> b(value >= first.value)"
    by = "source"
    within = "SPAN"
    emit = "pair"
    context = { name = "mood", key = "{source}", value = "paired" }
    [rules.alone]
    match = "a -> not b for 2s"
    by = "source"
    emit = "alone"
    context = { name = "mood", key = "{source}", value = "alone" }
    alert = { clear = "c(value == 0)" }
    [rules.high]
    match = "first c(value > 1)"
    by = "zone"
    emit = "high"
    emit_end = "low"
    alert = { message = "{value}" }
    [rules.moody]
    match = "b(context('mood', source) == 'alone')"
    by = "zone"
    alert = { expire = "4s" }
    [rules.urgent]
    match = "b(value == 3)"
    detection = "immediate"
    emit = "urgent"
    [rules.busy]
    plugin = "window"
    on = ["a", "pair"]
    by = "zone"
    over = "SPAN"
    every = "2s"
    emit = "busy"
    data = { count = "{count()}" }
    [rules.silent]
    plugin = "watchdog"
    alert = {}
"#;

const MODES: [&str; 4] = [
    "window = '1s'",
    "mode = 'best_effort'",
    "mode = 'adaptive'\nconfidence = 0.8\nmax_window = '3s'",
    "mode = 'guaranteed'\nwait_for = ['s0', 's1']\nmax_window = '3s'",
];

const RECORDS: usize = 400;

/// Numbers that follow from a seed.
pub struct Dice(u64, u64);

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self(seed, 0)
    }

    pub fn below(&mut self, limit: usize) -> usize {
        self.1 += 1;
        (xxh3_64_with_seed(&self.1.to_le_bytes(), self.0) % limit as u64) as usize
    }

    pub fn fork(&mut self) -> Self {
        Self::new(self.below(usize::MAX) as u64)
    }
}

pub struct Plot {
    pub records: Vec<Record>,
    components: Fresh,
}

impl Plot {
    pub fn new(seed: u64, dice: &mut Dice) -> Self {
        let (mode, mut components) = (MODES[seed as usize % MODES.len()], Fresh::new());
        let mut build = |number, span| {
            let text = format!("[stability]\n{mode}\n{}", RULES.replace("SPAN", span));
            let documents = vec![Document { name: "weir.toml".to_owned(), text }];
            let files = Files { documents, ..Files::default() };
            let revision =
                Revision { number, gateway: "main".into(), files, ..Revision::default() };
            BUILDER.check(revision, &mut components).unwrap()
        };
        let (first, second) = (build(1, "3s"), build(2, "5s"));
        let start = Time::from_secs(1_800_000_000);
        let configure =
            |at, Built { revision, .. }: &Built, warm_up: Option<_>| Record::Configure {
                at,
                revision: revision.clone().into(),
                warm_up: warm_up.map(Box::new),
            };
        let (mut now, mut records) = (start, vec![configure(start, &first, None)]);
        let change = 200 + dice.below(100);
        while records.len() < RECORDS {
            now = now + Duration::from_millis(1 + dice.below(400) as i64);
            if records.len() == change {
                let old = first.program.as_predecessor();
                let warm_up = second.program.warm_up(&old, start..now, |_| Vec::new());
                records.push(configure(now, &second, warm_up));
                continue;
            }
            records.push(match dice.below(60) {
                0..5 => Record::Clock(now),
                5 => message(now, "in/sim", "{ cut off".to_owned()),
                6 => message(
                    now,
                    "command/silence",
                    json!({"rule": "high", "for": "5s"}).to_string(),
                ),
                7 => {
                    let at = now;
                    now = now + Duration::from_secs(dice.below(8) as i64);
                    Record::Gap { at, until: now }
                }
                _ => message(now, "in/sim", event(now, dice)),
            });
        }
        records.push(Record::Clock(now + Duration::from_secs(10)));
        Self { records, components }
    }

    /// A data folder with nothing but its plugins.
    pub fn folder(&self) -> TempDir {
        let path = tempfile::tempdir().unwrap();
        let folder = Folder::open(path.path(), Purpose::Gateway).unwrap();
        for component in self.components.values() {
            folder.keep_component(component).unwrap();
        }
        path
    }
}

/// Times lie on a grid, so that many tie. Some events are late, and some have an id that was used.
fn event(now: Time, dice: &mut Dice) -> String {
    let (source, kind) = (dice.below(4), ["a", "b", "c"][dice.below(3)]);
    let time = (now.micros() / 250_000 - dice.below(6) as i64) * 250;
    let id = (dice.below(8) == 0).then(|| dice.below(5).to_string());
    let (zone, value) = (source % 2, dice.below(4));
    json!({"type": kind, "time": time, "id": id, "source": format!("s{source}"), "zone": zone, "value": value})
        .to_string()
}

pub fn message(received: Time, levels: &str, payload: String) -> Record {
    let (topic, payload) = (format!("weir/main/{levels}").into(), payload.into());
    Record::Message(Message {
        received,
        topic,
        payload,
        retained: false,
        postmark: Default::default(),
    })
}
