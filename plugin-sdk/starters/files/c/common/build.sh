#!/bin/sh
# Builds {{name}}.wasm. CC or WASI_SDK_PATH names another clang, and CFLAGS adds flags.
set -eu
cd "$(dirname "$0")"

if [ -n "${WASI_SDK_PATH:-}" ]; then
    cc=$WASI_SDK_PATH/bin/clang
else
    cc=${CC:-clang}
fi

if ! command -v weir >/dev/null; then
    echo "build.sh: weir is not on the PATH; add the folder that holds it" >&2
    exit 1
fi

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# Newer tools know the target by a newer name.
for target in wasm32-wasip1 wasm32-wasi none; do
    if [ $target = none ]; then
        cat "$work/tried" - >&2 <<END
build.sh: $cc cannot build for WebAssembly. On Debian or Ubuntu:
    sudo apt-get install clang lld wasi-libc libclang-rt-dev-wasm32
Elsewhere, unpack https://github.com/WebAssembly/wasi-sdk/releases and set WASI_SDK_PATH to it.
END
        exit 1
    fi
    printf '#include <stdio.h>\nint main(void) {}\n' |
        "$cc" --target=$target -x c - -o "$work/module.wasm" 2>"$work/tried" && break
done

# The stack comes first, so that an overflow traps and overwrites nothing. Without the library for
# long doubles, snprintf would import WASI only to say that it lacks them.
# shellcheck disable=SC2086 # CFLAGS is several words.
"$cc" --target=$target -mexec-model=reactor -mbulk-memory -std=c11 -O2 -Wall -Wextra ${CFLAGS:-} \
    ./*.c weir/*.c "weir/{{kind}}"/*.c -lc-printscan-long-double \
    -Wl,--strip-debug,--stack-first,-z,stack-size=262144 -o "$work/module.wasm"
weir plugin wrap --kind "{{kind}}" "$work/module.wasm" "{{name}}.wasm"
