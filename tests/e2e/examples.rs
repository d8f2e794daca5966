//! The folders of `examples/`: their tests pass, and their READMEs' commands do what they say.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::live::rig::{Kind, Site};
use crate::manual::{ROOT, blocks};
use crate::ran::Ran;

fn examples() -> Vec<PathBuf> {
    let entries = fs::read_dir(Path::new(ROOT).join("examples")).unwrap();
    let folders: Vec<_> =
        entries.map(|entry| entry.unwrap().path()).filter(|path| path.is_dir()).collect();
    assert!(!folders.is_empty());
    folders
}

/// A folder in which paths from the repository's root lead to the examples.
fn root() -> Site {
    let site = Site::new(Kind::Embedded);
    symlink(Path::new(ROOT).join("examples"), site.path("examples")).unwrap();
    site
}

#[test]
fn every_example_passes_its_tests_without_a_warning() {
    for example in examples() {
        let ran = Ran::new(root().weir("test").arg(&example));
        assert!(!ran.stdout.contains("warning:") && ran.stderr.is_empty(), "{example:?}: {ran:#?}");
        ran.printed();
    }
}

#[test]
fn the_commands_of_every_readme_work_and_print_what_it_shows() {
    for example in examples() {
        let (root, page) = (root(), fs::read_to_string(example.join("README.md")).unwrap());
        let commands = blocks(&page, "sh").flat_map(|(_, block)| block.lines());
        let run = |command: &str| {
            let args = command.strip_prefix("cargo run --release -- ").expect(command);
            Ran::new(&mut root.weir(args)).printed()
        };
        let printed: String = commands.map(run).collect();
        assert!(printed.contains("tests passed"), "{example:?}");
        for (line, shown) in blocks(&page, "text") {
            assert!(printed.contains(shown), "{example:?}, line {line}, is not in:\n{printed}");
        }
    }
}

#[test]
fn a_lost_lot_is_explained_through_four_levels_down_to_the_messages() {
    let root = root();
    let replay = "replay --config examples/factory examples/factory/events.jsonl --data weir-data";
    Ran::new(&mut root.weir(replay)).printed();
    let alerts = root.alerts("list");
    let [lost] = &alerts[..] else { panic!("{alerts:#?}") };
    assert_eq!(lost["subject"], "L42");

    let tree = root.alerts(&format!("explain {}", lost["id"].as_str().unwrap()));
    let mut level: Vec<&Value> = tree.iter().collect();
    let levels = [
        vec!["lot.milled"],
        ["part.machined"].repeat(3),
        ["part.loaded", "machine.done"].repeat(3),
        ["scan", "machine.clamped"].repeat(3),
    ];
    for types in levels {
        level = level.iter().flat_map(|event| event["causes"].as_array().unwrap()).collect();
        assert_eq!(level.iter().map(|event| &event["type"]).collect::<Vec<_>>(), types);
    }
    assert_eq!(level[4]["raw"]["topic"], "plant/mill/scanner");
    assert_eq!(level[4]["raw"]["payload"], r#"{"code":"L42-3"}"#);
}

#[test]
fn asking_for_a_rule_that_the_history_never_had_brings_up_the_nearest() {
    let root = root();
    let replay = "replay --config examples/home examples/home/events.jsonl --data weir-data";
    Ran::new(&mut root.weir(replay)).printed();
    let said = |flags| Ran::new(&mut root.weir(&format!("alerts list {flags}"))).stderr;
    let hint = "No alerts of this rule are in the history (did you mean \"fire\"?).\n";
    assert_eq!(said("--rule frie"), hint);
    assert_eq!(said("--rule fire --zone attic"), "No alerts.\n");
}
