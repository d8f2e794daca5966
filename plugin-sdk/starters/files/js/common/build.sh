#!/bin/sh
# Builds {{name}}.wasm from plugin.js.
set -eu
cd "$(dirname "$0")"

if ! command -v npm >/dev/null; then
    echo "This needs Node.js 20 or later, with npm: get it from your package manager or https://nodejs.org" >&2
    exit 1
fi
npm ls >/dev/null 2>&1 || npm install --no-audit --no-fund

# --sync leaves out the component model's async calls, which the gateway does not use.
node_modules/.bin/componentize-qjs --sync --wit wit --world "{{kind}}-plugin" \
    --js weir/main.js --module-root . --output "{{name}}.wasm"
