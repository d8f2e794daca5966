//! What `weir alerts` prints for the folder of a stopped gateway.

mod explain;
mod stats;

use std::io::{self, Write};
use std::path::Path;

use clap::Parser;
use serde_json::json;
use tempfile::TempDir;

use crate::model::{Alert, Event, Handling, Key, Severity, Signature, Suppression, Time};
use crate::store::testing::{Site, alert, at, change, rules};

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
        r#"id,rule,severity,message,zone,subject,raised,cleared,acked,suppressed,count,key,suppressed_why,escalations,acked_by,acked_note,cleared_by,cleared_note
a2c9,fall,critical,"ann fell, in the hall",,ann,2026-01-06T08:00:00Z,,,false,1,ann,,0,,,,
a1f3,overheat,warning,lab is hot,lab,,2026-01-05T08:00:03Z,2026-01-05T08:05:03Z,,false,4,lab,,0,,,,
"#
    );
    let newest = json!({
        "id": "a2c9", "rule": "fall", "severity": "critical", "message": "ann fell, in the hall",
        "zone": null, "subject": "ann", "raised": "2026-01-06T08:00:00Z", "cleared": null,
        "acked": null, "suppressed": false, "count": 1, "key": "ann", "suppressed_why": null,
        "escalations": 0, "acked_by": null, "acked_note": null, "cleared_by": null,
        "cleared_note": null,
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
fn what_was_done_about_an_alert_is_shown() {
    let signed = |by: &str, note: &str| Signature { by: Some(by.into()), note: Some(note.into()) };
    let handling = Handling {
        suppression: Some(Suppression::Silence(signed("cy", "repairs"))),
        released: Some(at(60)),
        escalations: 2,
        acked: Some(signed("ann", "on my way")),
        cleared: Some(Signature::default()),
    };
    let mut site = Site::new();
    let (acked, cleared) = (Some(at(120)), Some(at(180)));
    site.announce(Alert { acked, cleared, handling, ..alert("a", 0) }, &[]);
    let folder = stopped(site);
    assert!(output(&folder, "list").contains("  cleared, acked, escalated  "));
    for command in ["show a", "explain a"] {
        let words = output(&folder, command).replace(" UTC", "");
        let words = words.split_whitespace().collect::<Vec<_>>().join(" ");
        let story = "suppressed by a silence from cy: repairs, until 2026-01-05 08:01:00 \
            escalated 2 times, to warning acked 2026-01-05 08:02:00, by ann: on my way \
            cleared 2026-01-05 08:03:00, after 3m, by hand";
        assert!(words.contains(story), "{words}");
    }
    let row = ",by a silence from cy: repairs,2,ann,on my way,,\n";
    assert!(output(&folder, "list --format csv").ends_with(row));
}

#[test]
fn a_time_that_the_clocks_showed_twice_is_listed_with_its_offset() {
    let mut site = Site::new();
    site.store.history.set_timezone("Europe/Rome");
    for time in ["2026-10-25T00:30:00Z", "2026-10-25T01:30:00Z", "2026-10-25T02:30:00Z"] {
        let raised = time.parse::<jiff::Timestamp>().unwrap().into();
        site.announce(Alert { raised, ..alert(&time[11..13], 0) }, &[]);
    }
    let table = output(&stopped(site), "list");
    let times = table.lines().skip(1).map(|row| row.split_whitespace().nth(2).unwrap());
    assert!(times.eq(["03:30:00", "02:30:00+01:00", "02:30:00+02:00"]), "{table}");
}

#[test]
fn flags_that_cannot_go_together_are_a_wrong_call() {
    let lab = lab();
    for (line, cause) in [
        ("list --since 1h --until 2h", "is after --until"),
        ("stats --format dot", "only `explain` draws a graph"),
    ] {
        let error = call(lab.path(), line, &mut io::sink()).unwrap_err();
        let error = error.downcast::<clap::Error>().unwrap();
        assert!(error.exit_code() == 2 && error.to_string().contains(cause), "{error}");
    }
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

/// An alert with this text wherever a device or a user can put one.
fn riddled_with(text: &str) -> TempDir {
    let mut site = Site::new();
    site.store.history.add(rules(text));
    let (name, reading) = (Some(text.into()), site.receive(1, text));
    let mut event =
        Event { kind: text.into(), source: text.into(), zone: name.clone(), ..(*reading).clone() };
    event.data.insert(text, text);
    let signed = Signature { by: name.clone(), note: name.clone() };
    let handling = Handling {
        suppression: Some(Suppression::Silence(signed.clone())),
        acked: Some(signed.clone()),
        cleared: Some(signed),
        ..Handling::default()
    };
    let alert = Alert {
        message: text.into(),
        key: Key::new(&text.into()),
        description: name.clone(),
        zone: name.clone(),
        subject: name,
        acked: Some(at(2)),
        handling,
        ..alert("a", 1)
    };
    site.announce(alert.clone(), &[event.into()]);
    site.announce(Alert { cleared: Some(at(3)), ..alert }, &[]);
    stopped(site)
}

const COMMANDS: [&str; 4] = ["list", "show a", "explain a", "stats"];

#[test]
fn no_control_character_from_a_device_is_printed() {
    let folder = riddled_with("\x1b[2Jevil\r\u{9b}\u{202e}\x07");
    let plain = COMMANDS.into_iter().flat_map(|line| ["table", "json", "csv"].map(|it| (line, it)));
    for (command, format) in plain.chain([("explain a", "dot"), ("explain a", "mermaid")]) {
        let text = output(&folder, &format!("{command} --format {format}"));
        assert!(text.contains("2Jevil"), "{text}");
        assert!(!text.contains(['\x1b', '\r', '\u{9b}', '\u{202e}', '\x07']), "{text:?}");
    }
}

#[test]
fn no_cell_becomes_a_formula() {
    let folder = riddled_with("=1+1");
    for command in COMMANDS {
        let text = output(&folder, &format!("{command} --format csv"));
        let rows = csv::Reader::from_reader(text.as_bytes()).into_records().map(Result::unwrap);
        assert!(
            rows.into_iter().all(|row| row.iter().all(|cell| !cell.starts_with('='))),
            "{text}"
        );
        assert!(text.contains("'=1+1"), "{text}");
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
