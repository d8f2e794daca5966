#!/bin/sh
# Lints, type-checks and tests the JavaScript helper, with its starters and its example.
set -eu
cd "$(dirname "$0")"

npm ls >/dev/null 2>&1 || npm ci --no-audit --no-fund
PATH=$PWD/node_modules/.bin:$PATH

# Each plugin is checked where its author has it: in a project, beside the helper.
starters=../starters/files/js
rm -rf projects
trap 'rm -rf projects' EXIT
for plugin in "$starters"/*/plugin.js ../../plugins/examples/*/plugin.js; do
    project=projects/$(basename "$(dirname "$plugin")")
    mkdir -p "$project"
    cp -RL "$starters/common/weir" "$starters/common/jsconfig.json" "$plugin" "$project"
    tsc --project "$project/jsconfig.json"
done

eslint --max-warnings 0 ./*.js weir test projects/*/plugin.js
prettier --ignore-path /dev/null --check ./*.js weir test projects/*/plugin.js
node --test test/*.test.js
