//! Each project is whole. The Rust starters are modules here, so that they are compiled, linted and
//! tested with the SDK.

#![cfg(test)]

#[path = "../files/rust/decoder/src/lib.rs"]
mod decoder;
#[path = "../files/rust/filter/src/lib.rs"]
mod filter;
#[path = "../files/rust/pattern/src/lib.rs"]
mod pattern;

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use toml::{Table, Value};
use weir_starters::{KINDS, LANGUAGES, project};

#[test]
fn every_project_has_its_parts_and_each_file_once() {
    for (language, code) in LANGUAGES {
        for kind in KINDS {
            let files = project("probe", language, kind);
            let paths: BTreeSet<_> = files.iter().map(|file| file.path).collect();
            assert_eq!(paths.len(), files.len(), "{language} {kind}");
            for part in [code, "build.sh", "weir.toml", "wit/plugin.wit", "README.md", ".gitignore"]
            {
                assert!(paths.contains(part), "{language} {kind} lacks {part}");
            }
        }
    }
}

fn real(path: &str) -> String {
    fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)).unwrap()
}

/// A table of a manifest, with what it inherits spelt out.
fn spelt_out(table: &Value, inherited: &Value) -> Table {
    let entry = |(name, value): (&String, &Value)| {
        (name.clone(), value.get("workspace").map_or(value, |_| &inherited[name]).clone())
    };
    table.as_table().unwrap().iter().map(entry).collect()
}

#[test]
fn the_sdk_that_a_rust_project_carries_is_the_real_one() {
    // A placeholder in the SDK's own text would be filled in.
    let files = project("probe", "rust", "pattern");
    let sources = files.iter().filter(|file| file.path.starts_with("sdk/"));
    for file in sources.filter(|file| !file.path.ends_with("Cargo.toml")) {
        assert_eq!(file.text, real(&format!("plugin-{}", file.path)), "{}", file.path);
    }

    let workspace = &real("Cargo.toml").parse::<Table>().unwrap()["workspace"];
    for path in ["sdk/Cargo.toml", "sdk/expr/Cargo.toml"] {
        let carried = files.iter().find(|file| file.path == path).unwrap();
        let carried: Table = carried.text.parse().unwrap();
        let original: Table = real(&format!("plugin-{path}")).parse().unwrap();
        for part in ["package", "dependencies"] {
            let mut wanted = spelt_out(&original[part], &workspace[part]);
            if let Some(expr) = wanted.get_mut("weir-expr") {
                expr["path"] = "expr".into();
            }
            assert_eq!(carried[part], wanted.into(), "[{part}] of {path}");
        }
    }
}
