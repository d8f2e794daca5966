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
    let waits = |atom: usize| matches!(rule.atoms[atom].pick, Pick::For(_));
    let counted = rule.steps.iter().any(|step| matches!(step, Step::Every(atom) if waits(*atom)));
    !adjacent && !counted && rule.atoms.iter().map(|atom| atom.count).sum::<usize>() <= 8
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        cases: std::env::var("PROPTEST_CASES").map_or(600, |cases| cases.parse().unwrap()),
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
        let mut both = [run(&rule, &events, cuts, restarts), Oracle::run(&rule, &events, UNTIL)];
        // A late event finds its place by source only among those of its time that its key waits
        // with. Against other keys' deadlines, and the earlier events of a run, it goes by arrival.
        if rule.late == "accept" && events.iter().any(|event| event.late_at.is_some()) {
            for outputs in &mut both {
                outputs.sort_by_key(|output| events[output.causes[0]].key);
                if rule.atoms.iter().any(|atom| matches!(atom.pick, Pick::Last | Pick::For(_))) {
                    outputs.iter_mut().for_each(|output| output.causes.sort_by_key(|id| (events[*id].time, *id)));
                }
            }
        }
        prop_assert_eq!(&both[0], &both[1], "{}", rule.text());
    }
}
