//! A twin that judges every key at every change of context, second by second.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use weir_sdk::testing::{Rig, at, event, json};
use weir_sdk::{Key, ReportKind, Time, Value};

use crate::State;

const WHEN: &str =
    "door.on and (context('armed', door.wing) or context('away') and during('00:00:20-00:00:40'))";

/// What happens in one second.
#[derive(Clone, Copy, Debug)]
enum Step {
    Door { zone: usize, wing: usize, on: bool },
    Armed { wing: usize, on: bool },
    Away(bool),
}

fn step() -> impl Strategy<Value = Step> {
    prop_oneof![
        (0..3usize, 0..2usize, prop::bool::weighted(0.8)).prop_map(|(zone, wing, on)| Step::Door {
            zone,
            wing,
            on
        }),
        (0..2usize, any::<bool>()).prop_map(|(wing, on)| Step::Armed { wing, on }),
        any::<bool>().prop_map(Step::Away),
    ]
}

type Told = Vec<(Time, Key, ReportKind)>;

fn naive(steps: &[(Step, u8)], wait: u32) -> Told {
    let (mut doors, mut armed, mut away) = ([None; 3], [false; 2], false);
    let (mut since, mut told) = ([None; 3], Told::new());
    for (now, (step, _)) in (0u32..).zip(steps) {
        let mut judged = 0..3;
        match *step {
            Step::Door { zone, wing, on } => {
                (doors[zone], judged) = (on.then_some(wing), zone..zone + 1)
            }
            Step::Armed { wing, on } => armed[wing] = on,
            Step::Away(on) => away = on,
        }
        let mut tell =
            |zone: usize, kind| told.push((at(now), Key::new(&zone.to_string().into()), kind));
        for zone in judged {
            if doors[zone].is_some_and(|wing| armed[wing] || away && (20..40).contains(&now)) {
                since[zone].get_or_insert(now);
            } else if since[zone].take().is_some_and(|since| since + wait < now) {
                tell(zone, ReportKind::End);
            }
        }
        (0..3)
            .filter(|zone| since[*zone].is_some_and(|since| since + wait == now))
            .for_each(|zone| tell(zone, ReportKind::Begin));
    }
    told
}

/// After a step marked 1 the batch is cut, and after one marked 2 the rule restarts too.
fn real(steps: &[(Step, u8)], wait: u32) -> Told {
    let latest = json!({ "door": "contact" });
    let settings =
        json!({ "latest": latest, "by": "zone", "when": WHEN, "for": format!("{wait}s") });
    let (mut rule, mut reports) = (Rig::new(settings).keyed::<State>().unwrap(), Vec::new());
    for (now, (step, mark)) in (0u32..).zip(steps) {
        match *step {
            Step::Door { zone, wing, on } => {
                rule.send(event(now, "contact", json!({ "zone": zone, "wing": wing, "on": on })))
            }
            Step::Armed { wing, on } => rule.set_context(at(now), "armed", wing, on),
            Step::Away(on) => rule.set_context(at(now), "away", Value::Null, on),
        }
        if *mark > 0 || now as usize + 1 == steps.len() {
            reports.extend(rule.advance_to(at(now)));
        }
        if *mark > 1 {
            rule.restart();
        }
    }
    reports.into_iter().map(|report| (report.time, report.key, report.kind)).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(4), ..ProptestConfig::default() })]

    #[test]
    fn it_agrees_with_the_twin_however_it_is_cut_and_restarted(
        steps in prop::collection::vec((step(), 0..3u8), 1..60),
        wait in 0..4u32,
    ) {
        let uncut: Vec<_> = steps.iter().map(|(step, _)| (*step, 0)).collect();
        let mut told = real(&steps, wait);
        prop_assert_eq!(&told, &real(&uncut, wait));
        let mut wanted = naive(&steps, wait);
        for told in [&mut told, &mut wanted] {
            told.sort_by_key(|(time, key, _)| (*time, key.clone()));
        }
        prop_assert_eq!(told, wanted);
    }
}
