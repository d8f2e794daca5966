//! Stories of `deadband`, and a naive twin.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use weir_sdk::Verdict::{Drop, Pass};
use weir_sdk::testing::{Rig, event, json};

use crate::Deadband;

#[test]
fn a_step_of_exactly_delta_passes_whatever_binary_makes_of_it() {
    let mut filter = Rig::new(json!({ "delta": 0.2 })).keyed_filter::<Deadband>().unwrap();
    let verdicts = [20.1, 20.2, 20.3, 20.499, 20.1]
        .map(|value| filter.judge(&event(0, "t", json!({ "value": value }))));
    assert_eq!(verdicts, [Pass, Drop, Pass, Drop, Pass]);
}

#[test]
fn what_is_no_number_passes_and_changes_nothing() {
    let mut filter = Rig::new(json!({ "delta": 1 })).keyed_filter::<Deadband>().unwrap();
    let verdicts =
        [json!(20), json!("fault"), json!(null), json!(null), json!("20.5"), json!("21")]
            .map(|value| filter.judge(&event(0, "t", json!({ "value": value }))));
    assert_eq!(verdicts, [Pass, Pass, Pass, Pass, Drop, Pass]);
}

#[test]
fn a_field_is_a_key_of_the_data_or_a_path() {
    for (field, fields) in [
        ("pm2.5", json!({ "pm2.5": 1 })),
        ("air.co2", json!({ "air": { "co2": 1 } })),
        ("data.type", json!({ "type": 1 })),
        ("position.x", json!({ "position": { "x": 1, "y": 0 } })),
    ] {
        let rig = Rig::new(json!({ "delta": 1, "field": field }));
        let mut filter = rig.keyed_filter::<Deadband>().unwrap();
        assert_eq!(
            [0, 1].map(|secs| filter.judge(&event(secs, "t", fields.clone()))),
            [Pass, Drop],
            "{field}"
        );
    }
}

#[test]
fn max_gap_lets_a_sign_of_life_through_and_bounds_what_is_kept() {
    let rig = Rig::new(json!({ "delta": 1, "max_gap": "60s" }));
    let mut filter = rig.keyed_filter::<Deadband>().unwrap();
    filter.judge(&event(0, "t", json!({ "source": "gone", "value": 20 })));
    let verdicts =
        [0, 59, 30, 60, 61].map(|secs| filter.judge(&event(secs, "t", json!({ "value": 20 }))));
    let late = Pass;
    assert_eq!((verdicts, filter.plugin.keys()), ([Pass, Drop, late, Pass, Drop], 1));
}

#[test]
fn settings_under_which_it_could_drop_nothing_are_refused() {
    for (settings, key) in [
        (json!({ "delta": 0 }), "delta"),
        (json!({ "delta": 1, "max_gap": "0s" }), "max_gap"),
        (json!({ "delta": 1, "field": "zone" }), "field"),
    ] {
        assert_eq!(Rig::new(settings).filter_refusal::<Deadband>().key, key);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(3), ..ProptestConfig::default() })]

    #[test]
    fn across_restarts_it_agrees_with_a_twin_that_counts_in_tenths(
        steps in prop::collection::vec((0..8, 0..2usize, 195..206i32, any::<bool>()), 0..40),
    ) {
        let rig = Rig::new(json!({ "delta": 0.3, "max_gap": "20s" }));
        let (mut filter, mut passed, mut now) = (rig.keyed_filter::<Deadband>().unwrap(), [None; 2], 0);
        for (wait, source, tenths, restart) in steps {
            now += wait;
            if restart {
                filter.restart();
            }
            let due = passed[source].is_none_or(|(time, last)| now - time >= 20 || tenths.abs_diff(last) >= 3);
            passed[source] = if due { Some((now, tenths)) } else { passed[source] };
            let reading = event(now, "t", json!({ "source": source, "value": f64::from(tenths) / 10.0 }));
            prop_assert_eq!(filter.judge(&reading) == Pass, due);
        }
    }
}
