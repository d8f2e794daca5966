//! The instructions that an event takes in small forms of the replays. Unlike times, they do not
//! depend on what else the machine does, so they can be held against a baseline.

use std::collections::BTreeMap;
use std::env::consts::ARCH;
use std::fs;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::bench::{Bench, folder, in_repository, scratch};
use crate::process::{find, run};
use crate::replays::checked;
use crate::report::grouped;
use crate::workloads::{CROWD, LONG_WINDOW, RULES, SEQUENCE, SHIFT, THRESHOLDS, Workload};

/// In per cent. It leaves room for another compiler or C library, and none for a fifth more.
const TOLERANCE: f64 = 15.0;

/// Each runs with these events and with twice as many. The difference is free of the start.
const SMALL: [Workload; 6] = [
    SEQUENCE.with_size(1_000).with_events(15_000),
    RULES.with_size(200).with_events(5_000),
    THRESHOLDS.with_size(100).with_events(5_000),
    CROWD.with_size(500).with_events(3_000),
    LONG_WINDOW.with_size(1_000).with_events(3_000),
    SHIFT.with_size(200).with_events(10_000),
];

pub fn check(bench: &Bench, renew: bool) -> Result<()> {
    let path = in_repository(&format!("tests/bench/suite/instructions-{ARCH}.json"));
    let baseline: BTreeMap<String, usize> = match fs::read(&path) {
        Ok(text) => serde_json::from_slice(&text).with_context(|| path.display().to_string())?,
        Err(_) => BTreeMap::new(),
    };
    println!("| workload | instructions an event | baseline | change |\n| --- | --- | --- | --- |");
    let (mut counts, mut worse) = (BTreeMap::new(), Vec::new());
    for workload @ Workload { name, events, .. } in SMALL {
        let (short, long) =
            (count(bench, workload)?, count(bench, workload.with_events(2 * events))?);
        let each = long.checked_sub(short).context("the longer run took less")? / events;
        counts.insert(name, each);
        let change =
            baseline.get(name).map(|was| (*was, (each as f64 / *was as f64 - 1.0) * 100.0));
        let shown = change.map(|(was, change)| format!("{} | {change:+.1}%", grouped(was)));
        println!("| `{name}` | {} | {} |", grouped(each), shown.as_deref().unwrap_or("none |"));
        match change {
            Some((_, change)) if change < -TOLERANCE => {
                eprintln!("{name} is far below its baseline, which hides a slowdown until renewed");
            }
            Some((_, change)) if change < TOLERANCE => {}
            _ => worse.push(name),
        }
    }
    if renew {
        return Ok(fs::write(path, serde_json::to_string_pretty(&counts)? + "\n")?);
    }
    ensure!(
        worse.is_empty(),
        "no baseline, or {TOLERANCE}% or more above it: {}. If that is meant, renew {} with --write",
        worse.join(", "),
        path.display()
    );
    Ok(())
}

fn valgrind() -> Result<Command> {
    find("valgrind", "Valgrind (Debian: valgrind)")
}

fn count(bench: &Bench, workload: Workload) -> Result<usize> {
    let input = workload.write(&folder("inputs")?)?;
    // Valgrind hides some of the processor's features, so the compiler must run under it too.
    let mut tracing = valgrind()?;
    tracing.args(["--tool=none", "--trace-children=yes", "--quiet"]);
    run(bench.weir(Some(tracing))?.arg("check").arg(&input.config))?;
    let folder = scratch()?;
    let profile = folder.path().join("callgrind.out");
    let mut valgrind = valgrind()?;
    valgrind.args(["--tool=callgrind", &format!("--callgrind-out-file={}", profile.display())]);
    checked(bench.weir(Some(valgrind))?, &input)?;
    let profile = fs::read_to_string(profile)?;
    let total = profile.lines().find_map(|line| line.strip_prefix("totals: "));
    Ok(total.context("callgrind gives no total")?.parse()?)
}
