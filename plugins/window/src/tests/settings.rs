//! Rules that are refused.

use weir_sdk::testing::{Rig, json};
use weir_sdk::wit::StartError;

use crate::Window;

#[test]
fn a_rule_that_has_no_bound_or_can_never_report_is_refused_at_its_setting() {
    for (settings, key, words) in [
        (json!({}), "", "without end"),
        (json!({ "every": "1m" }), "", "`over`"),
        (json!({ "over": 0 }), "over", "from 1 up"),
        (json!({ "over": 2.5 }), "over", "whole number"),
        (json!({ "over": "0s" }), "over", "longer than 0s"),
        (json!({ "over": 200_001 }), "over", "limits.events"),
        (json!({ "over": "1m", "every": "0s" }), "every", "longer than 0s"),
        (json!({ "over": 3, "gap": "1s" }), "gap", "cannot go with"),
        (json!({ "every": "1m", "gap": "1s" }), "gap", "cannot go with"),
        (json!({ "per": "count()" }), "per", "aggregate"),
        (json!({ "reset": "refill(" }), "reset", "expected"),
        (
            json!({ "over": 3, "having": "v > 1 and count() > 3" }),
            "having",
            "`count() > 3` is never",
        ),
        (json!({ "over": "1m", "having": "count() == 0" }), "having", "never true"),
        (json!({ "over": 3, "having": "avg(value)" }), "having", "never true"),
        (json!({ "over": 3, "having": "percentile(v, 101) > 1" }), "having", "0 to 100"),
        (json!({ "over": 3, "having": "moving(goal)" }), "having", "degrees"),
        (json!({ "over": 3, "having": "moving('nort')" }), "having", r#"did you mean "north""#),
        (json!({ "over": 3, "having": "moving('hall')" }), "having", "no shape"),
    ] {
        let rig = Rig::new(settings.clone()).site(json!({ "zones": { "hall": {} } }));
        let Err(StartError::Setting(error)) = rig.keyed::<Window>() else { panic!("{settings}") };
        assert!(error.key == key && error.message.contains(words), "{settings}: {error:?}");
    }
}

#[test]
fn a_condition_on_the_count_that_may_come_true_is_taken() {
    for having in
        ["count() == 2", "count() > 9 or during('Mon')", "count() > 9 or v", "count(v) == 0"]
    {
        assert!(
            Rig::new(json!({ "over": 3, "having": having })).keyed::<Window>().is_ok(),
            "{having}"
        );
    }
}
