//! `weir demo`, and the commands that it prints.

use std::net::TcpListener;
use std::process::Command;

use super::rig::{Kind, Site};

#[test]
fn the_demo_shows_a_real_alert_and_a_prevented_one_even_if_its_port_is_taken() {
    let site = Site::new(Kind::Embedded);
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut demo = site.weir(&format!("demo --listen {}", taken.local_addr().unwrap()));
    let output = demo.env("TMPDIR", site.path("")).output().unwrap();
    let shown = String::from_utf8(output.stdout).unwrap();
    assert!(output.status.success(), "{shown}{}", String::from_utf8_lossy(&output.stderr));
    for text in [
        "ALERT      patient-7 is in or1, but is booked for or2",
        "\"patient-8 was taken from recovery back to or2\"",
        "1 alert raised, 1 false alarm prevented",
    ] {
        assert!(shown.contains(text), "{shown}");
    }

    let explain = shown.lines().find(|line| line.contains("alerts explain")).unwrap();
    let explained = Command::new("sh").args(["-c", explain]).output().unwrap().stdout;
    assert!(String::from_utf8(explained).unwrap().contains("E28011700000020F"));
    assert!(!site.path("weir-data").exists());
}
