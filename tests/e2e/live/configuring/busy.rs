//! Changes while messages flow.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use std::{fs, thread};

use rustix::process::Signal;
use serde_json::{Value, json};

use super::{OPEN, revision};
use crate::live::rig::{Client, Site, in_millis};

with_brokers!(any: changes_to_other_rules_alter_no_output_of_a_rule_that_they_do_not_touch);

const PER_SECOND: u32 = 2_000;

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

fn changes_to_other_rules_alter_no_output_of_a_rule_that_they_do_not_touch(mut site: Site) {
    let (gateway, mut client) = site.start(&format!("{OPEN}{STEADY}"));
    let changing = AtomicBool::new(true);
    let (mut sender, start) = (Client::mute(site.port.number), in_millis(0));
    let capture = thread::scope(|scope| {
        let flow = scope.spawn(|| send_while(&changing, &mut sender, start));
        for change in 0..100 {
            let (item, table) = other_item(change);
            revision(client.set(&item, table));
        }
        changing.store(false, Ordering::Relaxed);
        flow.join().unwrap()
    });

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

/// Sends messages at a steady pace, and gives them as lines of a capture.
fn send_while(going: &AtomicBool, sender: &mut Client, start: i64) -> Vec<String> {
    let (began, mut capture) = (Instant::now(), Vec::new());
    let mut send = |kind: &str, at: i64, n: u32| {
        let (topic, payload) =
            (format!("plant/line/{kind}"), json!({"at": at, "n": n}).to_string());
        sender.publish(&topic, payload.clone());
        capture.push(json!({"tst": at, "topic": topic, "payload": payload}).to_string());
    };
    let mut n = 0;
    while going.load(Ordering::Relaxed) || n < PER_SECOND {
        let due = Duration::from_secs(1) * n / PER_SECOND;
        thread::sleep(due.saturating_sub(began.elapsed()));
        let kind = match n % 100 {
            0 => "a",
            1..=2 => "c",
            3..=20 => "b",
            _ => "noise",
        };
        send(kind, start + due.as_millis() as i64, n);
        n += 1;
    }
    send("noise", in_millis(2_000), n);
    println!("{n} messages in {:?}", began.elapsed());
    capture
}
