//! Finds, runs and watches other programs.

use std::fs::{self, File};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};

use anyhow::{Context, Result, anyhow, bail, ensure};

use crate::usage;

/// How long anything may take to happen, on a machine that is busy with other work too.
pub const PATIENCE: Duration = Duration::from_secs(300);

/// A program of the system, and what to install if it is not there.
pub fn find(program: &str, package: &str) -> Result<Command> {
    let path = env::var_os("PATH").unwrap_or_default();
    let folders =
        env::split_paths(&path).chain(["/usr/sbin", "/usr/local/sbin"].map(PathBuf::from));
    let found = folders.map(|folder| folder.join(program)).find(|file| file.is_file());
    found.map(Command::new).with_context(|| format!("there is no `{program}`: install {package}"))
}

/// Runs a command to its end. What it says on standard error is shown only if it fails.
pub fn run(command: &mut Command) -> Result<()> {
    let ended = command.output().with_context(|| format!("cannot run {command:?}"))?;
    let said = String::from_utf8_lossy(&ended.stderr);
    ensure!(ended.status.success(), "{command:?} failed:\n{}", tail(&said));
    Ok(())
}

fn tail(log: &str) -> String {
    let lines = Vec::from_iter(log.lines());
    lines[lines.len().saturating_sub(20)..].join("\n")
}

pub fn free_port() -> Result<u16> {
    Ok(TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?.port())
}

/// A program that runs in the background, until this is dropped.
pub struct Process {
    child: Child,
    name: &'static str,
    log: PathBuf,
}

impl Process {
    /// Starts a program with its log in a folder, and its standard output going nowhere.
    pub fn start(name: &'static str, command: &mut Command, folder: &Path) -> Result<Self> {
        let log = folder.join(format!("{name}.log"));
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(File::create(&log)?);
        let child = command.spawn().with_context(|| format!("cannot run {command:?}"))?;
        Ok(Self { child, name, log })
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn log(&self) -> String {
        fs::read_to_string(&self.log).unwrap_or_default()
    }

    /// Waits for it to end well, and gives its CPU seconds.
    pub fn finish(mut self) -> Result<f64> {
        let id = self.id();
        self.wait_for("its end", || Ok(has_ended(id)))?;
        let (cpu, status) = (usage::cpu(id)?, self.child.wait()?);
        ensure!(status.success(), self.failure(&format!("ended with {status}")));
        Ok(cpu)
    }

    /// Waits for something that takes this program to bring about.
    pub fn wait_for(&mut self, what: &str, mut is_so: impl FnMut() -> Result<bool>) -> Result<()> {
        let began = Instant::now();
        loop {
            let had_ended = has_ended(self.id());
            match is_so() {
                Ok(true) => return Ok(()),
                _ if had_ended => {
                    let status = self.child.wait()?;
                    return Err(self.failure(&format!("ended ({status}) before {what}")));
                }
                Err(error) => bail!(self.failure(&format!("failed before {what}: {error:#}"))),
                _ if began.elapsed() > PATIENCE => {
                    return Err(self.failure(&format!("was given up on before {what}")));
                }
                _ => thread::sleep(Duration::from_millis(2)),
            }
        }
    }

    pub fn wait_for_port(&mut self, port: u16) -> Result<()> {
        self.wait_for("it listened", || Ok(TcpStream::connect((Ipv4Addr::LOCALHOST, port)).is_ok()))
    }

    fn failure(&self, what: &str) -> anyhow::Error {
        anyhow!("{} {what}\n{}", self.name, tail(&self.log()))
    }
}

/// Does not reap it, so that its CPU time can still be read.
fn has_ended(child: u32) -> bool {
    usage::field(child, "status", "State").is_ok_and(|state| state == "Z")
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
