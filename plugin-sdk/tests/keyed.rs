//! What the keyed layer does for a plugin: deadlines, limits, batches and saved state.
#![cfg(test)]

use weir_sdk::expr::Event;
use weir_sdk::testing::{Report, Rig, Rule, at, event, json};
use weir_sdk::wit::{Batch, StartError};
use weir_sdk::*;

/// Reports how many events a key has had, once it has been quiet for 10 s, and then forgets it.
/// A gap starts every wait again.
struct Burst<const VERSION: u32 = 1>;

impl<const V: u32> Keyed for Burst<V> {
    type State = u64;
    type Shared = ();
    const SETTINGS: weir_sdk::SettingKeys = &[];
    const VERSION: u32 = V;

    fn start(_: &Settings) -> Result<Self, SettingError> {
        Ok(Self)
    }

    fn on_event(&self, count: &mut u64, event: &Input, cx: &mut Cx<Self>) {
        *count += 1;
        cx.wake_at(event.time() + Duration::from_secs(10));
    }

    fn on_deadline(&self, count: &mut u64, cx: &mut Cx<Self>) {
        cx.report(ReportKind::Moment).value("count", std::mem::take(count));
    }

    fn on_signal(&self, signal: Signal, keys: &mut Keys<Self>) {
        if let Signal::Gap { .. } = signal {
            keys.each(|_, cx| cx.wake_at(cx.now() + Duration::from_secs(10)));
        }
    }

    fn held(&self, count: &u64) -> usize {
        *count as usize
    }

    fn upgrade(version: u32, _: Part, bytes: &[u8]) -> Option<Vec<u8>> {
        (version == 2).then(|| bytes.to_vec())
    }
}

fn ping(secs: i32, source: &str) -> Event {
    event(secs, "ping", json!({ "source": source }))
}

fn bursts(settings: serde_json::Value, pings: &[(i32, &str)]) -> Rule<KeyedRule<Burst>> {
    let mut rule = Rig::new(settings).keyed().unwrap();
    pings.iter().for_each(|(secs, source)| rule.send(ping(*secs, source)));
    rule
}

fn told(reports: Vec<Report>) -> Vec<String> {
    let tell = |report: &Report| {
        format!(
            "{} {} x{}",
            report.time - Time::EPOCH,
            report.key,
            report.values.get("count").unwrap()
        )
    };
    reports.iter().map(tell).collect()
}

#[test]
fn a_deadline_falls_due_after_the_events_of_its_time_and_leaves_nothing_behind() {
    let mut rule = bursts(json!({}), &[(0, "a"), (10, "a"), (1, "b")]);
    assert_eq!(told(rule.advance_to(at(20))), ["11s b x1", "20s a x2"]);
    assert_eq!((rule.plugin.size(), rule.deadline), ((0, 0), None));
}

#[test]
fn deadlines_of_one_time_go_by_the_events_that_set_them_and_then_by_key() {
    let mut rule = Rig::new(json!({ "by": "n" })).keyed::<Burst>().unwrap();
    for secs in [0, 20] {
        [9, 10, 8].into_iter().for_each(|n| rule.send(event(secs, "ping", json!({ "n": n }))));
    }
    rule.gap(at(21), at(25));
    let keys: Vec<_> =
        rule.advance_to(at(60)).iter().map(|report| report.key.to_string()).collect();
    assert_eq!(keys, ["9", "10", "8", "10", "8", "9"]);
}

#[test]
fn a_deadline_that_a_late_event_puts_in_the_past_falls_due_at_once() {
    let mut rule = bursts(json!({ "late": "accept" }), &[]);
    rule.advance_to(at(50));
    rule.send(ping(5, "a"));
    assert_eq!(rule.deadline, None);
    assert_eq!(told(rule.advance_to(at(50))), ["15s a x1"]);
}

#[test]
fn past_a_limit_the_key_that_has_been_quiet_longest_goes_even_after_a_restart() {
    for limits in [json!({ "keys": 2 }), json!({ "events": 3 })] {
        let mut rule =
            bursts(json!({ "limits": limits }), &[(0, "a"), (1, "b"), (2, "a"), (4, "c")]);
        rule.advance_to(at(3));
        rule.restart();
        assert_eq!(told(rule.advance_to(at(60))), ["12s a x2", "14s c x1"]);
        assert_eq!(rule.evicted, 1);
    }
}

