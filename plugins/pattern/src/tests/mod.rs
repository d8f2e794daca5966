//! Tests of the whole plugin, through the SDK's native rig.

mod cases;
mod holding;
mod oracle;
mod property;
mod saved;
mod settings;
mod stories;

use weir_sdk::expr::Event;
use weir_sdk::testing::{Report, Rig, Rule, at, event, json};
use weir_sdk::{KeyedRule, ReportKind, Time};

use crate::Pattern;

type Running = Rule<KeyedRule<Pattern>>;

/// Events written as `TYPE@SECONDS[=VALUE][/SOURCE]`, with spaces between.
fn events(script: &str) -> impl Iterator<Item = Event> {
    script.split_whitespace().map(|word| {
        let (word, source) = word.split_once('/').unwrap_or((word, "s"));
        let (word, value) = word
            .split_once('=')
            .map_or((word, None), |(word, value)| (word, value.parse::<f64>().ok()));
        let (kind, secs) = word.split_once('@').unwrap();
        event(secs.parse::<f64>().unwrap(), kind, json!({ "source": source, "value": value }))
    })
}

fn send(rule: &mut Running, script: &str) {
    events(script).for_each(|event| rule.send(event));
}

/// Reports written as `SECONDS: CAUSES`, with `begin`, `end` or `uncertain` where they apply.
fn told(reports: Vec<Report>) -> Vec<String> {
    let secs = |time: Time| (time - Time::EPOCH).secs();
    let tell = |report: &Report| {
        let causes =
            report.causes.iter().map(|cause| format!(" {}@{}", cause.kind, secs(cause.time)));
        let kind = match report.kind {
            ReportKind::Moment => "",
            ReportKind::Begin => " begin",
            ReportKind::End => " end",
        };
        let doubt = if report.uncertain { " uncertain" } else { "" };
        format!("{}{kind}{doubt}:{}", secs(report.time), causes.collect::<String>())
    };
    reports.iter().map(tell).collect()
}

/// All that a rule reports of these events.
fn reports(rig: Rig, script: &str) -> Vec<Report> {
    let mut rule = rig.keyed().unwrap();
    send(&mut rule, script);
    rule.advance_to(at(10_000))
}

macro_rules! rig {
    ($($settings:tt)*) => { weir_sdk::testing::Rig::new(weir_sdk::testing::json!({ $($settings)* })) };
}
use rig;

#[test]
fn it_says_how_far_a_match_has_come_and_what_it_waits_for() {
    for (text, script, wanted) in [
        (
            "a -> b{2} -> c",
            "a@1 b@2",
            "has 1 of `a`, 1 of `b`; waiting for 1 more of `b`, 2 held, until 61",
        ),
        ("a -> (b or c)", "a@1 a@2", "has 2 of `a`; waiting for `b` or `c`, 2 held, until 62"),
        ("a and b", "b@1", "has 1 of `b`; waiting for `a`, 1 held, until 61"),
        ("a -> not b for 30s", "a@1", "has 1 of `a`; waiting for no `b` to come, 1 held, until 31"),
        (
            "a(value > 1) for 9s",
            "a@1=2 a@2=2",
            "s has 2 in a row of `a(value > 1)`; waiting for the run to last 9s, 1 held, until 10",
        ),
    ] {
        let mut rule: Running = rig!("match": text, "within": "1m").keyed().unwrap();
        send(&mut rule, script);
        rule.advance_to(at(5));
        let told = rule.waiting();
        assert!(told.len() == 1 && told[0].ends_with(wanted), "{told:?}");
    }
}
