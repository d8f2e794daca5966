//! A gateway that is killed again and again while events flow must end where a replay does.
//!
//! The full form, on a release build:
//!
//! ```sh
//! KILLS=50 KILLS_EVENTS=100000 KILLS_WEIR=$PWD/target/release/weir \
//!     cargo test --test e2e kills -- --include-ignored --nocapture --test-threads 1
//! ```
//!
//! `KILLS_SEED` picks other events and moments.

mod clients;
mod flow;
#[path = "../../../support/wire.rs"]
mod wire;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::process::Command;
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::Signal;
use serde_json::Value;

use self::clients::Subscriber;
use self::flow::{Dice, Flow};
use super::rig::{Kind, Process, Site};

with_brokers!(any: nothing_is_lost_or_counted_twice);

/// No event has an id, and each is in a count and a sum, so one that is lost or doubled shows.
const RULES: &str = r#"
    stability.window = "3s"

    [rules.tally]
    plugin = "window"
    by = "zone"
    over = "1s"
    every = "1s"
    emit = "tally"
    data = { count = "{count()}", sum = "{sum(n)}" }

    [rules.carried]
    match = "lifted as from -> put as to"
    by = "subject"
    within = "5s"
    emit = "carried"
    data = { from = "{from.n}", to = "{to.n}" }

    [rules.busy]
    plugin = "window"
    on = "carried"
    by = "zone"
    over = "2s"
    having = "count() >= 5"
    alert = { message = "{sum(to)}" }

    [rules.left-open]
    match = "opened -> not closed for 2s"
    by = "subject"
    emit = "left.open"

    [rules.dropped]
    match = "lifted(n % 10 == 0) -> not put for 1s"
    by = "subject"
    alert = { expire = "1s" }

    # It outlasts every other rule, so its output is the last.
    [rules.over]
    match = "end -> not never for 3s"
    emit = "over"
"#;

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().expect(name))
}

fn nothing_is_lost_or_counted_twice(mut site: Site) {
    let (kills, events) = (setting("KILLS", 5), setting("KILLS_EVENTS", 1_500));
    let mut dice = Dice(setting("KILLS_SEED", 1));
    fs::write(site.path("weir.toml"), RULES).unwrap();
    match site.kind {
        Kind::Embedded | Kind::OtherWeir => site.start_broker(),
        _ => site.start_mosquitto("allow_anonymous true\nmax_queued_messages 1000000"),
    }
    let mut gateway = launch(&site).once_it_logs("ready");
    site.client_once_online();
    let subscriber = Subscriber::start(site.port.number);
    let share = events / (kills + 1);
    let mut flow = Flow::start(site.port.number, share / 2, Dice(dice.below(u64::MAX)));

    // Each kill has its share of the events, of which some flow while the gateway is down.
    let (mut launched, mut last_start) = (Instant::now(), Duration::ZERO);
    for kill in 0..kills {
        let mut before = 0;
        if kill % 4 == 2 {
            // The journal is run at the end of a start.
            let moment = last_start * (50 + dice.below(50) as u32) / 100;
            thread::sleep(moment.saturating_sub(launched.elapsed()));
        } else {
            if kill > 0 {
                gateway.logs("ready");
                last_start = launched.elapsed();
            }
            before = share * (30 + dice.below(55)) / 100;
            flow.send(before);
            // Within the handling of the last burst.
            thread::sleep(Duration::from_micros(dice.below(2_000)));
        }
        drop(gateway);
        flow.send(share - before);
        (gateway, launched) = (launch(&site), Instant::now());
    }
    gateway.logs("ready");
    flow.send(events - 1 - kills * share);
    let sent = flow.finish();

    let heard = subscriber.until("over");
    let counts = json_lines(&site, "status --format json").remove(0)["counts"].take();
    gateway.stop(Signal::TERM);
    let replayed = replay(&site, sent);
    let uncertain = heard.iter().filter(|output| output["uncertain"] == true).count();
    println!(
        "{kills} kills, {counts}; {} outputs, {} heard, {uncertain} uncertain",
        replayed.len(),
        heard.len()
    );

    let (outputs, inputs): (Vec<_>, Vec<_>) =
        json_lines(&site, "events list --limit 0 --format json")
            .into_iter()
            .partition(|event| event["rule"].is_string());
    assert_stored_once_and_on_time(&inputs, events);
    assert_eq!([&counts["events"], &counts["late"]], [events, 0]);
    if site.kind == Kind::Embedded {
        assert_ne!(counts["duplicates"], 0, "the devices are meant to miss acknowledgements");
    }
    let of_type = |start: &'static str| {
        replayed.iter().filter(move |it| it["type"].as_str().unwrap().starts_with(start))
    };
    for kind in ["tally", "carried", "left.open", "alert.raised", "alert.cleared", "over"] {
        assert_ne!(of_type(kind).count(), 0, "the events lead to no {kind}");
    }
    let emitted = replayed.iter().filter(|output| output["data"]["alert"].is_null());
    assert_same_ids("stored events", &outputs, emitted);
    let alerts = json_lines(&site, "alerts list --limit 0 --format json");
    assert_same_ids("stored alerts", &alerts, of_type("alert.raised"));
    assert_same_ids("published outputs", &heard, &replayed);
}

