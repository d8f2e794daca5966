//! Stories of `throttle`, and a naive twin.

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use weir_sdk::Verdict::{Drop, Pass};
use weir_sdk::testing::{Rig, event, json};

use crate::Throttle;

fn rig() -> Rig {
    Rig::new(json!({ "every": "10s" }))
}

#[test]
fn the_span_counts_from_the_last_event_that_passed_and_late_events_are_not_judged() {
    let mut filter = rig().keyed_filter::<Throttle>().unwrap();
    let verdicts = [0, 9, 10, 5, 19, 20].map(|secs| filter.judge(&event(secs, "t", json!({}))));
    assert_eq!(verdicts, [Pass, Drop, Pass, Pass, Drop, Pass]);
}

#[test]
fn each_type_and_thing_has_its_own_span_and_is_forgotten_after_it() {
    let mut filter = rig().keyed_filter::<Throttle>().unwrap();
    for (kind, subject) in [("t", "a"), ("t", "b"), ("smoke", "a")] {
        assert_eq!(filter.judge(&event(0, kind, json!({ "subject": subject }))), Pass);
    }
    assert_eq!(filter.plugin.keys(), 3);
    filter.judge(&event(10, "t", json!({ "subject": "c" })));
    assert_eq!((filter.plugin.keys(), filter.evicted), (1, 0));
}

#[test]
fn a_span_that_is_missing_or_empty_is_refused() {
    for settings in [json!({}), json!({ "every": "0s" })] {
        assert!(Rig::new(settings).filter_refusal::<Throttle>().message.contains("`every`"));
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn it_agrees_with_a_twin_that_never_forgets_or_restarts(
        steps in prop::collection::vec((0..6, 0..3u8, any::<bool>()), 0..40),
    ) {
        let (mut filter, mut passed, mut now) = (rig().keyed_filter::<Throttle>().unwrap(), BTreeMap::new(), 0);
        for (wait, source, restart) in steps {
            now += wait;
            let due = passed.get(&source).is_none_or(|last| now - last >= 10);
            passed.extend(due.then_some((source, now)));
            prop_assert_eq!(filter.judge(&event(now, "t", json!({ "source": source }))) == Pass, due);
            if restart {
                filter.restart();
            }
        }
    }
}
