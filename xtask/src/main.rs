//! `cargo xtask`: builds the committed Wasm components and the packages, and runs the fuzzers and
//! benchmarks.

mod build;
mod dist;
mod fuzz;

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};

const USAGE: &str = "\
usage: cargo xtask plugins [NAME…]           build the standard plugins and the test fixtures
       cargo xtask plugins --check [NAME…]   check that the committed ones are up to date
       cargo xtask dist [ARCH…] [--weir PATH]… [--out DIR]
                                             make a tarball and a .deb for x86_64 and aarch64, in
                                             target/dist; --weir takes a binary that is built
       cargo xtask fuzz [TARGET…] [--seconds N]
                                             fuzz each target for N seconds of CPU time (600)
       cargo xtask bench [NAME…]             measure Weir beside its peers; --help has the rest

WEIR_WASM_TOOLCHAIN=DIR builds with DIR/bin/rustc in place of the usual one.";

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    if std::env::var_os(fuzz::AS_WRAPPER).is_some() {
        return fuzz::instrument(&arguments);
    }
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["plugins", "--check", ref names @ ..] => plugins(names, check),
        ["plugins", ref names @ ..] => plugins(names, write),
        ["dist", ref arguments @ ..] => dist::run(root()?, arguments),
        ["fuzz", "--seconds", seconds, ref targets @ ..]
        | ["fuzz", ref targets @ .., "--seconds", seconds] => {
            let seconds = seconds.parse().context("--seconds takes a whole number")?;
            fuzz::run(root()?, targets, seconds)
        }
        ["fuzz", ref targets @ ..] => fuzz::run(root()?, targets, 600),
        ["bench", ref arguments @ ..] => bench(arguments),
        _ => bail!(USAGE),
    }
}

/// Becomes the suite, which is a crate of its own so that this one stays quick to build.
fn bench(arguments: &[&str]) -> Result<()> {
    let error = Command::new(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()))
        .args(["run", "--quiet", "--locked", "--package=weir-bench", "--"])
        .args(arguments)
        .exec();
    Err(error).context("cannot run cargo")
}

fn root() -> Result<&'static Path> {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().context("xtask has no workspace")
}

/// Builds the committed components of these names, or all of them, and hands each to `finish` with
/// the path that it belongs at.
fn plugins(names: &[&str], finish: fn(&Path, &[u8]) -> Result<()>) -> Result<()> {
    let root = root()?;
    let mut plugins = BTreeMap::new();
    for (sources, built) in [("plugins", "plugins/dist"), ("tests/fixtures", "tests/fixtures")] {
        for entry in fs::read_dir(root.join(sources))? {
            let entry = entry?;
            if entry.path().join("Cargo.toml").exists() {
                plugins.insert(entry.file_name().display().to_string(), root.join(built));
            }
        }
    }
    if let Some(name) = names.iter().find(|name| !plugins.contains_key(**name)) {
        let known: Vec<_> = plugins.into_keys().collect();
        bail!("there is no plugin {name:?}, only {}\n\n{USAGE}", known.join(", "));
    }
    plugins.retain(|name, _| names.is_empty() || names.contains(&name.as_str()));
    for (name, folder) in plugins {
        let module = build::module(root, &format!("weir-plugin-{name}"))?;
        finish(&folder.join(format!("{name}.wasm")), &component(&module)?)?;
    }
    Ok(())
}

fn component(module: &Path) -> Result<Vec<u8>> {
    let bytes = fs::read(module).with_context(|| format!("cannot read {}", module.display()))?;
    let encode =
        || wit_component::ComponentEncoder::default().module(&bytes)?.validate(true).encode();
    encode().with_context(|| format!("cannot make a component of {}", module.display()))
}

/// Leaves a file that is already right alone, since touching it makes cargo rebuild the gateway.
fn write(path: &Path, component: &[u8]) -> Result<()> {
    if check(path, component).is_err() {
        fs::write(path, component).with_context(|| format!("cannot write {}", path.display()))?;
    }
    println!("{}: {} KiB", path.display(), component.len().div_ceil(1024));
    Ok(())
}

fn check(path: &Path, component: &[u8]) -> Result<()> {
    ensure!(
        fs::read(path).is_ok_and(|committed| committed == component),
        "{} is not what its sources build; run `cargo xtask plugins`",
        path.display()
    );
    Ok(())
}
