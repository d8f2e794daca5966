//! `weir plugin new` and `weir plugin check`. `.ci/languages` builds the projects and runs them.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::live::rig::{Kind, Site};
use crate::manual::ROOT;
use crate::ran::Ran;

fn run(site: &Site, args: &str) -> Ran {
    Ran::new(&mut site.weir(args))
}

#[test]
fn a_new_project_bears_its_name_and_can_be_built_at_once() {
    let site = Site::new(Kind::Embedded);
    for (args, name, code, section) in [
        ("", "drift", "src/lib.rs", "[rules."),
        (" --lang c --kind decoder", "my-probe", "plugin.c", "[sources."),
        (" --lang js --kind filter", "a_1", "plugin.js", "[filters."),
        (" --lang python", "py", "plugin.py", "[rules."),
    ] {
        let printed = run(&site, &format!("plugin new {name}{args}")).printed();
        assert!(printed.contains(&format!("{name}/{code}")) && printed.contains("./build.sh"));
        let folder = site.path(name);
        let config = fs::read_to_string(folder.join("weir.toml")).unwrap();
        assert!(config.contains(&format!("file = \"{name}.wasm\"")) && config.contains(section));
        let runs = |file| folder.join(file).metadata().unwrap().permissions().mode() & 0o100 != 0;
        assert!(runs("build.sh") && !runs(code));
    }
}

#[test]
fn new_overwrites_nothing_and_says_why_a_name_will_not_do() {
    let site = Site::new(Kind::Embedded);
    fs::create_dir(site.path("mine")).unwrap();
    fs::write(site.path("mine/weir.toml"), "# mine").unwrap();
    for (name, status, reason) in [
        ("mine", 1, "is there already"),
        ("window", 2, "a standard plugin has that name"),
        ("Drift", 2, "must start with a small letter"),
        ("a/b", 2, "a-z 0-9 _ -"),
        (&"a".repeat(65), 2, "up to 64"),
    ] {
        let ran = run(&site, &format!("plugin new {name}"));
        assert!(ran.status == Some(status) && ran.stderr.contains(reason), "{ran:?}");
    }
    assert_eq!(fs::read_dir(site.path("")).unwrap().count(), 1);
    assert_eq!(fs::read_dir(site.path("mine")).unwrap().count(), 1);
    assert_eq!(fs::read_to_string(site.path("mine/weir.toml")).unwrap(), "# mine");
}

const TEST: &str = r#"
[[tests]]
name = "doors"
events = [
  { at = 0, type = "door", source = "a" },
  { at = 1, type = "door", source = "b" },
  { at = 6, type = "door", source = "a" },
  { at = 20, type = "door", source = "a" },
]
until = 60
expect = []
"#;

/// A folder with this configuration, and copies of these components as the user's own.
fn project(config: &str, components: &[&str]) -> Site {
    let (site, mut plugins) = (Site::new(Kind::Embedded), String::new());
    for path in components.iter().map(Path::new) {
        let name = path.file_name().unwrap().display();
        fs::copy(
            Path::new(ROOT).join(path).with_extension("wasm"),
            site.path(&format!("{name}.wasm")),
        )
        .unwrap();
        plugins += &format!("plugins.my-{name}.file = '{name}.wasm'\n");
    }
    fs::write(site.path("weir.toml"), plugins + config).unwrap();
    site
}

fn sloppy(mistake: &str, on: &str) -> Site {
    let rule =
        format!("{{ plugin = 'my-sloppy', on = '{on}', emit = 'x', mistake = '{mistake}' }}");
    project(&format!("rules.it = {rule}{TEST}"), &["tests/fixtures/sloppy"])
}

#[test]
fn check_passes_a_sound_plugin_and_says_what_it_tried() {
    let printed = run(&sloppy("none", "door"), "plugin check").printed();
    assert!(printed.starts_with("Inputs: those of 1 test, and 600 more"), "{printed}");
    for words in ["ok      rules.it: ", "one input a call", "each deadline", "and restored"] {
        assert!(printed.contains(words), "{printed}");
    }
}

