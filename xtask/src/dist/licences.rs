//! The licences of the crates that are built into the binary and its plugins.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::Value;

use super::binary::Architecture;
use super::tool;

/// Each crate with the name of its licence, and then each text once, under the crates that have it.
pub fn of(root: &Path, architecture: Architecture) -> Result<String> {
    let target = architecture.target();
    let mut tree = tool::cargo(root, "tree");
    tree.args(["--package=weir", "--package=weir-plugin-*", "--edges=normal,no-proc-macro"]);
    let tree = tool::output(tree.args(["--prefix=none", "--target", &target]))?;
    // The line of a crate that is not from a registry goes on with its path.
    let built_in: BTreeSet<_> = tree.lines().map(|line| line.trim_end_matches(" (*)")).collect();

    let mut metadata = tool::cargo(root, "metadata");
    let metadata =
        tool::output(metadata.args(["--format-version=1", "--filter-platform", &target]));
    let metadata: Value = serde_json::from_str(&metadata?)?;

    let mut notice = String::from("These crates are built into Weir.\n\n");
    let mut texts = BTreeMap::<String, BTreeSet<String>>::new();
    for package in metadata["packages"].as_array().context("cargo lists no packages")? {
        let field = |key: &str| package[key].as_str().unwrap_or_default();
        let name = format!("{} v{}", field("name"), field("version"));
        if built_in.contains(name.as_str()) {
            notice += &format!("{name}: {}\n", field("license"));
            for text in texts_in(&Path::new(field("manifest_path")).with_file_name(""))? {
                texts.entry(text).or_default().insert(name.clone());
            }
        }
    }
    for (text, names) in texts {
        let (rule, names) = ("=".repeat(80), Vec::from_iter(names).join("\n"));
        notice += &format!("\n{rule}\n{names}\n{rule}\n\n{text}\n");
    }
    Ok(notice)
}

/// Also those of the folders below, where a crate keeps the C that it bundles.
fn texts_in(folder: &Path) -> Result<Vec<String>> {
    let mut texts = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let name = entry.file_name().display().to_string().to_uppercase();
        if entry.file_type()?.is_dir() {
            texts.extend(texts_in(&entry.path())?);
        } else if ["LICEN", "COPYING", "COPYRIGHT", "NOTICE"].iter().any(|it| name.starts_with(it))
            && !name.ends_with(".RS")
        {
            texts.push(String::from_utf8_lossy(&fs::read(entry.path())?).trim().to_owned());
        }
    }
    Ok(texts)
}