#[test]
fn many_keys_are_saved_in_chunks_and_their_reports_come_in_several_calls() {
    let names: Vec<_> = (0..5_000).map(|n| format!("{n:0>80}")).collect();
    let pings: Vec<_> = (0..).zip(&names).map(|(n, name)| (n * 7 % 10, name.as_str())).collect();
    let (mut straight, mut restarted) = (bursts(json!({}), &pings), bursts(json!({}), &pings));
    restarted.advance_to(at(9));
    assert!(restarted.plugin.save(0).next.is_some());
    restarted.restart();
    let reports = restarted.advance_to(at(60));
    assert!(reports.len() == names.len() && reports.is_sorted_by_key(|report| report.time));

    straight.advance_to(at(9));
    let rest = Batch { inputs: vec![], bytes: vec![], through: at(60).micros(), extras: vec![] };
    let progress = straight.plugin.advance(&rest, &testing::FakeSite::default());
    assert_eq!(progress.stopped_after, Some(0));
    let mut all: Vec<_> = progress.reports.into_iter().map(Report::from).collect();
    all.extend(straight.advance_to(at(60)));
    assert_eq!(all, reports);
}

#[test]
fn saved_state_is_read_only_in_its_own_version_or_one_that_can_be_upgraded() {
    fn keys<const V: u32>(saved: &[u8]) -> Result<usize, StartError> {
        let mut rig = Rig::new(json!({}));
        rig.setup.saved = Some(vec![saved.to_vec()]);
        Ok(rig.keyed::<Burst<V>>()?.plugin.size().0)
    }
    let mut rule = Rig::new(json!({})).keyed::<Burst<2>>().unwrap();
    rule.send(ping(0, "a"));
    rule.advance_to(at(1));
    let saved = rule.plugin.save(0).bytes;

    assert_eq!((keys::<2>(&saved), keys::<3>(&saved)), (Ok(1), Ok(1)));
    assert_eq!(keys::<1>(&saved), Err(StartError::UnreadableState));
    assert_eq!(keys::<2>(&saved[..saved.len() - 1]), Err(StartError::UnreadableState));
    let used_up = [&saved[..2], &postcard::to_stdvec(&u64::MAX).unwrap(), &saved[3..]].concat();
    assert_eq!(keys::<2>(&used_up), Err(StartError::UnreadableState));
}

#[test]
fn a_held_event_is_read_back_only_if_it_is_whole() {
    let packed = expr::pack::event_bytes(&ping(0, "a"));
    let is_read = |bytes: &[u8]| {
        postcard::from_bytes::<Held>(&postcard::to_stdvec(&(at(0), bytes)).unwrap()).is_ok()
    };
    assert!(is_read(&packed) && !is_read(&packed[..packed.len() - 1]));
}

#[test]
fn a_plugin_that_gives_no_aggregates_refuses_templates_that_use_one() {
    let refused = Rig::new(json!({})).aggregates(&["avg(value)"]).keyed::<Burst>();
    assert!(
        matches!(refused, Err(StartError::Setting(error)) if error.message.contains("avg(value)"))
    );
}

/// Drops what comes up to `quiet` after an event that it passed.
struct Quiet(Duration);

impl KeyedFilter for Quiet {
    type State = Option<Time>;
    const SETTINGS: weir_sdk::SettingKeys = &[("quiet", "")];

    fn start(settings: &Settings) -> Result<Self, SettingError> {
        settings.required("quiet").map(Self)
    }

    fn judge(&self, passed: &mut Option<Time>, event: &Input, _: Env) -> Verdict {
        let verdict = if passed.is_some() { Verdict::Drop } else { Verdict::Pass };
        passed.get_or_insert(event.time());
        verdict
    }

    fn expires(&self, passed: &Option<Time>) -> Option<Time> {
        passed.map(|passed| passed + self.0)
    }
}

#[test]
fn a_filter_keeps_a_key_across_a_restart_until_it_expires_or_is_evicted() {
    let mut filter = Rig::new(json!({ "quiet": "10s", "limits": { "keys": 1 } }))
        .keyed_filter::<Quiet>()
        .unwrap();
    let passed = [(0, "a"), (10, "a"), (11, "a"), (12, "b"), (13, "a")].map(|(secs, source)| {
        filter.restart();
        filter.judge(&ping(secs, source)) == Verdict::Pass
    });
    assert_eq!((passed, filter.evicted), ([true, false, true, true, true], 2));
}
