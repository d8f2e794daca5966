//! What a process takes of CPU, memory and disk.

use std::fs::{self, File};
use std::io::Error;
use std::mem::MaybeUninit;
use std::path::Path;
use std::process::Command;
use std::{env, ffi::OsString};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::process::run;

/// Names the file for the figures, when this program is to be a [`meter`].
pub const AS_METER: &str = "WEIR_BENCH_METER";

#[derive(Clone, Copy, Deserialize, Serialize)]
pub struct Usage {
    /// User and system seconds of all threads.
    pub cpu: f64,
    /// The peak of resident memory, in MiB.
    pub memory: f64,
}

impl Usage {
    /// Runs a command to its end, with its standard output in a file.
    pub fn of(command: &Command, printed: &Path) -> Result<Self> {
        let figures = printed.with_extension("usage");
        let mut metered = Command::new(env::current_exe()?);
        metered.arg(command.get_program()).args(command.get_args()).env(AS_METER, &figures);
        for (name, value) in command.get_envs() {
            match value {
                Some(value) => metered.env(name, value),
                None => metered.env_remove(name),
            };
        }
        run(metered.stdout(File::create(printed)?))?;
        Ok(serde_json::from_slice(&fs::read(figures)?)?)
    }

    /// Microseconds of CPU for each of so many events.
    pub fn per(self, events: usize) -> f64 {
        self.cpu * 1e6 / events as f64
    }

    /// Without the CPU time of a start.
    pub fn after(self, start: Self) -> Result<Self> {
        ensure!(self.cpu > start.cpu, "the input is too short to tell a run from its start");
        Ok(Self { cpu: self.cpu - start.cpu, ..self })
    }

    pub fn least(self, other: Self) -> Self {
        Self { cpu: self.cpu.min(other.cpu), memory: self.memory.min(other.memory) }
    }
}

/// Runs the command in this program's arguments, and writes down what it took. A child inherits the
/// peak memory of its parent, so the parent has to be a fresh process.
pub fn meter(figures: OsString) -> Result<()> {
    let mut words = env::args_os().skip(1);
    let mut command = Command::new(words.next().context("there is no command to measure")?);
    let status = command.args(words).status().with_context(|| format!("cannot run {command:?}"))?;
    ensure!(status.success(), "{status}");
    let mut used = MaybeUninit::uninit();
    // SAFETY: the call fills `used` when it returns 0.
    #[allow(unsafe_code)]
    let used = unsafe {
        ensure!(
            libc::getrusage(libc::RUSAGE_CHILDREN, used.as_mut_ptr()) == 0,
            Error::last_os_error()
        );
        used.assume_init()
    };
    let seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 / 1e6;
    let cpu = seconds(used.ru_utime) + seconds(used.ru_stime);
    fs::write(
        figures,
        serde_json::to_vec(&Usage { cpu, memory: used.ru_maxrss as f64 / 1024.0 })?,
    )?;
    Ok(())
}

/// The CPU seconds of a process so far. `/proc` has them only in hundredths, or only for the threads
/// that still run.
pub fn cpu(process: u32) -> Result<f64> {
    let (mut clock, mut time) = (0, MaybeUninit::uninit());
    // SAFETY: each call fills what it is pointed to when it returns 0.
    #[allow(unsafe_code)]
    let time = unsafe {
        let is_read = libc::clock_getcpuclockid(process.try_into()?, &mut clock) == 0
            && libc::clock_gettime(clock, time.as_mut_ptr()) == 0;
        ensure!(is_read, "process {process} has ended");
        time.assume_init()
    };
    Ok(time.tv_sec as f64 + time.tv_nsec as f64 / 1e9)
}

/// The word after a name in one of a process's files in `/proc`.
pub fn field(process: u32, file: &str, name: &str) -> Result<String> {
    let path = format!("/proc/{process}/{file}");
    let text = fs::read_to_string(&path).with_context(|| format!("cannot read {path}"))?;
    let rest = text.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':'));
    let word = rest.and_then(|rest| rest.split_whitespace().next());
    Ok(word.with_context(|| format!("{path} has no {name}"))?.into())
}

/// `VmRSS` or `VmHWM`, in MiB.
pub fn memory(process: u32, name: &str) -> Result<f64> {
    Ok(field(process, "status", name)?.parse::<f64>()? / 1024.0)
}
