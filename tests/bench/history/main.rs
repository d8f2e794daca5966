//! Times `weir alerts` on a running gateway with a large history. Run it with
//! `cargo bench --bench history -- [ALERTS]`; the default is a million.

mod fill;

use std::io::{BufRead, BufReader};
use std::net::{Ipv4Addr, TcpListener};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use weir::model::Time;

use fill::{RARE, SPAN};

const RUNS: usize = 5;

/// How many alerts a list has by default.
const LIMIT: usize = 100;

fn main() -> Result<()> {
    let number = std::env::args().skip(1).find(|word| !word.starts_with('-'));
    let alerts: u64 = number.map_or(Ok(1_000_000), |number| number.parse()).context("ALERTS")?;
    ensure!(alerts >= 1_000, "give at least 1000 alerts");
    // Beside the build, since the system's temporary folder is often in memory.
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
    let (data, start) =
        (folder.path().join("weir-data"), Time::from(jiff::Timestamp::now()) - SPAN);

    let started = Instant::now();
    fill::fill(&data, alerts, start)?;
    let megabytes = data.join("history.redb").metadata()?.len() / 1_000_000;
    println!("{alerts} alerts stored in {:.1?}, in a file of {megabytes} MB", started.elapsed());
    let started = Instant::now();
    let mut gateway = Gateway::start(folder.path())?;
    println!("the gateway was ready in {:.1?}\n", started.elapsed());

    println!("{:>9} {:>9} {:>6}  command (ms, of {RUNS} runs)", "median", "slowest", "lines");
    for (command, expected) in commands(alerts, start) {
        let (mut times, mut lines) = (Vec::new(), 0);
        for _ in 0..RUNS {
            let started = Instant::now();
            let output = weir(folder.path(), &format!("alerts {command}")).output()?;
            times.push(started.elapsed());
            ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
            lines = output.stdout.lines().count();
        }
        ensure!(expected.is_none_or(|expected| expected == lines), "{command}: {lines} lines");
        times.sort();
        let [median, slowest] = [times[RUNS / 2], times[RUNS - 1]].map(millis);
        println!("{median:>9.1} {slowest:>9.1} {lines:>6}  {command}");
    }
    ensure!(gateway.0.try_wait()?.is_none(), "the gateway ended meanwhile");
    Ok(())
}

/// Each with how many lines it must print, where that does not depend on the number of alerts.
fn commands(alerts: u64, start: Time) -> Vec<(String, Option<usize>)> {
    // A table has a header, unless it is empty.
    let (full, one, none) = (Some(LIMIT + 1), Some(2), Some(0));
    let explain = |number| (format!("explain {}", &fill::id(number)[..10]), None);
    let mut commands = vec![
        ("list".to_owned(), full),
        ("list --since 100d".to_owned(), full),
        ("list --since now".to_owned(), none),
        ("list --until 100d".to_owned(), full),
        (format!("list --until {start}"), one),
        ("list --until 2000-01-01".to_owned(), none),
        ("list --severity warning".to_owned(), full),
        ("list --severity info".to_owned(), one),
        ("list --active".to_owned(), one),
        ("list --unacked".to_owned(), one),
    ];
    for flag in ["rule", "zone", "subject"] {
        let values = [(format!("{flag}-7"), None), (RARE.into(), one), ("absent".into(), none)];
        commands.extend(values.map(|(value, lines)| (format!("list --{flag} {value}"), lines)));
    }
    commands.extend([0, alerts / 2, alerts - 1].map(explain));
    let others = ["list --rule rule-7 --zone zone-7", "stats --since 7d", "stats"];
    commands.extend(others.map(|command| (command.to_owned(), None)));
    commands
}

fn millis(time: Duration) -> f64 {
    time.as_secs_f64() * 1e3
}

/// The `weir` command, in a folder and with none of the user's variables.
fn weir(folder: &Path, words: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_weir"));
    command.env_clear().env("WEIR_CACHE", folder.join("compiled"));
    command.args(words.split(' ')).current_dir(folder);
    command
}

/// It is killed when this is dropped.
struct Gateway(Child);

impl Gateway {
    fn start(folder: &Path) -> Result<Self> {
        let address = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?;
        let mut command = weir(folder, &format!("run --listen {address}"));
        let mut gateway = Self(command.stderr(Stdio::piped()).spawn()?);
        let log = gateway.0.stderr.take().context("the gateway has no log")?;
        let (mut lines, mut said) = (BufReader::new(log).lines(), String::new());
        while !said.contains("ready") {
            said +=
                &lines.next().with_context(|| format!("the gateway did not start: {said}"))??;
        }
        std::thread::spawn(move || lines.map_while(Result::ok).for_each(drop));
        Ok(gateway)
    }
}

impl Drop for Gateway {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
