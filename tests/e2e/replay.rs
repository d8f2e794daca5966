//! `weir replay` and `weir check`, on files.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use crate::live::rig::{Kind, Site};
use crate::ran::Ran;

const AJAR: &str = r#"
    sources.doors = { topic = "door/{source}", type = "door.{state}" }
    rules.ajar = { match = "door.open -> not door.shut for 1m", by = "source", alert.message = "{source} is open" }
"#;

struct Replayed {
    site: Site,
    status: Option<i32>,
    outputs: Vec<Value>,
    said: String,
}

fn replay(config: &str, lines: impl AsRef<[u8]>, flags: &str) -> Replayed {
    let site = Site::new(Kind::Embedded);
    fs::write(site.path("weir.toml"), config).unwrap();
    fs::write(site.path("in.jsonl"), lines).unwrap();
    let done =
        site.weir(format!("replay --config weir.toml in.jsonl {flags}").trim()).output().unwrap();
    let outputs = serde_json::Deserializer::from_slice(&done.stdout)
        .into_iter()
        .map(Result::unwrap)
        .collect();
    Replayed {
        site,
        status: done.status.code(),
        outputs,
        said: String::from_utf8(done.stderr).unwrap(),
    }
}

#[test]
fn a_capture_goes_through_the_sources_and_its_alert_can_be_explained() {
    let capture = [
        r#"{"tst":"2026-01-05T09:00:00.000000Z+0100","topic":"door/back","qos":0,"retain":1,"payloadlen":16,"payload":"{\"state\":\"open\"}"}"#,
        r#"{"tst":"2026-01-05T09:00:01.000000+0100","topic":"door/front","qos":0,"retain":0,"payloadlen":16,"payload":{"state":"open"}}"#,
        r#"{"tst":"2026-01-05T09:00:02.000000+0100","topic":"lamp/hall","qos":0,"retain":0,"payloadlen":0,"payload":null}"#,
    ];
    let done = replay(AJAR, capture.join("\n"), "--until 2026-01-05T08:02:00Z --data weir-data");
    let [raised] = done.outputs.as_slice() else { panic!("{:?}", done.outputs) };
    assert_eq!(
        (&raised["time"], &raised["data"]["message"]),
        (&json!("2026-01-05T08:01:01Z"), &json!("front is open"))
    );
    assert!(done.said.contains("2 messages made no event"), "{}", done.said);
    let tree = done.site.alerts(&format!("explain {}", &raised["id"].as_str().unwrap()[..6]));
    assert_eq!(tree[0]["causes"][0]["type"], "door.open");
}

