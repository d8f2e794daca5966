//! The plugin against the brute-force matcher, with batches cut and the rule restarted at random.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use weir_sdk::expr;
use weir_sdk::testing::{Report, at};
use weir_sdk::{ReportKind, Time};

use super::cases::{self, Event, Pick, Rule, Step};
use super::oracle::{Oracle, Output};
use crate::Pattern;

const UNTIL: i32 = 45;

fn output(report: Report) -> Output {
    let id = |event: &expr::Event| event.id.parse().unwrap();
    Output {
        kind: match report.kind {
            ReportKind::Moment => "Moment",
            ReportKind::Begin => "Begin",
            ReportKind::End => "End",
        },
        time: (report.time - Time::EPOCH).secs() as i32,
        causes: report.causes.iter().map(id).collect(),
        names: report.events.iter().map(|(name, event)| (name.clone(), id(event))).collect(),
        uncertain: report.uncertain,
    }
}

/// A bit of `cuts` ends a batch at that second, and one of `restarts` restarts the rule there.
fn run(rule: &Rule, events: &[Event], cuts: u64, restarts: u64) -> Vec<Output> {
    let mut running = rule.rig().keyed::<Pattern>().unwrap();
    let arriving =
        |late_at| events.iter().enumerate().filter(move |(_, event)| event.late_at == late_at);
    arriving(None).for_each(|(id, event)| running.send(event.with_id(id)));
    let mut reports = Vec::new();
    for now in 0..=UNTIL {
        if cuts >> now & 1 == 1 || arriving(Some(now)).next().is_some() {
            reports.extend(running.advance_to(at(now)));
        }
        if restarts >> now & 1 == 1 {
            running.restart();
        }
        arriving(Some(now)).for_each(|(id, event)| running.send(event.with_id(id)));
    }
    reports.extend(running.advance_to(at(1_000)));
    if rule.atoms.iter().all(|atom| atom.pick == Pick::Each) {
        assert_eq!(
            (running.plugin.size(), running.deadline),
            ((0, 0), None),
            "nothing is kept for ever"
        );
    }
    reports.into_iter().map(output).collect()
}

/// The plugin refuses the rest, and brute force cannot manage long matches.
fn is_fair(rule: &Rule) -> bool {
    let adjacent =
        rule.steps.windows(2).any(|pair| matches!(pair, [Step::Every(_), Step::Every(_)]));
    !adjacent && rule.atoms.iter().map(|atom| atom.count).sum::<usize>() <= 8
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        cases: std::env::var("PROPTEST_CASES").map_or(1_500, |cases| cases.parse().unwrap()),
        max_local_rejects: u32::MAX,
        ..ProptestConfig::default()
    })]

    #[test]
    fn the_plugin_reports_what_brute_force_does(
        rule in cases::rules().prop_filter("unfair", is_fair),
        events in cases::events(),
        cuts: u64,
        restarts: u64,
    ) {
        prop_assert_eq!(run(&rule, &events, cuts, restarts), Oracle::run(&rule, &events, UNTIL), "{}", rule.text());
    }
}
