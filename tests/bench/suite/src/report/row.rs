//! One figure of Weir's, with its peer's and its target.

use serde::{Deserialize, Serialize};

#[derive(Clone, Deserialize, Serialize)]
pub struct Row {
    pub workload: String,
    pub measure: String,
    pub value: f64,
    pub unit: Unit,
    pub peer: Option<(String, f64)>,
    target: Option<Target>,
}

#[derive(Clone, Copy, Deserialize, Serialize)]
pub enum Unit {
    Microseconds,
    Milliseconds,
    Seconds,
    Kibibytes,
    Mebibytes,
    Gigabytes,
    Percent,
    PerSecond,
}

#[derive(Clone, Copy, Deserialize, Serialize)]
pub enum Target {
    /// The peer's figure is at least so many times Weir's.
    TimesLess(f64),
    /// Weir's figure is at most so many times the peer's.
    AtMostTimes(f64),
    /// In the row's unit.
    AtMost(f64),
}

impl Unit {
    fn symbol(self) -> &'static str {
        match self {
            Self::Microseconds => " µs",
            Self::Milliseconds => " ms",
            Self::Seconds => " s",
            Self::Kibibytes => " KiB",
            Self::Mebibytes => " MiB",
            Self::Gigabytes => " GB",
            Self::Percent => "%",
            Self::PerSecond => " a second",
        }
    }

    pub fn show(self, value: f64) -> String {
        rounded(value) + self.symbol()
    }
}

impl Row {
    pub fn new(workload: &str, measure: &str, value: f64, unit: Unit) -> Self {
        let (workload, measure) = (workload.into(), measure.into());
        Self { workload, measure, value, unit, peer: None, target: None }
    }

    pub fn beside(self, peer: &str, value: f64) -> Self {
        Self { peer: Some((peer.into(), value)), ..self }
    }

    pub fn aiming(self, target: Target) -> Self {
        Self { target: Some(target), ..self }
    }

    fn cells(&self) -> [String; 8] {
        let Self { workload, measure, value, unit, peer, target } = self.clone();
        let share = peer.as_ref().map_or(f64::NAN, |(_, theirs)| value / theirs);
        let (peer, theirs) =
            peer.map(|(peer, theirs)| (peer, unit.show(theirs))).unwrap_or_default();
        let ratio = match target {
            _ if peer.is_empty() => String::new(),
            None | Some(Target::TimesLess(_)) if share < 0.9 => rounded(1.0 / share) + "× less",
            _ => rounded(share) + "×",
        };
        let (target, is_met) = match target {
            Some(Target::TimesLess(times)) => {
                (format!("{times}× less"), Some(share * times <= 1.0))
            }
            Some(Target::AtMostTimes(times)) => (format!("≤ {times}×"), Some(share <= times)),
            Some(Target::AtMost(most)) => {
                (format!("≤ {most}{}", unit.symbol()), Some(value <= most))
            }
            None => Default::default(),
        };
        let verdict = is_met.map_or("", |is_met| if is_met { "met" } else { "**missed**" });
        [workload, measure, unit.show(value), peer, theirs, ratio, target, verdict.into()]
    }
}

/// In Markdown. The last two columns are there only if a row has a target.
pub fn table(rows: &[Row]) -> String {
    let head = ["workload", "measure", "Weir", "peer", "its figure", "ratio", "target", "result"];
    let width = if rows.iter().any(|row| row.target.is_some()) { 8 } else { 6 };
    let lines = [head, ["---"; 8]].map(|cells| cells[..width].join(" | ")).into_iter();
    let lines = lines.chain(rows.iter().map(|row| row.cells()[..width].join(" | ")));
    lines.map(|line| format!("| {line} |\n")).collect()
}

/// To about three figures.
fn rounded(value: f64) -> String {
    match value {
        100.0.. => grouped(value.round() as usize),
        10.0.. => format!("{value:.1}"),
        0.1.. => format!("{value:.2}"),
        _ => format!("{value:.3}"),
    }
}

/// With commas between the thousands.
pub fn grouped(number: usize) -> String {
    match number {
        ..1_000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1_000), number % 1_000),
    }
}
