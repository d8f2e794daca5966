//! `weir check`: what it finds, and how it says so.

use std::fs;

use crate::live::rig::{Kind, Site};
use crate::ran::Ran;

fn check(config: &str) -> Ran {
    let site = Site::new(Kind::Embedded);
    fs::write(site.path("weir.toml"), config).unwrap();
    Ran::new(&mut site.weir("check weir.toml"))
}

#[track_caller]
fn refusal(config: &str) -> String {
    let ran = check(config);
    assert_eq!(ran.status, Some(2), "{ran:?}");
    ran.stderr
}

#[test]
fn a_fault_in_a_mode_that_is_not_in_force_is_refused_with_the_mode_and_the_line() {
    let said = refusal("rules.r = { match = 'a', emit = 'b' }\nmodes.night.rules.r.match = 'a ->'");
    assert!(said.contains("in the mode \"night\"") && said.contains("weir.toml:2"), "{said}");
}

#[test]
fn a_warning_is_given_once_however_many_modes_share_it() {
    let ran = check(
        "zones.hall.parent = 'home'
         rules.r = { match = 'a', enabled = false }
         modes.day.rules.r.enabled = true
         modes.night.rules.r.enabled = true",
    );
    let warnings: Vec<_> = ran.stderr.lines().filter(|line| line.starts_with("warning")).collect();
    let [zone, rule] = warnings[..] else { panic!("{ran:?}") };
    assert!(
        zone.contains("not declared") && rule.contains("in the mode \"day\", rules.r"),
        "{ran:?}"
    );
    assert!(ran.printed().starts_with("weir.toml is fine"));
}

#[test]
fn a_plugin_in_the_wrong_section_is_sent_to_the_right_one() {
    assert!(
        refusal("rules.x.plugin = 'dedupe'").contains("is a filter, so it goes under [filters]")
    );
    assert!(refusal("filters.x.plugin = 'window'").contains("goes under [rules]"));
}
