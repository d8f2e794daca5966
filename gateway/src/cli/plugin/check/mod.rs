//! `weir plugin check`
//!
//! Inputs go through a real pipeline, which holds each plugin to the contract, while what the
//! plugin is given goes on a tape. The tape is then played to new instances in each [`Way`], and all
//! must give the same answers. So no plugin is blamed for the faults of one that feeds it.

mod answer;
mod bench;
mod inputs;
mod locate;
mod player;
mod tape;
#[cfg(test)]
mod tests;
mod ways;

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::path::PathBuf;

use anyhow::{bail, ensure};
use tracing::subscriber::{NoSubscriber, with_default};

use crate::cli::counted;
use crate::config::{Config, Test};
use crate::model::{Overrides, Printable, Text};
use crate::sandbox::{Kind, Sandbox};
use bench::{Bench, Pace};
use inputs::Stream;
use tape::Tape;
use ways::{Finding, Way};

#[derive(clap::Args)]
pub struct Args {
    /// A TOML file with [[tests]], a folder of them, or a component that one beside it names
    #[arg(default_value = "weir.toml")]
    path: PathBuf,
}

/// A rule, filter or decoder that is being checked, and how it has done so far.
struct Subject {
    plugin: Text,
    kind: Kind,
    inputs: usize,
    /// Its answers, other than to let an input go by.
    results: usize,
    ways: BTreeSet<Way>,
    /// The first, and the stream that showed it.
    finding: Option<(String, Finding)>,
}

pub fn run(out: &mut impl Write, Args { path }: Args) -> anyhow::Result<()> {
    let (documents, config, plugins) = locate::configuration(&path)?;
    let mut by_mode = BTreeMap::<_, Vec<&Test>>::from([(None, Vec::new())]);
    config.tests.iter().for_each(|test| by_mode.entry(test.mode.clone()).or_default().push(test));

    let (sandbox, mut subjects, mut made_up) = (Sandbox::new()?, BTreeMap::new(), 0);
    for (mode, tests) in by_mode {
        let config = Config::parse_with(&documents, &Overrides::new(), mode)?;
        for (name, kind, plugin) in bench::uses(&config).filter(|it| plugins.contains(&it.2)) {
            subjects.entry(name).or_insert_with(|| Subject::new(plugin, kind));
        }
        let (bench, longer) = (Bench::new(config, &sandbox)?, Stream::made_from(&tests));
        made_up += longer.iter().map(|stream| stream.lines.len()).sum::<usize>();
        for stream in tests.into_iter().map(Stream::of).chain(longer) {
            // What a plugin prints would come once for each run; `weir test` shows it.
            with_default(NoSubscriber::new(), || try_on(&stream, &bench, &mut subjects))?;
        }
    }
    if subjects.is_empty() {
        bail!("no rule, filter or source uses a plugin from a file, so there is nothing to check");
    }
    ensure!(made_up > 0, "there are no [[tests]], whose events the check needs as its inputs");

    let tests = counted(config.tests.len() as u64, "test");
    let mut lines = vec![format!("Inputs: those of {tests}, and {made_up} more made from them.")];
    lines.extend(subjects.iter().flat_map(|(name, subject)| subject.lines(name)));
    // A reader that goes away, as `head` does, must not turn a failure into success.
    let _ = lines.iter().try_for_each(|line| writeln!(out, "{}", Printable(line)));
    conclude(&subjects)
}

fn try_on(
    stream: &Stream,
    bench: &Bench,
    subjects: &mut BTreeMap<String, Subject>,
) -> anyhow::Result<()> {
    let sound = subjects.iter().filter(|(_, subject)| subject.finding.is_none());
    let mut replayed = bench.run(stream, Pace::Replay, sound.map(|it| it.0.clone()).collect())?;
    let mut live = bench.run(stream, Pace::Live, BTreeSet::new())?;
    for (name, subject) in subjects {
        let Some(tape) = replayed.tapes.remove(name) else { continue };
        let breach = replayed.breaches.remove(name).or(live.breaches.remove(name));
        let finding = breach.map(Finding::breach).or_else(|| subject.play(&*tape).err());
        subject.finding = finding.map(|finding| (stream.title.clone(), finding));
    }
    Ok(())
}

fn conclude(subjects: &BTreeMap<String, Subject>) -> anyhow::Result<()> {
    let failed = subjects.values().filter(|subject| subject.finding.is_some()).count();
    ensure!(failed == 0, "{failed} of {} failed", subjects.len());
    let is_shown =
        |plugin: &Text| subjects.values().any(|it| it.plugin == *plugin && it.results > 0);
    match subjects.values().find(|subject| !is_shown(&subject.plugin)) {
        Some(subject) => bail!("nothing was shown of the plugin {}", subject.plugin),
        None => Ok(()),
    }
}

impl Subject {
    fn new(plugin: Text, kind: Kind) -> Self {
        Self { plugin, kind, inputs: 0, results: 0, ways: BTreeSet::new(), finding: None }
    }

    fn play(&mut self, tape: &dyn Tape) -> Result<(), Finding> {
        if tape.inputs() > 0 {
            self.results += ways::compare(tape)?;
            self.inputs += tape.inputs();
            self.ways.extend(tape.ways());
        }
        Ok(())
    }

    fn lines(&self, name: &str) -> Vec<String> {
        let (verb, noun) = match self.kind {
            Kind::Filter => ("drop or rewrite an event", "change"),
            Kind::Decoder => ("decode an event", "decoded message"),
            Kind::Pattern | Kind::Inspect => ("report", "report"),
        };
        let inputs = counted(self.inputs as u64, "input");
        let (heading, details) = match &self.finding {
            Some((stream, Finding { fault, evidence, advice })) => (
                format!("FAILED  {name}: {fault}"),
                [&[format!("in {stream}")], &evidence[..], &[(*advice).to_owned()]].concat(),
            ),
            None if self.results == 0 => (
                format!("unsure  {name}: it had {inputs} and did not {verb}, so nothing was shown"),
                vec!["Add a test in which it does.".to_owned()],
            ),
            None => {
                let results = counted(self.results as u64, noun);
                let mut ways: Vec<_> = self.ways.iter().map(|way| way.name().to_owned()).collect();
                if self.kind != Kind::Decoder && !self.ways.contains(&Way::Singly) {
                    ways.push("(it can read a clock, so it always gets one input a call)".into());
                }
                (format!("ok      {name}: {inputs} gave {results}, and the same"), ways)
            }
        };
        [heading].into_iter().chain(details.iter().map(|line| format!("        {line}"))).collect()
    }
}
