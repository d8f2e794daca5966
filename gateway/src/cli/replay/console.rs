//! Outputs go to standard output, and trouble to standard error.

use std::fmt;
use std::io::{self, IsTerminal, StdoutLock, Write};

use serde::Serialize;

use super::Audience;
use super::progress::Progress;
use crate::cli::tell;
use crate::model::Event;

/// How much is written at once.
const BLOCK: usize = 64 << 10;

pub struct Console {
    stdout: StdoutLock<'static>,
    is_terminal: bool,
    /// Whole lines, so that the bar never comes in the middle of one.
    pending: Vec<u8>,
    progress: Progress,
}

impl Console {
    pub fn new(progress: Progress) -> Self {
        let stdout = io::stdout().lock();
        Self { is_terminal: stdout.is_terminal(), stdout, pending: Vec::new(), progress }
    }

    pub fn print(&mut self, line: &impl Serialize) -> io::Result<()> {
        serde_json::to_writer(&mut self.pending, line)?;
        self.pending.push(b'\n');
        if self.pending.len() >= BLOCK { self.flush() } else { Ok(()) }
    }
}

impl Audience for Console {
    fn output(&mut self, event: &Event) -> io::Result<()> {
        self.print(event)
    }

    fn rejected(&mut self, place: &str, reason: fmt::Arguments) {
        self.progress.aside(|| tell(format_args!("{place}: {reason}")));
    }

    fn flush(&mut self) -> io::Result<()> {
        let mut write = || self.stdout.write_all(&self.pending).and_then(|()| self.stdout.flush());
        let crosses_bar = self.is_terminal && !self.pending.is_empty();
        let written = if crosses_bar { self.progress.aside(write) } else { write() };
        self.pending.clear();
        written
    }
}
