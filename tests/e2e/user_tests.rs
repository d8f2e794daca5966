//! `weir test`: what it passes, and what it says of a failure or a malformed test.

use std::fs;

use crate::live::rig::{Kind, Site};
use crate::ran::Ran;

const RULES: &str = r#"
site.timezone = "+01:00"
devices.slow.clock_offset = "-1h"
devices.dumb.clock = "ignore"
sources.probes = { topic = "lab/{source}", type = "temperature" }
rules.hot = { match = "temperature(value > 35)", emit = "hot", data = { value = "{value}" } }
rules.lasting = { match = "hot -> not cool for 1m", alert = {} }
modes.strict.rules.hot.match = "temperature(value > 30)"
"#;

/// Runs a command on a folder with the rules, and these tests in a file of their own.
fn run(command: &str, rules: &str, tests: &str) -> Ran {
    let site = Site::new(Kind::Embedded);
    fs::write(site.path("rules.toml"), rules).unwrap();
    fs::write(site.path("tests.toml"), tests).unwrap();
    Ran::new(&mut site.weir(&format!("{command} .")))
}

/// Runs one test, whose keys start in line 3.
fn test(keys: &str) -> Ran {
    run("test", RULES, &format!("[[tests]]\nname = 'it'\n{keys}"))
}

#[track_caller]
fn failure(keys: &str) -> String {
    let ran = test(keys);
    assert_eq!(ran.status, Some(1), "{ran:?}");
    assert_eq!(ran.stderr, "error: 1 of 1 test failed\n");
    ran.stdout
}

const HOT: &str = "events = [{ at = 10, type = 'temperature', value = 36 }]";

#[test]
fn the_tests_of_every_file_run_each_on_a_fresh_pipeline() {
    let one =
        |name| format!("[[tests]]\nname = '{name}'\n{HOT}\nexpect = [{{ causes = ['e1'] }}]\n");
    let (rules, tests) = (format!("{RULES}{}", one("first")), one("second") + &one("third"));
    let printed = run("test", &rules, &tests).printed();
    assert_eq!(printed, "ok      first\nok      second\nok      third\n3 tests passed\n");
    assert_eq!(run("test --name sec", &rules, &tests).printed(), "ok      second\n1 test passed\n");
}

#[test]
fn a_time_is_seconds_a_duration_or_a_date() {
    test(
        "events = [{ at = '1m30s', type = 'temperature', value = 36 }]
         until = 2026-01-05T01:02:30
         expect = [{ at = 90.0 }, { at = '2026-01-05T00:02:30Z', causes = ['o1'] }]",
    )
    .printed();
}

#[test]
fn a_message_goes_through_the_sources_and_a_test_may_choose_its_mode() {
    let message = "events = [{ received = 5, topic = 'lab/p1', payload = 31 }]";
    test(&format!("{message}\nexpect = []")).printed();
    test(&format!("{message}\nmode = 'strict'\nexpect = [{{ at = 5, source = 'p1' }}]")).printed();
}

#[test]
fn a_failure_shows_the_first_difference_and_where_it_is_expected() {
    assert_eq!(
        failure(&format!("{HOT}\nexpect = [\n{{ type = 'hot', data.value = 37 }}]")),
        r#"FAILED  it (./tests.toml:1)
        o1 differs in data.value (./tests.toml:5)
          wanted 37
          got    36
        wanted 1 output, got 1:
          o1 { at = 10, type = "hot", source = "replay", rule = "hot", data = { value = 36 }, causes = ["e1"] }
        1 event (0 late), 0 rejected, 0 duplicates, 1 output
"#
    );
}

#[test]
fn an_output_too_many_or_too_few_a_wrong_time_and_a_wrong_count_all_fail() {
    for (keys, said) in [
        ("until = 70\nonly = 'alert.*'\nexpect = []", "o2 is not expected"),
        ("until = 69\nexpect = [{}, { at = 70 }]", "never came (./tests.toml:5): { at = 70 }"),
        ("expect = [{ at = '1m' }]", "wanted \"1m\"\n          got    \"10s\""),
        ("expect = [{}]\nstats = { late = 1 }", "stats.late differs (./tests.toml:5)"),
    ] {
        let printed = failure(&format!("{HOT}\n{keys}"));
        assert!(printed.contains(said), "{printed}");
    }
}

