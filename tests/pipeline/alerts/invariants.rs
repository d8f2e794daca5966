//! With every key and command at work, batches never show, and alerts are told of in due order.

use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value as Json, json};
use weir::model::Event;

use crate::story::Story;

const RULES: &str = r#"
    [zones.0]
    [zones.1]
    parent = "0"
    [rules.root]
    match = "first a(value > 1)"
    alert = { hold = "500ms" }
    [rules.urgent]
    match = "first b(value > 1)"
    detection = "immediate"
    alert = { expire = "2s", escalate = { after = "1s" }, unless = { rule = "root", key = "{source}" } }
    [rules.echo]
    match = "b"
    detection = "immediate"
    alert = { latch = true, clear = "c(value == 0)", unless = "urgent" }
    [rules.middle]
    match = "c"
    alert = { expire = "3s", unless = ["root", { rule = "urgent", key = "{source}" }] }
    [rules.leaf]
    match = "first c(value > 0)"
    alert = { hold = "1s", unless = { rule = "middle", key = "{value}" }, escalate = { after = "1s", repeat = "1500ms" } }
"#;

#[derive(Clone, Copy, Debug)]
struct Step {
    wait: u8,
    what: &'static str,
    source: u8,
    value: u8,
    delay: u8,
    drains: bool,
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    const WHAT: &[&str] = &["a", "a", "b", "b", "c", "c", "c", "ack", "clear", "silence"];
    let step = (0..3_u8, prop::sample::select(WHAT), 0..3_u8, 0..4_u8, 0..7_u8, any::<bool>());
    let step = step.prop_map(|(wait, what, source, value, delay, drains)| Step {
        wait,
        what,
        source,
        value,
        delay,
        drains,
    });
    prop::collection::vec(step, 30..90)
}

/// Takes the steps. The first telling picks the alerts of the commands, for the others to repeat.
fn tell(steps: &[Step], ids: &mut Vec<Json>, after: impl Fn(&mut Story, &Step, f64)) -> Story {
    let (mut story, mut now) = (Story::new(RULES), 5.0);
    for (index, step @ &Step { wait, what, source, value, delay, .. }) in steps.iter().enumerate() {
        now += f64::from(wait) / 2.0;
        if index == ids.len() {
            let active: Vec<_> = story.pipeline.active_alerts().collect();
            let chosen = active.iter().cycle().nth(usize::from(delay));
            ids.push(json!(chosen.map_or("none", |(alert, _)| &alert.id)));
        }
        let topic = format!("weir/main/command/{what}");
        let event = json!({"id": null, "source": source, "zone": source, "value": value});
        let silence = json!({"zone": source, "for": format!("{value}s")});
        match what {
            "ack" | "clear" => story.message(now, &topic, json!({"alert": ids[index]}).to_string()),
            "silence" => story.message(now, &topic, silence.to_string()),
            _ => story.delayed(now - f64::from(delay) / 2.0, now, what, event),
        };
        after(&mut story, step, now);
    }
    story.clock(now + 20.0);
    story
}

fn drain(story: &mut Story, _: &Step, _: f64) {
    story.outputs();
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 30, max_shrink_iters: 100, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn the_size_of_batches_makes_no_difference(steps in steps()) {
        let ids = &mut Vec::new();
        let wanted = tell(&steps, ids, drain).outputs().to_vec();
        let mut whole = tell(&steps, ids, |_, _, _| {});
        prop_assert_eq!(whole.outputs(), &wanted);
        let mut cut = tell(&steps, ids, |story, step, _| {
            if step.drains {
                story.outputs();
            }
        });
        prop_assert_eq!(cut.outputs(), &wanted);
    }

    #[test]
    fn an_alert_is_announced_once_before_all_else_and_nothing_follows_its_clearing(steps in steps()) {
        let mut announced = BTreeSet::new();
        let published = tell(&steps, &mut Vec::new(), drain).published();
        prop_assert!(!published.is_empty());
        for Event { kind, data, .. } in published {
            let id = data.get("alert").unwrap().to_string();
            let in_turn = match kind.as_str() {
                "alert.raised" => announced.insert(id),
                "alert.cleared" => announced.remove(&id),
                _ => announced.contains(&id),
            };
            prop_assert!(in_turn, "{} {:?}", kind, data);
        }
    }

    #[test]
    fn a_change_to_another_rule_makes_no_difference(steps in steps()) {
        let ids = &mut Vec::new();
        let wanted = tell(&steps, ids, drain).published();
        let mut changed = tell(&steps, ids, |story, step, now| {
            if step.drains && step.value == 0 && step.wait == 0 {
                let other = "match = 'x'\nalert = { unless = 'leaf' }";
                story.configure(now, &format!("{RULES}[rules.other{}]\n{other}", step.source));
            }
        });
        prop_assert_eq!(changed.published(), wanted);
    }
}
