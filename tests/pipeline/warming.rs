//! A changed rule is warmed up on the input so far.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use crate::story::Story;

fn ajar(span: &str) -> String {
    format!("[rules.ajar]\nmatch = 'open -> not close for {span}'\nby = 'source'\nemit = 'ajar'")
}

fn hot(limit: u8) -> String {
    format!("[rules.hot]\nmatch = 'first t(value > {limit})'\nalert = {{ message = '{{value}}' }}")
}

#[test]
fn a_pending_alarm_falls_due_as_the_new_rule_has_it() {
    let mut story = Story::new(&ajar("60s"));
    story.event(10.0, "open", json!({"source": "a"})).event(11.0, "open", json!({"source": "b"}));
    story.event(20.0, "close", json!({"source": "b"})).configure(50.0, &ajar("90s"));
    assert_eq!(story.clock(500.0).told(&["/source"]), ["100 ajar a"]);
}

#[test]
fn one_that_the_new_rule_would_have_raised_already_is_raised_at_the_change() {
    let mut story = Story::new(&ajar("600s"));
    story.event(100.0, "open", json!({"source": "a"})).event(
        101.0,
        "open",
        json!({"source": "shut"}),
    );
    story.event(300.0, "close", json!({"source": "shut"})).configure(400.0, &ajar("30s"));
    assert_eq!(story.clock(2_000.0).told(&["/source", "/causes/0"]), ["398 ajar a open@100"]);
}

#[test]
fn nothing_is_said_again_of_the_past() {
    let mut story = Story::new(&ajar("20s"));
    story.event(10.0, "open", json!({})).configure(35.0, &ajar("21s"));
    assert_eq!(story.clock(500.0).told(&[]), ["30 ajar"]);
}

#[test]
fn an_alert_whose_condition_still_holds_stays_the_same_alert_and_clears_at_its_end() {
    let mut story = Story::new(&hot(35));
    story.event(1.0, "t", json!({"value": 50})).configure(10.0, &hot(40));
    story.event(20.0, "t", json!({"value": 51})).event(30.0, "t", json!({"value": 38}));
    assert_eq!(
        story.clock(99.0).told(&["/data/count"]),
        ["1 alert.raised 1", "30 alert.cleared 1"]
    );
}

#[test]
fn a_lowered_threshold_that_is_exceeded_already_alarms_at_once() {
    let mut story = Story::new(&hot(35));
    story.event(1.0, "t", json!({"value": 32})).event(
        2.0,
        "t",
        json!({"value": 33, "source": "past"}),
    );
    story.event(3.0, "t", json!({"value": 20, "source": "past"})).configure(10.0, &hot(30));
    story.event(20.0, "t", json!({"value": 20}));
    assert_eq!(
        story.clock(99.0).told(&["/data/message"]),
        ["8 alert.raised 32", "20 alert.cleared 32"]
    );
}

#[test]
fn a_context_follows_the_new_rule() {
    let dark = |limit: u8| {
        format!(
            "[rules.d]\nmatch = 'first lux(value < {limit})'\ncontext = {{ name = 'dark', otherwise = false }}"
        )
    };
    let mut story = Story::new(&dark(10));
    story
        .event(1.0, "lux", json!({"value": 8}))
        .configure(10.0, &dark(5))
        .configure(20.0, &dark(9));
    assert_eq!(
        story.clock(99.0).told(&["/data/value"]),
        ["1 context.dark true", "8 context.dark false", "18 context.dark true"]
    );
}

#[test]
fn it_gets_what_other_rules_made_and_contexts_that_were_set_long_before() {
    let config = |span: u8| {
        format!(
            "storage.warm_up = '100s'
            rules.season = {{ match = 'season', context = {{ name = 'season', value = '{{name}}' }} }}
            rules.draught = {{ match = 'open -> not close for 10s', emit = 'draught' }}
            [rules.waste]
            match = \"draught(context('season') == 'winter') -> not close for {span}s\"
            emit = 'waste'"
        )
    };
    let mut story = Story::new(&config(30));
    story.event(1.0, "season", json!({"name": "winter"})).event(1_000.0, "open", json!({}));
    story.configure(1_035.0, &config(40));
    assert_eq!(story.clock(2_000.0).told(&[])[1..], ["1010 draught", "1050 waste"]);
}

#[test]
fn without_a_warm_up_it_starts_empty() {
    let config = |span| format!("storage.warm_up = '0s'\n{}", ajar(span));
    let mut story = Story::new(&config("60s"));
    story.event(10.0, "open", json!({})).configure(50.0, &config("90s"));
    assert!(story.clock(500.0).told(&[]).is_empty());
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn a_rule_that_is_reworded_goes_on_as_if_it_were_untouched(
        events in prop::collection::vec((0..3_usize, 0..3_u8, 0..4_u8), 10..40),
        changed_after in 0..10_usize,
        mode in prop::sample::select(vec!["fixed", "best_effort", "adaptive"]),
    ) {
        let config = |space: &str| format!(
            "stability.mode = '{mode}'
            rules.r = {{ match = 'a ->{space} not b for 5s', by = 'source', emit = 'alone' }}
            rules.w = {{ plugin = 'window', on = 'c', over = '8s', having = 'count() >{space} 1', alert = {{}} }}"
        );
        let (mut same, mut reworded) = (Story::new(&config("")), Story::new(&config("")));
        let mut now = 1.0;
        for (index, (kind, source, step)) in events.into_iter().enumerate() {
            now += f64::from(step) + 0.125;
            for story in [&mut same, &mut reworded] {
                story.event(now, ["a", "b", "c"][kind], json!({"source": source.to_string()}));
            }
            if index % 10 == changed_after {
                reworded.configure(now, &config(&" ".repeat(index + 1)));
            }
        }
        prop_assert_eq!(reworded.clock(900.0).published(), same.clock(900.0).published());
    }
}
