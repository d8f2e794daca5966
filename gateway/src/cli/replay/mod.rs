//! `weir replay`

mod lines;
mod summary;

use std::fs::File;
use std::io::{self, BufWriter, Read, StdoutLock, Write};
use std::path::{Path, PathBuf};

use anyhow::Context;

use super::load::{self, ConfigPath};
use super::tell;
use crate::config::{ConfigError, SiteModel};
use crate::ingest::{self, Line};
use crate::model::{Duration, MAX_MESSAGE, Message, Output, Printable, Record, RecordId, Text};
use crate::pipeline::Pipeline;
use crate::store::Recorder;
use lines::{Content, Lines};
use summary::Summary;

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
    let mut replay = Replay {
        pipeline,
        site: &site,
        recorder,
        out: BufWriter::new(io::stdout().lock()),
        outputs: 0,
        read: 0,
        unread: 0,
    };

    args.files.iter().try_for_each(|path| replay.file(path))?;
    replay.pipeline.finish(until);
    replay.put_out("")?;
    replay.recorder.map(Recorder::finish).transpose()?;

    let summary = Summary::new(&replay.pipeline, replay.outputs, replay.unread);
    tell(&summary);
    if let Some(path) = args.stats {
        std::fs::write(&path, serde_json::to_string(&summary)? + "\n")
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    anyhow::ensure!(
        replay.read > 0 || replay.pipeline.counts().rejected == 0,
        "no line could be read; each must be a whole event or captured message in JSON"
    );
    Ok(())
}

fn unreadable(path: &Path) -> String {
    format!("cannot read {}", path.display())
}

struct Replay<'a> {
    pipeline: Pipeline,
    site: &'a SiteModel,
    recorder: Option<Recorder>,
    out: BufWriter<StdoutLock<'static>>,
    outputs: u64,
    /// Events and messages that were not rejected.
    read: u64,
    /// Messages that came to nothing.
    unread: u64,
}

impl Replay<'_> {
    fn file(&mut self, path: &Path) -> anyhow::Result<()> {
        let (name, file): (_, Box<dyn Read>) = match path.to_str() {
            Some("-") => ("standard input".to_owned(), Box::new(io::stdin().lock())),
            _ => (
                path.display().to_string(),
                Box::new(File::open(path).with_context(|| unreadable(path))?),
            ),
        };
        let mut lines = Lines::new(file).with_context(|| unreadable(path))?;
        while lines.read(|number, content| self.line(&name, number, content))? {
            self.put_out("")?;
        }
        Ok(())
    }

    fn line(&mut self, name: &str, number: u64, content: Content) -> anyhow::Result<()> {
        let (site, clock) = (self.site, self.pipeline.clock());
        let (mut kept, mut result) = (None, Ok(()));
        let mut take = |line: Result<Line, String>| {
            if result.is_ok() {
                result = self.take(line, content.unwrap_or_default(), &mut kept, || {
                    format!("{name}:{number}")
                });
            }
        };
        match content {
            Ok(bytes) => ingest::read_line(bytes, &site.timezone, clock, take),
            Err(len) => take(Err(ingest::too_large(len))),
        }
        result
    }

    /// `kept` is the record of the line, once an event in it has needed one.
    #[inline]
    fn take(
        &mut self,
        mut line: Result<Line, String>,
        bytes: &[u8],
        kept: &mut Option<RecordId>,
        place: impl Fn() -> String,
    ) -> anyhow::Result<()> {
        let pushed = match &mut line {
            Ok(Line::Capture(message)) => return self.capture(message.clone(), place),
            Ok(Line::Event(draft, received)) => {
                if let (Some(recorder), None) = (&mut self.recorder, &kept) {
                    let message = Message {
                        received: received.unwrap_or_default(),
                        topic: Text::default(),
                        payload: bytes.to_vec().into(),
                        retained: false,
                    };
                    *kept = Some(recorder.append(&Record::Message(message))?);
                }
                self.pipeline.push_event(kept.unwrap_or_default(), Ok(draft), *received)
            }
            Err(reason) => {
                self.pipeline.push_event(RecordId::default(), Err(std::mem::take(reason)), None)
            }
        };
        match pushed {
            Ok(()) => self.read += 1,
            Err(reason) => tell(format_args!("{}: {}", place(), Printable(reason))),
        }
        Ok(())
    }

    fn capture(&mut self, message: Message, place: impl Fn() -> String) -> anyhow::Result<()> {
        let record = match message.payload.len() {
            len if len > MAX_MESSAGE => Record::Oversized {
                message: Message { payload: Default::default(), ..message },
                len: len as u64,
            },
            _ => Record::Message(message),
        };
        let id = self.recorder.as_mut().map(|recorder| recorder.append(&record)).transpose()?;
        let before = self.pipeline.counts();
        self.pipeline.push(id.unwrap_or_default(), &record);
        let after = self.pipeline.counts();
        let (rejected, eventful) = (
            after.rejected > before.rejected,
            after.events + after.duplicates > before.events + before.duplicates,
        );
        self.read += u64::from(eventful || !rejected);
        self.unread += u64::from(!eventful && !rejected);
        if rejected { self.put_out(&place()) } else { Ok(()) }
    }

    /// Prints and stores the outputs so far. A rejection among them is of the line at `place`.
    fn put_out(&mut self, place: &str) -> anyhow::Result<()> {
        for output in self.pipeline.drain() {
            if let Some(event) = output.published() {
                serde_json::to_writer(&mut self.out, event).map_err(io::Error::from)?;
                self.out.write_all(b"\n")?;
                self.outputs += 1;
            }
            match &output {
                Output::Rejected(rejection) => tell(format_args!(
                    "{place}: {}: {}",
                    Printable(&rejection.topic),
                    Printable(&rejection.reason)
                )),
                Output::Notice(notice) => tell(format_args!("warning: {notice}")),
                _ => {}
            }
            self.recorder.as_mut().map(|recorder| recorder.add(output)).transpose()?;
        }
        Ok(self.out.flush()?)
    }
}