#[test]
fn check_names_each_mistake_and_the_first_difference() {
    let (test, longer) = ("in the test \"doors\"", "in the longer stream");
    for (mistake, fault, stream, evidence) in [
        ("counts in a batch", "where batches are cut", test, "answer 2 differs"),
        ("counts idle calls", "the steps in which time moves on", test, r#"{"seen":4}"#),
        ("empties on saving", "saving its state fails, or changes it", test, r#"{"seen":1}"#),
        ("saves no deadline", "does not survive save and restore", test, "answer 4 differs"),
        ("saves one byte", "does not survive save and restore", longer, r#"{"seen":257}"#),
        ("refuses its state", "does not survive save and restore", test, "cannot read its saved"),
        ("reports backwards", "breaks the contract", test, "it reported out of order"),
        ("hides its deadline", "breaks the contract", test, "it reported in the past"),
        ("wakes early", "breaks the contract", test, "at a deadline of 2026-01-05T00:00:06Z, then"),
        ("traps at a third input", "it fails", test, "as in a replay: it trapped"),
    ] {
        let ran = run(&sloppy(mistake, "door"), "plugin check");
        let heading = ran.stdout.lines().find(|line| line.starts_with("FAILED  rules.it: "));
        assert!(heading.is_some_and(|heading| heading.contains(fault)), "{mistake}: {ran:#?}");
        assert!(
            ran.stdout.contains(stream) && ran.stdout.contains(evidence),
            "{mistake}: {ran:#?}"
        );
        assert_eq!((ran.status, &*ran.stderr), (Some(1), "error: 1 of 1 failed\n"));
    }
}

#[test]
fn check_does_not_pass_a_plugin_that_never_reported() {
    let ran = run(&sloppy("counts in a batch", "window"), "plugin check");
    assert!(ran.stdout.contains("it had 0 inputs and did not report, so nothing was shown"));
    assert_eq!(ran.status, Some(1), "{ran:?}");
}

#[test]
fn check_blames_only_the_rule_at_fault_and_not_one_that_it_feeds() {
    let rules = "
        rules.first = { plugin = 'my-sloppy', on = 'door', emit = 'x', mistake = 'counts in a batch' }
        rules.second = { plugin = 'my-sloppy', on = 'x', emit = 'y' }";
    let ran = run(&project(&format!("{rules}{TEST}"), &["tests/fixtures/sloppy"]), "plugin check");
    assert!(ran.stdout.contains("FAILED  rules.first"), "{ran:#?}");
    assert!(ran.stdout.contains("ok      rules.second"), "{ran:#?}");
}

#[test]
fn check_passes_standard_plugins_of_each_kind_with_contexts_late_events_and_modes() {
    let config = r#"
        sources.probes = { topic = "senml/{source}", decoder = "my-senml" }
        filters.quiet = { plugin = "my-deadband", delta = 1 }
        rules.armed = { match = "arm", context = { name = "armed", value = "{on}" } }
        modes.strict.rules.warm.match = "temperature(value > 20) for 1s"

        [rules.warm]
        plugin = "my-pattern"
        match = "temperature(value > 30) -> not door for 5s"
        where = "context('armed')"
        by = "source"
        late = "accept"
        alert = {}

        [[tests]]
        name = "warm"
        events = [
          { at = 0, type = "arm", on = true },
          { received = 1, topic = "senml/a", payload = [{ n = "t", u = "Cel", v = 31 }] },
          { received = 2, topic = "senml/a", payload = [{ n = "t", u = "Cel", v = 31.5 }] },
          { at = 9, type = "arm", on = false },
        ]
        expect = []

        [[tests]]
        name = "strict"
        mode = "strict"
        events = [{ at = 0, type = "temperature", source = "a", value = 25 }]
        until = 9
        expect = []"#;
    let site =
        project(config, &["plugins/dist/senml", "plugins/dist/deadband", "plugins/dist/pattern"]);
    let printed = run(&site, "plugin check .").printed();
    for name in ["sources.probes", "filters.quiet", "rules.warm"] {
        assert!(printed.contains(&format!("ok      {name}: ")), "{printed}");
    }
    let printed = run(&site, "plugin check deadband.wasm").printed();
    assert!(printed.contains("filters.quiet") && !printed.contains("rules.warm"), "{printed}");
}

#[test]
fn check_finds_the_configuration_of_a_component_or_says_what_it_needs() {
    let site = sloppy("none", "door");
    fs::write(site.path("Cargo.toml"), "[package]").unwrap();
    assert!(run(&site, "plugin check sloppy.wasm").printed().contains("ok      rules.it"));

    let said = |config: &str, args| {
        fs::write(site.path("weir.toml"), config).unwrap();
        let ran = run(&site, args);
        assert_ne!(ran.status, Some(0), "{ran:?}");
        ran.stderr
    };
    let plugin = "plugins.mine.file = 'sloppy.wasm'\n";
    assert!(said("", "plugin check sloppy.wasm").contains("file = \"sloppy.wasm\""));
    assert!(said(plugin, "plugin check").contains("nothing to check"));
    let rule = "rules.it = { plugin = 'mine', emit = 'x' }";
    assert!(said(&format!("{plugin}{rule}"), "plugin check").contains("there are no [[tests]]"));
}
