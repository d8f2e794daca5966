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
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    cargo
        .current_dir(root)
        .args(["build", "--locked", "--target", TARGET, "--profile", PROFILE, "--package", package])
        .arg("--target-dir")
        .arg(&out)
        .env("CARGO_ENCODED_RUSTFLAGS", flags(root)?.join("\x1f"));
    if let Some(prefix) = env::var_os("WEIR_WASM_TOOLCHAIN") {
        cargo.env("RUSTC", Path::new(&prefix).join("bin/rustc"));
    }
    ensure!(
        cargo.status().context("cannot run cargo")?.success(),
        "cannot build {package}; if the target is missing, run `rustup target add {TARGET}` \
         or set WEIR_WASM_TOOLCHAIN"
    );
    Ok(out.join(TARGET).join(PROFILE).join(package.replace('-', "_")).with_extension("wasm"))
}

/// Panic messages hold source paths. Of the prefixes that fit a path, the last one counts.
fn flags(root: &Path) -> Result<Vec<String>> {
    let home = env::var_os("CARGO_HOME").map(PathBuf::from);
    let home = home.or_else(|| Some(env::home_dir()?.join(".cargo"))).context("no cargo home")?;
    let registries = fs::read_dir(home.join("registry/src")).into_iter().flatten().flatten();
    let prefixes = [(root.to_owned(), "/weir"), (home, "/cargo")]
        .into_iter()
        .chain(registries.map(|registry| (registry.path(), "/crates")));
    Ok(prefixes.map(|(from, to)| format!("--remap-path-prefix={}={to}", from.display())).collect())
}
