//! Builds the targets in `tests/fuzz` for libFuzzer, and runs them one after another.
//!
//! Only the workspace's own crates are instrumented and optimised, so that wasmtime and the broker
//! need not be built again. Safe Rust needs no sanitizer, and so no nightly compiler.

use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};

/// Set for cargo, which then runs this program in place of rustc.
pub const AS_WRAPPER: &str = "WEIR_XTASK_INSTRUMENTS";

const TARGETS: [&str; 5] = ["expressions", "patterns", "times", "payloads", "state"];

const FLAGS: [&str; 9] = [
    "-Cpasses=sancov-module",
    "-Cllvm-args=-sanitizer-coverage-level=4",
    "-Cllvm-args=-sanitizer-coverage-inline-8bit-counters",
    "-Cllvm-args=-sanitizer-coverage-pc-table",
    "-Cllvm-args=-sanitizer-coverage-trace-compares",
    "-Copt-level=1",
    "-Clto=off",
    "-Cdebug-assertions=on",
    "-Coverflow-checks=on",
];

/// The dependencies that a fuzzer spends most of its time in, and that no large one builds on.
const OPTIMISED: [&str; 3] = ["libfuzzer-sys", "jiff", "minicbor"];

/// Fuzzes these targets, or all of them, and stops at the first finding.
pub fn run(root: &Path, targets: &[&str], seconds: u64) -> Result<()> {
    if let Some(name) = targets.iter().find(|name| !TARGETS.contains(name)) {
        bail!("there is no fuzz target {name:?}, only {}", TARGETS.join(", "));
    }
    let targets = if targets.is_empty() { &TARGETS } else { targets };
    build(root, targets)?;
    for target in targets {
        let folder = root.join("target/fuzz").join(target);
        let program = root.join("target/debug/examples").join(target);
        fs::create_dir_all(&folder)?;
        let status = Command::new(&program)
            .args(["-max_len=8192", "-print_final_stats=1", "-print_funcs=0"])
            .arg(format!("-dict={}/tests/fuzz/words/{target}.dict", root.display()))
            .arg(format!("-artifact_prefix={}/", folder.display()))
            .arg(folder.join("corpus"))
            .env("WEIR_FUZZ_CORPUS", folder.join("corpus"))
            .env("WEIR_FUZZ_SECONDS", seconds.to_string())
            .status()
            .with_context(|| format!("cannot run {}", program.display()))?;
        ensure!(status.success(), "{target} failed; `{} FILE` repeats an input", program.display());
    }
    Ok(())
}

/// The whole workspace is named so that dependencies get the features that they have in tests.
/// This package would add to them.
fn build(root: &Path, targets: &[&str]) -> Result<()> {
    let status = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()))
        .current_dir(root)
        .args(["build", "--locked", "--workspace", "--exclude=xtask", "--target-dir=target"])
        .arg("--features=weir-fuzz/libfuzzer")
        .args(targets.iter().map(|target| format!("--example={target}")))
        .args(OPTIMISED.map(|name| format!("--config=profile.dev.package.{name}.opt-level=2")))
        .env("RUSTC_WORKSPACE_WRAPPER", env::current_exe()?)
        .env(AS_WRAPPER, "1")
        .status()
        .context("cannot run cargo")?;
    ensure!(status.success(), "cannot build the fuzz targets (libFuzzer takes a C++ compiler)");
    Ok(())
}

/// Becomes the rustc that cargo asked for. A build script has no libFuzzer to report coverage to.
pub fn instrument(command: &[String]) -> Result<()> {
    let (rustc, arguments) = command.split_first().context("cargo named no compiler")?;
    let is_script = arguments.iter().any(|argument| argument.starts_with("build_script_"));
    let flags = if is_script { &[][..] } else { &FLAGS };
    let error = Command::new(rustc).args(arguments).args(flags).exec();
    Err(error).with_context(|| format!("cannot run {rustc}"))
}
