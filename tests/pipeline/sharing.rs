//! Rules that share an instance behave as if each had its own.

use serde_json::json;

use crate::story::{Story, assert_each_holds};

/// Four rules, each on a type of its own. With `limits` of their own they share nothing.
fn neighbours(limits: &str) -> String {
    let rule = |name| {
        format!(
            "[rules.{name}]\nplugin = 'unruly'\non = '{name}'\nemit = 'seen.{name}'\n\
             data = {{ seen = '{{seen}}' }}\n{limits}\n"
        )
    };
    "[plugins.unruly]\nfile = 'unruly.wasm'\n".to_owned() + &["a", "b", "c", "d"].map(rule).concat()
}

/// Each rule gets 200 events, and those of `b` in `when` ask for a deed.
fn tell(config: &str, deed: &str, when: std::ops::Range<u32>) -> Story {
    let mut story = Story::new(config);
    for number in 0..200 {
        for kind in ["a", "b", "c", "d"] {
            let deed = if kind == "b" && when.contains(&number) { deed } else { "" };
            story.event(f64::from(number), kind, json!({"do": deed}));
        }
        story.outputs();
    }
    story.clock(300.0);
    story
}

#[test]
fn a_rule_that_fails_or_grows_costs_its_neighbours_nothing() {
    for (deed, when, faults) in [
        ("trap", 100..101, &["rules.b: the plugin failed"][..]),
        ("jam", 100..101, &["rules.b: the plugin failed"]),
        ("leak", 10..200, &[]),
    ] {
        let mut shared = tell(&neighbours(""), deed, when.clone());
        let mut apart = tell(&neighbours("limits.time = '3s'"), deed, when);
        assert_eq!(shared.published(), apart.published(), "{deed}");
        assert_eq!(shared.told(&["/data/seen"]).last().unwrap(), "199 seen.d 200");
        assert_each_holds(&shared.notices(), faults);
    }
}

#[test]
fn rules_keep_their_state_when_neighbours_come_and_go() {
    let config = |names: std::ops::Range<u32>| -> String {
        let rule =
            |n| format!("rules.r{n} = {{ match = 'first t(n == {n})', by = 'n', emit = 'e' }}\n");
        names.map(rule).collect()
    };
    let mut story = Story::new(&config(0..200));
    for n in 0..300 {
        story.event(1.0 + f64::from(n) / 1e3, "t", json!({"n": n}));
    }
    story.configure(10.0, &config(100..300));
    for n in 0..300 {
        story.event(20.0 + f64::from(n) / 1e3, "t", json!({"n": n}));
    }
    let rules = story.clock(30.0).published().into_iter().map(|it| it.rule().unwrap().to_string());
    assert_eq!(Vec::from_iter(rules), Vec::from_iter((0..300).map(|n| format!("r{n}"))));
}
