from collections.abc import Iterator
from pathlib import Path

import pytest

from rig import Site


@pytest.fixture
def site(tmp_path: Path) -> Iterator[Site]:
    with Site(tmp_path) as site:
        yield site
