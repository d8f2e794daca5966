//! Memory under ever-new keys and sources.

#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

use serde_json::json;
use weir::ingest::Draft;
use weir::model::{
    Contexts, Duration, Key, Map, Output, RecordId, Setting, StreamPlace, Text, Value,
};
use weir::pipeline::{Pipeline, Saved};

use crate::saving::twins::{bytes_of, program};
use crate::story::{Story, assert_each_holds, time};

/// It counts as a mebibyte wherever it is kept, though it is there only once.
fn mebibyte() -> Value {
    "m".repeat(1 << 20).into()
}

/// The outputs of 400 large events that come while the clock stands still.
fn backlog(step: f64, mut after_each: impl FnMut(&mut Pipeline, &mut Vec<Output>)) -> Vec<Output> {
    let config = "rules.seen = { match = 'a', emit = 'seen' }";
    let (mut pipeline, mut outputs) = (Pipeline::new(program(config), Some(time(0.0))), Vec::new());
    let note = mebibyte();
    for number in 0..400 {
        let at = time(f64::from(number) * step);
        let fields = [("type", "a".into()), ("id", number.into()), ("time", at.into())];
        let event: Map = fields.into_iter().chain([("note", note.clone())]).collect();
        let mut draft = Draft::from_value(&event.into()).unwrap();
        pipeline.push_event(RecordId(1), Ok(&mut draft), Some(time(0.0))).unwrap();
        after_each(&mut pipeline, &mut outputs);
    }
    outputs.extend(pipeline.drain());
    let released = outputs.iter().filter_map(Output::published).count();
    assert!((400 - 192..=400 - 170).contains(&released), "{released}");
    assert_eq!(pipeline.counts().late, 0);
    pipeline.finish(None);
    outputs.extend(pipeline.drain());
    outputs
}

#[test]
fn a_full_window_lets_its_oldest_events_go_in_order_and_says_so_once() {
    for step in [0.0, 0.001] {
        let outputs = backlog(step, |_, _| {});
        let ids = outputs.iter().filter_map(Output::published).map(|it| it.causes[0].to_string());
        assert!(ids.eq((0..400).map(|number| number.to_string())));
        assert_eq!(outputs.iter().filter(|it| matches!(it, Output::Notice(_))).count(), 1);
        assert_eq!(backlog(step, |pipeline, outputs| outputs.extend(pipeline.drain())), outputs);
    }
}

#[test]
fn ever_new_keys_whose_reports_never_end_leave_a_state_that_stops_growing() {
    let config = "stability.remember = '10s'
        [rules.hot]
        match = 'first t(value > 1)'
        by = 'subject'
        limits.keys = 20
        emit_end = 'cool'
        context = { name = 'hot', key = '{subject}' }
        alert = {}
        [rules.other]
        match = \"t(context('hot', subject))\"
        alert = { unless = { rule = 'hot', key = '{subject}' } }";
    let mut story = Story::new(config);
    let sizes = [0..200, 200..1_000].map(|numbers| {
        let sizes = numbers.filter_map(|number| {
            story.event(f64::from(number), "t", json!({"subject": number, "value": 2})).outputs();
            (number % 17 == 0).then(|| bytes_of(&story.pipeline.save()).len())
        });
        sizes.max().unwrap()
    });
    assert!(sizes[1] < sizes[0] * 5 / 4, "{sizes:?}");
    assert_eq!(story.pipeline.active_alerts().count(), 20);
    let mut notices = story.notices();
    notices.sort();
    notices.dedup();
    assert_each_holds(&notices, &["active alerts", "oldest state", "its context", "get no end"]);
}

#[test]
fn large_alerts_are_bounded_by_the_memory_of_their_rule_even_after_a_restart() {
    let config = "[rules.r]\nmatch = 'a'\nby = 'subject'\nlimits.memory = '4MiB'\n\
                  alert = { message = '{note}', hold = '1h', expire = '2h' }";
    let mut story = Story::new(config);
    for number in 0..16 {
        story.event(
            f64::from(number),
            "a",
            json!({"subject": number, "note": "n".repeat(200_000)}),
        );
        if number == 8 {
            story.outputs();
            let saved = Saved::read(&bytes_of(&story.pipeline.save())).unwrap();
            story.pipeline = Pipeline::restore(program(config), saved).0;
        }
    }
    assert_each_holds(&story.clock(99.0).notices(), &["too many active alerts"]);
    let kept = story.pipeline.active_alerts().map(|(alert, _)| alert.key.to_string());
    assert!(kept.eq((6..16).map(|number| number.to_string())));
}

#[test]
fn a_long_name_of_a_source_is_not_kept_whole() {
    let mut story = Story::new("");
    story.event(1.0, "a", json!({"source": "€".repeat(10_000)}));
    assert_eq!(story.pipeline.sources()[0].name, "€".repeat(85));
}

#[test]
fn large_values_of_a_context_and_their_past_are_bounded() {
    let (mut contexts, name, value) = (Contexts::default(), Text::from("c"), mebibyte());
    contexts.keep_past([&name].into_iter(), Duration::DAY);
    let place = |number: i32| StreamPlace::deadline(time(number.into()));
    for number in 0..400 {
        let (key, place) = (Key::new(&number.into()), place(number));
        let setting = Setting { rule: "r".into(), place, evidence: place.time };
        contexts.set(&name, &key, value.clone(), setting, true);
        contexts.trim(&name, 1_000, place);
        contexts.settle(place.time);
    }
    let set_as_of = |at| {
        (0..400).filter(|key| !contexts.get("c", &Value::from(*key), place(at)).is_null()).count()
    };
    assert!((223..256).contains(&set_as_of(400)), "{}", set_as_of(400));
    // Of the changes, only the latest 63 can still be seen as not yet made.
    assert_eq!(contexts.get("c", &337.into(), place(336)), Value::Null);
    assert!(!contexts.get("c", &336.into(), place(335)).is_null());
}
