//! Node-RED, with no editor and no HTTP server.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::installed;
use crate::bench::in_repository;
use crate::process::{Process, find};

pub const NAME: &str = "Node-RED 4.1";
const VERSION: &str = "4.1.18";
const NODE: &str = "Node.js 18.5 or later, with npm (Debian: nodejs npm)";

/// Where the flow publishes a reading that is too high. The wildcard is its device.
pub const OUTPUTS: &str = "site/+/hot";

pub struct NodeRed {
    home: PathBuf,
}

impl NodeRed {
    pub fn prepare() -> Result<Self> {
        let home = installed(&format!("node-red-{VERSION}"), |folder| {
            let mut npm = find("npm", NODE)?;
            npm.args(["install", "--no-audit", "--no-fund", "--no-update-notifier"]);
            npm.args(["--ignore-scripts", &format!("node-red@{VERSION}"), "--prefix"]).arg(folder);
            Ok(npm)
        })?;
        Ok(Self { home })
    }

    pub fn start(&self, broker_port: u16, folder: &Path) -> Result<Process> {
        // It writes beside them.
        for file in ["flows.json", "settings.json"] {
            fs::copy(in_repository("tests/bench/peers/node-red").join(file), folder.join(file))?;
        }
        let mut node = find("node", NODE)?;
        node.arg(self.home.join("node_modules/node-red/red.js")).arg("--no-telemetry");
        node.arg("--userDir").arg(folder).arg("--settings").arg(folder.join("settings.json"));
        Process::start(NAME, node.env("BROKER_PORT", broker_port.to_string()), folder)
    }
}
