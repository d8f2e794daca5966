//! The plugin against a twin that looks at every pair after every event and in every second.

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use weir_sdk::expr::Position;
use weir_sdk::testing::at;

use super::*;

const UNTIL: i32 = 40;

type Pair = [String; 2];

struct Twin {
    distance: f64,
    lasting: i32,
    stale: i32,
    /// Each subject's position, with its time, oldest first.
    latest: Vec<(String, Position, i32)>,
    /// The pairs within reach, since when, and whether they were reported; oldest first.
    within: Vec<(Pair, i32, bool)>,
    lines: Vec<String>,
}

impl Twin {
    fn run(mut self, events: &[Event]) -> Vec<String> {
        for now in 0..=UNTIL {
            for event in events.iter().filter(|event| event.time == at(now)) {
                let subject = event.subject.as_ref().unwrap().to_string();
                self.latest.retain(|(name, ..)| *name != subject);
                self.latest.push((subject, event.position.unwrap(), now));
                self.compare_all(now);
            }
            while self.latest.first().is_some_and(|(.., time)| time + self.stale == now) {
                self.latest.remove(0);
                self.compare_all(now);
            }
            for ([one, other], since, reported) in &mut self.within {
                if !*reported && *since + self.lasting == now {
                    *reported = true;
                    self.lines.push(format!("{now} near {one} {other}"));
                }
            }
        }
        self.lines
    }

    fn compare_all(&mut self, now: i32) {
        let mut near: BTreeMap<Pair, bool> =
            self.within.iter().map(|(pair, ..)| (pair.clone(), false)).collect();
        for (one, here, _) in &self.latest {
            for (other, there, _) in self.latest.iter().filter(|(other, ..)| one < other) {
                let within =
                    here.distance(there).is_some_and(|metres| metres <= self.distance + 1e-9);
                near.insert([one.clone(), other.clone()], within);
            }
        }
        for (pair, near) in near {
            let known = self.within.iter().position(|(known, ..)| *known == pair);
            let reported = match (known, near) {
                (Some(index), false) => self.within.remove(index).2.then_some("apart"),
                (None, true) => {
                    self.within.push((pair.clone(), now, self.lasting == 0));
                    (self.lasting == 0).then_some("near")
                }
                _ => None,
            };
            self.lines.extend(reported.map(|kind| format!("{now} {kind} {}", pair.join(" "))));
        }
    }
}

/// Positions a few metres apart: on a plan, across the date line, around the pole or in a town.
fn walk() -> impl Strategy<Value = Vec<Event>> {
    let step = (0..30, 0..8, -4..4, -4..4, prop::option::weighted(0.3, 0..4));
    (0..4, prop::collection::vec(step, 0..80)).prop_map(|(scene, steps)| {
        let event = |(secs, subject, x, y, z): (i32, i32, i32, i32, Option<i32>)| {
            let (east, north) = (f64::from(x) * 1e-5, f64::from(y) * 1e-5);
            let position = match scene {
                0 => json!({ "x": x, "y": y, "z": z }),
                1 => json!({ "lat": north, "lon": 180f64.copysign(-east) + east, "z": z }),
                2 => json!({ "lat": 90.0 - north.abs(), "lon": x * 45, "z": z }),
                _ => json!({ "lat": 45.0 + north, "lon": 9.0 + east, "z": z }),
            };
            fix(secs, &format!("s{subject}"), position)
        };
        steps.into_iter().map(event).collect()
    })
}

/// A bit of `cuts` ends a batch at that second, and one of `restarts` restarts the rule there.
fn run(settings: Json, events: &[Event], cuts: u64, restarts: u64) -> Vec<String> {
    let mut rule = started(settings, events.to_vec());
    let mut reports = Vec::new();
    for now in (0..=UNTIL).filter(|now| cuts >> now & 1 == 1 || *now == UNTIL) {
        reports.extend(rule.advance_to(at(now)));
        if restarts >> now & 1 == 1 {
            rule.restart();
        }
    }
    reports.iter().map(line).collect()
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 200,
        rng_seed: RngSeed::Fixed(2),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn the_plugin_reports_what_the_twin_does(
        events in walk(),
        (distance, lasting, stale) in (0..6u8, 0..4, 1..9),
        (cuts, restarts) in any::<(u64, u64)>(),
    ) {
        let settings =
            json!({ "distance": distance, "for": format!("{lasting}s"), "stale": format!("{stale}s") });
        let (latest, within, lines) = Default::default();
        let twin = Twin { distance: f64::from(distance), lasting, stale, latest, within, lines };
        prop_assert_eq!(run(settings, &events, cuts, restarts), twin.run(&events));
    }

    #[test]
    fn at_its_limits_too_neither_batches_nor_restarts_show(
        events in walk(),
        (keys, reports) in (1..12, 1..4),
        (cuts, restarts) in any::<(u64, u64)>(),
    ) {
        let settings = json!({ "distance": 5, "limits": { "keys": keys, "reports": reports } });
        let whole = run(settings.clone(), &events, 0, 0);
        prop_assert_eq!(run(settings, &events, cuts, restarts), whole);
    }
}
