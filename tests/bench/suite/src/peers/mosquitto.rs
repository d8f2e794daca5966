//! The broker of the live workload, and its client that does nothing with a message.

use std::fs;
use std::path::Path;

use anyhow::Result;

use crate::process::{Process, find, free_port};

pub const FLOOR: &str = "mosquitto_sub";

/// It drops nothing, lets every client have as much in flight as Weir asks for, and logs subscriptions.
const SETTINGS: &str = "\
allow_anonymous true
max_queued_messages 10000000
max_inflight_messages 16384
log_type error
log_type subscribe
";

pub struct Mosquitto {
    pub port: u16,
    process: Process,
}

impl Mosquitto {
    pub fn start(folder: &Path) -> Result<Self> {
        Self::with("", folder)
    }

    /// Starts a second one, whose bridge sends some topics to this one and fetches others.
    pub fn bridged(&self, folder: &Path, sent: &str, fetched: &str) -> Result<Self> {
        let topics = format!("topic {sent} out 1\ntopic {fetched} in 1\n");
        let bridge = format!("connection bench\naddress 127.0.0.1:{}\n{topics}", self.port);
        let mut far = Self::with(&bridge, folder)?;
        far.process.wait_for("its bridge stood", || Ok(self.has_subscriber(fetched)))?;
        Ok(far)
    }

    fn with(more: &str, folder: &Path) -> Result<Self> {
        let (port, settings) = (free_port()?, folder.join("mosquitto.conf"));
        fs::write(&settings, format!("listener {port} 127.0.0.1\n{SETTINGS}{more}"))?;
        let mut command = find("mosquitto", "Mosquitto (Debian: mosquitto)")?;
        let mut process = Process::start("Mosquitto", command.arg("-c").arg(settings), folder)?;
        process.wait_for_port(port)?;
        Ok(Self { port, process })
    }

    pub fn has_subscriber(&self, filter: &str) -> bool {
        self.process.log().lines().any(|line| line.ends_with(filter))
    }

    /// Starts a subscriber that prints to nowhere, and ends after so many messages.
    pub fn floor(&self, filter: &str, count: usize, folder: &Path) -> Result<Process> {
        let mut command = find(FLOOR, "Mosquitto's clients (Debian: mosquitto-clients)")?;
        command.args(["-h", "127.0.0.1", "-p", &self.port.to_string()]);
        command.args(["-q", "1", "-t", filter, "-C", &count.to_string()]);
        // It would take further options from a file in the user's settings.
        Process::start(FLOOR, command.env("XDG_CONFIG_HOME", folder), folder)
    }
}
