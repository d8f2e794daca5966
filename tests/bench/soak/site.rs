//! The gateway under trial, and its broker.

use std::fs::{self, File};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};

use crate::dashboard::Dashboard;

const PATIENCE: Duration = Duration::from_secs(300);

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Broker {
    Embedded,
    Mosquitto,
}

pub struct Site {
    pub port: u16,
    folder: PathBuf,
    weir: PathBuf,
    mosquitto: Option<Process>,
}

/// Dropping it is `kill -9`.
pub struct Process(pub Child);

impl Site {
    /// Writes the configuration into a folder, and starts the external broker if there is to be one.
    pub fn new(folder: &Path, weir: &Path, broker: Broker, config: &str) -> Result<Self> {
        let port = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?.port();
        let weir = weir.canonicalize().with_context(|| format!("no {}", weir.display()))?;
        let mut site = Self { port, folder: folder.to_owned(), weir, mosquitto: None };
        fs::write(folder.join("weir.toml"), config)?;
        if broker == Broker::Mosquitto {
            let settings = "allow_anonymous true\nmax_queued_messages 1000000";
            let settings = format!("listener {port} 127.0.0.1\n{settings}\n");
            fs::write(folder.join("mosquitto.conf"), settings)?;
            let path = format!("{}:/usr/sbin:/usr/local/sbin", std::env::var("PATH")?);
            let mut command = Command::new("mosquitto");
            command.env("PATH", path).args(["-c", "mosquitto.conf"]);
            site.mosquitto = Some(site.spawn(&mut command, "mosquitto.log")?);
        }
        Ok(site)
    }

    pub fn data(&self) -> PathBuf {
        self.folder.join("data")
    }

    /// Starts the gateway, and gives a subscriber that has seen it come online.
    pub fn start(&self, name: &str) -> Result<(Process, Dashboard)> {
        let place = if self.mosquitto.is_some() { "--broker" } else { "--listen" };
        let mut command = Command::new(&self.weir);
        command.args(["run", "--config", "weir.toml", "--data", "data", place]);
        command.arg(format!("127.0.0.1:{}", self.port)).env_remove("WEIR_BROKER");
        let mut gateway = self.spawn(&mut command, &format!("{name}.log"))?;
        let dashboard = Dashboard::connect(self.port, name)?;
        let is_online =
            wait(PATIENCE, || dashboard.heard().status["state"] == "online" || gateway.has_ended());
        ensure!(is_online && !gateway.has_ended(), "the gateway does not come online");
        Ok((gateway, dashboard))
    }

    /// Starts a program, and waits until the broker's port is open.
    fn spawn(&self, command: &mut Command, log: &str) -> Result<Process> {
        let log = self.folder.join(log);
        command.current_dir(&self.folder).stdin(Stdio::null()).stderr(File::create(&log)?);
        let child = command.spawn().with_context(|| format!("cannot start {command:?}"))?;
        let mut process = Process(child);
        let is_open = || TcpStream::connect((Ipv4Addr::LOCALHOST, self.port)).is_ok();
        if !wait(PATIENCE, || is_open() || process.has_ended()) || process.has_ended() {
            bail!("{command:?} does not start:\n{}", fs::read_to_string(log)?);
        }
        Ok(process)
    }
}

impl Process {
    fn has_ended(&mut self) -> bool {
        !matches!(self.0.try_wait(), Ok(None))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// Whether something comes to hold in time.
pub fn wait(patience: Duration, mut holds: impl FnMut() -> bool) -> bool {
    let started = Instant::now();
    while !holds() {
        if started.elapsed() > patience {
            return false;
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    true
}