#[test]
fn a_rejected_event_fails_the_test_unless_it_counts_on_it() {
    let keys = "events = [\n{ at = 0, typ = 'temperature' }]\nexpect = []";
    let said = "the event at ./tests.toml:4 is rejected: the event has no \"type\"";
    assert!(failure(keys).contains(said));
    assert!(!test(&format!("{keys}\nstats.rejected = 1")).printed().contains("rejected"));
}

#[test]
fn a_type_in_only_that_no_rule_makes_in_any_mode_is_warned_of() {
    let rules = format!("{RULES}modes.calm.rules.hot.emit = 'warm'");
    let only = "only = ['hto', 'warm', 'alert.*']";
    let printed =
        run("test", &rules, &format!("[[tests]]\nname = 'it'\n{HOT}\n{only}\nexpect = []"));
    let warning = r#"warning: "only" has "hto", which no rule makes (did you mean "hot"?)"#;
    assert_eq!(printed.printed(), format!("ok      it\n        {warning}\n1 test passed\n"));
}

#[test]
fn shuffling_fails_no_test_whose_order_of_arrival_matters() {
    // The shuffle is seeded with the name, so that some of these have each pair swapped.
    let tests = |first: &str, second: &str, expect: &str| -> String {
        let events = [first, second].map(|keys| format!("{{ type = 'temperature', {keys} }}"));
        let keys = format!("events = [{}]\nexpect = [{expect}]", events.join(", "));
        (0..6).map(|name| format!("[[tests]]\nname = '{name}'\n{keys}\n")).collect()
    };
    let both = "{ data.value = 36 }, { data.value = 37 }";
    let orderly = [
        tests("at = 0, value = 36", "at = 0, value = 37", both),
        tests("at = 9, value = 36", "at = 0, value = 37", "{ late = true }, {}"),
        tests("at = 0, value = 36, id = 'a'", "at = 1, value = 37, id = 'a'", "{ at = 0 }"),
        tests("at = 0, value = 36", "at = 3601, value = 37, source = 'slow'", both),
        tests("at = 0, value = 36, source = 'dumb'", "at = 1, value = 37", "{ at = 0 }, {}"),
    ];
    run("test", RULES, &orderly.concat()).printed();
    let immediate = format!("{RULES}\n[modes.fast.rules.hot]\ndetection = 'immediate'");
    let tests = tests("at = 0, value = 36", "at = 1, value = 37", both);
    run("test", &immediate, &tests.replace("events", "mode = 'fast'\nevents")).printed();
}

#[test]
fn having_no_test_is_a_failure() {
    let ran = run("test", RULES, "");
    assert_eq!((ran.status, &*ran.stderr), (Some(1), "error: . has no [[tests]]\n"));
}

#[test]
fn a_malformed_test_is_refused_with_its_line_by_every_command() {
    for (keys, said) in [
        ("expects = []", "did you mean \"expect\""),
        ("expect = [{ zome = '<null>' }]", "did you mean \"zone\""),
        ("expect = [{ at = 'noon' }]", "expected a time such as"),
        ("expect = [{ at = 1e12 }]", "expected a time such as"),
        ("stats.lates = 1\nexpect = []", "did you mean \"late\""),
        ("mode = 'strikt'\nexpect = []", "did you mean \"strict\""),
    ] {
        let tests = format!("[[tests]]\nname = 'it'\n{HOT}\n{keys}");
        for command in ["test", "check --config", "replay - --config", "run --listen 0 --config"] {
            let ran = run(command, RULES, &tests);
            assert_eq!(ran.status, Some(2), "{ran:?}");
            assert!(ran.stderr.contains(said) && ran.stderr.contains("tests.toml:4"), "{ran:?}");
        }
    }
}
