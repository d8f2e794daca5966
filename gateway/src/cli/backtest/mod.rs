//! `weir backtest`: runs a candidate configuration over the stored input.
//!
//! The configuration in force is run beside it. Where that differs from the history too, the
//! candidate is not the cause: the rules were others then, or knew of a past that neither run has.

mod compare;
mod report;

use std::collections::BTreeSet;
use std::io::{self, BufWriter, Write};

use anyhow::Result;

use self::compare::{Comparison, Side};
use super::data::Asking;
use super::load::ConfigPath;
use super::past::{self, Past};
use super::tell;
use super::when::When;
use crate::config;
use crate::daemon::builder::{Built, Fresh, gather_files};
use crate::model::{Notice, Output, Overrides, Printable, Revision, Text, Time};
use crate::pipeline::Pipeline;
use crate::store::Filter;

/// So many records go by between two drains, which bounds the outputs that wait.
const STEP: u64 = 512;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    config: ConfigPath,
    /// From then on: 2h, yesterday, 2026-01-05, 08:30 [default: the last day of input]
    #[arg(long, value_name = "WHEN", allow_hyphen_values = true)]
    since: Option<When>,
    /// Leave out the items that were set over MQTT or by `weir config set`
    #[arg(long)]
    files_only: bool,
    /// Also list where the configuration in force differs from the history in the same way
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    asking: Asking,
}

pub fn run(Args { config, since, files_only, all, asking }: Args) -> Result<()> {
    let mut past = Past::open(&asking.data.path)?;
    let since = past.since(since)?;
    let mut fresh = Fresh::new();
    let files = gather_files(config::read(&config.path()?)?, &mut fresh)?;
    let overrides = if files_only { Overrides::new() } else { past.head.overrides.clone() };
    let candidate =
        past.builder.check(Revision { files, overrides, ..past.head.clone() }, &mut fresh)?;
    let current = past.builder.rebuild(past.head.clone())?;
    tell_caveats(&candidate, &current, files_only);

    let mut comparison = Comparison::new(since);
    let until = run_both(&mut past, [current, candidate], since, &mut comparison)?;
    let filter = Filter { since: Some(since), ..Filter::default() };
    past.site.each_alert(&filter, |alert| comparison.add(Side::History, alert))?;
    let span = since.max(past.recorded.start)..past.recorded.end;
    let mut out = BufWriter::new(io::stdout().lock());
    report::print(&mut out, &comparison.finish(until, all), span, asking.format, &past.site)?;
    Ok(out.flush()?)
}

/// Runs the configuration in force and the candidate, and gives the gateway's last watermark.
fn run_both(
    past: &mut Past,
    both: [Built; 2],
    since: Time,
    comparison: &mut Comparison,
) -> Result<Time> {
    let lead_in = |built: &Built| {
        past::lead_in(built, &Vec::from_iter(built.config.rules.iter().map(|it| it.name.clone())))
    };
    let start = (since - lead_in(&both[0]).max(lead_in(&both[1]))).max(past.recorded.start);
    let contexts = past.contexts_at(start)?;
    let mut pipelines = both.map(|built| Pipeline::new(built.program, Some(start)));
    pipelines.iter_mut().for_each(|pipeline| pipeline.recall(&contexts));
    let mut told = BTreeSet::new();
    let mut drain = |[current, candidate]: &mut [Pipeline; 2]| {
        let outputs = candidate.drain();
        tell_losses(&outputs, &mut told);
        comparison.follow(Side::Current, current.drain());
        comparison.follow(Side::Candidate, outputs);
    };
    let (mut reader, mut records) = (past.journal.read_since(start)?, 0);
    while let Some((id, record)) = reader.next_whole()? {
        pipelines.iter_mut().for_each(|pipeline| pipeline.push(id, &record));
        records += 1;
        if records % STEP == 0 {
            drain(&mut pipelines);
        }
    }
    // A candidate with a longer window has yet to get that far.
    let watermark = pipelines[0].watermark();
    pipelines.iter_mut().for_each(|pipeline| pipeline.finish(None));
    drain(&mut pipelines);
    Ok(watermark)
}

/// Tells once of each plugin that fails and each limit that is met, which cost the candidate alerts.
fn tell_losses(outputs: &[Output], told: &mut BTreeSet<(&'static str, Text)>) {
    for output in outputs {
        if let Output::Notice(notice @ (Notice::Fault { .. } | Notice::Limit { .. })) = output {
            let (kind, name) = notice.subject();
            if told.insert((kind, name.clone())) {
                tell(format_args!("warning: {notice:#}"));
            }
        }
    }
}

fn tell_caveats(candidate: &Built, current: &Built, files_only: bool) {
    candidate.program.warnings.iter().for_each(|warning| tell(warning.as_warning()));
    let items: Vec<_> = current.revision.overrides.keys().map(ToString::to_string).collect();
    if !items.is_empty() {
        let more = if items.len() > 10 { " and others" } else { "" };
        let items = Printable(items[..items.len().min(10)].join(", "));
        let fate = if files_only {
            "is left out"
        } else {
            "is laid over these files, as a reload would; --files-only leaves it out"
        };
        tell(format_args!("What was set over MQTT or by a command ({items}{more}) {fate}."));
    }
    for source in &candidate.config.sources {
        if current.config.sources.iter().all(|known| known.name != source.name) {
            let name = Printable(&source.name);
            tell(format_args!(
                "The source {name} is new: it gets only the topics that were stored."
            ));
        }
    }
}
