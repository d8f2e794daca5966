//! Whatever a plugin does, the other rules' outputs stay the same, the gateway keeps within its
//! memory, and the log says what happened.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::{Value, json};

use crate::live::rig::{Kind, Site};
use crate::ran::Ran;

const WITNESS: &str = "rules.witness = { match = 'x{2}', within = '1h', emit = 'pair' }";

const SMALL: &str = "memory = '8MiB', time = '300ms', keys = 1000, events = 1000, reports = 10";

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/fixtures").join(name)
}

fn rule(plugin: &str, limits: &str) -> String {
    let file = fixture(&format!("{plugin}.wasm"));
    format!(
        "plugins.own.file = {file:?}
        rules.bad = {{ plugin = 'own', on = 'x', emit = 'count', limits = {{ {limits} }} }}\n"
    )
}

/// 600 events, ten seconds apart, with the data that `data` gives for each number.
fn events(data: impl Fn(u32) -> Value) -> String {
    let event = |n| {
        let (id, time) = (format!("e{n}"), 1_767_571_200 + 10 * n);
        json!({"id": id, "type": "x", "source": "s", "time": time, "data": data(n)})
    };
    (1..=600).map(|number| format!("{}\n", event(number))).collect()
}

struct Replay {
    outputs: Vec<Value>,
    log: String,
    /// In MiB, or 0 where the system does not tell.
    peak: u64,
}

impl Replay {
    fn of(config: &str, events: &str) -> Self {
        let site = Site::new(Kind::Embedded);
        let path = |name: &str| site.path(name);
        fs::write(path("weir.toml"), config).unwrap();
        fs::write(path("events"), events).unwrap();
        let mut child = (site.weir("replay --config weir.toml events"))
            .stdout(File::create(path("out")).unwrap())
            .stderr(File::create(path("log")).unwrap())
            .spawn()
            .unwrap();
        let mut peak = 0;
        while child.try_wait().unwrap().is_none() {
            let status = fs::read_to_string(format!("/proc/{}/status", child.id()));
            let kib = |line: &str| {
                line.strip_prefix("VmHWM:")?.trim_end_matches("kB").trim().parse().ok()
            };
            peak = status.unwrap_or_default().lines().find_map(kib).unwrap_or(peak);
            std::thread::sleep(Duration::from_millis(2));
        }
        let [out, log] = ["out", "log"].map(|name| fs::read_to_string(path(name)).unwrap());
        assert!(child.wait().unwrap().success(), "{log}");
        let outputs = out.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        Self { outputs, log, peak: peak >> 10 }
    }

    fn of_type(&self, kind: &str) -> Vec<&Value> {
        self.outputs.iter().filter(|output| output["type"] == kind).collect()
    }
}

/// Has the plugin do each deed at the events that `when` picks. It may cost `allowance` MiB.
fn assert_contained(limits: &str, allowance: u64, when: fn(u32) -> bool, deeds: &[(&str, &str)]) {
    let config = rule("unruly", limits) + WITNESS;
    let usual = Replay::of(&config, &events(|_| json!({})));
    assert_eq!((usual.of_type("pair").len(), usual.of_type("count").len()), (300, 600));
    for (deed, told) in deeds {
        let bad = Replay::of(&config, &events(|n| json!({"do": if when(n) { deed } else { "" }})));
        assert!(bad.log.contains(told), "{deed}: {}", bad.log);
        assert!(bad.log.lines().count() < 200, "{deed}: {}", bad.log);
        assert_eq!(bad.of_type("pair"), usual.of_type("pair"), "{deed}");
        assert!(bad.of_type("count").len() <= 610, "{deed}");
        assert!(bad.peak < usual.peak + allowance, "{deed}: {} MiB, not {}", bad.peak, usual.peak);
    }
}

fn once(number: u32) -> bool {
    number == 100
}

#[test]
fn a_trap_and_whatever_has_no_end_are_contained() {
    let deeds = [
        ("trap", "it trapped"),
        ("spin", "limits.time"),
        ("hog", "limits.memory"),
        ("recurse", "its stack overflowed"),
        ("chatter", "limits.time"),
        ("hang", "limits.time); that was in saving its state"),
        ("bloat", "its saved state is larger than its memory may be"),
    ];
    assert_contained(SMALL, 32, once, &deeds);
}

#[test]
fn a_plugin_that_traps_or_logs_at_every_event_is_contained() {
    let deeds = [("trap", "is switched off"), ("gossip", "lines past 50 in 10s are not logged")];
    assert_contained(SMALL, 32, |_| true, &deeds);
}

