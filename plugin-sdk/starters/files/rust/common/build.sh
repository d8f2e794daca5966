#!/bin/sh
# Builds {{name}}.wasm. Cargo's variables, such as RUSTC and CARGO_TARGET_DIR, apply.
set -eu
cd "$(dirname "$0")"
target=wasm32-unknown-unknown

fail() {
    echo "build.sh: $1" >&2
    exit 1
}

has_target() {
    [ -d "$("${RUSTC:-rustc}" --print target-libdir --target "$target")" ]
}

command -v cargo >/dev/null || fail "cargo is missing; get Rust from https://rustup.rs"
command -v weir >/dev/null || fail "weir is not on the PATH"
if ! has_target && [ -z "${RUSTC:-}" ] && command -v rustup >/dev/null; then
    rustup target add "$target" || true
fi
has_target || fail "this Rust cannot build for $target. Run 'rustup target add $target', \
or install that target as you installed Rust, or set RUSTC to a compiler that has it"

out=${CARGO_TARGET_DIR:-target}
cargo build --release --target "$target" --target-dir "$out"
module=$(echo "weir-plugin-{{name}}" | tr - _)
weir plugin wrap "$out/$target/release/$module.wasm" "{{name}}.wasm"
