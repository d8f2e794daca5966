//! How many messages a second go from devices through a broker and a gateway, for each kind of broker.

use std::path::Path;
use std::time::Instant;
use std::{fs, thread};

use anyhow::{Result, anyhow};
use bytes::Bytes;
use rumqttc::QoS;

use crate::bench::{Bench, scratch};
use crate::gateway::{self, Broker};
use crate::matches::{Matches, Output};
use crate::mqtt::{Packets, Publisher, Subscriber};
use crate::peers::mosquitto::Mosquitto;
use crate::peers::nats::Cluster;
use crate::process::free_port;
use crate::report::{Row, Unit};
use crate::workloads::{Captured, Input, LIVE};

/// The connections that share the messages. NATS stores one message of each at a time.
const DEVICES: usize = 8;

/// No event waits for an earlier one, so that no window is part of the time.
const AT_ONCE: &str = "stability.mode = 'best_effort'\n";
const FOR_NATS: &str = "mqtt = { version = '3.1.1', one_subscription = true }\n";

/// Gives the rate of an input, with the brokers' files in a folder.
type Trial = fn(&Bench, &Input, &Path) -> Result<f64>;

pub fn rows(bench: &Bench) -> Result<Vec<Row>> {
    let rate = |messages, trial: Trial| {
        trial(bench, &bench.prepare(LIVE.with_events(messages))?, scratch()?.path())
    };
    let row = |broker, rate| Row::new(broker, "QoS 1 messages", rate, Unit::PerSecond);
    let own = rate(200_000, embedded)?;
    let mut rows = vec![row("the embedded broker", own)];
    for (broker, messages, trial) in [
        ("Mosquitto", 100_000, mosquitto as Trial),
        ("two Mosquittos and a bridge", 100_000, bridge),
        ("three nodes of NATS", 10_000, nats),
    ] {
        rows.push(row(broker, rate(messages, trial)?).beside("Weir's embedded broker", own));
    }
    Ok(rows)
}

fn embedded(bench: &Bench, input: &Input, folder: &Path) -> Result<f64> {
    let port = free_port()?;
    best_rate(bench, input, folder, (Broker::Embedded(port), ""), port)
}

fn mosquitto(bench: &Bench, input: &Input, folder: &Path) -> Result<f64> {
    let broker = Mosquitto::start(folder)?;
    best_rate(bench, input, folder, (Broker::External(broker.port), ""), broker.port)
}

fn bridge(bench: &Bench, input: &Input, folder: &Path) -> Result<f64> {
    let (near, far_folder) = (Mosquitto::start(folder)?, scratch()?);
    let far = near.bridged(far_folder.path(), "site/#", "weir/main/events/#")?;
    best_rate(bench, input, folder, (Broker::External(near.port), ""), far.port)
}

fn nats(bench: &Bench, input: &Input, folder: &Path) -> Result<f64> {
    let cluster = Cluster::start(folder)?;
    let [own, other, _] = cluster.ports;
    best_rate(bench, input, folder, (Broker::External(own), FOR_NATS), other)
}

/// Starts a gateway with these settings. A run lasts from the first message at the devices' port
/// until the last output is there.
fn best_rate(
    bench: &Bench,
    input: &Input,
    folder: &Path,
    (broker, settings): (Broker, &str),
    port: u16,
) -> Result<f64> {
    let config = folder.join("weir.toml");
    fs::write(&config, [AT_ONCE, settings, &fs::read_to_string(&input.config)?].concat())?;
    let mut weir = gateway::start(bench.weir(None)?, &config, broker, folder)?;
    // NATS 2.9 loses a few of the messages that two clients want at QoS 1, and the gateway is one.
    let outputs = Subscriber::at(QoS::AtMostOnce, port, "weir/main/events/hot")?;
    let shares = shares(input)?;
    let mut devices =
        shares.iter().map(|_| Publisher::connect(port)).collect::<Result<Vec<_>>>()?;
    let mut best = 0.0_f64;
    for _ in 0..bench.runs {
        let (began, mut found) = (Instant::now(), Matches::default());
        thread::scope(|scope| {
            let sending = devices.iter_mut().zip(&shares);
            let sending = Vec::from_iter(sending.map(|(it, share)| scope.spawn(|| it.send(share))));
            sending
                .into_iter()
                .try_for_each(|it| it.join().map_err(|_| anyhow!("a device died"))?)
        })?;
        weir.wait_for("its last output", || {
            for output in outputs.news() {
                found.add_untimed(&serde_json::from_slice::<Output>(&output.payload)?.source);
            }
            Ok(found.count() >= input.expected.count())
        })?;
        best = best.max(input.count as f64 / began.elapsed().as_secs_f64());
        input.expected.check("Weir", &found)?;
    }
    Ok(best)
}

/// The packets of each device. Whole hundreds end in one that raises an output, so that the last
/// output comes after all messages.
fn shares(input: &Input) -> Result<Vec<Bytes>> {
    let lines = fs::read_to_string(&input.events)?;
    let share = |lines: &[&str]| {
        let mut packets = Packets::default();
        for line in lines {
            let Captured { topic, payload } = serde_json::from_str(line)?;
            packets.add(&topic, QoS::AtLeastOnce, &payload)?;
        }
        Ok(packets.take())
    };
    let size = input.count.div_ceil(DEVICES).next_multiple_of(100);
    Vec::from_iter(lines.lines()).chunks(size).map(share).collect()
}
