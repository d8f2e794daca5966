//! What a start makes of a data folder: one that it has just left, and one of each released format.
//!
//! `WEIR_KEEP_FOLDER=FILE cargo test --test e2e everything_that_waits` packs a folder of today's
//! format. Those in `tests/fixtures/stored/` are never made again.

use std::fs::{self, File};
use std::path::Path;

use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use rustix::process::Signal;
use serde_json::{Value, json};

use super::rig::{Client, Kind, Site};

/// Nothing in it runs out, however much later a folder is opened.
const CONFIG: &str = r#"
    storage = { keep_events = "36500d", keep_alerts = "36500d" }
    stability.window = "50ms"
    [rules]
    smoke = { match = "smoke", by = "zone", alert = { clear = "smoke.gone" } }
    burglary = { match = "glass -> motion", by = "zone", within = "36500d", alert = {} }
    ajar = { match = "open -> not close for 5s", by = "zone", alert = { clear = "close" } }
    armed = { match = "arm", context = { name = "armed", value = "{by}" } }
    intruder = { match = "step(context('armed') == 'night shift')", alert = {} }
"#;

/// Returns once the gateway has dealt with all that was sent before.
fn settle(client: &mut Client, zone: &str) {
    client.send(json!({"type": "smoke", "zone": zone}));
    while client.next("alerts/smoke")["zone"] != zone {}
}

/// Leaves the folder of a killed gateway, with some state in a checkpoint and some in the journal.
fn fill(site: &mut Site) {
    let (gateway, mut client) = site.start(CONFIG);
    assert_eq!(client.set("rules/flood", r#"{"match": "water", "alert": {}}"#)["ok"], true);
    client.command("silence", json!({"rule": "smoke", "zone": "kitchen", "for": "366d"}));
    client.send(json!({"type": "glass", "zone": "shop", "id": "before"}));
    client.send(json!({"type": "arm", "by": "night shift"}));
    client.send(json!({"type": "smoke", "zone": "hall", "id": "puff"}));
    client.send(json!({"type": "smoke.gone", "zone": "hall"}));
    settle(&mut client, "lab");
    gateway.stop(Signal::TERM);

    let (_gateway, mut client) = site.start(CONFIG);
    client.send(json!({"type": "glass", "zone": "store", "id": "after"}));
    settle(&mut client, "attic");
    client.send(json!({"type": "open", "zone": "yard"}));
}

fn check(site: &mut Site) {
    let (gateway, mut client) = site.start(CONFIG);
    for (zone, glass) in [("shop", "before"), ("store", "after")] {
        client.send(json!({"type": "motion", "zone": zone}));
        assert_eq!(client.next("alerts/burglary")["causes"][0], glass);
    }
    client.send(json!([{"type": "step"}, {"type": "water"}]));
    client.send(json!({"type": "smoke.gone", "zone": "lab"}));
    client.next("alerts/intruder");
    client.next("alerts/flood");
    assert_eq!(client.next("active/ajar/yard")["zone"], "yard");
    settle(&mut client, "roof");
    gateway.stop(Signal::TERM);

    let alerts = site.alerts("list --limit 0");
    let brief = |alert: &Value| {
        let words = [&alert["rule"], &alert["zone"]].into_iter().filter_map(Value::as_str);
        words.chain(alert["cleared"].is_string().then_some("cleared")).collect::<Vec<_>>().join(" ")
    };
    let mut told: Vec<_> = alerts.iter().map(brief).collect();
    // A folder may be from this machine's future.
    told.retain(|alert| alert != "weir.clock");
    told.sort();
    let expected = "ajar yard, burglary shop, burglary store, flood, intruder, smoke attic, \
        smoke hall cleared, smoke lab cleared, smoke roof";
    assert_eq!(told.join(", "), expected);
    let oldest = alerts.iter().find(|it| it["zone"] == "hall").unwrap()["id"].as_str().unwrap();
    assert_eq!(site.alerts(&format!("explain {oldest}"))[0]["causes"][0]["id"], "puff");
    assert!(site.try_run(&["events", "list", "--type", "arm"]).unwrap().contains("night shift"));
    assert!(!site.path("weir-data/damaged").exists());
}

#[test]
fn everything_that_waits_survives_a_kill() {
    let mut site = Site::new(Kind::Embedded);
    fill(&mut site);
    if let Some(path) = std::env::var_os("WEIR_KEEP_FOLDER") {
        fs::remove_file(site.path("weir-data/control.sock")).unwrap();
        let file = GzEncoder::new(File::create(path).unwrap(), Compression::best());
        let mut archive = tar::Builder::new(file);
        archive.sparse(false);
        archive.append_dir_all("weir-data", site.path("weir-data")).unwrap();
        archive.into_inner().unwrap().finish().unwrap();
    }
    check(&mut site);
    assert!(site.try_run(&["status"]).unwrap().contains("kitchen"), "the silence is lost");
}

#[test]
fn a_folder_of_each_format_opens_whole() {
    let stored = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/fixtures/stored");
    let archives: Vec<_> = fs::read_dir(stored).unwrap().map(|it| it.unwrap().path()).collect();
    assert!(!archives.is_empty());
    for archive in archives {
        let mut site = Site::new(Kind::Embedded);
        let mut archive = tar::Archive::new(GzDecoder::new(File::open(archive).unwrap()));
        archive.unpack(site.path("")).unwrap();
        check(&mut site);
    }
}

#[test]
fn a_start_finds_no_damage_in_a_long_journal() {
    let mut site = Site::new(Kind::Embedded);
    let (gateway, mut client) = site.start(CONFIG);
    (0..12)
        .for_each(|_| client.send(json!({"type": "photo", "data": {"raw": "x".repeat(500_000)}})));
    settle(&mut client, "lab");
    gateway.stop(Signal::TERM);

    let (gateway, mut client) = site.start(CONFIG);
    settle(&mut client, "hall");
    let log = gateway.stop(Signal::TERM);
    assert!(!log.contains("damaged") && !site.path("weir-data/damaged").exists(), "{log}");
}

#[test]
fn after_a_clean_stop_no_record_is_run_again() {
    let mut site = Site::new(Kind::Embedded);
    let (gateway, mut client) = site.start(CONFIG);
    settle(&mut client, "lab");
    gateway.stop(Signal::TERM);

    let (gateway, mut client) = site.start(CONFIG);
    settle(&mut client, "hall");
    gateway.signal(Signal::KILL);
    assert!(!gateway.end().1.contains("of the journal again"));
    assert!(site.start(CONFIG).0.stop(Signal::TERM).contains("of the journal again"));
}
