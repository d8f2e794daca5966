//! What a gateway takes of memory, CPU and disk, and whether that grows.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

/// The unit of the times in `/proc`.
const TICKS_A_SECOND: f64 = 100.0;

/// One reading. Sizes are in megabytes.
#[derive(Clone, Copy, Default)]
pub struct Reading {
    /// Seconds since the start.
    pub at: f64,
    pub memory: f64,
    /// User and system seconds so far.
    pub cpu: f64,
    pub folder: f64,
    pub journal: f64,
    pub history: f64,
    pub checkpoints: f64,
}

impl Reading {
    pub fn take(at: f64, process: u32, data: &Path) -> Result<Self> {
        let status = fs::read_to_string(format!("/proc/{process}/status"))?;
        let memory = status.lines().find_map(|line| line.strip_prefix("VmRSS:"));
        let memory = memory.context("the gateway has ended")?;
        let kibibytes: f64 = memory.trim_end_matches("kB").trim().parse()?;
        let stat = fs::read_to_string(format!("/proc/{process}/stat"))?;
        let after_name = stat.rsplit(") ").next().unwrap_or_default();
        let ticks = after_name.split(' ').skip(11).take(2).map(str::parse::<f64>);
        let megabytes = |part| size(&data.join(part)) as f64 / 1e6;
        Ok(Self {
            at,
            memory: kibibytes * 1024.0 / 1e6,
            cpu: ticks.sum::<Result<f64, _>>()? / TICKS_A_SECOND,
            folder: megabytes(""),
            journal: megabytes("journal"),
            history: megabytes("history.redb"),
            checkpoints: megabytes("checkpoints"),
        })
    }
}

/// A file that is deleted meanwhile counts as empty.
fn size(path: &Path) -> u64 {
    match fs::read_dir(path) {
        Ok(entries) => entries.flatten().map(|entry| size(&entry.path())).sum(),
        Err(_) => path.metadata().map_or(0, |file| file.len()),
    }
}

/// How one figure went.
pub struct Trend {
    /// Over the whole run.
    pub peak: f64,
    /// Over its second half.
    pub mean: f64,
    /// The rise of the least-squares line over the second half, so that a sawtooth is flat.
    pub growth: f64,
}

impl Trend {
    pub fn of(readings: &[Reading], figure: fn(&Reading) -> f64) -> Self {
        let half = &readings[readings.len() / 2..];
        let mean_of =
            |of: &dyn Fn(&Reading) -> f64| half.iter().map(of).sum::<f64>() / half.len() as f64;
        let (middle, mean) = (mean_of(&|it| it.at), mean_of(&figure));
        let slope = mean_of(&|it| (it.at - middle) * (figure(it) - mean))
            / mean_of(&|it| (it.at - middle).powi(2));
        let span = half.last().zip(half.first()).map_or(0.0, |(last, first)| last.at - first.at);
        Self { peak: readings.iter().map(figure).fold(0.0, f64::max), mean, growth: slope * span }
    }
}
