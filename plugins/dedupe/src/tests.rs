//! Stories of `dedupe`, and a naive twin.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use weir_sdk::KeyedJudge;
use weir_sdk::Verdict::{Drop, Pass};
use weir_sdk::testing::{Rig, Sieve, event, json};

use crate::Dedupe;

fn filter() -> Sieve<KeyedJudge<Dedupe>> {
    Rig::new(json!({ "within": "5s" })).keyed_filter().unwrap()
}

#[test]
fn a_repeat_is_dropped_though_another_event_came_between() {
    let mut filter = filter();
    let reads = [(0, "ward"), (1, "hall"), (4, "ward"), (2, "ward"), (5, "ward"), (5, "hall")];
    let verdicts =
        reads.map(|(secs, zone)| filter.judge(&event(secs, "read", json!({ "zone": zone }))));
    let late = Pass;
    assert_eq!(verdicts, [Pass, Pass, Drop, late, Pass, Drop]);
}

#[test]
fn data_is_compared_by_value_and_source_and_id_are_not_compared() {
    let mut filter = filter();
    let verdicts = [
        json!({ "subject": "p", "source": "r1", "id": "1", "a": 1, "b": { "x": 1, "y": 2 } }),
        json!({ "subject": "p", "source": "r2", "id": "2", "b": { "y": 2, "x": 1 }, "a": 1.0 }),
        json!({ "subject": "p", "a": "1", "b": { "x": 1, "y": 2 } }),
    ]
    .map(|fields| filter.judge(&event(0, "read", fields)));
    assert_eq!(verdicts, [Pass, Drop, Pass]);
}

#[test]
fn an_event_without_a_key_passes() {
    let rig = Rig::new(json!({ "within": "5s", "by": "zone" }));
    let mut filter = rig.keyed_filter::<Dedupe>().unwrap();
    assert_eq!([0, 1].map(|secs| filter.judge(&event(secs, "read", json!({})))), [Pass, Pass]);
}

#[test]
fn past_its_limit_it_forgets_the_oldest_and_lets_its_repeat_through() {
    let rig = Rig::new(json!({ "within": "5s", "limits": { "keys": 2 } }));
    let mut filter = rig.keyed_filter::<Dedupe>().unwrap();
    let verdicts =
        [1, 2, 3, 3, 1].map(|value| filter.judge(&event(0, "t", json!({ "value": value }))));
    assert_eq!((verdicts, filter.evicted), ([Pass, Pass, Pass, Drop, Pass], 2));
}

#[test]
fn an_empty_span_is_refused() {
    assert_eq!(Rig::new(json!({ "within": "0s" })).filter_refusal::<Dedupe>().key, "within");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(2), ..ProptestConfig::default() })]

    #[test]
    fn across_restarts_it_holds_exactly_what_passed_within_the_span(
        steps in prop::collection::vec((0..3, (0..2u8, 0..3u8), any::<bool>()), 0..40),
    ) {
        let (mut filter, mut recent, mut now) = (filter(), Vec::new(), 0);
        for (wait, content @ (source, value), restart) in steps {
            now += wait;
            recent.retain(|(time, _)| now - time < 5);
            let new = recent.iter().all(|(_, known)| *known != content);
            recent.extend(new.then_some((now, content)));
            let verdict = filter.judge(&event(now, "t", json!({ "source": source, "value": value })));
            prop_assert_eq!((verdict == Pass, filter.plugin.keys()), (new, recent.len()));
            if restart {
                filter.restart();
            }
        }
    }
}
