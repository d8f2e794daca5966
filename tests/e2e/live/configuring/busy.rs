//! Changes while messages flow.

use std::sync::mpsc;
use std::time::{Duration, Instant};
use std::{fs, thread};

use rustix::process::Signal;
use serde_json::{Value, json};

use super::{OPEN, revision};
use crate::live::rig::{Client, Kind, Site, in_millis};

with_brokers!(@one embedded, Embedded, [], changes_alter_no_output_of_a_rule_that_they_do_not_touch);
with_brokers!(@one mosquitto, Mosquitto, [ignore = "needs mosquitto"], changes_alter_no_output_of_a_rule_that_they_do_not_touch);

const PER_SECOND: u32 = 2_000;
const CHANGES: u32 = 100;
const PER_CHANGE: u32 = 150;

/// The watermark follows the one sender, so nothing is late on however slow a machine.
const STEADY: &str = r#"
    stability = { mode = "guaranteed", wait_for = ["line"], max_window = "1h" }
    sources.line = { topic = "plant/line/{type}", source = "line", time = "{at}" }
    [rules.steady]
    match = "a as a -> b(n > a.n + 150) -> not c for 30ms"
    by = "n % 7"
    within = "1s"
    emit = "paired"
"#;

fn changes_alter_no_output_of_a_rule_that_they_do_not_touch(mut site: Site) {
    if site.kind == Kind::Mosquitto {
        site.start_mosquitto("allow_anonymous true\nmax_queued_messages 1000000");
    }
    let (gateway, mut client) = site.start(&format!("{OPEN}{STEADY}"));
    let mut sender = Client::mute(site.port.number);
    // On a slow machine the two keep step, so that neither is done before the other has begun.
    let (cue, cues) = mpsc::sync_channel(3);
    let flow = thread::spawn(move || send_all(&cue, &mut sender));
    for change in cues {
        let (item, table) = other_item(change);
        revision(client.set(&item, table));
    }
    let capture = flow.join().unwrap();

    fs::write(site.path("capture.jsonl"), capture.join("\n")).unwrap();
    let replayed = site.try_run(&["replay", "--config", "weir.toml", "capture.jsonl"]).unwrap();
    let expected: Vec<Value> = replayed.lines().map(|line| line.parse().unwrap()).collect();
    assert!(expected.len() > 10, "{replayed}");
    expected.iter().for_each(|output| assert_eq!(client.next("events/paired"), *output));
    let counts =
        client.status_once(|it| it["counts"]["events"].as_u64() >= Some(capture.len() as u64));
    gateway.stop(Signal::TERM);
    assert_eq!(counts["counts"]["events"], capture.len());
}

/// Rules on the same events that come, change and go; zones; and a source whose topics overlap.
fn other_item(change: u32) -> (String, String) {
    let rule = format!("match = 'c(n % 997 == {change}) -> a'\nwithin = '1s'\nemit = 'other'");
    match change % 10 {
        3 => (format!("zones/z{change}"), "{}".to_owned()),
        4 => (
            "sources/wide".to_owned(),
            "topic = 'plant/+/a'\ntype = 'x'\nwhen = 'false'".to_owned(),
        ),
        7 => ("sources/wide".to_owned(), String::new()),
        9 => ("rules/other0".to_owned(), String::new()),
        _ => (format!("rules/other{}", change % 2), rule),
    }
}

/// Sends messages at a steady pace, with a cue for each change. Gives them as lines of a capture.
fn send_all(cue: &mpsc::SyncSender<u32>, sender: &mut Client) -> Vec<String> {
    let (began, start, mut capture) = (Instant::now(), in_millis(0), Vec::new());
    let mut send = |kind: &str, at: i64, n: u32| {
        let (topic, payload) =
            (format!("plant/line/{kind}"), json!({"at": at, "n": n}).to_string());
        sender.publish(&topic, payload.clone());
        capture.push(json!({"tst": at, "topic": topic, "payload": payload}).to_string());
    };
    for n in 0..CHANGES * PER_CHANGE {
        if n % PER_CHANGE == 0 {
            cue.send(n / PER_CHANGE).unwrap();
        }
        let due = Duration::from_secs(1) * n / PER_SECOND;
        thread::sleep(due.saturating_sub(began.elapsed()));
        let kind = match n % 100 {
            0 => "a",
            1..=2 => "c",
            3..=20 => "b",
            _ => "noise",
        };
        send(kind, start + due.as_millis() as i64, n);
    }
    println!("{} messages in {:?}", CHANGES * PER_CHANGE, began.elapsed());
    send("noise", in_millis(2_000), 0);
    capture
}
