//! `cargo xtask bench`: measures a Weir binary from outside, beside its peers.

mod bench;
mod brokers;
mod confined;
mod gateway;
mod hospital;
mod instructions;
mod live;
mod matches;
mod mqtt;
mod peers;
mod process;
mod replays;
mod report;
mod scale;
mod usage;
mod workloads;

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use clap::builder::PossibleValuesParser;

use crate::bench::Bench;
use crate::report::{Results, Row};

type Benchmark = (&'static str, fn(&Bench) -> Result<Vec<Row>>);

const PERFORMANCE: &str = "docs/performance.md";
const GROWING: &str = "docs/growing.md";

/// The benchmarks of the main table.
const TABLE: [Benchmark; 9] = [
    ("sequence", replays::sequence),
    ("live", live::at_once),
    ("steady", live::steady),
    ("rules", replays::rules),
    ("thresholds", replays::thresholds),
    ("crowd", replays::crowd),
    ("long-window", replays::long_window),
    ("shift", replays::shift),
    ("hospital", hospital::rows),
];

/// Measures Weir beside its peers, and prints a table. Outputs that disagree fail the run; a missed
/// target is only shown. Inputs, peers and results are kept in target/bench.
#[derive(Parser)]
#[command(bin_name = "cargo xtask bench")]
struct Options {
    /// The benchmarks to run; by default all
    #[arg(value_name = "NAME", value_parser = PossibleValuesParser::new(TABLE.map(|it| it.0)))]
    names: Vec<String>,
    #[command(subcommand)]
    other: Option<Other>,
    /// The binary to measure; by default the release is built
    #[arg(long, global = true, value_name = "PATH")]
    weir: Option<PathBuf>,
    /// Take the best of so many runs
    #[arg(long, global = true, value_name = "N", default_value = "3")]
    runs: NonZeroUsize,
    /// Shorten each run to this share of its events or seconds
    #[arg(long, global = true, value_name = "SHARE", default_value_t = 1.0)]
    fraction: f64,
    /// Leave out Flink and Node-RED
    #[arg(long)]
    no_peers: bool,
    /// Measure nothing, and show the latest results
    #[arg(long, global = true)]
    kept: bool,
    /// Put the table and the chart into docs/, with the latest results of what is not run now
    #[arg(long, global = true)]
    write: bool,
}

#[derive(clap::Subcommand)]
enum Other {
    /// Compare each workload with a tenth of its events and of its size
    Scale,
    /// Compare the messages a second through the embedded broker, Mosquitto, a bridge and NATS
    Brokers,
    /// Hold the instructions an event against the baseline, which --write renews
    Instructions,
    /// Run the hospital example in little address space and little memory
    Confined,
}

fn main() -> ExitCode {
    let outcome = match std::env::var_os(usage::AS_METER) {
        Some(figures) => usage::meter(figures),
        None => Options::parse().run(),
    };
    outcome
        .inspect_err(|error| eprintln!("error: {error:#}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

impl Options {
    fn run(&self) -> Result<()> {
        ensure!(
            self.fraction > 0.0 && self.fraction <= 1.0,
            "--fraction is above 0, and at most 1"
        );
        match self.other {
            None => self.tabulate(PERFORMANCE, "bench", &TABLE),
            Some(Other::Scale) => self.tabulate(PERFORMANCE, "scale", &[("scale", scale::rows)]),
            Some(Other::Brokers) => {
                self.tabulate(GROWING, "brokers", &[("brokers", brokers::rows)])
            }
            Some(Other::Instructions) => instructions::check(&self.bench()?, self.write),
            Some(Other::Confined) => confined::check(&self.bench()?),
        }
    }

    fn bench(&self) -> Result<Bench> {
        let binary = match &self.weir {
            Some(weir) => weir.canonicalize().with_context(|| format!("no {}", weir.display()))?,
            None => bench::build()?,
        };
        let Self { runs, fraction, no_peers, .. } = *self;
        Ok(Bench { binary, runs: runs.get(), fraction, with_peers: !no_peers })
    }

    /// Runs the chosen benchmarks of a table. One that fails does not stop the others.
    fn tabulate(&self, page: &str, mark: &str, table: &[Benchmark]) -> Result<()> {
        let is_standard = self.fraction == 1.0 && !self.no_peers;
        ensure!(is_standard || !self.write, "the docs take no results of --fraction or --no-peers");
        let results = Results::open(is_standard)?;
        let bench = (!self.kept).then(|| self.bench()).transpose()?;
        let is_chosen =
            |name: &str| self.names.is_empty() || self.names.iter().any(|it| it == name);
        let (mut rows, mut failed) = (Vec::new(), Vec::new());
        for (name, measure) in table.iter().filter(|(name, _)| is_chosen(name)) {
            let began = Instant::now();
            let outcome = bench.as_ref().map_or(Ok(()), |bench| {
                results.keep(name, &measure(bench)?)?;
                eprintln!("{name} took {} s", began.elapsed().as_secs());
                Ok(())
            });
            match outcome.and_then(|()| results.rows(name)) {
                Ok(more) => rows.extend(more),
                Err(error) => {
                    eprintln!("{name} failed: {error:#}");
                    failed.push(*name);
                }
            }
        }
        print!("{}", report::table(&rows));
        if let Some(Other::Scale) = self.other {
            println!(
                "\nEach is the standard workload, beside one with a tenth of its events and of its size."
            );
        }
        results.draw(&rows)?;
        ensure!(failed.is_empty(), "there is no result of {}", failed.join(", "));
        if self.write {
            let all =
                table.iter().map(|(name, _)| results.rows(name)).collect::<Result<Vec<_>>>()?;
            report::publish(page, mark, &all.concat())?;
        }
        Ok(())
    }
}
