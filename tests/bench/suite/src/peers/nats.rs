//! A cluster of three NATS servers with JetStream, as a broker of MQTT.

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::mqtt::Subscriber;
use crate::process::{Process, find, free_port};

/// Now and then a new cluster elects a leader that misses one node, and has no place for its streams.
const FORMING: Duration = Duration::from_secs(20);

pub struct Cluster {
    /// Those of MQTT.
    pub ports: [u16; 3],
    _nodes: Vec<Process>,
}

impl Cluster {
    /// Waits until each node takes clients.
    pub fn start(folder: &Path) -> Result<Self> {
        Self::form(folder).or_else(|_| Self::form(folder)).or_else(|_| Self::form(folder))
    }

    fn form(folder: &Path) -> Result<Self> {
        let three = || anyhow::Ok([free_port()?, free_port()?, free_port()?]);
        let (ports, routes) = (three()?, three()?);
        let all = routes.map(|route| format!("nats://127.0.0.1:{route}"));
        let mut nodes = Vec::new();
        for (port, route) in ports.into_iter().zip(routes) {
            let folder = folder.join(format!("node-{port}"));
            let settings = format!(
                r#"server_name: node-{port}
                listen: "127.0.0.1:-1"
                jetstream {{ store_dir: {folder:?} }}
                cluster {{ name: site, listen: "127.0.0.1:{route}", routes: {all:?} }}
                mqtt {{ listen: "127.0.0.1:{port}" }}
                "#
            );
            fs::create_dir(&folder)?;
            fs::write(folder.join("nats.conf"), settings)?;
            let mut command = find("nats-server", "NATS (Debian: nats-server)")?;
            command.arg("-c").arg(folder.join("nats.conf"));
            nodes.push(Process::start("NATS", &mut command, &folder)?);
        }
        let began = Instant::now();
        for (node, port) in nodes.iter_mut().zip(ports) {
            node.wait_for("it took a client", || match Subscriber::connect(port, "first") {
                Err(_) if began.elapsed() < FORMING => Ok(false),
                outcome => outcome.map(|_| true),
            })?;
        }
        Ok(Self { ports, _nodes: nodes })
    }
}
