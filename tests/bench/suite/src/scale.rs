//! Each workload at its standard size beside a tenth of it: a tenth of the events, and a tenth of the
//! keys, topics, rules, tags or window.

use anyhow::Result;
use rumqttc::QoS;

use crate::bench::{Bench, Contender};
use crate::live::{AT_ONCE, Feed};
use crate::replays::{start, whole};
use crate::report::{Row, Target, Unit};
use crate::usage::Usage;
use crate::workloads::{CROWD, LIVE, LONG_WINDOW, RULES, SEQUENCE, SHIFT, THRESHOLDS, Workload};

const TENTH: &str = "Weir at a tenth";

pub fn rows(bench: &Bench) -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    for workload in [SEQUENCE, RULES, THRESHOLDS, CROWD, LONG_WINDOW, SHIFT] {
        let (large, small) = (bench.prepare(workload)?, bench.prepare(tenth(workload))?);
        // The fixed cost would flatter the ratio. That of loading many rules stays in.
        let least = bench.prepare(workload.with_size(10).with_events(1))?;
        let best =
            bench.best(&[whole(bench, &large), whole(bench, &small), start(bench, &least)])?;
        let name = format!("`{}`", workload.name);
        rows.extend(compare(&name, best[0].after(best[2])?, best[1].after(best[2])?));
    }
    let (large, small) = (bench.prepare(LIVE)?, bench.prepare(tenth(LIVE))?);
    let feeds = [
        Feed::new(&large, QoS::AtLeastOnce, AT_ONCE)?,
        Feed::new(&small, QoS::AtLeastOnce, AT_ONCE)?,
    ];
    let best =
        bench.best(&feeds.each_ref().map(|feed| Box::new(|| feed.to_weir(bench)) as Contender))?;
    rows.extend(compare("`live`, QoS 1", best[0], best[1]));
    Ok(rows)
}

fn tenth(workload: Workload) -> Workload {
    workload.with_size(workload.size / 10).with_events(workload.events / 10)
}

fn compare(name: &str, large: Usage, small: Usage) -> [Row; 2] {
    let cpu = Row::new(name, "CPU", large.cpu, Unit::Seconds).beside(TENTH, small.cpu);
    let memory = Row::new(name, "peak memory", large.memory, Unit::Mebibytes);
    [cpu.aiming(Target::AtMostTimes(12.0)), memory.beside(TENTH, small.memory)]
}
