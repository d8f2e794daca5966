//! The hospital example as a site runs it: with the embedded broker, and its plugins compiled.

use std::path::PathBuf;
use std::process::Command;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use jiff::Timestamp;
use rumqttc::QoS;
use serde_json::json;
use tempfile::TempDir;

use crate::bench::{Bench, in_repository, scratch};
use crate::gateway::{self, Broker};
use crate::matches::Output;
use crate::mqtt::{Packets, Publisher, Subscriber};
use crate::process::{Process, free_port};
use crate::report::{Row, Target, Unit};
use crate::usage;

/// The example leaves `[stability] window` at its default.
const WINDOW: Duration = Duration::from_secs(2);

/// Until what has been sent is through the rules and on the disk.
const SETTLING: Duration = Duration::from_secs(4);

/// The tags that stay where they are.
const TAGS: usize = 33;
const READERS: [&str; 3] = ["reader-room-1", "reader-lounge", "reader-corridor"];

pub fn config() -> PathBuf {
    in_repository("examples/hospital")
}

pub fn rows(bench: &Bench) -> Result<Vec<Row>> {
    bench.compile(&config())?;
    let start = || Ward::start(bench.weir(None)?);
    let seconds = |standard: f64| (standard * bench.fraction).ceil() as usize;
    let row = |measure, value, unit, most| {
        Row::new("hospital example", measure, value, unit).aiming(Target::AtMost(most))
    };

    let mut online = Duration::MAX;
    for _ in 0..bench.runs {
        online = online.min(start()?.online_after);
    }
    let mut ward = start()?;
    ward.settle_in()?;
    let id = ward.gateway.id();

    let (idle, before) = (seconds(30.0), usage::cpu(id)?);
    thread::sleep(Duration::from_secs(idle as u64));
    let idle_cpu = (usage::cpu(id)? - before) / idle as f64 * 100.0;
    let idle_memory = usage::memory(id, "VmRSS")?;

    let written = || anyhow::Ok(usage::field(id, "io", "write_bytes")?.parse::<f64>()?);
    let (trickle, before) = (seconds(120.0), written()?);
    ward.send(10, trickle)?;
    let a_day = (written()? - before) / trickle as f64 * 86_400.0 / 1e9;
    ensure!(a_day > 0.0, "the kernel counts no writes to the disk of target/bench");
    ward.delays()?;

    ward.send(1_000, seconds(60.0))?;
    let mut delays = ward.delays()?;
    delays.sort_by(f64::total_cmp);
    let delay = delays[(delays.len() * 99).div_ceil(100) - 1];
    let busy_memory = usage::memory(id, "VmHWM")?;

    Ok(vec![
        row("time to `online`", online.as_secs_f64(), Unit::Seconds, 0.5),
        row("idle CPU", idle_cpu, Unit::Percent, 0.1),
        row("idle memory", idle_memory, Unit::Mebibytes, 30.0),
        row("peak memory at 1,000 messages a second", busy_memory, Unit::Mebibytes, 30.0),
        row("delay of an alert at that rate, 99th percentile", delay, Unit::Milliseconds, 10.0),
        row("written a day at 10 messages a second", a_day, Unit::Gigabytes, 2.0),
    ])
}

/// The example's gateway, and the readers of its site.
pub struct Ward {
    gateway: Process,
    online_after: Duration,
    readers: Publisher,
    packets: Packets,
    alerts: Subscriber,
    sent: usize,
    /// The times of the alerts that are yet to be heard.
    due: Vec<Timestamp>,
    _folder: TempDir,
}

impl Ward {
    pub fn start(weir: Command) -> Result<Self> {
        let (folder, port, began) = (scratch()?, free_port()?, Instant::now());
        let gateway = gateway::start(weir, &config(), Broker::Embedded(port), folder.path())?;
        Ok(Self {
            gateway,
            online_after: began.elapsed(),
            readers: Publisher::connect(port)?,
            packets: Packets::default(),
            alerts: Subscriber::connect(port, "weir/main/alerts/#")?,
            sent: 0,
            due: Vec::new(),
            _folder: folder,
        })
    }

    /// Lets every tag be seen, since each first sighting makes outputs.
    fn settle_in(&mut self) -> Result<()> {
        self.send(200, 1)?;
        thread::sleep(SETTLING);
        self.delays().map(drop)
    }

    /// Sends at a steady rate for so many seconds.
    pub fn send(&mut self, rate: usize, seconds: usize) -> Result<()> {
        let began = Instant::now();
        for number in 1..=rate * seconds {
            let due = began + Duration::from_secs_f64(number as f64 / rate as f64);
            thread::sleep(due.saturating_duration_since(Instant::now()));
            self.send_next()?;
        }
        Ok(())
    }

    /// Every hundredth message has a patient go into the wrong operating room, or come out again.
    /// Of the rest a fifth are positions, all far apart, and the others are reads.
    fn send_next(&mut self) -> Result<()> {
        let time = Timestamp::from_microsecond(Timestamp::now().as_microsecond())?;
        let read = |tag: &str, reader: &str| json!({"type": "tag.read", "source": reader, "subject": tag, "rssi": -50});
        let tag = self.sent % TAGS;
        let name = format!("tag-{tag}");
        let mut event = match self.sent % 200 {
            0 => {
                self.due.push(time);
                read("A8", "reader-or2")
            }
            100 => read("A8", "reader-corridor"),
            turn if turn % 5 == 1 => {
                let position = json!({"x": 5 * tag, "y": turn as f64 / 200.0});
                json!({"type": "position", "source": "locator", "subject": name, "position": position})
            }
            _ => read(&name, READERS[tag % READERS.len()]),
        };
        event["time"] = time.as_microsecond().into();
        self.sent += 1;
        self.packets.add("weir/main/in/ward", QoS::AtLeastOnce, &event.to_string())?;
        self.readers.send(&self.packets.take())
    }

    /// Waits for the alerts that are due, and gives the milliseconds from when each one's event was
    /// stable until it came. Any other alert is an error, such as one about a plugin that has failed.
    pub fn delays(&mut self) -> Result<Vec<f64>> {
        let mut delays = Vec::new();
        self.gateway.wait_for("its alert came", || {
            for message in self.alerts.news() {
                let alert: Output = serde_json::from_slice(&message.payload)?;
                if alert.kind == "alert.raised" {
                    let time = alert.time()?;
                    let is_due =
                        alert.rule == "wrong-patient" && self.due.get(delays.len()) == Some(&time);
                    ensure!(is_due, "it raised {}", String::from_utf8_lossy(&message.payload));
                    delays.push(message.came.duration_since(time + WINDOW).as_millis_f64());
                }
            }
            Ok(delays.len() == self.due.len())
        })?;
        self.due.clear();
        Ok(delays)
    }
}
