//! Three nodes of NATS with JetStream, on loopback.

use std::fs;
use std::process::Command;
use std::time::{Duration, Instant};

use rumqttc::{Event, MqttOptions, Packet, QoS};
use tempfile::TempDir;

use super::from_manual;
use crate::live::rig::{Port, Process, eventually};

const HOSTS: [&str; 3] = ["a.lan", "b.lan", "c.lan"];

/// Now and then a new cluster elects a leader that misses one node, and has no place for its streams.
const FORMING: Duration = Duration::from_secs(20);

pub struct Cluster {
    nodes: [Option<Process>; 3],
    /// Those of MQTT.
    pub ports: [Port; 3],
    _routes: [Port; 3],
    _folder: TempDir,
}

impl Cluster {
    /// Waits until each node takes messages.
    pub fn start() -> Self {
        eventually(Self::form)
    }

    fn form() -> Option<Self> {
        let [ports, routes] = [(); 2].map(|()| HOSTS.map(|_| Port::reserve()));
        let folder = tempfile::tempdir().unwrap();
        let nodes = [0, 1, 2].map(|node| {
            let settings = from_manual(&[
                ("server_name: a", format!("listen: \"127.0.0.1:-1\"\nserver_name: n{node}")),
                ("/var/lib/nats", format!("{}/{node}", folder.path().display())),
                ("0.0.0.0:1883", address(&ports[node])),
                ("0.0.0.0:6222", address(&routes[node])),
                ("a.lan:6222", address(&routes[0])),
                ("b.lan:6222", address(&routes[1])),
                ("c.lan:6222", address(&routes[2])),
            ]);
            let file = folder.path().join(format!("{node}.conf"));
            fs::write(&file, settings).unwrap();
            let path = format!("{}:/usr/sbin:/usr/local/sbin", std::env::var("PATH").unwrap());
            Process::start(Command::new("nats-server").env("PATH", path).arg("-c").arg(file))
        });
        let began = Instant::now();
        let is_ready = |port: &Port| {
            eventually(|| match takes_a_message(port.number) {
                Some(()) => Some(true),
                None => (began.elapsed() > FORMING).then_some(false),
            })
        };
        let cluster = Self { nodes: nodes.map(Some), ports, _routes: routes, _folder: folder };
        cluster.ports.iter().all(is_ready).then_some(cluster)
    }

    /// The `[mqtt]` of a gateway that uses it.
    pub fn section(&self) -> String {
        let hosts = HOSTS.map(|host| format!("mqtt://{host}"));
        let nodes = hosts.iter().zip(&self.ports).map(|(host, port)| (&**host, address(port)));
        from_manual(&Vec::from_iter(nodes))
    }

    /// The node that a line of the gateway's log names.
    pub fn node_in(&self, line: &str) -> usize {
        self.ports.iter().position(|port| line.contains(&address(port))).unwrap()
    }

    pub fn kill(&mut self, node: usize) {
        self.nodes[node] = None;
    }
}

fn address(port: &Port) -> String {
    format!("127.0.0.1:{}", port.number)
}

fn takes_a_message(port: u16) -> Option<()> {
    let options = MqttOptions::new(format!("first-at-{port}"), "127.0.0.1", port);
    let (requests, mut connection) = rumqttc::Client::new(options, 1);
    requests.publish("first", QoS::AtLeastOnce, false, "").unwrap();
    loop {
        let event = connection.recv_timeout(Duration::from_secs(10)).ok()?.ok()?;
        if let Event::Incoming(Packet::PubAck(_)) = event {
            return Some(());
        }
    }
}
