//! Neither the order of arrival, nor the size of batches, nor how often the clock is read ever
//! changes the outputs.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;
use weir::model::{Duration, Event, Notice, Output, Record};

use crate::story::{Story, time};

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

const MODES: [&str; 4] = [
    "mode = 'fixed'",
    "mode = 'best_effort'",
    "mode = 'adaptive'\nconfidence = 0.8\nmax_window = '3s'",
    "mode = 'guaranteed'\nwait_for = [0, 1]\nmax_window = '3s'",
];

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

/// The same, but two sources keep a steady pace until they fall silent.
fn paced_events() -> impl Strategy<Value = Vec<Sent>> {
    (events(14), prop::collection::vec(0.0..1.2_f64, 10..40)).prop_map(|(mut events, delays)| {
        let beats = delays.into_iter().zip(0_u8..).map(|(delay, beat)| Sent {
            at: f64::from(beat) / 2.0,
            source: 3 + beat % 2,
            kind: "a",
            value: 1,
            delay,
            drains: false,
        });
        events.extend(beats);
        events
    })
}

fn tell(config: &str, events: Vec<Sent>) -> Story {
    tell_with(config, events, |_, _| {})
}

/// Calls `before` with the time of each arrival, and of the end.
fn tell_with(
    config: &str,
    mut events: Vec<Sent>,
    mut before: impl FnMut(&mut Story, f64),
) -> Story {
    let mut story = Story::new(config);
    events.sort_by(|left, right| (left.at + left.delay).total_cmp(&(right.at + right.delay)));
    for Sent { at, source, kind, value, delay, drains } in events {
        before(&mut story, at + delay);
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
    before(&mut story, 1_000.0);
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
    fn the_size_of_batches_makes_no_difference_even_to_late_and_immediate_outputs(events in events(14), mode in prop::sample::select(&MODES)) {
        let config = format!("[stability]\n{mode}{STABLE}{IMMEDIATE}");
        let cut = |drains: fn(&Sent) -> bool| -> Vec<Output> {
            tell(&config, events.iter().map(|sent| Sent { drains: drains(sent), ..*sent }).collect()).outputs().to_vec()
        };
        let singly = cut(|_| true);
        prop_assert!(!singly.iter().any(|output| matches!(output, Output::Notice(Notice::Fault { .. } | Notice::Limit { .. }))), "a rule was in trouble");
        prop_assert_eq!(&cut(|_| false), &singly);
        prop_assert_eq!(&cut(|sent| sent.drains), &singly);
    }

    #[test]
    fn reading_the_clock_more_often_makes_no_difference(events in paced_events(), mode in prop::sample::select(&MODES), step in 0.05..0.6_f64) {
        let config = format!("[stability]\n{mode}{STABLE}{IMMEDIATE}");
        let mut now = 0.0;
        let mut often = tell_with(&config, events.clone(), |story, arrival| {
            while now < arrival.min(40.0) {
                let before = story.pipeline.watermark();
                story.tick(time(now)).outputs();
                assert!((before..=time(now)).contains(&story.pipeline.watermark()));
                now += step;
            }
        });
        let mut seldom = tell(&config, events);
        prop_assert_eq!(often.outputs(), seldom.outputs());
        let [often, seldom] = [often, seldom].map(|story| story.pipeline.mean_wait());
        prop_assert!((often - seldom).abs() < 1e-9);
    }

    #[test]
    fn the_next_deadline_and_the_mean_wait_are_exact(events in paced_events(), mode in prop::sample::select(&MODES), ahead in 0.0..0.5_f64) {
        let config = format!("[stability]\n{mode}\n[rules.seen]\nmatch = '*'\nlate = 'ignore'\nemit = 'seen'");
        let events = events.iter().map(|sent| Sent { at: sent.at + 1.0, delay: sent.delay - ahead, ..*sent }).collect();
        let mut waits = Vec::new();
        let mut newly_released = |story: &mut Story| {
            let (published, now) = (story.published(), story.pipeline.clock().unwrap());
            let before = waits.len();
            waits.extend(published[before..].iter().map(|event| (now - event.time).secs()));
            waits.len() - before
        };
        let story = tell_with(&config, events, |story, arrival| {
            newly_released(story);
            while let Some(wake) = story.pipeline.next_deadline().filter(|wake| *wake <= time(arrival)) {
                assert_eq!(newly_released(story.record(&Record::Clock(wake - Duration::TICK))), 0);
                assert_ne!(newly_released(story.record(&Record::Clock(wake))), 0);
            }
            assert_eq!(newly_released(story.clock(arrival)), 0);
        });
        let counts = story.pipeline.counts();
        prop_assert_eq!(waits.len() as u64, counts.events - counts.late);
        let mean = waits.iter().sum::<f64>() / waits.len() as f64;
        prop_assert!((story.pipeline.mean_wait() - mean).abs() < 2e-6);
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
