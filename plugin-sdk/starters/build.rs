//! Lists all that is under `files/`, through its links, for the library to embed.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=files");
    let mut paths = Vec::new();
    list(Path::new("files"), "", &mut paths)?;
    paths.sort();
    let entry = |path| {
        format!(
            r#"({path:?}, include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/files/", {path:?}))),"#
        )
    };
    let entries: Vec<_> = paths.iter().map(entry).collect();
    let out = PathBuf::from(env::var_os("OUT_DIR").ok_or("cargo gave no OUT_DIR")?);
    Ok(fs::write(out.join("files.rs"), format!("&[\n{}\n]", entries.join("\n")))?)
}

fn list(folder: &Path, prefix: &str, paths: &mut Vec<String>) -> Result<(), Box<dyn Error>> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let name = entry.file_name().display().to_string();
        // What tools and editors leave in a checkout. A hidden file of ours ends in `.in`.
        let is_hidden = name.starts_with('.') && !name.ends_with(".in");
        if is_hidden || name.ends_with('~') || ["__pycache__", "node_modules"].contains(&&*name) {
            continue;
        }
        if entry.path().is_dir() {
            list(&entry.path(), &format!("{prefix}{name}/"), paths)?;
        } else {
            paths.push(format!("{prefix}{name}"));
        }
    }
    Ok(())
}
