//! `weir replay`

mod console;
mod driver;
mod lateness;
mod progress;
pub(super) mod recording;
mod spelling;
mod summary;

use std::path::{Path, PathBuf};

use anyhow::Context;

use super::load::{self, ConfigPath};
use super::tell;
use crate::config::{self, Config, ConfigError, StabilityMode};
use crate::ingest;
use crate::model::Duration;
use crate::pipeline::Pipeline;
use crate::store::Recorder;
use console::Console;
pub use driver::{Audience, Replay};
use progress::Progress;
use recording::{Options, Reading, Recording};
use spelling::Spelling;
pub use summary::Summary;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    config: ConfigPath,
    /// Use no configuration, and print the events as they are read, as when none is found
    #[arg(long)]
    no_config: bool,
    /// The gateway's name, in place of the configuration's
    #[arg(long, value_parser = super::broker::gateway_name)]
    name: Option<String>,
    /// CSV, JSON, JSON Lines or what `mosquitto_sub -F %j` wrote, gzipped or not; `-` is standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The stability window, in place of the configuration's
    #[arg(long, value_name = "DURATION", value_parser = window)]
    window: Option<Duration>,
    /// Let time run on to this after the last line, so that deadlines fall due
    #[arg(long, value_name = "TIME")]
    until: Option<String>,
    /// Store the alerts in this folder, for `weir alerts`
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
    /// Write the summary to this file as JSON
    #[arg(long, value_name = "FILE")]
    stats: Option<PathBuf>,
    #[command(flatten)]
    options: Options,
}

fn window(text: &str) -> Result<Duration, String> {
    Some(text.parse()?)
        .filter(|window| *window >= Duration::ZERO)
        .ok_or_else(|| "a window cannot be negative".to_owned())
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let path = args.config.find().filter(|_| !args.no_config);
    if let Some(path) = path.as_ref().filter(|_| args.config.given.is_none()) {
        tell(format_args!("The configuration is {}.", path.display()));
    }
    let shows_events = path.is_none();
    let mut config =
        Config::parse(&path.as_deref().map(config::read).transpose()?.unwrap_or_default())?;
    config.gateway = args.name.map_or(config.gateway, Into::into);
    config.stability.window = args.window.unwrap_or(config.stability.window);
    let (site, mode) = (config.site.clone(), config.stability.mode.clone());
    if args.window.is_some() && matches!(mode, StabilityMode::Guaranteed { .. }) {
        tell("warning: --window does nothing in the mode \"guaranteed\"; set max_window");
    }
    let until =
        args.until.map(|time| ingest::read_time(&time.into(), &site.timezone, None)).transpose();
    let until = until.map_err(|reason| ConfigError::new(format!("--until: {reason}")))?;
    let mut spelling = Spelling::new(&config);
    let reading = Reading::new(args.options, &site.timezone, spelling.keys())?;
    let pipeline = Pipeline::new(load::program(config)?, None);
    let progress = Progress::new(total_len(&args.files)?);
    let recorder =
        args.data.map(|folder| Recorder::open(&folder, &site.timezone_name)).transpose()?;
    let mut replay = Replay::new(pipeline, recorder, Console::new(progress.clone()));

    let mut warnings = Vec::new();
    for path in &args.files {
        let mut file = Recording::open(path, &reading, |file| progress.watch(file))?;
        play(&mut file, &mut replay, &mut spelling, shows_events)?;
        warnings.extend(file.warnings());
    }
    progress.clear();
    let mut summary = replay.finish(until)?.0.under(mode);
    summary.warn(warnings.into_iter().chain(spelling.warnings()));
    tell(&summary);
    summary.warnings().iter().for_each(|warning| tell(format_args!("warning: {warning}")));
    if let Some(path) = args.stats {
        std::fs::write(&path, serde_json::to_string(&summary)? + "\n")
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    anyhow::ensure!(!summary.is_all_rejected(), "no line could be read");
    Ok(())
}

/// The size of the files, unless one is a pipe. A name that is mistyped is found out here, and not
/// after hours.
fn total_len(files: &[PathBuf]) -> anyhow::Result<Option<u64>> {
    let len = |path: &PathBuf| {
        if path == Path::new("-") {
            return Ok(None);
        }
        let file = path.metadata().with_context(|| format!("cannot read {}", path.display()))?;
        Ok(file.is_file().then_some(file.len()))
    };
    let lens: Vec<_> = files.iter().map(len).collect::<anyhow::Result<_>>()?;
    Ok(lens.into_iter().sum())
}

fn play(
    file: &mut Recording,
    replay: &mut Replay<Console>,
    spelling: &mut Spelling,
    shows_events: bool,
) -> anyhow::Result<()> {
    let name = file.name().to_owned();
    loop {
        let more = file.read(|place, entry| {
            let json = *entry.as_ref().unwrap_or(&&[][..]);
            spelling.see(json);
            let rejected = shows_events.then(|| replay.rejected());
            replay.line(entry, || format!("{name}:{place}"))?;
            if rejected.is_some_and(|before| before == replay.rejected())
                && let Ok(event) = ingest::line_value(json)
            {
                replay.audience().print(&event)?;
            }
            Ok(())
        })?;
        replay.put_out("")?;
        if !more {
            return Ok(());
        }
    }
}
