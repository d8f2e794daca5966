//! A plugin that misbehaves loses the event at which it did, and costs other rules nothing.

use serde_json::json;

use crate::story::{Story, assert_each_holds, program};

const UNRULY: &str = "
    [plugins.unruly]\nfile = 'unruly.wasm'
    [rules.count]\nplugin = 'unruly'\non = 'x'\nemit = 'count'\ndata = { seen = '{seen}' }\nlimits = { memory = '8MiB', time = '500ms' }";

const WITNESS: &str = "[rules.witness]\nmatch = 'x{2}'\nwithin = '1h'\nemit = 'pair'";

/// Tells 300 events, enough for the plugin to be saved, of which number 200 asks for `deed`.
fn tell(config: &str, deed: &str, drain_every: u32) -> Story {
    let mut story = Story::new(config);
    for number in 1..=300 {
        story.event(f64::from(number), "x", json!({"do": if number == 200 { deed } else { "" }}));
        if number % drain_every == 0 {
            story.outputs();
        }
    }
    story.clock(400.0);
    story
}

#[test]
fn a_trap_an_endless_loop_and_endless_allocation_each_cost_one_event() {
    let wanted: Vec<_> = (1..=300)
        .filter(|at| *at != 200)
        .zip(1..)
        .map(|(at, seen)| format!("{at} count {seen}"))
        .collect();
    for (deed, cause, drain_every) in [
        ("trap", "it trapped", 1),
        ("trap", "it trapped", 300),
        ("spin", "limits.time", 7),
        ("hog", "limits.memory", 90),
    ] {
        let mut story = tell(UNRULY, deed, drain_every);
        assert_eq!(story.told(&["/data/seen"]), wanted, "{deed}");
        assert_each_holds(&story.notices(), &[cause]);
    }
}

#[test]
fn a_plugin_that_leaks_goes_on_in_new_instances_before_its_memory_is_full() {
    let mut story = Story::new(UNRULY);
    for number in 1..=300 {
        story.event(f64::from(number), "x", json!({"do": "leak"})).outputs();
    }
    assert_eq!(story.clock(400.0).told(&["/data/seen"])[299..], ["300 count 300"]);
    assert!(story.notices().is_empty(), "{:?}", story.notices());
}

#[test]
fn the_outputs_of_other_rules_do_not_change() {
    let mut beside = tell(&format!("{UNRULY}\n{WITNESS}"), "trap", 50).published();
    beside.retain(|event| event.kind == "pair");
    assert_eq!(beside.len(), 150);
    assert_eq!(beside, tell(WITNESS, "trap", 50).published());
}

#[test]
fn a_fault_at_a_deadline_starts_the_rule_again() {
    let mut story = tell(UNRULY, "doom", 300);
    assert_eq!(
        story.told(&["/data/seen"])[199..203],
        ["200 count 200", "201 count 201", "202 count 1", "203 count 2"]
    );
    assert_each_holds(&story.notices(), &["it starts again"]);
}

#[test]
fn a_plugin_that_cannot_save_goes_on_until_a_fault_costs_its_state() {
    let mut story = tell(UNRULY, "jam", 1);
    for at in 401..=700 {
        story.event(f64::from(at), "x", json!({})).outputs();
    }
    story.clock(799.0).outputs();
    story.event(800.0, "x", json!({"do": "trap"})).event(801.0, "x", json!({})).clock(900.0);
    assert_eq!(story.told(&["/data/seen"])[599..], ["700 count 600", "801 count 1"]);
    assert_each_holds(
        &story.notices(),
        &["in saving its state", "it starts again", "without that event"],
    );
}

#[test]
fn a_plugin_that_keeps_failing_is_switched_off() {
    let mut story = Story::new(UNRULY);
    for number in 1..=20 {
        story.event(f64::from(number), "x", json!({"do": if number <= 15 { "trap" } else { "" }}));
    }
    assert!(story.clock(100.0).told(&[]).is_empty());
    assert_each_holds(
        &story.notices(),
        &[["it goes on without that event"; 10].as_slice(), &["is switched off"]].concat(),
    );
}

#[test]
fn a_plugin_that_fails_to_start_is_refused() {
    for (deed, cause) in [("trap", "it trapped"), ("spin", "it ran for longer than 500ms")] {
        let error = program(&format!("{UNRULY}\nat_start = '{deed}'")).err().unwrap();
        assert!(error.as_error().contains("\n    in function "), "{}", error.as_error());
        assert!(
            error
                .to_string()
                .starts_with(&format!("rules.count.plugin: the plugin failed to start: {cause}")),
            "{error}"
        );
    }
}

#[test]
fn a_file_that_is_no_plugin_is_refused_with_what_to_do() {
    let folder = tempfile::tempdir().unwrap();
    let whole = include_bytes!("../fixtures/unruly.wasm");
    let renamed = |from: &[u8], to: &[u8]| {
        let mut bytes = whole.to_vec();
        memchr::memmem::find_iter(whole, from)
            .for_each(|at| bytes[at..][..to.len()].copy_from_slice(to));
        bytes
    };
    let files: [(&[u8], &str); 7] = [
        (
            &renamed(b"@1.0.0", b"@2.0.0"),
            "built for weir:plugin@2.0.0, and this gateway runs 1.x; build it again",
        ),
        (&renamed(b"@1.0.0", b"@0.1.0"), "built for weir:plugin@0.1.0"),
        (
            &renamed(b"weir:plugin/host", b"acme:gadget/host"),
            "does not offer: acme:gadget/host@1.0.0; build it so that",
        ),
        (b"fn main() {}", "not a WebAssembly file"),
        (b"\0asm\x01\0\0\0", "`weir plugin wrap MODULE OUT`"),
        (&whole[..whole.len() / 2], "cut off or damaged, build or copy it again"),
        (b"\0asm\x0d\0\x01\0", "no pattern plugin"),
    ];
    for (bytes, cause) in files {
        let path = folder.path().join("own.wasm");
        std::fs::write(&path, bytes).unwrap();
        let error = program(&format!("[plugins.own]\nfile = {path:?}\n[rules.r]\nplugin = 'own'"))
            .err()
            .unwrap()
            .to_string();
        assert!(error.contains(cause), "{error}");
    }
}
