//! The outputs and watermarks of gateways below.

use serde_json::{Value, json};
use weir::model::Record;
use weir::pipeline::ChildLink::{Awaited, Behind, CutOff, Up};

use crate::story::{Story, assert_each_holds, program, time};

const BUILDING: &str = r#"
    gateway.children = ["a", "b"]
    stability.max_window = "100s"
    rules.lost = { match = "left -> not came for 10s", emit = "lost" }
    rules.echo = { match = "alert.raised as it", emit = "echo", data = { of = "{it.gateway}/{it.rule}" } }
"#;

fn send(story: &mut Story, child: &str, received: f64, at: f64, mut event: Value) {
    event["time"] = json!(time(at));
    story.message(received, &format!("weir/main/from/{child}"), event.to_string());
}

fn vouch(story: &mut Story, child: &str, received: f64, at: f64) {
    send(story, child, received, at, json!({"type": "weir.watermark"}));
}

/// Somebody has left the floor `a` at second 1, and `b` has not been heard since.
fn with_b_cut_off() -> Story {
    let mut story = Story::new(BUILDING);
    vouch(&mut story, "b", 1.0, 0.0);
    send(&mut story, "a", 3.0, 1.0, json!({"type": "left"}));
    vouch(&mut story, "a", 60.0, 58.0);
    story
}

#[test]
fn an_absence_waits_for_a_child_that_is_cut_off_and_its_backlog_is_on_time() {
    let mut story = with_b_cut_off();
    send(&mut story, "b", 61.0, 5.0, json!({"type": "came"}));
    vouch(&mut story, "b", 61.0, 59.0);
    assert_eq!((story.told(&[]).len(), story.pipeline.watermark()), (0, time(58.0)));
    assert_eq!((story.pipeline.counts().events, story.pipeline.counts().late), (2, 0));
}

#[test]
fn it_is_sure_once_all_have_vouched_and_uncertain_if_the_wait_ran_out_whenever_it_is_drained() {
    for (back, drains, told) in
        [(61.0, false, "11 lost"), (120.0, false, "11 lost true"), (120.0, true, "11 lost true")]
    {
        let mut story = with_b_cut_off();
        story.clock(back - 1.0);
        if drains {
            story.outputs();
        }
        vouch(&mut story, "b", back, back - 2.0);
        assert_eq!(story.told(&["/uncertain"]), [told]);
    }
}

#[test]
fn only_a_childs_own_watermark_moves_time_on() {
    let mut story = with_b_cut_off();
    send(&mut story, "a", 61.0, 60.0, json!({"type": "weir.watermark", "source": "weir/b"}));
    send(&mut story, "b", 61.0, 60.0, json!({"type": "alert.raised", "source": "weir/b"}));
    story.event(61.0, "t", json!({"source": "weir/b"}));
    assert_eq!(story.pipeline.watermark(), time(0.0));
}

#[test]
fn the_alerts_of_children_are_matched_once_and_those_of_others_are_rejected() {
    let mut story = Story::new(BUILDING);
    let alert =
        json!({"type": "alert.raised", "id": "1", "rule": "smoke", "gateway": "b", "late": true});
    for child in ["a", "a", "aa"] {
        send(&mut story, child, 3.0, 1.0, alert.clone());
    }
    story.event(4.0, "alert.raised", alert).clock(200.0);
    assert_eq!(story.told(&["/data/of", "/late", "/uncertain"]), ["1 echo a/smoke"]);
    assert_each_holds(&story.rejections(), &["children (did you mean \"a\"?)", "only the gateway"]);
    assert!(program(BUILDING).unwrap().warnings.is_empty());
}

#[test]
fn a_childs_times_are_not_corrected_twice_and_its_context_is_only_an_event() {
    let mut story = Story::new(
        r#"gateway.children = "a"
        devices.door.clock_offset = "20s"
        rules.own = { match = "never", context = { name = "open" } }
        rules.seen = { match = "context.open", emit = "seen", data = { own = "{context('open')}" } }"#,
    );
    send(
        &mut story,
        "a",
        3.0,
        1.0,
        json!({"type": "context.open", "source": "door", "value": true}),
    );
    assert_eq!(story.clock(100.0).told(&["/data/own"]), ["1 seen null"]);
}

#[test]
fn a_silent_child_is_up_and_one_that_is_not_heard_is_cut_off_unless_this_gateway_was() {
    let links = |story: &Story| Vec::from_iter(story.pipeline.children().map(|child| child.link));
    let mut story = Story::new(BUILDING);
    assert_eq!(links(story.clock(10.0)), [Awaited, Awaited]);
    vouch(&mut story, "a", 16.0, 14.0);
    assert_eq!(links(&story), [Up, CutOff]);
    vouch(&mut story, "b", 16.0, -90.0);
    assert_eq!(links(&story), [Up, Behind]);
    story.record(&Record::Gap { at: time(17.0), until: time(500.0) });
    assert_eq!(links(story.clock(510.0)), [Awaited, Awaited]);
    assert_eq!(links(story.clock(516.0)), [CutOff, CutOff]);
}
