//! The live workload: messages go through Mosquitto to one program at a time.

use std::path::Path;
use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::{Context, Result};
use bytes::Bytes;
use rumqttc::QoS;

use crate::bench::{Bench, Contender, scratch};
use crate::gateway::{self, Broker};
use crate::matches::{Matches, Output};
use crate::mqtt::{Message, Packets, Publisher, Subscriber};
use crate::peers::mosquitto::{FLOOR, Mosquitto};
use crate::peers::node_red::{self, NodeRed};
use crate::process::Process;
use crate::report::{Row, Target, Unit};
use crate::usage::{self, Usage};
use crate::workloads::{Captured, Input, LIVE, Workload};

const READINGS: &str = "site/+/temp";

/// Work that a program puts off counts too, and Weir syncs its journal every second.
const AFTERMATH: Duration = Duration::from_millis(1_500);

const BEAT: Duration = Duration::from_millis(10);

/// Messages in a beat.
pub const AT_ONCE: usize = usize::MAX;
const STEADY: usize = 50;

/// As fast as the broker takes them, like the backlog after an outage.
pub fn at_once(bench: &Bench) -> Result<Vec<Row>> {
    rows(bench, "live", LIVE, AT_ONCE)
}

/// At a pace that all keep up with. Node-RED takes several times as much for a message when it is
/// far behind, so a backlog alone would flatter Weir.
pub fn steady(bench: &Bench) -> Result<Vec<Row>> {
    rows(bench, "steady", LIVE.with_events(100_000), STEADY)
}

fn rows(bench: &Bench, name: &str, workload: Workload, burst: usize) -> Result<Vec<Row>> {
    let input = bench.prepare(workload)?;
    let node_red = bench.with_peers.then(NodeRed::prepare).transpose()?;
    let mut rows = Vec::new();
    for qos in [QoS::AtMostOnce, QoS::AtLeastOnce] {
        let feed = &Feed::new(&input, qos, burst)?;
        let mut contenders: Vec<Contender> =
            vec![Box::new(|| feed.to_weir(bench)), Box::new(|| feed.to_floor())];
        if let Some(node_red) = &node_red {
            contenders.push(Box::new(|| feed.to_node_red(node_red)));
        }
        let best = bench.best(&contenders)?;
        let name = format!("`{name}`, QoS {}", qos as u8);
        let cpu = Row::new(&name, "CPU a message", best[0].per(input.count), Unit::Microseconds);
        let floor = cpu.clone().beside(FLOOR, best[1].per(input.count));
        rows.extend(best.get(2).map(|peer| {
            cpu.beside(node_red::NAME, peer.per(input.count)).aiming(Target::TimesLess(10.0))
        }));
        rows.push(floor.aiming(Target::AtMostTimes(1.5)));
    }
    Ok(rows)
}

/// An input, ready to be published.
pub struct Feed<'a> {
    input: &'a Input,
    /// One is sent at each `BEAT`.
    bursts: Vec<Bytes>,
}

impl<'a> Feed<'a> {
    pub fn new(input: &'a Input, qos: QoS, burst: usize) -> Result<Self> {
        let (mut packets, mut bursts) = (Packets::default(), Vec::new());
        for lines in Vec::from_iter(fs::read_to_string(&input.events)?.lines()).chunks(burst) {
            for line in lines {
                let Captured { topic, payload } = serde_json::from_str(line)?;
                packets.add(&topic, qos, &payload)?;
            }
            bursts.push(packets.take());
        }
        Ok(Self { input, bursts })
    }

    pub fn to_weir(&self, bench: &Bench) -> Result<Usage> {
        let start = |port, folder: &Path| {
            gateway::start(bench.weir(None)?, &self.input.config, Broker::External(port), folder)
        };
        let device = |hot: &Message| Ok(serde_json::from_slice::<Output>(&hot.payload)?.source);
        self.to_program("Weir", start, "weir/main/events/hot", device)
    }

    fn to_node_red(&self, node_red: &NodeRed) -> Result<Usage> {
        let device = |hot: &Message| Ok(hot.topic.split('/').nth(1).context("no device")?.into());
        let start = |port, folder: &Path| node_red.start(port, folder);
        self.to_program(node_red::NAME, start, node_red::OUTPUTS, device)
    }

    /// Measures from its subscription until after its last output. `device` says whom an output is about.
    fn to_program(
        &self,
        name: &str,
        start: impl Fn(u16, &Path) -> Result<Process>,
        outputs: &str,
        device: impl Fn(&Message) -> Result<String>,
    ) -> Result<Usage> {
        let folder = scratch()?;
        let broker = Mosquitto::start(folder.path())?;
        let mut program = start(broker.port, folder.path())?;
        let outputs = Subscriber::connect(broker.port, outputs)?;
        let (started, _publisher) = self.publish(&broker, &mut program)?;
        let (mut heard, count) = (Vec::new(), self.input.expected.count());
        let waited = program.wait_for("its last output", || {
            heard.extend(outputs.news());
            Ok(heard.len() >= count)
        });
        waited.with_context(|| format!("{} of {count} outputs came", heard.len()))?;
        thread::sleep(AFTERMATH);
        let cpu = usage::cpu(program.id())? - started;
        let mut found = Matches::default();
        for output in heard.into_iter().chain(outputs.news()) {
            found.add_untimed(&device(&output)?);
        }
        self.input.expected.check(name, &found)?;
        Ok(Usage { cpu, memory: usage::memory(program.id(), "VmHWM")? })
    }

    fn to_floor(&self) -> Result<Usage> {
        let folder = scratch()?;
        let broker = Mosquitto::start(folder.path())?;
        let mut floor = broker.floor(READINGS, self.input.count, folder.path())?;
        let (started, _publisher) = self.publish(&broker, &mut floor)?;
        let cpu = floor.finish()? - started;
        Ok(Usage { cpu, memory: f64::NAN })
    }

    /// Waits for a program to subscribe, and publishes. Gives its CPU time before that, and the
    /// connection, which must stay open until the broker has read it all.
    fn publish(&self, broker: &Mosquitto, program: &mut Process) -> Result<(f64, Publisher)> {
        program.wait_for("it subscribed", || Ok(broker.has_subscriber(READINGS)))?;
        let mut publisher = Publisher::connect(broker.port)?;
        // For what is left of its start.
        thread::sleep(Duration::from_millis(500));
        let started = usage::cpu(program.id())?;
        let began = Instant::now();
        for (beat, burst) in (0..).zip(&self.bursts) {
            thread::sleep((BEAT * beat).saturating_sub(began.elapsed()));
            publisher.send(burst)?;
        }
        Ok((started, publisher))
    }
}
