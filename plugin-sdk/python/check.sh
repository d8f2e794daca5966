#!/bin/sh
# Lints, type-checks and tests the Python helper, its starters and the examples. It builds no Wasm.
set -eu
cd "$(dirname "$0")"
# All that lies in weir/ is copied into new projects.
export PYTHONDONTWRITEBYTECODE=1 RUFF_NO_CACHE=true

tools=.check/venv/bin
[ -x $tools/pip ] || python3 -m venv .check/venv
$tools/pip install --quiet --disable-pip-version-check -r requirements.txt

rm -rf .check/bindings
$tools/componentize-py --quiet --wit-path ../../wit \
    --world pattern-plugin --world filter-plugin --world decoder-plugin bindings .check/bindings

set -- ../starters/files/python/*/plugin.py ../../plugins/examples/*/plugin.py
$tools/ruff check --config pyproject.toml weir tests "$@"
$tools/ruff format --config pyproject.toml --check weir tests "$@"
$tools/mypy weir
# They all have one name, so each needs a run of its own.
for plugin; do
    $tools/mypy "$plugin"
done
$tools/pytest