#[test]
fn a_deadline_that_does_not_advance_is_contained() {
    let deeds = [
        ("linger", "its next deadline is one that has passed"),
        ("stall", "it keeps stopping without moving on"),
        ("fidget", "while its time hardly moves"),
        ("creep", "while its time hardly moves"),
        ("pour", "while its time hardly moves"),
    ];
    assert_contained(SMALL, 32, once, &deeds);
}

#[test]
fn a_report_at_another_time_or_with_other_causes_is_refused() {
    let deeds = [
        ("past", "it reported in the past"),
        ("future", "it reported in the future"),
        ("invent", "it invented or changed a cause"),
        ("doctor", "it invented or changed a cause"),
    ];
    assert_contained(SMALL, 32, once, &deeds);
}

#[test]
fn floods_of_reports_in_one_call_are_refused_under_the_usual_limit_of_memory() {
    let deeds = [
        ("flood", "limits.memory"),
        ("swamp", "it handed over more in one call than the gateway takes"),
    ];
    assert_contained("time = '60s'", 256 + 96, once, &deeds);
}

#[test]
fn what_a_plugin_prints_is_logged_once_and_stays_text() {
    let say = |n| json!({"say": if n == 7 { "hello\n\u{1b}[2Jagain" } else { "" }, "panic": if n == 8 { "no" } else { "" }});
    let log = Replay::of(&rule("worldly", ""), &events(say)).log;
    assert_eq!(log.matches("rules.bad: hello\n").count(), 1, "{log}");
    assert!(log.contains("rules.bad: \\u{1b}[2Jagain\n"), "{log}");
}

#[test]
fn a_panic_is_logged_with_its_words_its_backtrace_and_an_event_that_repeats_it() {
    let config = rule("worldly", "");
    let data =
        |n| if n == 7 { json!({"say": "so far", "panic": "Zoë \u{202e}😀"}) } else { json!({}) };
    let log = Replay::of(&config, &events(data)).log;
    for line in ["so far", "it gives up: Zoë \\u{202e}😀", "in weir_plugin_worldly::give_up"] {
        assert!(log.contains(&format!("\n    {line}\n")), "{log}");
    }
    let event = log.lines().find_map(|line| line.split_once("for `weir replay`: ")).unwrap().1;
    assert!(Replay::of(&config, event).log.contains("it gives up: Zoë \\u{202e}😀"));
}

#[test]
fn a_message_that_fails_a_decoder_is_logged_so_that_it_can_be_replayed() {
    let config = format!(
        "plugins.own.file = {:?}\nsources.probe = {{ topic = 'probe', decoder = 'own' }}",
        fixture("unruly-decoder.wasm")
    );
    let good = r#"{"type": "x", "time": 1767571200}"#;
    let log =
        Replay::of(&config, &format!("{good}\n{}", r#"{"topic": "probe", "payload": "trap"}"#)).log;
    let message = log.lines().find_map(|line| line.split_once("for `weir replay`: ")).unwrap().1;
    assert!(message.contains(r#""payload_hex":"74726170""#), "{log}");
    let again = Replay::of(&config, &format!("{good}\n{message}")).log;
    assert!(again.contains("sources.probe: the decoder failed: it trapped"), "{again}");
}

#[test]
fn a_plugin_of_each_released_interface_still_passes_its_tests() {
    let list = |folder: PathBuf| fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let files = list(fixture("released")).flat_map(list);
    let configs = Vec::from_iter(files.filter(|file| file.extension().unwrap() == "toml"));
    assert!(configs.len() >= 3, "a pattern, a filter and a decoder");
    for config in configs {
        Ran::new(Site::new(Kind::Embedded).weir("test").arg(config)).printed();
    }
}

#[test]
fn inspect_shows_what_a_plugin_says_of_itself() {
    let site = Site::new(Kind::Embedded);
    let inspected = Ran::new(&mut site.weir("plugin inspect throttle --format json"));
    let facts: Value = serde_json::from_str(&inspected.printed()).unwrap();
    assert_eq!(
        ["/kind", "/version", "/interface", "/settings/0/name"]
            .map(|it| facts.pointer(it).unwrap()),
        ["filter", env!("CARGO_PKG_VERSION"), "1.0.0", "every"]
    );
    assert!(facts["imports"].as_array().unwrap().contains(&json!("weir:plugin/host@1.0.0")));
}
