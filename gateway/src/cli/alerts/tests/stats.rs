//! `weir alerts stats`, in each format.

use serde_json::{Value as Json, json};
use tempfile::TempDir;

use super::{output, stopped};
use crate::model::{Alert, Severity};
use crate::store::testing::{Site, alert, at, change};

/// A lab overheats 100 times, for 1 to 100 seconds. Eight minutes on, somebody falls.
fn flood() -> TempDir {
    let mut site = Site::new();
    site.store.history.set_timezone("+01:00");
    for n in 1..=100 {
        // So long that they take several pages.
        let message = "x".repeat(30_000).into();
        let hot = Alert { cleared: Some(at(n)), count: 2, message, ..alert(&n.to_string(), 0) };
        site.store.history.add(change(hot, &[]));
    }
    let (severity, acked) = (Severity::Critical, Some(at(525)));
    site.announce(
        Alert { rule: "fall".into(), zone: None, severity, acked, ..alert("f", 480) },
        &[],
    );
    stopped(site)
}

fn object(folder: &TempDir, flags: &str) -> Json {
    serde_json::from_str(&output(folder, &format!("stats --format json{flags}"))).unwrap()
}

#[test]
fn the_chart_shows_one_critical_alert_beside_a_flood() {
    assert_eq!(
        output(&flood(), "stats"),
        "\
101 alerts: █ 1 critical, ▒ 100 warning, ░ 0 info
1 active, 100 not acknowledged, 0 suppressed

Raised per minute (+01:00)
2026-01-05 09:00  100  ▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒
2026-01-05 09:01    0
2026-01-05 09:02    0
2026-01-05 09:03    0
2026-01-05 09:04    0
2026-01-05 09:05    0
2026-01-05 09:06    0
2026-01-05 09:07    0
2026-01-05 09:08    1  █

RULE      ALERTS  CRITICAL  WARNING  INFO  ACTIVE  UNACKED  SUPPRESSED  REPORTS
overheat  100     0         100      0     0       100      0           200
fall      1       1         0        0     1       0        0           1

ZONE  ALERTS  CRITICAL  WARNING  INFO  ACTIVE  UNACKED  SUPPRESSED  REPORTS
lab   100     0         100      0     0       100      0           200
-     1       1         0        0     1       0        0           1

TIME UNTIL    ALERTS  MEDIAN  90%    LONGEST
acknowledged  1       45s     45s    45s
cleared       100     50s     1m30s  1m40s
"
    );
}

#[test]
fn programs_get_the_same_figures() {
    let flood = flood();
    let stats = object(&flood, "");
    let cleared = json!({"alerts": 100, "median": 50.0, "p90": 90.0, "longest": 100.0});
    assert_eq!((&stats["alerts"], &stats["until_cleared"]), (&json!(101), &cleared));
    assert_eq!(stats["buckets"][8]["start"], "2026-01-05T08:08:00Z");
    assert_eq!(
        (&stats["zones"][1]["zone"], &stats["zones"][1]["critical"]),
        (&json!(null), &json!(1))
    );
    let csv = output(&flood, "stats --format csv");
    for row in
        ["\nrule,overheat,100,0,100,0,0,100,0,200,,,\n", "\nuntil,acked,1,,,,,,,,45.0,45.0,45.0\n"]
    {
        assert!(csv.contains(row), "{csv}");
    }
}

#[test]
fn a_span_that_is_asked_for_is_charted_whole_and_filters_narrow_it() {
    let flood = flood();
    let day = object(&flood, " --since 2026-01-05 --until 2026-01-05 --rule fall");
    let counts = day["buckets"].as_array().unwrap().iter().map(|it| it["alerts"].to_string());
    assert_eq!(counts.collect::<String>(), "000000000100000000000000");
    assert_eq!(object(&flood, " --since 100000000d")["alerts"], 101);
    let none = object(&flood, " --zone attic");
    assert_eq!((&none["alerts"], &none["buckets"]), (&json!(0), &json!([])));
}
