//! A gateway, its broker and its folder, for one test.

mod client;
mod process;
mod relay;
mod server;

use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

pub use self::client::Client;
pub use self::process::{Port, Process};
pub use self::relay::{Line, Relay};
pub use self::server::{HANG, Server};

/// How long anything may take, on a machine that has much else to do.
pub const PATIENCE: Duration = Duration::from_secs(90);

/// Any `smoke` raises an alert for its zone, and `smoke.gone` clears it.
pub const SMOKE: &str = r#"
    stability.window = "50ms"
    rules.smoke = { match = "smoke", by = "zone", alert = { clear = "smoke.gone" } }
"#;

/// Which broker a gateway uses.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Embedded,
    /// That of a second gateway, which serves as an external one where there is only Rust.
    OtherWeir,
    Mosquitto,
    /// Spoken to in MQTT 3.1.1.
    Mosquitto311,
}

pub struct Site {
    pub kind: Kind,
    /// The broker's.
    pub port: Port,
    broker: Option<Process>,
    folder: TempDir,
}

impl Site {
    pub fn new(kind: Kind) -> Self {
        Self { kind, port: Port::reserve(), broker: None, folder: tempfile::tempdir().unwrap() }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// The `weir` command, in the site's folder and with none of the user's variables.
    pub fn weir(&self, args: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_weir"));
        for (name, _) in
            std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"WEIR_"))
        {
            command.env_remove(name);
        }
        command.env("WEIR_CACHE", concat!(env!("CARGO_TARGET_TMPDIR"), "/compiled"));
        // Then a service on this machine is out of its reach.
        command.env("WEIR_ROOT", self.path("root"));
        command.args(args.split(' ')).current_dir(self.folder.path());
        command
    }

    /// Starts the external broker, if there is to be one and it is not running.
    pub fn start_broker(&mut self) {
        match self.kind {
            Kind::Embedded => {}
            _ if self.broker.is_some() => {}
            Kind::OtherWeir => {
                let port = self.port.number;
                let args = format!("run --config /dev/null --name hub --data hub --listen {port}");
                self.broker = Some(Process::start(&mut self.weir(&args)).once_it_logs("listens"));
            }
            Kind::Mosquitto | Kind::Mosquitto311 => self.start_mosquitto("allow_anonymous true"),
        }
    }

    pub fn start_mosquitto(&mut self, settings: &str) {
        let file = self.path("mosquitto.conf");
        // Started as root, it would become a user who cannot read the site's folder.
        let common = format!("user root\nlistener {} 127.0.0.1", self.port.number);
        fs::write(&file, format!("{common}\n{settings}\n")).unwrap();
        let path = format!("{}:/usr/sbin:/usr/local/sbin", std::env::var("PATH").unwrap());
        let mut command = Command::new("mosquitto");
        command.env("PATH", path).arg("-c").arg(file);
        self.broker = Some(Process::start(&mut command).once_it_logs("running"));
    }

    /// Lets the broker end in good order.
    pub fn stop_broker(&mut self) {
        self.broker.take().unwrap().stop(rustix::process::Signal::TERM);
    }

    pub fn kill_broker(&mut self) {
        self.broker = None;
    }

    /// Starts the gateway, which looks for its broker at this port, and does not wait for it.
    pub fn launch(&self, config: &str, port: u16) -> Process {
        fs::write(self.path("weir.toml"), config).unwrap();
        let broker = match self.kind {
            Kind::Embedded => format!("--listen {port}"),
            Kind::OtherWeir | Kind::Mosquitto => format!("--broker 127.0.0.1:{port}"),
            Kind::Mosquitto311 => format!("--broker 127.0.0.1:{port} --mqtt-version 3.1.1"),
        };
        Process::start(&mut self.weir(&format!("run --config weir.toml {broker}")))
    }

    /// Starts the broker and the gateway, and gives a client that has seen it come online.
    pub fn start(&mut self, config: &str) -> (Process, Client) {
        self.start_broker();
        let gateway = self.launch(config, self.port.number).once_it_logs("ready");
        (gateway, self.client_once_online())
    }

    pub fn client_once_online(&self) -> Client {
        let mut client = Client::connect(self.port.number);
        client.status_once(|status| status["state"] == "online");
        client
    }

    /// What a command prints, if it ends well, or else its status and what it complains of.
    pub fn try_run(&self, args: &[&str]) -> Result<String, (i32, String)> {
        let output = self.weir(args[0]).args(&args[1..]).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        match output.status.code().unwrap() {
            0 => Ok(text(output.stdout)),
            status => Err((status, text(output.stderr))),
        }
    }

    /// The lines of JSON that `weir alerts …` prints.
    pub fn alerts(&self, args: &str) -> Vec<Value> {
        let output = self.weir(&format!("alerts {args} --format json")).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let lines = serde_json::Deserializer::from_slice(&output.stdout).into_iter();
        lines.collect::<Result<_, _>>().unwrap()
    }
}

/// How long an outage lasts: `WEIR_TEST_OUTAGE` seconds.
pub fn outage() -> Duration {
    Duration::from_secs(std::env::var("WEIR_TEST_OUTAGE").map_or(8, |secs| secs.parse().unwrap()))
}

/// Asks again and again until there is an answer.
#[track_caller]
pub fn eventually<T>(mut ask: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(answer) = ask() {
            return answer;
        }
        assert!(started.elapsed() < PATIENCE, "it never comes about");
        std::thread::sleep(Duration::from_millis(200));
    }
}

/// The time so many milliseconds from now, as an event has it.
pub fn in_millis(millis: i64) -> i64 {
    jiff::Timestamp::now().as_millisecond() + millis
}
