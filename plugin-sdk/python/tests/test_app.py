"""What the build does to the interpreter, each time in a process of its own."""

import os
import subprocess
import sys

import pytest

PLUGIN = """\
import logging
from random import gauss, randrange

import weir


class It(weir.Filter[None]):
    def judge(self, state, event):
        if event.data.get("fail"):
            import absent_module
        logging.warning("%s %s", gauss(0, 1), randrange(10**9))
        return weir.PASS
"""

GATEWAY = """\
import os, sys
from wit_world.imports import host
import weir.runtime.app, plugin
from rig import batch, event, start

os.remove(plugin.__file__)
host.log = lambda level, line: print(level.name, line)
it = start(plugin.It)
for seed in sys.argv[1:]:
    os.urandom = lambda size: seed.encode()
    it.judge(batch([event(0, fail=seed == "fail")]))
"""


@pytest.fixture
def gateway(tmp_path):
    def run(*seeds, plugin=PLUGIN):
        (tmp_path / "plugin.py").write_text(plugin)
        env = os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path])}
        command = [sys.executable, "-c", GATEWAY, *seeds]
        return subprocess.run(command, env=env, capture_output=True, text=True)

    return run


def test_random_numbers_follow_from_the_gateways_seed_and_not_from_earlier_events(gateway):
    first, second, third = gateway("a", "b", "a").stdout.splitlines()
    assert first.startswith("WARN ")
    assert first == third != second


def test_a_traceback_quotes_the_authors_line_though_the_file_is_gone(gateway):
    printed = gateway("fail").stderr
    assert 'File "plugin.py", line 10, in judge\n    import absent_module' in printed
    assert "imports at its top" in printed


def test_a_file_with_no_plugin_stops_the_build(gateway):
    assert "must define one weir.Pattern" in gateway(plugin="from weir import Pattern").stderr
