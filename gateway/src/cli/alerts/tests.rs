//! What `weir alerts` prints for the folder of a stopped gateway.

use std::io::{self, Write};
use std::path::Path;

use clap::Parser;
use serde_json::{Value as Json, json};
use tempfile::TempDir;

use crate::model::{Alert, Event, Key, Severity, Time};
use crate::store::testing::{Site, alert, at, change};

#[derive(Parser)]
#[group(skip)]
struct Call {
    #[command(flatten)]
    args: super::Args,
}

fn call(folder: &Path, line: &str, out: &mut impl Write) -> anyhow::Result<()> {
    let words =
        ["alerts"].into_iter().chain(line.split(' ')).chain(["--data", folder.to_str().unwrap()]);
    super::print(Call::try_parse_from(words)?.args, out)
}

fn output(folder: &TempDir, line: &str) -> String {
    let mut out = Vec::new();
    call(folder.path(), line, &mut out).unwrap();
    String::from_utf8(out).unwrap()
}

fn failure(folder: &Path, line: &str) -> String {
    call(folder, line, &mut io::sink()).unwrap_err().to_string()
}

fn stopped(site: Site) -> TempDir {
    site.folder
}

/// A lab that overheats with its door open and cools again, and a fall on the next day.
fn lab() -> TempDir {
    let mut site = Site::new();
    site.store.history.set_timezone("+01:00");
    let mut first =
        Event { zone: Some("lab".into()), ..(*site.receive(1, r#"{"temp":36}"#)).clone() };
    first.data.insert("value", 36_i64);
    let readings = [first.into(), site.receive(2, [0xa1, 0x61, 0x74, 0x18, 0x25])];
    let hot = site.derive("hot", &readings);
    site.announce(alert("a1f3", 3), &[readings[1].clone(), hot]);
    site.announce(Alert { cleared: Some(at(303)), count: 4, ..alert("a1f3", 3) }, &[]);
    let fall = Alert {
        rule: "fall".into(),
        severity: Severity::Critical,
        message: "ann fell, in the hall".into(),
        key: Key::new(&"ann".into()),
        zone: None,
        subject: Some("ann".into()),
        ..alert("a2c9", 86_400)
    };
    site.announce(fall, &[]);
    stopped(site)
}

#[test]
fn a_list_has_the_newest_first_in_each_format() {
    let lab = lab();
    assert_eq!(
        output(&lab, "list"),
        "\
ID    RAISED (+01:00)      SEVERITY  STATE    RULE      ZONE  SUBJECT  KEY  COUNT  MESSAGE
a2c9  2026-01-06 09:00:00  critical  active   fall      -     ann      ann  1      ann fell, in the hall
a1f3  2026-01-05 09:00:03  warning   cleared  overheat  lab   -        lab  4      lab is hot
"
    );
    assert_eq!(
        output(&lab, "list --format csv"),
        r#"id,rule,severity,message,zone,subject,raised,cleared,acked,suppressed,count,key
a2c9,fall,critical,"ann fell, in the hall",,ann,2026-01-06T08:00:00Z,,,false,1,ann
a1f3,overheat,warning,lab is hot,lab,,2026-01-05T08:00:03Z,2026-01-05T08:05:03Z,,false,4,lab
"#
    );
    let newest = json!({
        "id": "a2c9", "rule": "fall", "severity": "critical", "message": "ann fell, in the hall",
        "zone": null, "subject": "ann", "raised": "2026-01-06T08:00:00Z", "cleared": null,
        "acked": null, "suppressed": false, "count": 1, "key": "ann",
    });
    assert_eq!(output(&lab, "list --format json --limit 1"), format!("{newest}\n"));
    assert_eq!(output(&lab, "show a2 --format json"), format!("{newest}\n"));
}

#[test]
fn each_flag_narrows_the_list() {
    let lab = lab();
    for (flags, expected) in [
        ("--since 2026-01-06", "a2c9"),
        ("--until 2026-01-05", "a1f3"),
        ("--since 2026-01-05T09:00:03 --until 2026-01-05T08:00:03Z", "a1f3"),
        ("--rule fall", "a2c9"),
        ("--zone lab", "a1f3"),
        ("--subject ann", "a2c9"),
        ("--severity warning", "a1f3"),
        ("--active --unacked", "a2c9"),
    ] {
        let table = output(&lab, &format!("list {flags}"));
        assert_eq!(
            table.lines().skip(1).map(|row| &row[..4]).collect::<String>(),
            expected,
            "{flags}"
        );
    }
}

#[test]
fn a_list_of_many_pages_has_each_alert_once() {
    let mut site = Site::new();
    for n in 0..150 {
        let long = Alert { message: "x".repeat(20_000).into(), ..alert(&n.to_string(), 0) };
        site.store.history.add(change(long, &[]));
    }
    site.commit();
    let folder = stopped(site);
    for (flags, oldest) in [("", 50), (" --limit 0", 0)] {
        let csv = output(&folder, &format!("list --format csv{flags}"));
        let ids =
            csv.lines().skip(1).map(|row| row.split_once(',').unwrap().0.parse::<i32>().unwrap());
        assert!(ids.eq((oldest..150).rev()));
    }
}

#[test]
fn show_tells_how_long_an_alert_lasted() {
    assert!(
        output(&lab(), "show a1").contains("cleared      2026-01-05 09:05:03 +01:00, after 5m\n")
    );
}

#[test]
fn times_have_their_offset_where_the_clocks_changed_between_them() {
    let second = |time: &str| {
        let time = Time::from(time.parse::<jiff::Timestamp>().unwrap());
        (time - at(0)).micros() / 1_000_000
    };
    let (before, after) = (second("2026-03-29T00:58:00Z"), second("2026-03-29T01:03:00Z"));
    let mut site = Site::new();
    site.store.history.set_timezone("Europe/London");
    let reading = site.receive(before, "36");
    site.announce(alert("waited", after), &[reading]);
    site.announce(alert("lasted", before), &[]);
    site.announce(Alert { cleared: Some(at(after)), ..alert("lasted", before) }, &[]);
    let folder = stopped(site);
    for (command, shown) in [
        ("explain waited", "02:03:00.000+01:00  alert.raised"),
        ("explain waited", "└─ 00:58:00.000+00:00  reading"),
        ("show lasted", "00:58:00+00:00 Europe/London\n"),
        ("show lasted", "02:03:00+01:00 Europe/London, after 5m"),
        ("show waited", "02:03:00 Europe/London\n"),
    ] {
        let text = output(&folder, command);
        assert!(text.contains(shown), "{text}");
    }
}

#[test]
fn explain_draws_the_tree_down_to_the_messages() {
    assert_eq!(
        output(&lab(), "explain a1"),
        r#"warning overheat: lab is hot
Alert a1f3, cleared, count 4. Times are in +01:00.

2026-01-05 09:00:03.000  alert.raised  by rule overheat
├─ 09:00:02.000  reading  from probe, delay 250ms
│     topic    site/lab/probe
│     bytes    a161741825
└─ 09:00:02.000  hot  by rule overheat
   ├─ 09:00:01.000  reading  in lab  from probe, delay 250ms
   │     data     {"value":36}
   │     topic    site/lab/probe
   │     payload  {"temp":36}
   └─ 09:00:02.000  reading  from probe, delay 250ms
         (explained elsewhere in this tree)

2026-01-05 09:05:03.000  alert.cleared  by rule overheat
   (no event caused it)
"#
    );
}

#[test]
fn explain_for_programs_is_an_event_whose_causes_are_events() {
    let lab = lab();
    let root: Json = serde_json::from_str(&output(&lab, "explain a1 --format json")).unwrap();
    assert_eq!([&root["id"], &root["cleared_by"]["type"]], ["a1f3", "alert.cleared"]);
    assert_eq!(root["causes"][0]["raw"]["payload_hex"], "a161741825");
    let reading = json!({
        "id": "in-1", "type": "reading", "time": "2026-01-05T08:00:01Z", "source": "probe",
        "zone": "lab", "data": {"value": 36}, "received": "2026-01-05T08:00:01.25Z", "delay": 0.25,
        "raw": {"topic": "site/lab/probe", "payload": r#"{"temp":36}"#}, "causes": [],
    });
    assert_eq!(root["causes"][1]["causes"][0], reading);

    let csv = output(&lab, "explain a1 --format csv");
    assert_eq!(csv.lines().skip(1).map(|row| &row[..1]).collect::<String>(), "011220");
    assert!(csv.contains(r#",0.25,site/lab/probe,"{""temp"":36}","#));
}

#[test]
fn explain_says_what_it_cut_from_a_long_payload() {
    let mut site = Site::new();
    let reading = site.receive(1, "€".repeat(10_000));
    site.announce(alert("a", 1), &[reading]);
    let folder = stopped(site);
    assert!(output(&folder, "explain a").contains("€€… (30000 bytes in all)\n"));
    let root: Json = serde_json::from_str(&output(&folder, "explain a --format json")).unwrap();
    let raw = &root["causes"][0]["raw"];
    assert_eq!(
        (&raw["payload"], &raw["payload_omitted"]),
        (&json!("€".repeat(1_365)), &json!(25_905))
    );
}

#[test]
fn no_control_character_from_a_device_is_printed() {
    let evil = "\x1b[2J\r\u{9b}\u{202e}\x07";
    let mut site = Site::new();
    let (name, reading) = (Some(evil.into()), site.receive(1, evil));
    let mut event =
        Event { kind: evil.into(), source: evil.into(), zone: name.clone(), ..(*reading).clone() };
    event.data.insert(evil, evil);
    site.announce(Alert { message: evil.into(), subject: name, ..alert("a", 1) }, &[event.into()]);
    let folder = stopped(site);
    for command in ["list", "show a", "explain a"] {
        for format in ["table", "json", "csv"] {
            let text = output(&folder, &format!("{command} --format {format}"));
            assert!(text.contains("[2J"), "{text}");
            assert!(!text.contains(['\x1b', '\r', '\u{9b}', '\u{202e}', '\x07']), "{text:?}");
        }
    }
}

#[test]
fn a_closed_pipe_is_reported_as_one_in_each_format() {
    let lab = lab();
    for format in ["table", "json", "csv"] {
        let (_, mut closed) = std::os::unix::net::UnixStream::pair().unwrap();
        closed.shutdown(std::net::Shutdown::Write).unwrap();
        let error = call(lab.path(), &format!("list --format {format}"), &mut closed).unwrap_err();
        assert_eq!(error.downcast::<io::Error>().unwrap().kind(), io::ErrorKind::BrokenPipe);
    }
}

#[test]
fn a_wrong_folder_or_id_is_met_with_what_to_do() {
    let lab = lab();
    let missing = lab.path().join("missing");
    assert!(failure(&missing, "list").contains("no data folder") && !missing.exists());
    assert!(failure(&lab.path().join("journal"), "list").contains("is not a data folder"));
    assert!(failure(lab.path(), "show b").contains("`weir alerts list` shows the ids"));
    let ambiguous = failure(lab.path(), "explain a");
    assert!(
        ambiguous.contains("\n  a1f3  2026-01-05 09:00:03  overheat") && ambiguous.contains("a2c9")
    );
}
