//! Feeds lines to a pipeline, for `weir replay` and `weir test`.

use std::sync::Arc;
use std::{fmt, io};

use super::recording::Entry;
use super::summary::{Summary, Tally};
use crate::config::SiteModel;
use crate::ingest::{self, Line};
use crate::model::{Event, MAX_MESSAGE, Message, Output, Printable, Record, RecordId, Text, Time};
use crate::pipeline::Pipeline;
use crate::store::Recorder;

/// Who hears what a replay makes.
pub trait Audience {
    /// An event was published.
    fn output(&mut self, event: &Event) -> io::Result<()>;
    /// The line at `place`, or a part of it, could not be read.
    fn rejected(&mut self, place: &str, reason: fmt::Arguments);
    /// It has heard all that there is for now.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub struct Replay<A> {
    pipeline: Pipeline,
    site: Arc<SiteModel>,
    recorder: Option<Recorder>,
    audience: A,
    tally: Tally,
}

impl<A: Audience> Replay<A> {
    pub fn new(pipeline: Pipeline, recorder: Option<Recorder>, audience: A) -> Self {
        let site = pipeline.site().clone();
        Self { pipeline, site, recorder, audience, tally: Tally::default() }
    }

    /// No more lines will come. Time runs on to `until` if that is later.
    pub fn finish(mut self, until: Option<Time>) -> anyhow::Result<(Summary, A)> {
        self.pipeline.finish(until);
        self.put_out("")?;
        self.recorder.map(Recorder::finish).transpose()?;
        Ok((Summary::new(&self.pipeline, self.tally), self.audience))
    }

    pub fn audience(&mut self) -> &mut A {
        &mut self.audience
    }

    /// How many events and messages have been rejected.
    pub fn rejected(&self) -> u64 {
        self.pipeline.counts().rejected
    }

    /// Takes the line at `place`.
    pub fn line(&mut self, entry: Entry, place: impl Fn() -> String) -> anyhow::Result<()> {
        let (site, clock) = (self.site.clone(), self.pipeline.clock());
        let (mut kept, mut result) = (None, Ok(()));
        let bytes = *entry.as_ref().unwrap_or(&&[][..]);
        let mut take = |line: Result<Line, String>| {
            if result.is_ok() {
                result = self.take(line, bytes, &mut kept, &place);
            }
        };
        match entry {
            Ok(bytes) => ingest::read_line(bytes, &site.timezone, clock, take),
            Err(reason) => take(Err(reason)),
        }
        result
    }

    /// `kept` is the record of the line, once an event in it has needed one.
    #[inline]
    fn take(
        &mut self,
        line: Result<Line, String>,
        bytes: &[u8],
        kept: &mut Option<RecordId>,
        place: impl Fn() -> String,
    ) -> anyhow::Result<()> {
        let pushed = match line {
            Ok(Line::Capture(message)) => return self.capture(message, place),
            Ok(Line::Event(draft, received)) => {
                if let (Some(recorder), None) = (&mut self.recorder, &kept) {
                    let message = Message {
                        received: received.unwrap_or_default(),
                        topic: Text::default(),
                        payload: bytes.to_vec().into(),
                        retained: false,
                        postmark: Default::default(),
                    };
                    *kept = Some(recorder.append(&Record::Message(message))?);
                }
                self.pipeline.push_event(kept.unwrap_or_default(), Ok(draft), received)
            }
            Err(reason) => self.pipeline.push_event(RecordId::default(), Err(reason), None),
        };
        self.tally.lateness.arrived(self.pipeline.counts().late, || self.pipeline.clock());
        match pushed {
            Ok(()) => self.tally.read += 1,
            Err(reason) => self.audience.rejected(&place(), format_args!("{}", Printable(reason))),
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
        self.tally.lateness.arrived(after.late, || self.pipeline.clock());
        let (rejected, eventful) = (
            after.rejected > before.rejected,
            after.events + after.duplicates > before.events + before.duplicates,
        );
        self.tally.read += u64::from(eventful || !rejected);
        self.tally.unread += u64::from(!eventful && !rejected);
        if rejected { self.put_out(&place()) } else { Ok(()) }
    }

    /// Hands over and stores the outputs so far. A rejection among them is of the line at `place`.
    pub fn put_out(&mut self, place: &str) -> anyhow::Result<()> {
        for output in self.pipeline.drain() {
            if let Some(event) = output.published() {
                self.audience.output(event)?;
                self.tally.outputs += 1;
            }
            match &output {
                Output::Rejected(rejection) => self.audience.rejected(
                    place,
                    format_args!(
                        "{}: {}",
                        Printable(&rejection.topic),
                        Printable(&rejection.reason)
                    ),
                ),
                Output::Late(event) => self.tally.lateness.add(event.time),
                Output::Notice(notice) => self.tally.warn(notice),
                _ => {}
            }
            self.recorder.as_mut().map(|recorder| recorder.add(output)).transpose()?;
        }
        Ok(self.audience.flush()?)
    }
}