/// With an instance each they would take 16 GiB of it.
#[test]
fn a_thousand_rules_with_state_run_in_2_gib_of_address_space() {
    let rule = |n| format!("rules.r{n} = {{ match = 'first t(n == {n})', emit = 'hot' }}\n");
    let site = Site::new(Kind::Embedded);
    fs::write(site.path("weir.toml"), String::from_iter((0..1_000).map(rule))).unwrap();
    fs::write(site.path("in.jsonl"), r#"{"type": "t", "time": 1767571200, "n": 777}"#).unwrap();
    let weir = site.weir("replay --config weir.toml in.jsonl");
    let mut confined = Command::new("sh");
    confined.args(["-c", r#"ulimit -v 2097152 && exec "$@""#, "sh"]).arg(weir.get_program());
    confined.args(weir.get_args()).current_dir(site.path(""));
    confined.envs(weir.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let outputs = Ran::new(&mut confined).objects();
    assert_eq!(Vec::from_iter(outputs.iter().map(|output| &output["rule"])), ["r777"]);
}

#[test]
fn cbor_in_a_capture_keeps_its_bytes() {
    let line = b"{\"tst\":1767571200,\"topic\":\"probe\",\"payload\":\"\xa1dtemp\\u0018\xc8\"}";
    let config = "sources.s = { topic = 'probe', type = 't' }\nrules.r = { match = 't(temp == 200)', emit = 'hot' }";
    assert_eq!(replay(config, line, "").outputs.len(), 1);
}

#[test]
fn a_key_that_no_event_has_is_warned_of() {
    let lines = r#"{"type": "x", "time": 1767571200, "zone": "lab"}"#;
    let said = |by: &str| {
        replay(&format!("rules.r = {{ match = 'x', by = '{by}', emit = 'y' }}"), lines, "").said
    };
    assert!(said("zoen").contains("rules.r: every event that it selected was skipped"));
    assert!(!said("zone").contains("warning"));
}

#[test]
fn a_bad_line_is_named_and_the_rest_go_on() {
    let huge = format!(r#"{{"type":"x","time":1767571201,"pad":"{}"}}"#, "x".repeat(1 << 20));
    let lines = [
        r#"{"type":"x","time":1767571200}"#,
        "",
        "oops \u{1b}[2J",
        &huge,
        r#"{"tst":1767571201,"topic":"door/a\u001b","payload":"{"}"#,
        r#"[{"type":"x"},{}]"#,
        r#"{"type":"x","subject":3.03E+23}"#,
    ];
    let done = replay(
        &format!("{AJAR}\nrules.x = {{ match = 'x', emit = 'seen' }}"),
        lines.join("\r\n"),
        "",
    );
    assert_eq!((done.status, done.outputs.len()), (Some(0), 2));
    let wanted = [
        "in.jsonl:3: not JSON",
        "in.jsonl:4: it has 1048",
        r"in.jsonl:5: door/a\u{1b}: sources.doors: not JSON",
        r#"in.jsonl:6: the event has no "type""#,
        r#"in.jsonl:7: "subject" is a number with an exponent"#,
        "2 events (0 late), 5 rejected",
    ];
    assert!(
        done.said.lines().count() == wanted.len()
            && done.said.lines().zip(wanted).all(|(line, start)| line.starts_with(start)),
        "{}",
        done.said
    );
}

#[test]
fn the_status_tells_a_failure_from_a_wrong_call() {
    assert_eq!(replay(AJAR, "type,time\nx,soon", "").status, Some(1));
    assert_eq!(replay(AJAR, "type,time\nx,01/02/2026", "").status, Some(1));
    assert_eq!(replay(AJAR, "type,time\nx,1", "--map tmie=time").status, Some(2));
    assert_eq!(replay(AJAR, "", "absent.jsonl").status, Some(1));
    assert_eq!(replay(AJAR, "", "").status, Some(0));
    for (config, flags) in [("[rule]", ""), (AJAR, "--window 5"), (AJAR, "--until soon")] {
        assert_eq!(replay(config, "", flags).status, Some(2), "{config} {flags}");
    }
}

#[test]
fn the_summary_names_a_window_that_holds_every_event() {
    let event = |time: i64, received: i64| {
        json!({"type": "x", "time": 1_767_571_200_000 + time, "received": 1_767_571_200_000 + received}).to_string()
    };
    let lines =
        [event(0, 100), event(1_000, 4_500), event(9_000, 9_500), event(86_400_000, 10_000)]
            .join("\n");
    let stats = |flags: &str| {
        let done = replay("", &lines, format!("--stats stats.json {flags}").trim());
        (
            serde_json::from_slice::<Value>(&fs::read(done.site.path("stats.json")).unwrap())
                .unwrap(),
            done.said,
        )
    };
    let (counts, said) = stats("");
    let warning = "the clock of replay is 23h59m50s ahead, so its events get their arrival time";
    assert_eq!(
        counts,
        json!({"events": 4, "late": 1, "rejected": 0, "duplicates": 0, "outputs": 0, "mean_wait_ms": 1000.0, "warnings": [warning], "windows": [{"window_ms": 3500, "held": 1}]})
    );
    assert!(said.contains("--window 3s500ms") && said.contains(warning), "{said}");
    assert_eq!(stats("--window 3s500ms").0["late"], 0);
}

#[test]
fn the_summary_says_how_many_late_events_each_window_would_have_held() {
    // The last row came before the others, and is late by the clock that they have set.
    let rows = "time,received\n97,100\n96,100\n93,100\n99,100\n88,89";
    let said = |flags: &str| replay("", rows, format!("--type x {flags}").trim()).said;
    let advice = "5 events (4 late), 0 rejected, 0 duplicates, 0 outputs\n\
                  --window 5s would have held 2 of the 4 late events\n\
                  --window 10s would have held 3 of the 4 late events\n\
                  no event would have been late with --window 12s\n";
    assert_eq!(said(""), advice);
    let waits = "stability = { mode = 'guaranteed', wait_for = ['a'], max_window = '8s' }";
    let advice = "mode = \"fixed\" with a window of 12s would have held 1 of the 1 late events\n\
                  this mode never waits that long, since max_window is 8s\n";
    let under_mode = replay(waits, rows, "--type x").said;
    assert!(under_mode.contains(advice) && !under_mode.contains("--window"), "{under_mode}");
    for (window, late) in [("5s", 2), ("10s", 1), ("12s", 0)] {
        assert!(said(&format!("--window {window}")).contains(&format!("({late} late)")));
    }
}

#[test]
fn a_spreadsheet_raises_an_alert_that_can_be_explained() {
    let config = "rules.hot = { match = 'temperature(value > 35)', alert.message = '{value} °C' }";
    let sheet = "Cold room\r\n\r\nWhen;VALUE\r\n13.01.2026 08:00;4,5\r\n13.01.2026 08:01;36,5\r\n";
    let flags = "--map when=time --timezone Europe/Rome --data weir-data --type";
    let done = replay(config, sheet, &format!("{flags} temperature"));
    let [raised] = done.outputs.as_slice() else { panic!("{}", done.said) };
    assert_eq!(
        (&raised["time"], &raised["data"]["message"]),
        (&json!("2026-01-13T07:01:00Z"), &json!("36.5 °C"))
    );
    let tree = done.site.alerts(&format!("explain {}", raised["id"].as_str().unwrap()));
    assert_eq!(tree[0]["causes"][0]["data"]["value"], 36.5);

    let said = replay(config, sheet, &format!("{flags} Temperature")).said;
    assert!(said.contains("no rule names the type \"Temperature\""), "{said}");
    assert!(!done.said.contains("warning"), "{}", done.said);
}

#[test]
fn without_a_configuration_the_events_of_standard_input_are_shown() {
    let site = Site::new(Kind::Embedded);
    fs::write(site.path("in"), "type,time,n\nx,2026-01-05,1\n,2026-01-05,2").unwrap();
    let done = site.weir("replay -").stdin(fs::File::open(site.path("in")).unwrap()).output();
    assert_eq!(
        String::from_utf8(done.unwrap().stdout).unwrap(),
        "{\"type\":\"x\",\"time\":\"2026-01-05T00:00:00Z\",\"n\":1}\n"
    );
}

#[test]
fn check_merges_a_folder_and_shows_a_fault_in_its_line() {
    let site = Site::new(Kind::Embedded);
    fs::create_dir(site.path("conf")).unwrap();
    fs::write(site.path("conf/doors.toml"), AJAR).unwrap();
    fs::write(site.path("conf/.#doors.toml"), "an editor's leavings").unwrap();
    let check = || site.weir("check --config conf").output().unwrap();
    assert_eq!(
        String::from_utf8(check().stdout).unwrap(),
        "conf is fine: 1 rule, 0 filters, 1 source\n"
    );

    fs::write(site.path("conf/time.toml"), "[stability]\nwindwo = \"5s\"\n").unwrap();
    let refusal = check();
    let said = String::from_utf8(refusal.stderr).unwrap();
    assert!(
        refusal.status.code() == Some(2)
            && said.contains("conf/time.toml:2")
            && said.contains("2 | windwo"),
        "{said}"
    );
}

#[test]
fn a_compiled_plugin_is_kept_and_a_damaged_one_is_compiled_again() {
    let site = Site::new(Kind::Embedded);
    let plugin = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/fixtures/unruly.wasm");
    fs::write(
        site.path("weir.toml"),
        format!("plugins.own.file = {plugin:?}\nrules.r = {{ plugin = 'own', emit = 'seen' }}"),
    )
    .unwrap();
    let check = || {
        assert!(
            site.weir("check --config weir.toml")
                .env("WEIR_CACHE", site.path("cache"))
                .output()
                .unwrap()
                .status
                .success()
        );
        let file = fs::read_dir(site.path("cache")).unwrap().next().unwrap().unwrap().path();
        (fs::metadata(&file).unwrap().modified().unwrap(), fs::read(&file).unwrap(), file)
    };
    let first = check();
    assert_eq!(check().0, first.0);
    let mut damaged = first.1.clone();
    damaged[first.1.len() / 2] ^= 1;
    fs::write(&first.2, damaged).unwrap();
    assert!(check().1 == first.1);
}
