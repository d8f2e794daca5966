use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{COMMON, Gateway, column};

const HOT: &str =
    r#"rules.hot = { match = "first heat(value > 35)", alert = { message = "hot" } }"#;

fn readings() -> Value {
    json!([
        {"type": "heat", "source": "a", "value": 32},
        {"type": "heat", "source": "b", "value": 36},
        {"type": "heat", "source": "c", "value": 50},
    ])
}

impl Gateway {
    /// The change and the key of each difference.
    #[track_caller]
    fn backtest(&self, candidate: &str, flags: &str) -> Value {
        fs::write(self.site.path("new.toml"), format!("{COMMON}{candidate}")).unwrap();
        let found = self.objects(&format!("backtest --config new.toml{flags}"));
        json!([column(&found, "change"), column(&found, "key")])
    }
}

fn contents(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let read = |path: PathBuf| match path.is_dir() {
        true => contents(&path),
        false => [(path.clone(), fs::read(path).unwrap())].into(),
    };
    paths.flat_map(read).collect()
}

#[test]
fn alerts_come_go_and_change_and_nothing_is_written() {
    let mut gateway = Gateway::after(HOT, readings());
    assert_eq!(gateway.backtest(HOT, " --all"), json!([[], []]));
    gateway.stop();
    let stored = contents(&gateway.site.path("weir-data"));

    let other = HOT.replace("value > 35", "value > 30 and value < 40");
    assert_eq!(gateway.backtest(&other, ""), json!([["new", "gone"], ["a", "c"]]));
    let table = gateway.run("backtest --config new.toml").printed();
    assert!(table.starts_with("1 alert would come, 1 would go"), "{table}");
    let reworded = HOT.replace("\"hot\"", "\"warm\"");
    assert_eq!(gateway.backtest(&reworded, ""), json!([["changed", "changed"], ["b", "c"]]));
    assert_eq!(gateway.backtest("", " --since now"), json!([[], []]));
    assert!(contents(&gateway.site.path("weir-data")) == stored);
}

#[test]
fn what_was_set_while_it_ran_stays_unless_it_is_left_out() {
    let mut gateway = Gateway::after(HOT, readings());
    let rule = "match = 'heat(value < 35)'\nalert = {}";
    gateway.site.try_run(&["config", "set", "rules/cool", rule]).unwrap();
    gateway.feed(json!([{"type": "heat", "source": "d", "value": 20}]));

    assert_eq!(gateway.backtest(HOT, ""), json!([[], []]));
    assert!(gateway.run("backtest --config new.toml").stderr.contains("(rules/cool) is laid over"));
    assert_eq!(gateway.backtest(HOT, " --all"), json!([["new"], ["a"]]));
    assert_eq!(gateway.backtest(HOT, " --files-only"), json!([["gone"], ["d"]]));
}

#[test]
fn a_plugin_of_the_candidate_that_fails_is_told_of_with_its_event() {
    let gateway = Gateway::after(HOT, json!([{"type": "x", "source": "a", "do": "trap"}]));
    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/fixtures/unruly.wasm");
    let own = format!(
        "plugins.own.file = {file:?}\nrules.bad = {{ plugin = 'own', on = 'x', emit = 'y' }}"
    );
    fs::write(gateway.site.path("new.toml"), format!("{COMMON}{own}")).unwrap();
    let said = gateway.run("backtest --config new.toml").stderr;
    assert!(
        said.contains("rules.bad: the plugin failed") && said.contains(r#""do":"trap""#),
        "{said}"
    );
}
