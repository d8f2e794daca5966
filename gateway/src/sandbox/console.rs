//! What a plugin logs and prints. The lines of a call are held until it ends: they go to the log if
//! it succeeds, and into its fault if not. So a call that is tried again says nothing twice.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use super::wit::host::Level;
use crate::model::{Printable, Text};

/// How many lines a plugin may log in one period.
const LINES: usize = 50;
const PERIOD: Duration = Duration::from_secs(10);

/// How much of a line is kept.
const LINE_BYTES: usize = 1_000;

/// How many of its last lines a fault holds: enough for a traceback.
const LAST_WORDS: usize = 40;

/// Where a plugin prints.
#[derive(Clone, Copy)]
pub enum Stream {
    Output,
    Error,
}

pub struct Console {
    /// As in `rules.overheat`.
    name: Text,
    /// The first and the last lines of the call in hand.
    lines: VecDeque<(Level, String)>,
    /// How many lie between those.
    skipped: u64,
    /// For each stream, a line that has no end yet.
    begun: [Vec<u8>; 2],
    period_began: Instant,
    logged: usize,
    dropped: u64,
}

impl Console {
    pub fn new(name: Text) -> Self {
        let (lines, skipped, begun, logged, dropped) = Default::default();
        Self { name, lines, skipped, begun, period_began: Instant::now(), logged, dropped }
    }

    pub fn log(&mut self, level: Level, message: &str) {
        if level != Level::Debug || tracing::enabled!(tracing::Level::DEBUG) {
            message.lines().for_each(|line| self.hold(level, line));
        }
    }

    pub fn print(&mut self, stream: Stream, bytes: impl Iterator<Item = u8>) {
        for byte in bytes {
            match &mut self.begun[stream as usize] {
                _ if byte == b'\n' => self.end_line(stream),
                begun if begun.len() < LINE_BYTES => begun.push(byte),
                _ => {}
            }
        }
    }

    /// The call has succeeded: its lines are logged, as far as the rate allows.
    pub fn flush(&mut self) {
        self.end_lines();
        if self.lines.is_empty() && self.dropped == 0 {
            return;
        }
        let name = &self.name;
        if self.period_began.elapsed() > PERIOD {
            (self.period_began, self.logged) = (Instant::now(), 0);
            if let dropped @ 1.. = std::mem::take(&mut self.dropped) {
                tracing::warn!("{name}: {dropped} lines of its plugin were not logged");
            }
        }
        let (allowed, had_dropped) = (self.lines.len().min(LINES - self.logged), self.dropped > 0);
        self.dropped += std::mem::take(&mut self.skipped) + (self.lines.len() - allowed) as u64;
        self.logged += allowed;
        for (level, line) in self.lines.drain(..).take(allowed) {
            let line = Printable(line);
            match level {
                Level::Debug => tracing::debug!("{name}: {line}"),
                Level::Info => tracing::info!("{name}: {line}"),
                Level::Warn => tracing::warn!("{name}: {line}"),
                Level::Error => tracing::error!("{name}: {line}"),
            }
        }
        if self.dropped > 0 && !had_dropped {
            tracing::warn!("{name}: lines past {LINES} in {PERIOD:?} are not logged");
        }
    }

    /// Takes the last lines of the call, and forgets the others.
    pub fn last_words(&mut self) -> Vec<String> {
        self.end_lines();
        self.skipped = 0;
        let earlier = self.lines.len().saturating_sub(LAST_WORDS);
        self.lines.drain(..).skip(earlier).map(|(_, line)| line).collect()
    }

    fn hold(&mut self, level: Level, line: &str) {
        let line = line[..line.floor_char_boundary(LINE_BYTES)].trim_end();
        if line.is_empty() {
            return;
        }
        if self.lines.len() == LINES + LAST_WORDS {
            self.lines.remove(LINES);
            self.skipped += 1;
        }
        self.lines.push_back((level, line.to_owned()));
    }

    fn end_lines(&mut self) {
        for stream in [Stream::Output, Stream::Error] {
            if !self.begun[stream as usize].is_empty() {
                self.end_line(stream);
            }
        }
    }

    fn end_line(&mut self, stream: Stream) {
        let level = if matches!(stream, Stream::Output) { Level::Info } else { Level::Warn };
        let line = std::mem::take(&mut self.begun[stream as usize]);
        self.hold(level, &String::from_utf8_lossy(&line));
    }
}
