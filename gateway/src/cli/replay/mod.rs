//! `weir replay`

mod driver;
mod lines;
mod summary;

use std::fmt;
use std::fs::File;
use std::io::{self, BufWriter, Read, StdoutLock, Write};
use std::path::{Path, PathBuf};

use anyhow::Context;

use super::load::{self, ConfigPath};
use super::tell;
use crate::config::ConfigError;
use crate::ingest;
use crate::model::{Duration, Event};
use crate::pipeline::Pipeline;
use crate::store::Recorder;
pub use driver::{Audience, Replay};
use lines::Lines;
pub use summary::Summary;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    config: ConfigPath,
    /// JSON Lines of events, or what `mosquitto_sub -F %j` wrote; `-` is standard input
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
}

fn window(text: &str) -> Result<Duration, String> {
    Some(text.parse()?)
        .filter(|window| *window >= Duration::ZERO)
        .ok_or_else(|| "a window cannot be negative".to_owned())
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let mut config = args.config.parse()?;
    config.stability.window = args.window.unwrap_or(config.stability.window);
    let site = config.site.clone();
    let until =
        args.until.map(|time| ingest::read_time(&time.into(), &site.timezone, None)).transpose();
    let until = until.map_err(|reason| ConfigError::new(format!("--until: {reason}")))?;
    let pipeline = Pipeline::new(load::program(config)?, None);
    // A name that is mistyped must not be found out after hours.
    for path in args.files.iter().filter(|path| *path != Path::new("-")) {
        path.metadata().with_context(|| unreadable(path))?;
    }
    let recorder =
        args.data.map(|folder| Recorder::open(&folder, &site.timezone_name)).transpose()?;
    let mut replay = Replay::new(pipeline, recorder, Console(BufWriter::new(io::stdout().lock())));

    args.files.iter().try_for_each(|path| file(path, &mut replay))?;
    let (summary, _) = replay.finish(until)?;
    tell(&summary);
    summary.warnings().iter().for_each(|warning| tell(format_args!("warning: {warning}")));
    if let Some(path) = args.stats {
        std::fs::write(&path, serde_json::to_string(&summary)? + "\n")
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    anyhow::ensure!(
        !summary.is_all_rejected(),
        "no line could be read; each must be a whole event or captured message in JSON"
    );
    Ok(())
}

fn unreadable(path: &Path) -> String {
    format!("cannot read {}", path.display())
}

fn file(path: &Path, replay: &mut Replay<Console>) -> anyhow::Result<()> {
    let (name, file): (_, Box<dyn Read>) = match path.to_str() {
        Some("-") => ("standard input".to_owned(), Box::new(io::stdin().lock())),
        _ => (
            path.display().to_string(),
            Box::new(File::open(path).with_context(|| unreadable(path))?),
        ),
    };
    let mut lines = Lines::new(file).with_context(|| unreadable(path))?;
    while lines.read(|number, content| replay.line(content, || format!("{name}:{number}")))? {
        replay.put_out("")?;
    }
    Ok(())
}

/// Outputs go to standard output, and trouble to standard error.
struct Console(BufWriter<StdoutLock<'static>>);

impl Audience for Console {
    fn output(&mut self, event: &Event) -> io::Result<()> {
        serde_json::to_writer(&mut self.0, event)?;
        self.0.write_all(b"\n")
    }

    fn rejected(&mut self, place: &str, reason: fmt::Arguments) {
        tell(format_args!("{place}: {reason}"));
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
