//! The saved state of the standard plugins. An input is a byte that picks one of `rules.toml`, the
//! story to go on with, and the state.

use std::sync::LazyLock;

use weir::config::plain_table;
use weir_expr::{Duration, Time, Value};
use weir_sdk::testing::Rig;

use crate::payloads::{decoders::sparkplug_life, messages};
use crate::plugins::{self, Plugin};
use crate::script::{Cast, Step, noise};

const STORY: usize = 32;

/// When the states of the seeds are saved, and the stories go on.
const RESTART: Time = Time::from_secs(1_800);

static RULES: LazyLock<Vec<Value>> = LazyLock::new(|| {
    let table = plain_table(include_str!("rules.toml")).unwrap();
    table.get("rules").and_then(Value::as_list).unwrap().to_vec()
});

pub fn seeds() -> Vec<Vec<u8>> {
    for name in plugins::names() {
        assert!(
            RULES.iter().any(|rule| rule.member("plugin") == name.into()),
            "no rule for {name}"
        );
    }
    let mut seeds = Vec::new();
    for (mark, rule) in (0..).zip(RULES.iter()) {
        for number in 1..=6 {
            let mut plugin = start(rule);
            // Short delays, so that much is still pending.
            let bytes: Vec<_> = noise(number, 16 * number).iter().map(|byte| byte & !4).collect();
            let steps = story(rule, &*plugin, &bytes, RESTART - Duration::from_secs(20));
            for step in steps.iter().filter(|step| step.time() < RESTART) {
                plugin.take(step);
            }
            plugin.take(&Step::Advance(RESTART));
            seeds.push([vec![mark], noise(seeds.len(), STORY), plugin.save()].concat());
        }
    }
    seeds
}

pub fn check(bytes: &[u8]) {
    let [mark, rest @ ..] = bytes else { return };
    let Some((bytes, saved)) = rest.split_at_checked(STORY) else { return };
    let rule = &RULES[usize::from(*mark) % RULES.len()];
    let mut plugin = start(rule);
    plugin.take(&Step::Advance(RESTART));
    if !plugin.restore(saved) {
        return;
    }
    plugin.waiting();
    // A rule with a period owes a report for each since its deadline, however long ago that is.
    let has_period = ["every", "at", "schedule"].iter().any(|key| !rule.member(key).is_null());
    if has_period && plugin.deadline().is_some_and(|due| due < RESTART - Duration::DAY) {
        return;
    }
    for step in story(rule, &*plugin, bytes, RESTART) {
        plugin.take(&step);
    }
    assert!(plugin.restore(&plugin.save()), "it cannot read what it has saved");
}

fn start(rule: &Value) -> Box<dyn Plugin> {
    let mut settings = rule.as_map().unwrap().clone();
    let [name, aggregates] = ["plugin", "aggregates"].map(|key| settings.remove(key));
    let mut rig = Rig::new(serde_json::json!(settings));
    let aggregates = aggregates.iter().flat_map(|list| list.as_list().unwrap());
    rig.setup.aggregates = aggregates.map(Value::to_string).collect();
    plugins::start(&name.unwrap().to_string(), rig)
        .unwrap_or_else(|error| panic!("{rule}: {error:?}"))
}

fn story(rule: &Value, plugin: &dyn Plugin, bytes: &[u8], from: Time) -> Vec<Step> {
    static LIFE: LazyLock<Vec<Vec<u8>>> = LazyLock::new(sparkplug_life);
    if rule.member("plugin") != "sparkplug".into() {
        return Cast::of(&plugin.needs()).story(bytes, from);
    }
    let picked = bytes.iter().step_by(4).map(|byte| &LIFE[usize::from(*byte) % LIFE.len()]);
    let mut messages = messages(&picked.flatten().copied().collect::<Vec<_>>());
    for (second, message) in (0..).zip(&mut messages) {
        message.received = from + Duration::from_secs(second);
    }
    messages.into_iter().map(Step::Message).collect()
}
