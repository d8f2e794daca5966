//! The plugin against its twin, with batches cut and the rule restarted at random.

use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::RngSeed;
use weir_sdk::expr::Event;
use weir_sdk::testing::{Report, Rig, at, event, json};
use weir_sdk::{Fields, Value};

use super::twin::{Output, Over, Rule, Shape, Twin};
use super::{Story, secs};

/// Less than the time for which a rule under test waits for late events.
const UNTIL: i32 = 55;

const KEYS: [&str; 2] = ["a", "b"];

const AGGREGATES: [&str; 21] = [
    "count()",
    "count(v)",
    "count_distinct(v)",
    "count_distinct(p)",
    "sum(v / 10)",
    "avg(v)",
    "min(v)",
    "max(v)",
    "stddev(v / 7)",
    "percentile(v, 35)",
    "first(v)",
    "last(v)",
    "slope(v / 3)",
    "any(v > 7)",
    "all(v != 0)",
    "collect(v)",
    "travelled()",
    "speed()",
    "heading()",
    "moving('north')",
    "moving('home')",
];

const HAVING: [&str; 7] = [
    "count() % 3 == 1",
    "sum(v) > 6",
    "v >= avg(v) + 0.01",
    "max(v) - min(v) < 5",
    "count_distinct(v) > 2",
    "percentile(v, 50) > 1",
    "moving('north') or moving('home')",
];

/// An event, and the second after which it arrives if it is late.
type Arrival = (Event, Option<i32>);

fn rules() -> impl Strategy<Value = Rule> {
    let shape = prop_oneof![
        2 => Just(Shape::Sliding),
        2 => (1..9).prop_map(Shape::Every),
        1 => (0..5).prop_map(Shape::Gap),
    ];
    let over = prop_oneof![
        3 => (1..25).prop_map(Over::Secs),
        1 => (1..15_usize).prop_map(Over::Events),
        1 => Just(Over::Unset),
    ];
    let having = proptest::option::weighted(0.7, select(&HAVING));
    (shape, over, proptest::bool::weighted(0.4), having, subsequence(&AGGREGATES, 0..5)).prop_map(
        |(shape, over, per, having, aggregates)| {
            let over = if matches!(shape, Shape::Gap(_)) { Over::Unset } else { over };
            Rule { shape, over, per, having, aggregates }
        },
    )
}

fn arrivals() -> impl Strategy<Value = Vec<Arrival>> {
    let some = |range: std::ops::Range<i32>| proptest::option::weighted(0.9, range);
    let who = (0..40, 0..5, 0..25, select(&["x", "y", "z"]));
    let one = (who, some(-5..10), some(0..9), some(0..3), proptest::option::weighted(0.25, 0..15));
    proptest::collection::vec(one, 0..60).prop_map(|drawn| {
        let arrival = |(id, ((secs, key, kind, source), v, p, x, delay)): (
            _,
            (_, _, _, Option<i32>, Option<i32>),
        )| {
            let (secs, key, kind): (i32, i32, i32) = (secs, key, kind);
            let position = x.map(|x| json!({ "x": x, "y": secs - 20 }));
            let k = KEYS[usize::from(key == 0)];
            let fields =
                json!({ "id": id, "source": source, "k": k, "v": v, "p": p, "position": position });
            (
                event(secs, if kind == 0 { "reset" } else { "t" }, fields),
                delay.map(|delay| secs + delay),
            )
        };
        drawn.into_iter().enumerate().map(arrival).collect()
    })
}

