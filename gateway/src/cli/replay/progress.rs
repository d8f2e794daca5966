//! The progress bar, which only a person at a terminal sees.

use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::os::fd::AsFd;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use rustix::fs::FileType;

#[derive(Clone)]
pub struct Progress(Option<ProgressBar>);

impl Progress {
    /// A bar for files of `len` bytes in all, if that is known.
    pub fn new(len: Option<u64>) -> Self {
        // Whoever reads a pipe may write to the same terminal, over the bar.
        let is_piped = rustix::fs::fstat(io::stdout().as_fd()).is_ok_and(|stat| {
            matches!(FileType::from_raw_mode(stat.st_mode), FileType::Fifo | FileType::Socket)
        });
        let style = ProgressStyle::with_template("{wide_bar} {percent:>3}%  {eta} left ");
        Self(len.filter(|_| io::stderr().is_terminal() && !is_piped).zip(style.ok()).map(
            |(len, style)| {
                ProgressBar::new(len).with_style(style).with_finish(ProgressFinish::AndClear)
            },
        ))
    }

    /// The file, whose reading moves the bar.
    pub fn watch(&self, file: File) -> Box<dyn Read> {
        match &self.0 {
            Some(bar) => Box::new(bar.wrap_read(file)),
            None => Box::new(file),
        }
    }

    /// Takes the bar off the terminal while `write` writes there.
    pub fn aside<T>(&self, write: impl FnOnce() -> T) -> T {
        match &self.0 {
            Some(bar) => bar.suspend(write),
            None => write(),
        }
    }

    pub fn clear(&self) {
        self.0.iter().for_each(ProgressBar::finish_and_clear);
    }
}
