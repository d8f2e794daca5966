//! Builds the guest, with rustup's Wasm target or the toolchain in `WEIR_WASM_TOOLCHAIN`.

use std::path::Path;
use std::process::Command;

use wasmtime::{Result, ensure};

const TARGET: &str = "wasm32-unknown-unknown";

/// The guest as a component.
pub fn build() -> Result<Vec<u8>> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let out = Path::new(env!("CARGO_TARGET_TMPDIR")).join("crossing");
    let module = out.join(TARGET).join("release/crossing_guest.wasm");
    let component = out.join("guest.wasm");

    let mut compile = Command::new(env!("CARGO"));
    compile.current_dir(root.join("tests/bench/crossing/guest"));
    compile.args(["build", "--release", "--locked", "--target", TARGET, "--target-dir"]).arg(&out);
    if let Some(prefix) = std::env::var_os("WEIR_WASM_TOOLCHAIN") {
        compile.env("RUSTC", Path::new(&prefix).join("bin/rustc"));
    }
    ensure!(
        compile.status()?.success(),
        "cannot build the guest; run `rustup target add {TARGET}` or set WEIR_WASM_TOOLCHAIN"
    );

    let mut wrap = Command::new(env!("CARGO"));
    wrap.current_dir(root).args(["xtask", "component"]).args([&module, &component]);
    ensure!(wrap.status()?.success(), "cannot make a component of the guest");
    Ok(std::fs::read(component)?)
}
