//! Limits on the data folder, and disks that fail.

use std::fs;
use std::process::Command;

use rustix::process::{Pid, Resource, Rlimit, Signal, prlimit};
use serde_json::json;

use super::rig::{Client, Kind, Process, SMOKE, Site};

impl Site {
    /// Starts a gateway whose files may have so many blocks of 512 bytes. Beyond that writes fail.
    fn start_with_file_limit(&self, config: &str, limit: &str) -> (Process, Client) {
        fs::write(self.path("weir.toml"), config).unwrap();
        let weir = self.weir(&format!("run --config weir.toml --listen {}", self.port.number));
        let script = format!(r#"echo $$ > pid; ulimit -S -f {limit}; exec "$@""#);
        let mut shell = Command::new("sh");
        shell.args(["-c", &script, "sh"]).arg(weir.get_program()).args(weir.get_args());
        for (name, value) in weir.get_envs() {
            match value {
                Some(value) => shell.env(name, value),
                None => shell.env_remove(name),
            };
        }
        let gateway = Process::start(shell.current_dir(self.path("")));
        (gateway.once_it_logs("ready"), self.client_once_online())
    }

    fn limit_files(&self, current: Option<u64>) {
        let pid =
            Pid::from_raw(fs::read_to_string(self.path("pid")).unwrap().trim().parse().unwrap());
        prlimit(pid, Resource::Fsize, Rlimit { current, maximum: None }).unwrap();
    }

    fn zones_with_smoke(&self) -> Vec<String> {
        let alerts = self.alerts("list --rule smoke");
        alerts.iter().map(|alert| alert["key"].as_str().unwrap().to_owned()).collect()
    }
}

fn smoke(client: &mut Client, zone: &str) {
    client.send(json!({"type": "smoke", "zone": zone}));
    while client.next("alerts/smoke")["zone"] != zone {}
}

/// Waits for the alert about the disk to be raised, or cleared.
fn disk_alert(client: &mut Client, kind: &str) {
    let mut alerts = std::iter::repeat_with(|| client.next("alerts/weir.storage"));
    alerts.find(|alert| alert["type"] == kind && alert["data"]["severity"] == "critical");
}

#[test]
fn a_disk_that_fails_leaves_alerts_flowing_refuses_changes_and_heals() {
    let site = Site::new(Kind::Embedded);
    let (gateway, mut client) = site.start_with_file_limit(SMOKE, "unlimited");
    smoke(&mut client, "hall");
    site.limit_files(Some(0));
    smoke(&mut client, "lab");
    disk_alert(&mut client, "alert.raised");
    smoke(&mut client, "ward");
    let answer = client.set("zones/attic", "kind = 'room'");
    assert!(answer["error"].as_str().unwrap().contains("cannot be stored"), "{answer}");

    site.limit_files(None);
    disk_alert(&mut client, "alert.cleared");
    assert_eq!(client.set("zones/attic", "kind = 'room'")["revision"], 2);
    drop(gateway);
    assert_eq!(site.zones_with_smoke(), ["ward", "lab", "hall"]);
}

#[test]
fn a_gateway_starts_and_alerts_with_a_journal_that_cannot_grow() {
    let mut site = Site::new(Kind::Embedded);
    let (gateway, mut client) = site.start(SMOKE);
    // The limit also holds for a plugin's memory, so it cannot be 0.
    (0..30).for_each(|_| client.send(json!({"type": "filler", "text": "x".repeat(100_000)})));
    smoke(&mut client, "hall");
    gateway.stop(Signal::TERM);

    let (gateway, mut client) = site.start_with_file_limit(SMOKE, "4096");
    smoke(&mut client, "lab");
    client.next("active/weir.storage/disk");
    site.limit_files(None);
    disk_alert(&mut client, "alert.cleared");
    gateway.stop(Signal::TERM);
    assert_eq!(site.zones_with_smoke(), ["lab", "hall"]);
}

#[test]
fn a_first_start_on_a_disk_that_takes_nothing_is_stored_when_it_is_back() {
    let site = Site::new(Kind::Embedded);
    let (gateway, mut client) = site.start_with_file_limit("zones.attic.kind = 'room'", "0");
    client.next("active/weir.storage/disk");
    site.limit_files(None);
    disk_alert(&mut client, "alert.cleared");
    assert_eq!(client.set("zones/cellar", "kind = 'room'")["revision"], 2);
    gateway.stop(Signal::TERM);
    let shown = site.try_run(&["config", "export"]).unwrap();
    assert!(shown.contains("attic") && shown.contains("cellar"), "{shown}");
}

#[test]
fn a_gateway_starts_past_damaged_files_and_says_which() {
    let mut site = Site::new(Kind::Embedded);
    site.start(SMOKE).0.stop(Signal::TERM);
    let damaged = ["config/desk", "config/revision-00000001", "format.json", "history.redb"];
    for name in damaged {
        fs::write(site.path("weir-data").join(name), "noise").unwrap();
    }
    let (gateway, mut client) = site.start(SMOKE);
    smoke(&mut client, "lab");
    gateway.stop(Signal::TERM);
    let told = site.alerts("list --rule weir.storage");
    assert!(damaged.iter().all(|name| told.iter().any(|alert| alert["key"] == *name)), "{told:?}");
    assert_eq!(fs::read_dir(site.path("weir-data/damaged")).unwrap().count(), damaged.len());
}

#[test]
fn a_question_to_a_damaged_history_is_told_what_to_do() {
    let mut site = Site::new(Kind::Embedded);
    site.start(SMOKE).0.stop(Signal::TERM);
    fs::write(site.path("weir-data/history.redb"), "noise".repeat(1_000)).unwrap();
    let (_, error) = site.try_run(&["alerts", "list"]).unwrap_err();
    assert!(error.contains("starting the gateway sets it aside"), "{error}");
}
