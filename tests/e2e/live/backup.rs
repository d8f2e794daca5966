//! `weir backup` and `weir restore`.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;
use std::sync::mpsc::{self, TryRecvError};
use std::thread;

use rustix::process::Signal;
use serde_json::json;

use super::rig::{Client, Kind, SMOKE, Site};

fn ids(site: &Site, args: &str) -> Vec<String> {
    site.alerts(args).iter().map(|alert| alert["id"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn a_backup_under_load_goes_on_elsewhere_with_its_alerts_changes_and_half_matched_patterns() {
    let mut site = Site::new(Kind::Embedded);
    let (gateway, mut client) = site.start(SMOKE);
    let rule = "match = 'glass -> motion'\nwithin = '1h'\nalert = {}";
    assert_eq!(client.set("rules/burglary", rule)["ok"], true);
    client.send(json!({"type": "glass", "id": "pane"}));
    client.send(json!({"type": "smoke", "zone": "lab", "density": 0.37}));
    let smoke = client.next("alerts/smoke")["data"]["alert"].as_str().unwrap().to_owned();

    let (backing_up, done) = mpsc::channel::<()>();
    let mut device = Client::mute(site.port.number);
    let load = thread::spawn(move || {
        for room in (0..).take_while(|_| done.try_recv() == Err(TryRecvError::Empty)) {
            device.send(json!({"type": "smoke", "zone": format!("room-{room}")}));
        }
    });
    client.next("active/smoke/room-20");
    site.try_run(&["backup", "site.tar.gz"]).unwrap();
    drop(backing_up);
    load.join().unwrap();
    client.send(json!({"type": "smoke", "zone": "later"}));
    client.next("active/smoke/later");
    gateway.stop(Signal::TERM);
    let file = site.path("site.tar.gz");
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);

    let mut elsewhere = Site::new(Kind::Embedded);
    elsewhere.try_run(&["restore", file.to_str().unwrap()]).unwrap();
    let evidence = elsewhere.alerts(&format!("explain {smoke}"));
    assert_eq!(evidence[0]["causes"][0]["data"]["density"], 0.37);
    assert_eq!(evidence, site.alerts(&format!("explain {smoke}")));

    let (_gateway, mut client) = elsewhere.start(SMOKE);
    client.send(json!({"type": "motion", "id": "step"}));
    assert_eq!(client.next("alerts/burglary")["causes"], json!(["pane", "step"]));
    // The oldest alerts of the original, with none missing or twice.
    let [original, restored] = [&site, &elsewhere].map(|it| ids(it, "list --rule smoke --limit 0"));
    assert!(original.ends_with(&restored), "{original:?}\n{restored:?}");
    assert!((22..original.len()).contains(&restored.len()));
}

#[test]
fn what_a_killed_gateway_left_goes_through_a_pipe() {
    let mut site = Site::new(Kind::Embedded);
    let (gateway, mut client) = site.start(SMOKE);
    client.send(json!({"type": "smoke", "zone": "lab"}));
    client.next("alerts/smoke");
    let raised = ids(&site, "list --rule smoke");
    drop(gateway);

    let mut backup = site.weir("backup -").stdout(Stdio::piped()).spawn().unwrap();
    let restore = site.weir("restore - --data copy").stdin(backup.stdout.take().unwrap()).output();
    let told = String::from_utf8(restore.unwrap().stderr).unwrap();
    assert!(backup.wait().unwrap().success() && told.starts_with("Restored "), "{told}");
    assert_eq!((raised.len(), ids(&site, "list --rule smoke --data copy")), (1, raised));
    assert!(!site.path("copy/control.sock").exists());
}

#[test]
fn nothing_is_overwritten_unasked() {
    let mut site = Site::new(Kind::Embedded);
    let (gateway, _) = site.start(SMOKE);
    let refusal = |args: &[&str]| site.try_run(args).unwrap_err().1;
    fs::write(site.path("old"), "precious").unwrap();
    assert!(refusal(&["backup", "old"]).contains("old exists"));
    assert!(refusal(&["backup", "weir-data/new"]).contains("within the data folder"));
    assert_eq!(fs::read(site.path("old")).unwrap(), b"precious");
    site.try_run(&["backup", "old", "--replace"]).unwrap();

    assert!(refusal(&["restore", "old", "--replace"]).contains("in use"));
    gateway.stop(Signal::TERM);
    assert!(refusal(&["restore", "old"]).contains("has data"));
    site.try_run(&["restore", "old", "--replace"]).unwrap();
    site.start(SMOKE);
}
