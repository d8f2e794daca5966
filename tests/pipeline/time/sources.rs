//! The figures of each source, and the notice of one that is mostly late.

use serde_json::json;

use crate::story::{Story, assert_each_holds, time};

/// Sends an event every second, each with the delay that its number gives.
fn notices(count: u32, delay: impl Fn(f64) -> f64) -> Vec<String> {
    let mut story = Story::new("");
    for second in (0..count).map(f64::from) {
        story.delayed(second, second + delay(second), "ping", json!({}));
    }
    story.notices()
}

#[test]
fn a_source_that_is_mostly_late_is_told_of_once_an_hour_with_what_would_hold_it() {
    let first = "5 of the last 5 events of s were late; a fixed window of 10s would hold them, \
                 or if its clock is behind, add 10s to its clock_offset";
    assert_each_holds(&notices(4_000, |_| 10.0), &[first, "32 of the last 32"]);
}

#[test]
fn delays_that_vary_are_not_blamed_on_the_clock() {
    let told = notices(20, |second| second / 2.0);
    assert!(told.len() == 1 && told[0].ends_with("would hold them"), "{told:?}");
}

#[test]
fn strays_and_one_backlog_are_no_cause_for_a_notice() {
    assert_eq!(notices(1, |_| 10.0), [""; 0]);
    assert_eq!(notices(200, |second| if second % 4.0 == 3.0 { 2.5 } else { 1.6 }), [""; 0]);
    assert_eq!(notices(200, |second| (150.0 - second).max(0.0)), [""; 0]);
}

#[test]
fn a_source_that_always_sends_in_batches_is_told_of() {
    assert_each_holds(&notices(200, |second| 20.0 - second % 20.0), &["window of 20s"]);
}

#[test]
fn each_source_has_its_figures() {
    let mut story = Story::new("");
    story
        .delayed(10.0, 10.1, "ping", json!({}))
        .delayed(11.0, 11.2, "ping", json!({}))
        .delayed(12.0, 15.0, "ping", json!({}))
        .delayed(3_616.0, 16.0, "ping", json!({"source": "ahead"}));
    assert_eq!(
        json!(story.pipeline.sources()),
        json!([
            {"name": "ahead", "events": 1, "late": 0, "last_seen": time(16.0),
             "typical_delay": "0s", "high_delay": "0s", "clock_error": "1h"},
            {"name": "s", "events": 3, "late": 1, "last_seen": time(15.0),
             "typical_delay": "200ms", "high_delay": "3s", "clock_error": null},
        ])
    );
}

#[test]
fn ever_new_sources_are_forgotten_and_one_that_goes_on_is_not() {
    let mut story = Story::new("[stability]\nmode = 'adaptive'");
    for number in 0..25_000 {
        let source = if number % 100 == 0 { 0 } else { number };
        story.event(f64::from(number), "ping", json!({"source": source, "id": null}));
    }
    let sources = story.pipeline.sources();
    assert!(sources.len() <= 20_000);
    assert_eq!(sources[0].events, 250);
}
