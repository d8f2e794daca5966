//! The inputs of the benchmarks. Each is made up from a fixed seed, together with the matches that
//! it holds, which are worked out here without any of the gateway's code.

mod crowd;
mod live;
mod long_window;
mod rules;
mod sequence;
mod shift;
mod thresholds;

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;
use fastrand::Rng;

pub use self::live::Captured;
use crate::matches::Matches;

/// The time of each first event, in milliseconds: 5 January 2026.
const EPOCH: usize = 1_767_571_200_000;

#[derive(Clone, Copy)]
pub struct Workload {
    pub name: &'static str,
    /// How many keys, rules or the like it has.
    pub size: usize,
    /// What `size` counts.
    pub unit: &'static str,
    pub events: usize,
    make: fn(&mut Rng, usize, usize) -> Draft,
}

pub const SEQUENCE: Workload = Workload::new("sequence", 10_000, "keys", 2_000_000, sequence::make);
pub const LIVE: Workload = Workload::new("live", 1_000, "topics", 200_000, live::make);
pub const RULES: Workload = Workload::new("rules", 50_000, "rules", 2_000_000, rules::make);
pub const THRESHOLDS: Workload =
    Workload::new("thresholds", 10_000, "rules", 500_000, thresholds::make);
pub const CROWD: Workload = Workload::new("crowd", 10_000, "tags", 500_000, crowd::make);
pub const LONG_WINDOW: Workload =
    Workload::new("long-window", 100_000, "events held", 500_000, long_window::make);
pub const SHIFT: Workload = Workload::new("shift", 1_000, "rules", 500_000, shift::make);

/// A workload before it is written.
#[derive(Default)]
struct Draft {
    config: String,
    lines: Vec<String>,
    expected: Matches,
}

/// A workload in its files.
pub struct Input {
    pub config: PathBuf,
    pub events: PathBuf,
    /// Only the first event, so that a run over it is a start and no more.
    pub first: PathBuf,
    pub count: usize,
    pub expected: Matches,
}

impl Workload {
    const fn new(
        name: &'static str,
        size: usize,
        unit: &'static str,
        events: usize,
        make: fn(&mut Rng, usize, usize) -> Draft,
    ) -> Self {
        Self { name, size, unit, events, make }
    }

    pub const fn with_size(self, size: usize) -> Self {
        Self { size, ..self }
    }

    pub const fn with_events(self, events: usize) -> Self {
        Self { events, ..self }
    }

    /// Writes it into a folder of its own below `parent`.
    pub fn write(self, parent: &Path) -> Result<Input> {
        let Draft { config, lines, expected } =
            (self.make)(&mut Rng::with_seed(1), self.size, self.events);
        let folder = parent.join(format!("{}-{}-{}", self.name, self.size, self.events));
        fs::create_dir_all(&folder)?;
        let input = Input {
            config: folder.join("weir.toml"),
            events: folder.join("events.jsonl"),
            first: folder.join("first.jsonl"),
            count: self.events,
            expected,
        };
        fs::write(&input.config, config)?;
        write_lines(&input.events, &lines)?;
        write_lines(&input.first, &lines[..1])?;
        Ok(input)
    }
}

fn write_lines(path: &Path, lines: &[String]) -> Result<()> {
    let mut file = BufWriter::new(File::create(path)?);
    lines.iter().try_for_each(|line| writeln!(file, "{line}"))?;
    // Or it would be written back during a measurement.
    Ok(file.into_inner()?.sync_all()?)
}

fn between(random: &mut Rng, least: f64, most: f64) -> f64 {
    least + random.f64() * (most - least)
}

/// Whether the event of this number is the last of each `period`.
fn is_each(period: usize, number: usize) -> bool {
    (number + 1).is_multiple_of(period)
}
