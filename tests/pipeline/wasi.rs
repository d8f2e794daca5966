//! What a plugin gets from WASI: event time, repeatable dice, and no files or sockets.

use std::collections::BTreeSet;

use serde_json::json;

use crate::story::Story;

const WORLDLY: &str = r#"
    plugins.worldly.file = "worldly.wasm"
    [rules.look]
    plugin = "worldly"
    emit = "seen"
    data = { clock = "{clock}", dice = "{dice}", socket = "{socket}", offered = "{offered}" }"#;

/// Two sources speak at each time, and some pauses are long enough for a deadline.
fn tell(drain_every: usize) -> Story {
    let mut story = Story::new(WORLDLY);
    for (number, at) in (1..).zip([1.0, 1.25, 1.5, 4.0, 4.5, 9.0, 9.000_001, 20.0]) {
        story.event(at, "x", json!({"source": "a"})).event(at, "x", json!({"source": "b"}));
        if number % drain_every == 0 {
            story.outputs();
        }
    }
    story.clock(30.0);
    story
}

#[test]
fn its_clock_shows_the_time_of_each_event_and_each_deadline() {
    let outputs = tell(99).published();
    assert_eq!(outputs.len(), 2 * (8 + 4));
    for event in outputs {
        assert_eq!(event.data.get("clock"), Some(&event.time.into()));
    }
}

#[test]
fn its_dice_differ_each_time_and_fall_the_same_however_the_stream_is_cut() {
    let [whole, cut] = [99, 1].map(|drain_every| tell(drain_every).told(&["/data/dice"]));
    assert_eq!(whole, cut);
    let throws = BTreeSet::from_iter(whole.iter().filter_map(|told| told.rsplit(' ').next()));
    assert_eq!(throws.len(), whole.len());
}

#[test]
fn it_has_no_socket_folder_environment_or_input() {
    let told = tell(99).told(&["/data/socket", "/data/offered"]);
    assert_eq!(told[0], "1 seen access-denied 0");
}

#[test]
fn its_dice_are_not_moved_by_a_fault_and_the_recovery_from_it() {
    let dice = |panic: &str| {
        let mut story = Story::new(WORLDLY);
        story.event(1.0, "x", json!({})).event(1.5, "x", json!({"source": "b", "panic": panic}));
        story.event(5.0, "x", json!({})).clock(30.0).told(&["/data/dice"])
    };
    let mut undisturbed = dice("");
    undisturbed.retain(|told| !told.starts_with("1.5 ") && !told.starts_with("2.5 "));
    assert_eq!(dice("now"), undisturbed);
}
