//! The workloads that `weir replay` runs, beside Flink or beside itself at another size.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::Result;

use crate::bench::{Bench, Contender, scratch};
use crate::matches::Matches;
use crate::peers::flink::{self, Flink};
use crate::report::{Row, Target, Unit, grouped};
use crate::usage::Usage;
use crate::workloads::{CROWD, Input, LONG_WINDOW, RULES, SEQUENCE, SHIFT, THRESHOLDS, Workload};

/// The configuration that keeps the index from changing its order of attributes.
const FROZEN: &str = "[gateway]\nindex_order = 'fixed'\n";

const CPU: &str = "CPU an event";

pub fn sequence(bench: &Bench) -> Result<Vec<Row>> {
    let input = &bench.prepare(SEQUENCE)?;
    let flink = bench.with_peers.then(Flink::prepare).transpose()?;
    let mut contenders = vec![whole(bench, input)];
    if let Some(flink) = &flink {
        contenders.push(Box::new(|| {
            let (usage, found) = flink.run(&input.events)?;
            input.expected.check(flink::NAME, &found).map(|()| usage)
        }));
        contenders.push(Box::new(|| Ok(flink.run(&input.first)?.0)));
    }
    let best = bench.best(&contenders)?;
    let cpu = Row::new("`sequence`", CPU, best[0].per(input.count), Unit::Microseconds);
    let memory = Row::new("`sequence`", "peak memory", best[0].memory, Unit::Mebibytes);
    let [_, peer, start] = best[..] else { return Ok(vec![cpu, memory]) };
    Ok(vec![
        cpu.beside(flink::NAME, peer.after(start)?.per(input.count))
            .aiming(Target::TimesLess(15.0)),
        memory.beside(flink::NAME, peer.memory).aiming(Target::TimesLess(20.0)),
    ])
}

pub fn rules(bench: &Bench) -> Result<Vec<Row>> {
    let [few, some, many] = costs(bench, [RULES.with_size(10), RULES.with_size(1_000), RULES])?;
    let loading = Row::new(&many.title(), "CPU to load", many.start.cpu, Unit::Seconds);
    Ok(vec![
        some.cpu_beside(&few),
        many.cpu_beside(&few).aiming(Target::AtMostTimes(2.0)),
        loading.aiming(Target::AtMost(2.0)),
        many.memory_a_rule(&few).aiming(Target::AtMost(2.0)),
    ])
}

pub fn thresholds(bench: &Bench) -> Result<Vec<Row>> {
    let [few, many] = costs(bench, [THRESHOLDS.with_size(10), THRESHOLDS])?;
    Ok(vec![
        many.cpu_beside(&few).aiming(Target::AtMostTimes(3.0)),
        many.memory_a_rule(&few).aiming(Target::AtMost(8.0)),
    ])
}

pub fn crowd(bench: &Bench) -> Result<Vec<Row>> {
    let [few, many] = costs(bench, [CROWD.with_size(1_000), CROWD])?;
    Ok(vec![many.cpu_beside(&few).aiming(Target::AtMostTimes(1.5))])
}

pub fn long_window(bench: &Bench) -> Result<Vec<Row>> {
    let [short, long] = costs(bench, [LONG_WINDOW.with_size(100), LONG_WINDOW])?;
    Ok(vec![long.cpu_beside(&short).aiming(Target::AtMostTimes(2.0))])
}

pub fn shift(bench: &Bench) -> Result<Vec<Row>> {
    let (adaptive, mut frozen) = (bench.prepare(SHIFT)?, bench.prepare(SHIFT)?);
    frozen.config.set_file_name("frozen.toml");
    fs::write(&frozen.config, FROZEN.to_owned() + &fs::read_to_string(&adaptive.config)?)?;
    let [adaptive, frozen] = measure(bench, &[(SHIFT, adaptive), (SHIFT, frozen)])?;
    Ok(vec![adaptive.cpu().beside("Weir with its index's order frozen", frozen.microseconds)])
}

/// What a workload takes.
struct Cost {
    workload: Workload,
    /// Of CPU for an event, without the start.
    microseconds: f64,
    memory: f64,
    start: Usage,
}

impl Cost {
    fn size(&self) -> String {
        format!("{} {}", grouped(self.workload.size), self.workload.unit)
    }

    fn title(&self) -> String {
        format!("`{}`, {}", self.workload.name, self.size())
    }

    fn cpu(&self) -> Row {
        Row::new(&self.title(), CPU, self.microseconds, Unit::Microseconds)
    }

    fn cpu_beside(&self, smaller: &Self) -> Row {
        self.cpu().beside(&format!("Weir with {}", smaller.size()), smaller.microseconds)
    }

    fn memory_a_rule(&self, smaller: &Self) -> Row {
        let rules = (self.workload.size - smaller.workload.size) as f64;
        let each = (self.memory - smaller.memory) * 1024.0 / rules;
        Row::new(&self.title(), "peak memory a rule", each, Unit::Kibibytes)
    }
}

fn costs<const N: usize>(bench: &Bench, workloads: [Workload; N]) -> Result<[Cost; N]> {
    let inputs = workloads.iter().map(|workload| Ok((*workload, bench.prepare(*workload)?)));
    measure(bench, &inputs.collect::<Result<Vec<_>>>()?)
}

fn measure<const N: usize>(bench: &Bench, inputs: &[(Workload, Input)]) -> Result<[Cost; N]> {
    let contenders =
        inputs.iter().flat_map(|(_, input)| [whole(bench, input), start(bench, input)]);
    let best = bench.best(&Vec::from_iter(contenders))?;
    let mut costs = Vec::new();
    for ((workload, input), &[whole, start]) in inputs.iter().zip(best.as_chunks().0) {
        let microseconds = whole.after(start)?.per(input.count);
        costs.push(Cost { workload: *workload, microseconds, memory: whole.memory, start });
    }
    costs.try_into().map_err(|_| anyhow::anyhow!("there are not {N} inputs"))
}

/// A replay of all events, whose outputs are checked.
pub fn whole<'a>(bench: &'a Bench, input: &'a Input) -> Contender<'a> {
    Box::new(|| checked(bench.weir(None)?, input))
}

/// A replay of the first event.
pub fn start<'a>(bench: &'a Bench, input: &'a Input) -> Contender<'a> {
    Box::new(|| Ok(replay(bench.weir(None)?, &input.config, &input.first)?.0))
}

pub fn checked(weir: Command, input: &Input) -> Result<Usage> {
    let (usage, found) = replay(weir, &input.config, &input.events)?;
    input.expected.check("Weir", &found).map(|()| usage)
}

fn replay(mut weir: Command, config: &Path, events: &Path) -> Result<(Usage, Matches)> {
    let folder = scratch()?;
    let printed = folder.path().join("outputs");
    let usage = Usage::of(weir.args(["replay", "--config"]).arg(config).arg(events), &printed)?;
    Ok((usage, Matches::of_replay(&printed)?))
}
