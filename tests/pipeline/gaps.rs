//! Outages, backlogs and steps of the clock.

use serde_json::{Value as Json, json};
use weir::model::{Duration, Message, Postmark, Record};
use weir::pipeline::{Pipeline, Saved};

use crate::story::{Story, assert_each_holds, program, time};

const QUIET: &str = r#"rules.quiet = { plugin = "watchdog", on = "pulse", timeout = "10s" }"#;
const AJAR: &str =
    r#"rules.ajar = { match = "open -> not close for 10s", by = "source", emit = "ajar" }"#;
const MODES: [&str; 3] = ["fixed", "best_effort", "adaptive"];
const HOUR: i64 = 3_600;

impl Story {
    fn gap(&mut self, at: f64, until: f64) -> &mut Self {
        self.record(&Record::Gap { at: time(at), until: time(until) })
    }

    fn postmarked(&mut self, received: f64, postmark: Postmark, event: Json) -> &mut Self {
        let (topic, payload) = ("weir/main/in/test".into(), event.to_string().into());
        let received = time(received);
        self.record(&Record::Message(Message {
            received,
            topic,
            payload,
            retained: false,
            postmark,
        }))
    }

    /// An event of a backlog, which comes while the clock stands at 5 and wall time is 100.
    fn queued(&mut self, at: f64, kind: &str, source: &str) -> &mut Self {
        let postmark = Postmark { lag: Duration::from_secs(95), ..Postmark::default() };
        self.postmarked(5.0, postmark, json!({"type": kind, "source": source, "time": time(at)}))
    }

    fn heard(&mut self, at: f64, kind: &str, source: &str) -> &mut Self {
        self.event(at, kind, json!({"source": source}))
    }

    fn absences(&mut self) -> Vec<String> {
        self.told(&["/source", "/uncertain"])
    }
}

#[test]
fn a_watchdog_starts_again_at_the_end_of_a_gap_whatever_backlog_lies_in_it() {
    for mode in MODES {
        let mut story = Story::new(&format!("stability.mode = '{mode}'\n{QUIET}"));
        story.heard(1.0, "pulse", "lossy").heard(2.0, "pulse", "dead").gap(5.0, 100.0);
        for second in (6..100).step_by(30) {
            story.queued(second.into(), "pulse", "busy");
        }
        story.heard(101.0, "pulse", "busy").heard(109.0, "pulse", "lossy");
        story.heard(109.0, "pulse", "busy").clock(115.0);
        assert_eq!(story.absences(), ["110 device.silent dead"], "{mode}");
        assert_eq!((story.pipeline.counts().late, story.notices().len()), (0, 0), "{mode}");
    }
}

#[test]
fn one_escalation_stands_for_all_that_an_outage_held_up() {
    let alert = r#"{ escalate = { after = "10s", repeat = "10s" } }"#;
    let mut story = Story::new(&format!("rules.fire = {{ match = 'smoke', alert = {alert} }}"));
    story.heard(1.0, "smoke", "hall").gap(5.0, 1_005.0).clock(1_020.0);
    let told = ["1 alert.raised", "11 alert.escalated", "1011 alert.escalated"];
    assert_eq!(story.told(&[]), told);
}

#[test]
fn only_what_would_be_late_by_wall_time_counts_as_backlog() {
    let mut story = Story::new(QUIET);
    story.gap(5.0, 100.0).queued(50.0, "pulse", "old").queued(99.0, "pulse", "fresh");
    story.queued(1.0, "pulse", "late anyway");
    let postmark = Postmark { lag: Duration::from_secs(95), ..Postmark::default() };
    story.postmarked(5.0, postmark, json!({"type": "pulse", "source": "undated"}));
    assert_eq!(story.pipeline.backlog(), 1);
}

