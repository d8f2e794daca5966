#!/bin/sh
# Builds {{name}}.wasm from plugin.py.
set -eu
cd "$(dirname "$0")"

# The copy of requirements.txt is made last, so an install that was cut short is done again.
if ! cmp -s requirements.txt .venv/requirements.txt; then
    if ! python3 -m venv --clear .venv; then
        echo "This needs Python 3 with venv. On Debian: apt install python3-venv" >&2
        exit 1
    fi
    .venv/bin/python -m pip install --quiet --disable-pip-version-check -r requirements.txt
    cp requirements.txt .venv/
fi

# componentize-py finds the installed packages through VIRTUAL_ENV.
VIRTUAL_ENV="$PWD/.venv" .venv/bin/componentize-py --quiet --wit-path wit --world "{{kind}}-plugin" \
    componentize weir.runtime.app --output "{{name}}.wasm"
echo "Built {{name}}.wasm"