fn start(rule: &Rule, accepts_late: bool) -> Story {
    let mut settings = json!({ "by": "k", "reset": "reset" });
    let mut set = |key: &str, value: Option<super::Json>| value.map(|value| settings[key] = value);
    let span = |secs: i32| Some(format!("{secs}s").into());
    match rule.shape {
        Shape::Sliding => None,
        Shape::Every(every) => set("every", span(every)),
        Shape::Gap(gap) => set("gap", span(gap)),
    };
    match rule.over {
        Over::Secs(over) => set("over", span(over)),
        Over::Events(most) => set("over", Some(most.into())),
        Over::Unset => None,
    };
    set("per", rule.per.then(|| "p".into()));
    set("having", rule.having.map(Into::into));
    set("late", accepts_late.then(|| "accept".into()));
    let site = json!({ "zones": { "home": { "position": { "x": 0, "y": 0 }, "radius": 0 } } });
    Story::of(Rig::new(settings).site(site).aggregates(&rule.aggregates))
}

fn arriving(arrivals: &[Arrival], after: Option<i32>) -> impl Iterator<Item = &Event> {
    arrivals.iter().filter(move |(_, late)| *late == after).map(|(event, _)| event)
}

/// A bit of `cuts` ends a batch at that second, and one of `restarts` restarts the rule there.
fn run(Story(mut rule): Story, arrivals: &[Arrival], cuts: u64, restarts: u64) -> Vec<Report> {
    arriving(arrivals, None).for_each(|event| rule.send(event.clone()));
    let mut reports = Vec::new();
    for now in 0..=UNTIL {
        if cuts >> now & 1 == 1 || arriving(arrivals, Some(now)).next().is_some() {
            reports.extend(rule.advance_to(at(now)));
        }
        if restarts >> now & 1 == 1 {
            rule.restart();
        }
        arriving(arrivals, Some(now)).for_each(|event| rule.send(event.clone()));
    }
    reports.extend(rule.advance_to(at(UNTIL)));
    reports
}

fn run_twin(rule: &Rule, key: &str, arrivals: &[Arrival], accepts_late: bool) -> Vec<Output> {
    let mut twin = Twin::new(rule, key.to_owned());
    let of_key = |after| arriving(arrivals, after).filter(|event| event.data("k") == key.into());
    let mut on_time: Vec<_> = of_key(None).collect();
    on_time.sort_by_key(|event| &event.source);
    for now in 0..=UNTIL {
        on_time.iter().filter(|e| e.time == at(now)).for_each(|event| twin.event(event, now - 1));
        twin.deadline(now);
        of_key(Some(now)).filter(|_| accepts_late).for_each(|event| twin.event(event, now));
    }
    twin.outputs
}

fn output(report: &Report) -> Output {
    let causes = report.causes.iter().map(|cause| cause.id.to_string()).collect();
    Output {
        what: (report.key.to_string(), report.kind, secs(report.time) as i32, causes),
        values: report.values.iter().map(|(_, value)| value.clone()).collect(),
    }
}

fn agree(one: &Output, other: &Output) -> bool {
    let close = |(one, other): (&Value, &Value)| {
        one == other || one.as_f64().zip(other.as_f64()).is_some_and(|(a, b)| (a - b).abs() < 1e-9)
    };
    one.what == other.what
        && one.values.len() == other.values.len()
        && one.values.iter().zip(&other.values).all(close)
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(11),
        failure_persistence: None,
        cases: std::env::var("PROPTEST_CASES").map_or(300, |cases| cases.parse().unwrap()),
        ..ProptestConfig::default()
    })]

    #[test]
    fn the_plugin_reports_what_its_twin_does_to_the_same_bit_however_it_is_cut_and_restarted(
        rule in rules(),
        arrivals in arrivals(),
        accepts_late: bool,
        cuts: u64,
        restarts: u64,
    ) {
        let reports = run(start(&rule, accepts_late), &arrivals, cuts, restarts);
        prop_assert_eq!(&reports, &run(start(&rule, accepts_late), &arrivals, 0, 0));
        for key in KEYS {
            let made: Vec<_> = reports.iter().map(output).filter(|made| made.what.0 == key).collect();
            let wanted = run_twin(&rule, key, &arrivals, accepts_late);
            let same = made.len() == wanted.len() && made.iter().zip(&wanted).all(|(a, b)| agree(a, b));
            prop_assert!(same, "made {made:?}\nwanted {wanted:?}");
        }
    }
}
