#!/bin/sh
# Checks the layout of all C in the repository, lints it, and runs the helper's tests natively under
# the sanitizers. On Debian it installs the tools that are missing.
set -eu
cd "$(dirname "$0")"
here=$PWD

packages="clang lld wasi-libc libclang-rt-dev libclang-rt-dev-wasm32 clang-format clang-tidy"
# shellcheck disable=SC2086 # It is several words.
if command -v dpkg >/dev/null && ! dpkg -s $packages >/dev/null 2>&1; then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends $packages
fi

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

set -- weir/*.c weir/*/*.c ../starters/files/c/*/plugin.c ../../plugins/examples/*/plugin.c
clang-format --style=file:.clang-format --dry-run --Werror "$@" weir/*.h weir/*/*.h tests/*.[ch]

strict="-std=c11 -Wall -Wextra -Wpedantic -Werror"
# shellcheck disable=SC2086
{
    clang --target=wasm32-wasi $strict -Wconversion -I. -fsyntax-only "$@"
    # The analyzer follows a tenth of its usual paths, or it would take a minute by itself.
    clang-tidy --quiet --config-file=.clang-tidy "$@" -- --target=wasm32-wasi $strict -I. \
        -fno-caret-diagnostics -Xclang -analyzer-config -Xclang max-nodes=20000

    sanitized="$strict -g -fsanitize=address,undefined -fno-sanitize-recover=all"
    cd "$work"
    clang $sanitized -c "$here"/weir/*.c "$here"/weir/*/*.c "$here/tests/rig.c"
    for test in "$here"/tests/*_test.c; do
        clang $sanitized -fuse-ld=lld "$test" ./*.o -lm -o test
        ./test
        echo "ok  ${test##*/}"
    done
}
