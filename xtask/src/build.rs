//! Compiles a plugin to a core Wasm module whose bytes tell nothing of where it was built.

use std::env;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

const TARGET: &str = "wasm32-unknown-unknown";
const PROFILE: &str = "plugin";

/// Builds a package, and says where its module is. Each is built by itself, so that the features
/// that another one wants of a shared dependency cannot change its bytes.
pub fn module(root: &Path, package: &str) -> Result<PathBuf> {
    let out = root.join("target/plugins");
    let prefix = env::var_os("WEIR_WASM_TOOLCHAIN");
    let rustc = prefix.map_or("rustc".into(), |prefix| Path::new(&prefix).join("bin/rustc"));
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    cargo
        .current_dir(root)
        .args(["build", "--locked", "--target", TARGET, "--profile", PROFILE, "--package", package])
        .arg("--target-dir")
        .arg(&out)
        .env("RUSTC", &rustc)
        .env("CARGO_ENCODED_RUSTFLAGS", flags(root, &rustc)?.join("\x1f"));
    ensure!(
        cargo.status().context("cannot run cargo")?.success(),
        "cannot build {package}; if the target is missing, run `rustup target add {TARGET}` \
         or set WEIR_WASM_TOOLCHAIN"
    );
    Ok(out.join(TARGET).join(PROFILE).join(package.replace('-', "_")).with_extension("wasm"))
}

/// Panic messages hold source paths. Of the prefixes that fit a path, the last one counts.
fn flags(root: &Path, rustc: &Path) -> Result<Vec<String>> {
    let home = env::var_os("CARGO_HOME").map(PathBuf::from);
    let home = home.or_else(|| Some(env::home_dir()?.join(".cargo"))).context("no cargo home")?;
    let registries = fs::read_dir(home.join("registry/src")).into_iter().flatten().flatten();
    let (std_sources, std_name) = standard_library(rustc)?;
    let prefixes = [(root.to_owned(), "/weir"), (home, "/cargo"), (std_sources, &std_name)]
        .into_iter()
        .chain(registries.map(|registry| (registry.path(), "/crates")));
    Ok(prefixes.map(|(from, to)| format!("--remap-path-prefix={}={to}", from.display())).collect())
}

/// Where the sources of the standard library are if they are installed, and what rustc calls that
/// place if they are not.
fn standard_library(rustc: &Path) -> Result<(PathBuf, String)> {
    let ask = |question: &str| {
        let answer = Command::new(rustc).arg(question).output();
        let answer = answer.with_context(|| format!("cannot run {}", rustc.display()))?;
        anyhow::Ok(String::from_utf8(answer.stdout)?)
    };
    let (sysroot, version) = (ask("--print=sysroot")?, ask("-vV")?);
    let commit = version.lines().find_map(|line| line.strip_prefix("commit-hash: "));
    let sources = Path::new(sysroot.trim()).join("lib/rustlib/src/rust");
    Ok((sources, format!("/rustc/{}", commit.unwrap_or_default())))
}
