//! Runs a gateway for a long time under ever-new keys, and fails unless its memory and disk stay
//! flat and it loses nothing. Run it with `cargo bench --bench soak -- [--help]`, on Linux.

mod dashboard;
mod gauges;
mod site;
mod traffic;
#[path = "../../support/wire.rs"]
mod wire;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use clap::Parser;

use dashboard::{Dashboard, Heard};
use gauges::{Reading, Trend};
use site::{Broker, Site};
use traffic::Sent;

/// A figure is flat if it grows by no more than this share of itself in the second half.
const FLAT: f64 = 0.05;

/// How long the last alerts may take to be raised and cleared.
const WIND_DOWN: Duration = Duration::from_secs(120);

#[derive(Parser)]
struct Args {
    /// The binary under trial
    #[arg(long, default_value = env!("CARGO_BIN_EXE_weir"), value_name = "PATH")]
    weir: PathBuf,
    #[arg(long, default_value = "1h")]
    duration: weir::model::Duration,
    /// Messages a second
    #[arg(long, default_value_t = 5_000, value_parser = clap::value_parser!(u64).range(50..))]
    rate: u64,
    #[arg(long, default_value_t = 8, value_parser = clap::value_parser!(u64).range(1..))]
    connections: u64,
    /// `[storage] max_size`, in megabytes
    #[arg(long, default_value_t = 200, value_name = "MB")]
    max_size: u32,
    #[arg(long, default_value = "embedded")]
    broker: Broker,
    /// How often a line is printed
    #[arg(long, default_value = "1m", value_name = "DURATION")]
    every: weir::model::Duration,
    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> Result<()> {
    let args = Args::parse();
    ensure!(args.duration.secs() >= 10.0, "give a duration of at least 10s");
    // Beside the build, since the system's temporary folder is often in memory.
    std::fs::create_dir_all(env!("CARGO_TARGET_TMPDIR"))?;
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?.keep();
    println!("The data and the logs are in {}, and stay if it fails.\n", folder.display());
    let config = format!("storage.max_size = '{}MB'\n{}", args.max_size, include_str!("weir.toml"));
    let site = Site::new(&folder, &args.weir, args.broker, &config)?;
    let (gateway, dashboard) = site.start("first")?;

    let sent = Arc::<Sent>::default();
    let readings = load(&args, &site, gateway.0.id(), &dashboard, &sent)?;
    site::wait(WIND_DOWN, || {
        let heard = dashboard.heard();
        heard.count("received") >= sent.messages.load(Relaxed)
            && heard.cleared >= sent.alerts.load(Relaxed)
    });
    let checks = checks(&args, &readings, &sent, &dashboard.heard());
    println!();
    for (holds, finding) in &checks {
        println!("{:<6} {finding}", if *holds { "ok" } else { "FAILED" });
    }

    drop(gateway);
    let killed = Instant::now();
    drop(site.start("second")?);
    println!("\nAfter kill -9 it was online again in {:.2?}.", killed.elapsed());
    ensure!(checks.iter().all(|(holds, _)| *holds), "the gateway has not passed");
    Ok(std::fs::remove_dir_all(folder)?)
}

/// Sends all the messages, and gives a reading for each second of that.
fn load(
    args: &Args,
    site: &Site,
    gateway: u32,
    dashboard: &Dashboard,
    sent: &Arc<Sent>,
) -> Result<Vec<Reading>> {
    let (port, connections, rate, shared) = (site.port, args.connections, args.rate, sent.clone());
    let total = (args.duration.secs() * rate as f64) as u64;
    let sender = thread::spawn(move || traffic::send(port, connections, rate, total, &shared));
    println!(
        "     s  RSS MB  folder journal history  checkp.  CPU %      sent unacked  received   \
         late dropped  outputs  alerts behind s  state"
    );
    let started = Instant::now();
    let mut printed = Reading::take(0.0, gateway, &site.data())?;
    let mut readings = vec![printed];
    while !sender.is_finished() {
        let second = Duration::from_secs(started.elapsed().as_secs() + 1);
        site::wait(second, || started.elapsed() >= second || sender.is_finished());
        let now = Reading::take(started.elapsed().as_secs_f64(), gateway, &site.data())?;
        readings.push(now);
        if now.at.floor() - printed.at.floor() >= args.every.secs() {
            print_line(now, printed, sent, &mut dashboard.heard());
            printed = now;
        }
        ensure!(now.at < 2.0 * args.duration.secs() + 60.0, "it does not take half the rate");
    }
    let Ok(result) = sender.join() else { bail!("the sender panicked") };
    result.map(|()| readings)
}

fn print_line(now: Reading, before: Reading, sent: &Sent, heard: &mut Heard) {
    let Reading { at, memory, folder, journal, history, checkpoints, .. } = now;
    let cpu = 100.0 * (now.cpu - before.cpu) / (at - before.at);
    let messages = sent.messages.load(Relaxed);
    let unacked = messages.saturating_sub(sent.acknowledged.load(Relaxed));
    let [received, late, dropped] = ["received", "late", "dropped"].map(|name| heard.count(name));
    let (outputs, raised, behind) =
        (heard.outputs, heard.raised, std::mem::take(&mut heard.behind));
    println!(
        "{at:6.0} {memory:7.1} {folder:7.1} {journal:7.1} {history:7.1} {checkpoints:8.1} \
         {cpu:6.1} {messages:9} {unacked:7} {received:9} {late:6} {dropped:7} {outputs:8} \
         {raised:7} {behind:8.2}  {}",
        heard.status["state"].as_str().unwrap_or_default()
    );
}

/// Each finding, and whether it is as it should be.
fn checks(args: &Args, readings: &[Reading], sent: &Sent, heard: &Heard) -> Vec<(bool, String)> {
    let flat = |name, Trend { peak, mean, growth }: &Trend| {
        let course = format!("{growth:+.1} MB ({:+.1}%)", 100.0 * growth / mean);
        let finding = format!("{name}: peak {peak:.1} MB; second half {mean:.1} MB, {course}");
        (*growth <= FLAT * mean, finding)
    };
    let (memory, disk) = (Trend::of(readings, |it| it.memory), Trend::of(readings, |it| it.folder));
    let [messages, acknowledged, alerts] =
        [&sent.messages, &sent.acknowledged, &sent.alerts].map(|count| count.load(Relaxed));
    let (first, last) = (readings[0], readings[readings.len() - 1]);
    let (rate, cpu) = (messages as f64 / last.at, 1e6 * (last.cpu - first.cpu) / messages as f64);
    let (received, Heard { raised, cleared, .. }) = (heard.count("received"), heard);
    let mut checks = vec![
        flat("memory", &memory),
        flat("folder", &disk),
        (
            disk.peak <= args.max_size.into(),
            format!(
                "the folder's peak is {:.1}% of max_size",
                100.0 * disk.peak / f64::from(args.max_size)
            ),
        ),
        (
            rate >= 0.98 * args.rate as f64,
            format!("{rate:.0} messages a second, at {cpu:.1} µs of the gateway's CPU each"),
        ),
        (
            [acknowledged, received] == [messages; 2],
            format!("{messages} sent, {acknowledged} acknowledged, {received} received"),
        ),
        (
            [*raised, *cleared] == [alerts; 2],
            format!("{alerts} alerts called for, {raised} raised, {cleared} cleared"),
        ),
        (heard.own_alerts.is_empty(), format!("the gateway's own alerts: {:?}", heard.own_alerts)),
    ];
    for name in ["late", "dropped", "rejected", "duplicates"] {
        checks.push((heard.count(name) == 0, format!("{} {name}", heard.count(name))));
    }
    checks.extend(heard.lost.iter().map(|why| (false, format!("the subscriber was lost: {why}"))));
    checks
}
