//! A pipeline that is saved and restored goes on as one that never stopped.

#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod forms;
pub mod twins;
mod upgrades;

use std::collections::BTreeSet;

use twins::{SITE, Twins, bytes_of};
use weir::model::{Output, Record};

use crate::story::time;

/// Enough to show what a window releases and when, and quicker to start than the whole site.
const FEW_RULES: &str = "
    rules.seen = { match = '*', emit = 'seen' }
    rules.alone = { match = 'a -> not b for 1s', by = 'source', emit = 'alone' }
";

/// Tells a story of the site with a change in the middle, and calls `stop` before every step.
fn tell(stability: &str, start: Option<f64>, seed: u8, mut stop: impl FnMut(&mut Twins)) -> Twins {
    let site = if stability.contains("fixed") { SITE } else { FEW_RULES };
    let mut twins = Twins::new(format!("stability = {{ {stability} }}\n{site}"), start, seed);
    for step in 0..240 {
        stop(&mut twins);
        if step == 160 {
            let changed = twins.config.replace("c(value > 1)", "c(value < 2)");
            twins.configure(changed.replace("for 1s", "for 2s") + "[zones.0]\nkind = 'ward'");
        } else {
            let record = twins.anything();
            twins.push(record);
        }
    }
    stop(&mut twins);
    twins.push(Record::Clock(time(500.0)));
    twins
}

#[test]
fn a_restart_at_every_step_changes_nothing_in_a_fixed_window() {
    let twins = tell("mode = 'fixed'", Some(0.0), 1, Twins::restart);
    let events = twins.outputs.iter().filter_map(Output::published);
    let seen: BTreeSet<_> =
        events.flat_map(|event| [event.kind.as_str(), event.rule().unwrap()]).collect();
    let wanted = "pair alone high moody urgent calmed crowded heat mean both minute quiet where \
                  near count alert.escalated alert.acked alert.cleared";
    let missing = Vec::from_iter(wanted.split(' ').filter(|name| !seen.contains(name)));
    assert_eq!(missing, [""; 0], "the story does not show these");
    let counts = twins.steady.counts();
    assert!(counts.late > 0 && counts.duplicates > 0, "{counts:?}");
}

#[test]
fn nor_in_best_effort() {
    tell("mode = 'best_effort'", None, 2, Twins::restart);
}

#[test]
fn nor_in_an_adaptive_window() {
    tell("mode = 'adaptive', confidence = 0.8, max_window = '6s'", Some(0.0), 3, Twins::restart);
}

#[test]
fn nor_in_a_guaranteed_window() {
    tell("mode = 'guaranteed', wait_for = [0, 1], max_window = '6s'", None, 4, Twins::restart);
}

#[test]
fn what_is_saved_stays_as_it_was_while_the_pipeline_goes_on() {
    let mut twins = Twins::new(SITE.to_owned(), Some(0.0), 5);
    let go_on = |twins: &mut Twins| {
        for _ in 0..60 {
            let record = twins.anything();
            twins.push(record);
        }
    };
    go_on(&mut twins);
    let saved = twins.stopped.save();
    let at_once = bytes_of(&saved);
    go_on(&mut twins);
    assert!(std::thread::spawn(move || bytes_of(&saved)).join().unwrap() == at_once);
}
