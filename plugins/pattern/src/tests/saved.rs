//! Saved state that decodes, but is not what the rule could have saved.

use weir_sdk::Pattern as _;
use weir_sdk::testing::{Rig, at};

use super::{Running, rig, send, told};

fn saved(rig: Rig, script: &str) -> Vec<u8> {
    let mut rule: Running = rig.keyed().unwrap();
    send(&mut rule, script);
    rule.advance_to(at(5));
    rule.plugin.save(0).bytes
}

fn restored(mut rig: Rig, saved: Vec<u8>) -> Option<Running> {
    rig.setup.saved = Some(vec![saved]);
    rig.keyed().ok()
}

#[test]
fn a_run_of_an_atom_that_is_not_there_comes_to_nothing() {
    let saved = saved(rig!("match": "b -> a(value > 1) for 9s", "within": "1m"), "a@1=2");
    let mut rule = restored(rig!("match": "a(value > 1) for 9s"), saved).unwrap();
    assert_eq!(rule.waiting(), [""; 0]);
    assert_eq!(told(rule.advance_to(at(99))), [""; 0]);
}

#[test]
fn a_wrong_count_of_reported_runs_is_not_read() {
    let rig = rig!("match": "first a(value > 1)", "late": "ignore");
    let mut saved = saved(rig.clone(), "a@1=2");
    assert!(restored(rig.clone(), saved.clone()).is_some());
    let [.., reported @ 1, _over_since, _consumed] = &mut saved[..] else { panic!("{saved:?}") };
    *reported = 0;
    assert!(restored(rig, saved).is_none());
}