#[test]
fn nobody_leaves_a_zone_for_having_been_unheard_in_a_gap() {
    let mut story = Story::new(r#"rules.where = { plugin = "presence", timeout = "10s" }"#);
    story.event(1.0, "read", json!({"subject": "ann", "zone": "ward"})).gap(5.0, 100.0);
    story.delayed(20.0, 5.0, "read", json!({"subject": "ann", "zone": "ward"})).clock(200.0);
    let mut moves = story.told(&["/subject"]);
    moves.retain(|line| line.contains("zone."));
    assert_eq!(moves, ["1 zone.enter ann", "110 zone.exit ann"]);
}

#[test]
fn an_absence_fires_once_and_is_uncertain_only_if_it_overlaps_the_gap() {
    for mode in MODES {
        let mut story = Story::new(&format!("stability.mode = '{mode}'\n{AJAR}"));
        story.heard(1.0, "open", "hall").heard(2.0, "open", "lab").gap(5.0, 100.0);
        story.queued(9.0, "close", "hall").queued(95.0, "open", "shed");
        story.heard(101.0, "open", "loft").clock(200.0);
        assert_eq!(story.absences(), ["12 ajar lab true", "105 ajar shed true", "111 ajar loft"]);
    }
}

#[test]
fn a_gap_survives_any_cut_into_slices_and_a_save_at_any_record() {
    let config = format!("{QUIET}\n{AJAR}");
    let steps: [fn(&mut Story) -> &mut Story; 7] = [
        |story| story.heard(1.0, "pulse", "dead"),
        |story| story.heard(4.0, "open", "lab"),
        |story| story.gap(5.0, 90.0),
        |story| story.queued(30.0, "pulse", "brief"),
        |story| story.gap(5.0, 100.0),
        |story| story.clock(50.0),
        |story| story.clock(200.0),
    ];
    for cut in 0..=steps.len() {
        let mut story = Story::new(&config);
        for (index, step) in steps.iter().enumerate() {
            if index == cut {
                let mut bytes = Vec::new();
                story.outputs();
                story.pipeline.save().write_to(&mut bytes).unwrap();
                let saved = Saved::read(&bytes).unwrap();
                story.pipeline = Pipeline::restore(program(&config).unwrap(), saved).0;
            }
            step(&mut story);
        }
        let expected = ["14 ajar lab true", "110 device.silent brief", "110 device.silent dead"];
        assert_eq!(story.absences(), expected, "{cut}");
    }
}

#[test]
fn a_rule_that_is_added_or_changed_within_a_gap_knows_of_it() {
    let site = "devices.probe = { expect_every = '10s' }";
    let mut story = Story::new(&format!("{site}\n{AJAR}"));
    story.heard(1.0, "open", "lab").gap(5.0, 100.0).outputs();
    let saved = story.pipeline.save();
    story.pipeline = Pipeline::restore(program(&format!("{site}\n{AJAR}")).unwrap(), saved).0;
    let added = "rules.quiet = { plugin = 'watchdog' }";
    story.configure(5.0, &format!("{site}\n{}\n{added}", AJAR.replace("10s", "20s"))).clock(200.0);
    assert_eq!(story.absences(), ["21 ajar lab true", "110 device.silent probe"]);
}

#[test]
fn a_backlog_is_judged_against_wall_time_and_events_without_a_time_keep_their_order() {
    let mut story = Story::new("rules.all = { match = 'seen', emit = 'told' }");
    story.gap(5.0, 100.0).queued(99.0, "seen", "right").queued(200.0, "seen", "wrong");
    for (undated, source) in [(1, "z"), (2, "a")] {
        let postmark = Postmark { undated: Duration::from_secs(undated), ..Postmark::default() };
        story.postmarked(5.0, postmark, json!({"type": "seen", "source": source}));
    }
    let expected = ["6 told z", "7 told a", "99 told right", "99.000001 told wrong"];
    assert_eq!(story.clock(300.0).absences(), expected);
    assert_each_holds(&story.notices(), &["the clock of wrong is 1m40s ahead"]);
}

#[test]
fn after_a_step_no_device_is_late_or_blamed_whichever_time_it_keeps() {
    for skew in [HOUR, -HOUR, -56 * 365 * 24 * HOUR] {
        let mut story = Story::new("rules.all = { match = 'seen', emit = 'told' }");
        let skew = Duration::from_secs(skew);
        let postmark = Postmark { skew, doubt: true, ..Postmark::default() };
        let times = [time(9.0) + skew, time(9.5), time(50.0), time(-500.0)];
        for (source, time) in ["follows", "stays", "w", "x"].into_iter().zip(times) {
            story.postmarked(
                10.0,
                postmark,
                json!({"type": "seen", "source": source, "time": time}),
            );
        }
        let expected = ["9 told follows", "9.5 told stays", "10 told w", "10 told x"];
        assert_eq!(story.clock(13.0).absences(), expected);
        assert_eq!((story.pipeline.counts().late, story.notices().len()), (0, 0));
    }
}

#[test]
fn an_event_without_a_time_follows_those_that_came_before_it_while_the_clock_stands() {
    for mode in MODES {
        let rule = "rules.hot = { match = 'failure -> heat', within = '1h', emit = 'hot' }";
        let mut story = Story::new(&format!("stability.mode = '{mode}'\n{rule}"));
        let postmark = Postmark { lag: Duration::from_secs(95), ..Postmark::default() };
        story.gap(5.0, 100.0).queued(99.0, "failure", "z");
        story.postmarked(5.0, postmark, json!({"type": "heat", "source": "a"}));
        assert_eq!(story.clock(200.0).told(&[]), ["99.000001 hot"], "{mode}");
    }
}
