//! What reports become.

use serde_json::json;
use weir::model::Output;

use crate::story::{Story, assert_each_holds};

#[test]
fn each_field_comes_from_the_latest_cause_that_has_it() {
    let mut story = Story::new("[rules.r]\nmatch = 'a -> b'\nwithin = '9s'\nemit = 'out'");
    story.event(1.0, "a", json!({"source": "s1", "subject": "p7", "zone": "ward"})).event(
        2.0,
        "b",
        json!({"source": "s2", "zone": "hall"}),
    );
    assert_eq!(story.clock(9.0).told(&["/source", "/subject", "/zone"]), ["2 out s2 p7 hall"]);
}

#[test]
fn a_template_overrides_a_field_and_null_takes_it_away() {
    let mut story =
        Story::new("[rules.r]\nmatch = 'a'\nemit = 'out'\nsubject = '{bed}'\nzone = '{nothing}'");
    story.event(1.0, "a", json!({"bed": 12, "subject": "p7", "zone": "ward"}));
    assert_eq!(story.clock(9.0).told(&["/subject", "/zone"]), ["1 out 12"]);
}

#[test]
fn an_end_has_the_values_of_the_latest_report_and_the_event_that_ended_it() {
    let mut story = Story::new(
        "[rules.r]\nmatch = 'first t(value > 35)'\nemit_end = 'cool'\ndata = { value = '{value}' }",
    );
    story.event(1.0, "t", json!({"value": 36})).event(2.0, "t", json!({"value": 20}));
    assert_eq!(story.clock(9.0).told(&["/data/value", "/causes"]), ["2 cool 36 [t@2]"]);
}

#[test]
fn a_run_at_one_reader_ends_when_another_reads_the_tag() {
    let mut story = Story::new(
        "[rules.r]\nmatch = \"first read(source == 'gate')\"\nemit = 'in'\nemit_end = 'out'",
    );
    story.event(1.0, "read", json!({"source": "gate", "subject": "p7"})).event(
        2.0,
        "read",
        json!({"source": "hall", "subject": "p7"}),
    );
    assert_eq!(story.clock(9.0).told(&[]), ["1 in", "2 out"]);
}

#[test]
fn the_end_of_a_report_outside_the_schedule_is_dropped_with_it() {
    let mut story = Story::new(
        "[rules.r]\nmatch = 'first t(hot)'\nduring = '00:01-00:02'\nemit = 'hot'\nemit_end = 'cool'",
    );
    for (at, hot) in [(10.0, true), (70.0, false), (80.0, true), (500.0, false)] {
        story.event(at, "t", json!({"hot": hot}));
    }
    assert_eq!(story.clock(600.0).told(&[]), ["80 hot", "500 cool"]);
}

#[test]
fn of_many_causes_the_first_and_the_last_are_listed() {
    let mut story = Story::new("[rules.r]\nmatch = 'x{70}'\nwithin = '1h'\nemit = 'out'");
    for at in 1..=70 {
        story.event(f64::from(at), "x", json!({}));
    }
    let told = story.clock(100.0).told(&[
        "/causes/0",
        "/causes/31",
        "/causes/32",
        "/causes/63",
        "/causes/64",
        "/causes_omitted",
    ]);
    assert_eq!(told, ["70 out x@1 x@32 x@39 x@70 6"]);
}

#[test]
fn identical_events_get_different_ids_and_so_do_their_outputs() {
    let mut story = Story::new("[rules.r]\nmatch = 'x'\nemit = 'out'");
    for received in [1.0, 1.0, 50.0, 51.0] {
        story.delayed(1.0, received, "x", json!({"id": null}));
    }
    let events = story.published();
    let ids: std::collections::BTreeSet<_> =
        events.iter().flat_map(|event| [&event.id, &event.causes[0]]).collect();
    assert_eq!(ids.len(), 8);
}

#[test]
fn a_star_is_every_input_and_no_output() {
    let mut story = Story::new(
        "[rules.low]\nmatch = 'a'\nemit = 'low'\n[rules.all]\nmatch = '*'\nemit = 'any'",
    );
    assert_eq!(story.event(1.0, "a", json!({})).clock(9.0).told(&[]), ["1 any", "1 low"]);
}

#[test]
fn on_narrows_what_a_pattern_gets() {
    let mut story = Story::new(
        "[rules.r]\nmatch = 'a -> b'\non = \"*(zone == 'lab')\"\nwithin = '9s'\nemit = 'out'",
    );
    for (at, kind, zone) in
        [(1.0, "a", "hall"), (2.0, "a", "lab"), (3.0, "b", "hall"), (4.0, "b", "lab")]
    {
        story.event(at, kind, json!({"zone": zone}));
    }
    assert_eq!(story.clock(9.0).told(&["/causes"]), ["4 out [a@2,b@4]"]);
}

#[test]
fn a_shadow_rule_reaches_the_history_alone() {
    let mut story = Story::new(
        "[rules.trial]\nmatch = 'a'\nshadow = true\nemit = 'low'\nalert = {}\ncontext = { name = 'tried' }
         [rules.above]\nmatch = 'low'\nemit = 'high'
         [rules.reader]\nmatch = \"b(context('tried'))\"\nemit = 'read'",
    );
    assert!(
        story.event(1.0, "a", json!({})).event(2.0, "b", json!({})).clock(9.0).told(&[]).is_empty()
    );
    assert!(matches!(
        story.outputs(),
        [Output::Rules(_), Output::Event(_), Output::Event(_), Output::Alert(_)]
    ));
    assert_eq!(story.pipeline.contexts().count(), 0);
}

#[test]
fn reports_past_the_limit_of_one_moment_are_dropped_and_that_is_said() {
    let mut story = Story::new(
        "[rules.r]\nmatch = 'a -> not b for 5s'\nby = 'source'\nemit = 'out'\nlimits = { reports = 2 }",
    );
    for (at, source) in [(1.0, "s1"), (1.0, "s2"), (1.0, "s3"), (2.0, "s4")] {
        story.event(at, "a", json!({"source": source}));
    }
    assert_eq!(story.clock(20.0).told(&["/source"]), ["6 out s1", "6 out s2", "7 out s4"]);
    assert_each_holds(&story.notices(), &["limits.reports"]);
}

#[test]
fn a_rule_at_its_limit_drops_its_oldest_state_and_goes_on() {
    let mut story = Story::new(
        "[rules.r]\nmatch = 'a -> b'\nby = 'source'\nwithin = '1h'\nemit = 'out'\nlimits = { keys = 2 }",
    );
    for (at, kind, source) in
        [(1.0, "a", "s1"), (2.0, "a", "s2"), (3.0, "a", "s3"), (4.0, "b", "s1"), (5.0, "b", "s3")]
    {
        story.event(at, kind, json!({"source": source}));
    }
    assert_eq!(story.clock(20.0).told(&["/source"]), ["5 out s3"]);
    assert_each_holds(&story.notices(), &["rules.r: it holds too much"]);
}
