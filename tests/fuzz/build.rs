//! Makes a module of each standard plugin, so that it runs natively and its coverage shows.
//!
//! A plugin is a `cdylib` with nothing public, which no crate can depend on. So its sources are
//! copied, line for line, with their `crate::` paths moved and a way in added at the end.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

fn main() -> Result<()> {
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let (mut modules, mut list) = (String::new(), String::new());
    for entry in fs::read_dir("../../plugins")? {
        let entry = entry?;
        if !entry.path().join("Cargo.toml").exists() {
            continue;
        }
        let name = entry.file_name().display().to_string();
        let (sources, root) = (entry.path().join("src"), out.join(&name).join("lib.rs"));
        println!("cargo::rerun-if-changed={}", sources.display());
        copy(&sources, &out.join(&name), &name)?;
        let text = fs::read_to_string(&root)?;
        let (_, export) = text.rsplit_once("export_").ok_or("a plugin ends with its export")?;
        fs::write(&root, format!("{text}way_in!{{ {export} }}"))?;
        writeln!(modules, "#[path = {root:?}] mod {name};")?;
        write!(list, "({name:?}, {name}::START),")?;
    }
    let all = format!("{modules} const STANDARD: &[(&str, Start)] = &[{list}];");
    Ok(fs::write(out.join("plugins.rs"), all)?)
}

fn copy(from: &Path, to: &Path, plugin: &str) -> Result<()> {
    if from.is_file() {
        let text = fs::read_to_string(from)?.replace("#[cfg(test)]", "#[cfg(false)]");
        return Ok(fs::write(to, text.replace("crate::", &format!("crate::plugins::{plugin}::")))?);
    }
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        copy(&entry.path(), &to.join(entry.file_name()), plugin)?;
    }
    Ok(())
}
