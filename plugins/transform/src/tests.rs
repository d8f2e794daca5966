//! Stories of `transform`.

use weir_sdk::Verdict::{Drop, Pass};
use weir_sdk::testing::{Rig, event, json};
use weir_sdk::{Value, Verdict};

use crate::Transform;

#[test]
fn an_event_is_dropped_unless_keep_is_true_even_if_it_is_late() {
    let mut filter =
        Rig::new(json!({ "keep": "volts > 2.4" })).keyed_filter::<Transform>().unwrap();
    let verdicts = [(9, json!(3)), (9, json!(2)), (9, json!(null)), (1, json!(2)), (1, json!(3))]
        .map(|(secs, volts)| filter.judge(&event(secs, "t", json!({ "volts": volts }))));
    assert_eq!((verdicts, filter.plugin.keys()), ([Pass, Drop, Drop, Drop, Pass], 0));
}

#[test]
fn every_template_reads_the_old_event_and_a_lone_expression_keeps_its_type() {
    let set =
        json!({ "a": "{b}", "b": "{a}", "zone": "{source.wing}-{a}", "both": ["{a}", "{ b }", 3] });
    let rig = Rig::new(json!({ "keep": "a < b", "set": set, "remove": "unit" }));
    let rig = rig.site(json!({ "devices": { "test": { "wing": "east" } } }));
    let verdict =
        rig.keyed_filter::<Transform>().unwrap().judge(&event(0, "t", json!({ "a": 1, "b": 2 })));
    let set = [
        ("a", 2.into()),
        ("b", 1.into()),
        ("zone", "east-1".into()),
        ("both", Value::from_iter([1, 2, 3])),
    ];
    assert_eq!(verdict, Verdict::rewrite(&set.into_iter().collect(), vec!["unit".to_owned()]));
}

#[test]
fn a_change_that_could_not_be_made_is_refused_with_the_reason() {
    for (settings, key, reason) in [
        (json!({}), "", "does nothing"),
        (json!({ "set": { "time": "{time + 1h}" } }), "set.time", "clock_offset"),
        (json!({ "set": { "causes": [] } }), "set.causes", "cannot change"),
        (json!({ "set": { "source": "" } }), "set.source", "empty"),
        (json!({ "set": { "type": "alert.{kind}" } }), "set.type", "gateway's own"),
        (json!({ "set": { "value": "{value +}" } }), "set.value", "expected"),
        (json!({ "keep": "value > 8 and value < 2" }), "keep", "never both true"),
        (json!({ "keep": "context('night')" }), "keep", "context"),
        (json!({ "remove": ["unit", "type"] }), "remove", "every event needs it"),
        (json!({ "remove": "time" }), "remove", "every event needs it"),
        (json!({ "set": { "a": 1 }, "remove": "a" }), "remove", "would be lost"),
    ] {
        let error = Rig::new(settings).filter_refusal::<Transform>();
        assert!(error.key == key && error.message.contains(reason), "{error:?}");
    }
}

#[test]
fn a_plain_false_is_accepted_as_the_way_to_drop_everything() {
    assert!(Rig::new(json!({ "keep": "false" })).keyed_filter::<Transform>().is_ok());
}
