//! `best_effort` and `guaranteed`, their settings, and changes of mode.

use serde_json::json;
use weir::config::Config;
use weir::model::{Document, Duration};

use super::{AJAR, SEEN};
use crate::story::{Story, program, time};

const BEST_EFFORT: &str = "[stability]\nmode = 'best_effort'";
const GUARANTEED: &str = "[stability]\nmode = 'guaranteed'\nwait_for = ['a', 'b']";

fn ping(story: &mut Story, source: &str, at: f64, received: f64) -> Vec<String> {
    story.delayed(at, received, "ping", json!({"source": source})).told(&["/source", "/late"])
}

#[test]
fn best_effort_holds_nothing_and_takes_equal_times_by_arrival() {
    let story = &mut Story::new(&format!("{BEST_EFFORT}\n{SEEN}"));
    assert_eq!(ping(story, "z", 10.0, 10.5), ["10 seen z"]);
    assert_eq!(ping(story, "a", 10.0, 10.6)[1..], ["10 seen a"]);
    assert_eq!(ping(story, "a", 9.9, 10.7)[2..], ["9.9 seen a true"]);
    assert!((story.pipeline.mean_wait() - 0.55).abs() < 1e-9);
}

#[test]
fn in_best_effort_a_deadline_waits_for_a_later_event_or_the_window() {
    let mut story = Story::new(&format!("{BEST_EFFORT}\n{AJAR}"));
    story.event(10.0, "open", json!({})).event(70.0, "other", json!({}));
    assert!(story.delayed(70.0, 71.0, "close", json!({})).clock(90.0).told(&[]).is_empty());
    story.event(100.0, "open", json!({})).event(160.1, "other", json!({}));
    assert_eq!(story.told(&[]), ["160 ajar"]);
    assert_eq!(story.event(200.0, "open", json!({})).clock(262.0).told(&[]).len(), 1);
    assert_eq!(story.clock(262.001).told(&[])[1..], ["260 ajar"]);
}

#[test]
fn in_no_mode_does_a_clock_that_is_ahead_push_time_on() {
    for mode in ["'best_effort'", "'adaptive'", "'guaranteed'\nwait_for = 'ahead'"] {
        let story = &mut Story::new(&format!("[stability]\nmode = {mode}\n{SEEN}"));
        ping(story, "ahead", 40.0, 10.0);
        ping(story, "right", 11.0, 11.0);
        assert_eq!(story.clock(99.0).told(&["/late"]), ["11 seen", "40 seen"], "{mode}");
    }
}

#[test]
fn guaranteed_waits_until_each_source_has_sent_something_later_or_for_its_limit() {
    let story = &mut Story::new(&format!("{GUARANTEED}\n{SEEN}"));
    ping(story, "a", 10.0, 10.0);
    ping(story, "a", 12.0, 12.0);
    ping(story, "unlisted", 15.0, 15.0);
    assert!(ping(story, "b", 10.0, 20.0).is_empty());
    assert_eq!(ping(story, "b", 11.0, 21.0), ["10 seen a", "10 seen b"]);
    assert_eq!(story.pipeline.next_deadline(), Some(time(41.0) + Duration::TICK));
    assert_eq!(story.clock(43.0).told(&[])[2..], ["11 seen", "12 seen"]);
    // The last event is released when the replay ends, 28 s after its time.
    story.pipeline.finish(Some(time(1_000.0)));
    assert_eq!(story.told(&[]).len(), 5);
    assert_eq!(story.pipeline.mean_wait(), (11.0 + 11.0 + 30.0 + 30.0 + 28.0) / 5.0);
}

#[test]
fn a_change_of_mode_releases_what_the_new_one_would_not_hold() {
    let story = &mut Story::new(&format!("{GUARANTEED}\n{SEEN}"));
    ping(story, "a", 10.0, 10.0);
    ping(story, "a", 19.0, 19.0);
    assert_eq!(story.configure(20.0, SEEN).told(&[]), ["10 seen"]);
    assert_eq!(story.configure(20.5, &format!("{BEST_EFFORT}\n{SEEN}")).told(&[]).len(), 2);
    assert_eq!(story.pipeline.mean_wait(), (10.0 + 1.5) / 2.0);
    story.configure(21.0, &format!("{GUARANTEED}\n{SEEN}"));
    assert_eq!(story.pipeline.watermark(), time(19.0));
}

#[test]
fn guaranteed_remembers_its_sources_when_the_list_changes() {
    let story = &mut Story::new(&format!("{GUARANTEED}\n{SEEN}"));
    ping(story, "a", 10.0, 10.0);
    story.configure(11.0, "[stability]\nmode = 'guaranteed'\nwait_for = ['a']");
    assert_eq!(story.pipeline.watermark(), time(10.0));
}

#[test]
fn a_setting_that_cannot_work_is_refused() {
    for (settings, fault) in [
        (
            "confidence = 0.99",
            r#"nothing in the mode "fixed"; remove it, or set mode = "adaptive""#,
        ),
        ("mode = 'best_effort'\nmax_window = '5s'", "stability.max_window: it does nothing"),
        ("mode = 'adaptive'\nwait_for = ['a']", "stability.wait_for: it does nothing"),
        ("mode = 'guaranteed'\nwait_for = ['a']\nwindow = '1s'", "stability.window: it does"),
        ("mode = 'guaranteed'", r#""wait_for" is missing"#),
        ("mode = 'guaranteed'\nwait_for = []", "the list is empty"),
        ("mode = 'adaptive'\nconfidence = 99.5", "below 1"),
        ("mode = 'adaptive'\nconfidence = 1", "below 1"),
        ("mode = 'best-effort'", r#"did you mean "best_effort"?"#),
    ] {
        let error = program(&format!("[stability]\n{settings}")).err().unwrap().to_string();
        assert!(error.contains(fault), "{error}");
    }
}

#[test]
fn in_silence_each_mode_is_as_far_behind_as_its_longest_wait_at_most() {
    for (text, seconds) in [("", 2), (BEST_EFFORT, 2), (GUARANTEED, 30)] {
        let document = Document { name: "weir.toml".into(), text: text.into() };
        let mut fixed = Config::parse(&[document]).unwrap().stability;
        fixed.fix(fixed.longest_wait());
        assert_eq!(fixed.longest_wait(), Duration::from_secs(seconds));
        assert_eq!(Story::new(text).clock(99.0).pipeline.watermark(), time(99.0) - fixed.window);
    }
}
