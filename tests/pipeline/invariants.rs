//! Neither the order of arrival nor the size of batches ever changes the outputs.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;
use weir::model::{Event, Output};

use crate::story::Story;

/// Rules at several depths, with deadlines, ends, alerts and a context that two of them set.
const STABLE: &str = r#"
    [rules.pair]
    match = "a as first -> b(value >= first.value)"
    by = "source"
    within = "3s"
    emit = "pair"
    context = { name = "mood", key = "{source}", value = "paired" }
    [rules.alone]
    match = "a -> not b for 1s"
    by = "source"
    emit = "alone"
    context = { name = "mood", key = "{source}", value = "alone" }
    alert = { clear = "c(value == 0)" }
    [rules.high]
    match = "first c(value > 1)"
    by = "zone"
    emit = "high"
    emit_end = "low"
    alert = { message = "{value}" }
    [rules.lasting]
    match = "c(value > 0) for 1500ms"
    emit = "lasting"
    [rules.moody]
    match = "c(context('mood', source) == 'alone')"
    emit = "moody"
    alert = { expire = "1s" }
    [rules.above]
    match = "(pair or alone) -> not low -> (high and b)"
    within = "5s"
    where = "context('mood', source) != null"
    emit = "above"
    [rules.twice]
    match = "context.mood{2}"
    within = "2s"
    emit = "twice"
"#;

const IMMEDIATE: &str = "
    [rules.urgent]\nmatch = 'first b(value > 1)'\ndetection = 'immediate'\nemit = 'c'\nalert = {}";

#[derive(Clone, Copy, Debug)]
struct Sent {
    at: f64,
    source: u8,
    kind: &'static str,
    value: u8,
    delay: f64,
    drains: bool,
}

/// Events on a coarse grid of times, so that many tie, delayed by up to so many quarter seconds.
fn events(most_delay: u8) -> impl Strategy<Value = Vec<Sent>> {
    let content = (prop::sample::select(&["a", "b", "c"]), 0..4_u8, 0..=most_delay, any::<bool>());
    prop::collection::btree_map((0..40_u8, 0..3_u8), content, 20..80).prop_map(|events| {
        let sent = |((tick, source), (kind, value, delay, drains))| Sent {
            at: f64::from(tick) / 2.0,
            source,
            kind,
            value,
            delay: f64::from(delay) / 4.0,
            drains,
        };
        events.into_iter().map(sent).collect()
    })
}

fn tell(config: &str, mut events: Vec<Sent>) -> Story {
    let mut story = Story::new(config);
    events.sort_by(|left, right| (left.at + left.delay).total_cmp(&(right.at + right.delay)));
    for Sent { at, source, kind, value, delay, drains } in events {
        story.delayed(
            at,
            at + delay,
            kind,
            json!({"id": null, "source": source, "zone": source % 2, "value": value}),
        );
        if drains {
            story.outputs();
        }
    }
    story.clock(1_000.0);
    story
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 60, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn the_order_of_arrival_within_the_window_makes_no_difference(events in events(8)) {
        let punctual = events.iter().map(|sent| Sent { delay: 0.0, drains: false, ..*sent }).collect();
        let wanted: Vec<Event> = tell(STABLE, punctual).published();
        prop_assert!(!wanted.is_empty() && wanted.is_sorted_by_key(|event| event.time));
        prop_assert_eq!(tell(STABLE, events).published(), wanted);
    }

    #[test]
    fn the_size_of_batches_makes_no_difference_even_to_late_and_immediate_outputs(events in events(14)) {
        let config = format!("{STABLE}{IMMEDIATE}");
        let cut = |drains: fn(&Sent) -> bool| -> Vec<Output> {
            tell(&config, events.iter().map(|sent| Sent { drains: drains(sent), ..*sent }).collect()).outputs().to_vec()
        };
        let singly = cut(|_| true);
        prop_assert!(!singly.iter().any(|output| matches!(output, Output::Notice(_))));
        prop_assert_eq!(&cut(|_| false), &singly);
        prop_assert_eq!(&cut(|sent| sent.drains), &singly);
    }
}

#[test]
fn a_burst_of_one_time_is_never_parted_by_a_full_batch_or_slice() {
    let burst = |drains| {
        let sent = |number: u32| Sent {
            at: f64::from(number / 1_500),
            source: (number % 7) as u8,
            kind: ["a", "c", "b"][number as usize % 3],
            value: (number % 4) as u8,
            delay: 0.0,
            drains,
        };
        tell(STABLE, (0..4_500).map(sent).collect()).published()
    };
    let whole = burst(false);
    assert!(whole.len() > 1_000);
    assert_eq!(whole, burst(true));
}
