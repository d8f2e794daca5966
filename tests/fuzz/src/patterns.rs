//! The pattern plugin. An input is a rule's settings, a `key=value` on each line, and after a zero
//! byte a story for it.

use std::collections::BTreeSet;

use serde_json::{Map, Value as Json};
use weir_expr::{Dialect, Duration, Expr, Time};
use weir_sdk::testing::{Report, Rig};
use weir_sdk::wit::StartError;

use crate::plugins::{self, Answer, twins};
use crate::project;
use crate::script::{Cast, noise};
use crate::values::{explains, halves};

const KEYS: [&str; 9] =
    ["match", "within", "where", "pair", "consume", "evaluate", "uncertain", "by", "late"];

/// Every rule in the project that has a `match`, and the patterns in the manual's text.
pub fn seeds() -> Vec<Vec<u8>> {
    let mut rules = Vec::new();
    for rule in project::values().iter().filter(|rule| rule.member("match").as_str().is_some()) {
        let line = |key: &&str| Some(format!("{key}={}\n", rule.member(key).as_str()?));
        rules.push(KEYS.iter().filter_map(line).collect::<String>());
    }
    let spans = project::code_spans();
    let patterns = spans.iter().filter(|span| span.contains("->") || span.contains("T("));
    rules.extend(patterns.map(|pattern| format!("match={pattern}\nwithin=1m")));
    rules.push("match=a+ as x -> b\nwithin=1m\naggregate=avg(x.value)\nkeys=2\nevents=4".into());
    let seed =
        |(number, rule): (usize, &String)| [rule.as_bytes(), &[0], &noise(number, 64)].concat();
    rules.iter().enumerate().map(seed).collect()
}

/// Checks one input.
pub fn check(bytes: &[u8]) {
    let (text, story) = halves(bytes);
    let Some((rig, settings)) = str::from_utf8(text).ok().and_then(rig) else { return };
    let setting = |key: &str| settings.get(key).and_then(Json::as_str);
    let mut steady = match plugins::start("pattern", rig.clone()) {
        Ok(rule) => rule,
        Err(StartError::Setting(error)) => {
            let (start, end) = error.span.unwrap_or_default();
            let text = setting(&error.key).unwrap_or_default();
            return explains(&error.message, start as usize..end as usize, text);
        }
        Err(other) => panic!("{other:?}"),
    };
    let steps = Cast::of(&steady.needs()).story(story, Time::EPOCH);
    let answers = twins(&mut *steady, &mut *plugins::start("pattern", rig).unwrap(), &steps);
    for answer in answers {
        let Answer::Report(report) = answer else { panic!("{answer:?}") };
        let has_runs = setting("match").is_some_and(|it| it.contains("for") || it.contains("last"));
        let within = setting("within").and_then(|it| it.parse().ok()).filter(|_| !has_runs);
        is_a_match(&report, within);
    }
}

/// None if the gateway would refuse its own part of the settings.
fn rig(text: &str) -> Option<(Rig, Map<String, Json>)> {
    let (mut settings, mut limits, mut aggregates) = (Map::new(), Map::new(), Vec::new());
    for (key, value) in text.lines().filter_map(|line| line.split_once('=')) {
        match key {
            "keys" | "events" | "reports" => {
                limits.insert(key.into(), value.parse::<u8>().ok()?.max(1).into());
            }
            "aggregate" => {
                let expr = Expr::parse(value, Dialect::REPORT).ok()?;
                aggregates.extend(expr.aggregates().iter().map(|it| it.text.to_string()));
            }
            "by" if Expr::parse(value, Dialect::RULE).is_err() => return None,
            key if KEYS.contains(&key) => _ = settings.insert(key.into(), value.into()),
            _ => {}
        }
    }
    settings.insert("limits".into(), limits.into());
    let mut rig = Rig::new(settings.clone().into());
    rig.setup.aggregates = aggregates;
    Some((rig, settings))
}

/// Its causes are distinct, in order, and no further apart than `within`. That does not bind the
/// cause of a run's moment, which may be older than the moment.
fn is_a_match(report: &Report, within: Option<Duration>) {
    let causes = &report.causes;
    let inputs: Vec<_> = causes.iter().filter(|cause| cause.rule().is_none()).collect();
    let ids: BTreeSet<_> = inputs.iter().map(|cause| &cause.id).collect();
    assert_eq!(ids.len(), inputs.len(), "a cause is listed twice in {report:?}");
    assert!(causes.is_sorted_by_key(|cause| cause.time), "{report:?}");
    if let (Some(first), Some(last), Some(within)) = (causes.first(), causes.last(), within) {
        assert!(last.time - first.time <= within, "{report:?}");
    }
}
