//! `weir test`

mod compare;
mod trial;
mod verdict;

use std::collections::btree_map::{BTreeMap, Entry};
use std::io::{self, Write};

use super::counted;
use super::load::{self, ConfigArgument};
use crate::config::{self, Checked, Config, Test};
use crate::model::{Document, Printable};
use crate::sandbox::Sandbox;
use trial::Bench;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    config: ConfigArgument,
    /// Only the tests whose name has this text
    #[arg(long, value_name = "TEXT")]
    name: Option<String>,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let path = &args.config.path()?;
    let (documents, sandbox) = (config::read(path)?, Sandbox::new()?);
    let mut config = Config::parse(&documents)?;
    let mut tests = std::mem::take(&mut config.tests);
    tests.retain(|test| test.name.contains(args.name.as_deref().unwrap_or_default()));
    let makes = load::check_every_mode(&config, &documents, &sandbox)?;
    if tests.is_empty() {
        let named = args.name.map(|name| format!(" whose name has {name:?}")).unwrap_or_default();
        anyhow::bail!("{} has no [[tests]]{named}", path.display());
    }

    let (mut out, mut failed) = (io::stdout().lock(), 0);
    let mut benches = BTreeMap::from([(None, Bench::new(config, &sandbox)?)]);
    for test in &tests {
        let bench = match benches.entry(test.mode.clone()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(Bench::new(in_mode(&documents, test)?, &sandbox)?),
        };
        let mut verdict = verdict::judge(test, bench)?;
        verdict.lines.extend(verdict::never_made(test, &makes));
        failed += usize::from(!verdict.passed);
        // A reader that goes away, as `head` does, must not turn a failure into success.
        let _ = if verdict.passed {
            writeln!(out, "ok      {}", Printable(&test.name))
        } else {
            writeln!(
                out,
                "FAILED  {} ({})",
                Printable(&test.name),
                Printable(test.place.to_string())
            )
        };
        let _ =
            verdict.lines.iter().try_for_each(|line| writeln!(out, "        {}", Printable(line)));
    }
    let all = counted(tests.len() as u64, "test");
    anyhow::ensure!(failed == 0, "{failed} of {all} failed");
    Ok(writeln!(out, "{all} passed")?)
}

fn in_mode(documents: &[Document], test: &Test) -> Checked<Config> {
    Ok(Config {
        tests: Vec::new(),
        ..Config::parse_with(documents, &Default::default(), test.mode.clone())?
    })
}
