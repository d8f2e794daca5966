//! A running Weir.

use std::path::Path;
use std::process::Command;

use anyhow::Result;
use serde_json::Value;

use crate::mqtt::Subscriber;
use crate::process::Process;

pub enum Broker {
    Embedded(u16),
    External(u16),
}

/// Starts a gateway with a new data folder inside `folder`, and waits until it says `online`.
pub fn start(mut weir: Command, config: &Path, broker: Broker, folder: &Path) -> Result<Process> {
    let (flag, port) = match broker {
        Broker::Embedded(port) => ("--listen", port),
        Broker::External(port) => ("--broker", port),
    };
    weir.args(["run", flag, &format!("127.0.0.1:{port}")]);
    weir.arg("--config").arg(config).arg("--data").arg(folder.join("data"));
    let mut gateway = Process::start("Weir", &mut weir, folder)?;
    gateway.wait_for_port(port)?;
    let mut statuses = None;
    gateway.wait_for("it was online", || {
        let statuses = match &mut statuses {
            Some(statuses) => statuses,
            none => none.insert(Subscriber::connect(port, "weir/main/status")?),
        };
        let mut news = statuses.news().filter_map(|it| serde_json::from_slice(&it.payload).ok());
        Ok(news.any(|status: Value| status["state"] == "online"))
    })?;
    Ok(gateway)
}
