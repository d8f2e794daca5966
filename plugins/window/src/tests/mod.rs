//! Stories for each kind of window and aggregate, and the plugin against a naive twin.

mod aggregates;
mod late;
mod periods;
mod property;
mod settings;
mod sliding;
mod twin;

use weir_sdk::testing::{Report, Rig, Rule, at, event};
use weir_sdk::{KeyedRule, Time};

use crate::Window;

type Json = serde_json::Value;

/// A rule that is fed and read in a few words.
struct Story(Rule<KeyedRule<Window>>);

impl Story {
    fn new(settings: Json, aggregates: &[&str]) -> Self {
        Self::of(Rig::new(settings).aggregates(aggregates))
    }

    fn of(rig: Rig) -> Self {
        Self(rig.keyed().unwrap())
    }

    fn send(&mut self, secs: impl Into<f64>, kind: &str, fields: Json) -> &mut Self {
        self.0.send(event(secs, kind, fields));
        self
    }

    /// Sends events of the type `t`, each as its time and its `v`.
    fn values(&mut self, values: &[(i32, i32)]) -> &mut Self {
        for (secs, value) in values {
            self.send(*secs, "t", serde_json::json!({ "v": value }));
        }
        self
    }

    /// Each report as its kind, its time and its aggregates.
    fn until(&mut self, secs: i32) -> Vec<String> {
        self.0.advance_to(at(secs)).iter().map(told).collect()
    }
}

fn secs(time: Time) -> f64 {
    (time - Time::EPOCH).secs()
}

fn told(report: &Report) -> String {
    let values = report.values.iter().map(|(_, value)| format!(" {}", serde_json::json!(value)));
    format!("{:?} {}{}", report.kind, secs(report.time), values.collect::<String>()).replacen(
        "ReportKind::",
        "",
        1,
    )
}

#[test]
fn it_says_what_a_window_holds_and_waits_for() {
    for (mut settings, wanted) in [
        (serde_json::json!({ "over": "1m" }), "`count() > 2` to hold, 2 held"),
        (
            serde_json::json!({ "gap": "9s" }),
            "a gap of 9s, to judge `count() > 2`, 2 held, until 11",
        ),
    ] {
        settings["having"] = "count() > 2".into();
        let mut story = Story::new(settings, &[]);
        story.values(&[(1, 0), (2, 0)]).until(5);
        let [told] = &story.0.waiting()[..] else { panic!("wanted one key") };
        assert!(told.contains(&format!("has 2 in its window; waiting for {wanted}")), "{told}");
    }
}