fn weir(site: &Site, args: &str) -> Command {
    let usual = site.weir(args);
    let Some(program) = std::env::var_os("KILLS_WEIR") else { return usual };
    let mut command = Command::new(program);
    command.args(usual.get_args()).current_dir(site.path("")).env_clear();
    command.envs(usual.get_envs().filter_map(|(name, value)| Some((name, value?))));
    command
}

fn launch(site: &Site) -> Process {
    let port = site.port.number;
    let broker = match site.kind {
        Kind::Embedded => format!("--listen {port}"),
        Kind::OtherWeir | Kind::Mosquitto => format!("--broker 127.0.0.1:{port}"),
        Kind::Mosquitto311 => format!("--broker 127.0.0.1:{port} --mqtt-version 3.1.1"),
    };
    Process::start(&mut weir(site, &format!("run --config weir.toml {broker}")))
}

fn json_lines(site: &Site, args: &str) -> Vec<Value> {
    let output = weir(site, args).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let lines = serde_json::Deserializer::from_slice(&output.stdout).into_iter();
    lines.collect::<Result<_, _>>().unwrap()
}

/// The outputs of a run that nothing disturbs.
fn replay(site: &Site, mut events: Vec<Value>) -> Vec<Value> {
    events.sort_by_key(|event| event["time"].as_i64());
    let lines: String = events.iter().map(|event| format!("{event}\n")).collect();
    fs::write(site.path("events.jsonl"), lines).unwrap();
    let until = jiff::Timestamp::now() + Duration::from_secs(60);
    json_lines(site, &format!("replay --config weir.toml events.jsonl --until {until}"))
}

fn assert_stored_once_and_on_time(inputs: &[Value], events: u64) {
    let mut copies = vec![0; events as usize];
    inputs.iter().for_each(|input| copies[input["data"]["n"].as_u64().unwrap() as usize] += 1);
    let wrong: Vec<_> = copies.iter().enumerate().filter(|(_, copies)| **copies != 1).collect();
    assert!(wrong.is_empty(), "events, and how often they are stored: {wrong:?}");
    let late: Vec<_> = inputs.iter().filter(|input| input["late"] == true).collect();
    assert!(late.is_empty(), "{} are late, the oldest being {}", late.len(), late[late.len() - 1]);
}

/// The gateway's own alerts are not the rules' outputs.
fn assert_same_ids<'a>(
    what: &str,
    live: &'a [Value],
    replayed: impl IntoIterator<Item = &'a Value>,
) {
    let by_id = |output: &'a Value| (output["id"].as_str().unwrap(), output);
    let live = live.iter().filter(|output| !output["rule"].as_str().unwrap().starts_with("weir."));
    let live: BTreeMap<_, _> = live.map(by_id).collect();
    let replayed: BTreeMap<_, _> = replayed.into_iter().map(by_id).collect();
    for (fault, these, those) in [("missing", &replayed, &live), ("too many", &live, &replayed)] {
        let odd = these.iter().filter(|(id, _)| !those.contains_key(*id));
        let odd: BTreeSet<_> = odd.map(|(_, it)| format!("{} {it}", it["time"])).collect();
        assert!(odd.is_empty(), "{} {what} are {fault}, first {}", odd.len(), odd.first().unwrap());
    }
}
