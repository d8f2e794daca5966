//! `weir alerts explain`, in each format.

use serde_json::{Value as Json, json};
use tempfile::TempDir;

use super::{lab, output, stopped};
use crate::store::testing::{Site, alert, rules};

#[test]
fn explain_draws_the_tree_down_to_the_messages() {
    assert_eq!(
        output(&lab(), "explain a1"),
        r#"warning overheat: lab is hot
Alert a1f3, cleared, count 4. Times are in +01:00.
   cleared     2026-01-05 09:05:03, after 5m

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

/// The rule's limit is raised between the event that it derives and its alert.
fn retuned(payload: &str) -> TempDir {
    let mut site = Site::new();
    site.store.history.add(rules("[rules.overheat]\nlimit = 35\n"));
    let reading = site.receive(1, payload);
    let hot = site.derive("hot", std::slice::from_ref(&reading));
    site.store.history.add(rules("[rules.overheat]\nlimit = 38\n"));
    site.announce(alert("a", 2), &[reading, hot]);
    stopped(site)
}

#[test]
fn explain_has_each_rule_as_it_was_then() {
    let folder = retuned("36");
    let tree = output(&folder, "explain a");
    assert!(tree.contains("alert.raised  by rule overheat (text 1)\n"), "{tree}");
    assert!(tree.contains("hot  by rule overheat (text 2)\n"), "{tree}");
    let texts = "
Rule overheat (text 1), as it was then:
   [rules.overheat]
   limit = 38

Rule overheat (text 2), as it was then; changed or removed since:
   [rules.overheat]
   limit = 35
";
    assert!(tree.ends_with(texts), "{tree}");
    let root: Json = serde_json::from_str(&output(&folder, "explain a --format json")).unwrap();
    assert_eq!(root["rule_text"], "[rules.overheat]\nlimit = 38\n");
    assert_eq!(root["causes"][1]["rule_text"], "[rules.overheat]\nlimit = 35\n");
}

#[test]
fn a_graph_has_a_shared_event_once_and_a_payload_stays_inside_its_box() {
    let folder = retuned(r#"\"]&lt;<b>"#);
    let lines = |format: &str, mark: &str| -> Vec<String> {
        let graph = output(&folder, &format!("explain a --format {format}"));
        graph.lines().filter(|line| line.contains(mark)).map(|line| line.trim().into()).collect()
    };
    let arrows = ["raised2 --> raised0", "raised2 --> raised1", "raised1 --> raised0"];
    assert_eq!(lines("mermaid", " --> "), arrows);
    assert_eq!(lines("dot", "raised2 -> "), ["raised2 -> raised0", "raised2 -> raised1"]);
    assert_eq!(lines("mermaid", "rule1 "), ["rule1 -.- raised1"]);
    assert!(lines("mermaid", "rule1[")[0].contains("limit = 35"));
    let [dot, mermaid] = ["dot", "mermaid"].map(|format| lines(format, "delay 250ms").join("\n"));
    assert!(dot.ends_with(r#"\lpayload  \\\"]&amp;lt;<b>\l"]"#) && !dot.contains('\n'), "{dot}");
    assert!(mermaid.ends_with(r##"#92;#34;#93;#38;lt#59;#60;b#62;"]"##), "{mermaid}");
}
