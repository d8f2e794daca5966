//! `weir demo`: a real gateway, a simulated site that talks to it over MQTT, and a running commentary.

mod screen;
mod twin;
mod visit;

use std::fs;
use std::path::Path;

use anyhow::Context;
use weir_devices::hospital::FLOOR;

use self::screen::Screen;
use crate::config::{self, BrokerPlace, Connection, Listen};
use crate::daemon::{Gateway, Settings};
use crate::mqtt::OpenError;

const CONFIG: &str = "weir.toml";
const DATA: &str = "data";

#[derive(clap::Args)]
pub struct Args {
    /// Where its broker listens. If that port is taken, it finds a free one
    #[arg(long, default_value = "127.0.0.1:1883", value_name = "ADDR")]
    listen: Listen,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    // A new folder each time: it can be neither a real gateway's nor another demo's.
    let folder = tempfile::Builder::new().prefix("weir-demo-").tempdir();
    let folder = folder.context("cannot make a folder for the demo")?;
    let file = folder.path().join(CONFIG);
    fs::write(&file, FLOOR.configuration).context("cannot write the demo's configuration")?;
    let documents = config::read(&file)?;

    let mut screen = Screen::new();
    screen.title()?;
    let gateway = open(folder.path(), args.listen)?;
    let address = gateway.address().context("the demo has no broker")?;
    let twin = twin::Twin::new(&documents, gateway.sandbox())?;
    let visit = gateway.runtime().spawn(visit::visit(&FLOOR, address, twin, screen));
    let (done, outcome) = std::sync::mpsc::channel();
    gateway.run(async move { drop(done.send(visit.await)) })?;
    let (mut screen, findings) = outcome.recv()???;
    Ok(screen.farewell(&findings, &folder.keep(), address)?)
}

fn open(folder: &Path, Listen(mut address): Listen) -> anyhow::Result<Gateway> {
    loop {
        let place = Some(BrokerPlace::Embedded(Listen(address)));
        let opened = Gateway::open(Settings {
            config: Some(folder.join(CONFIG)),
            name: None,
            connection: Connection { place, ..Connection::default() },
            http: None,
            data: folder.join(DATA),
        });
        match opened.as_ref().err().and_then(anyhow::Error::downcast_ref) {
            Some(OpenError::PortInUse(_)) if address.port() != 0 => address.set_port(0),
            _ => return opened,
        }
    }
}
