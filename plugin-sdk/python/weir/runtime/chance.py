"""Makes the `random` module repeatable through a restart.

Its generator would carry a state from event to event that is not saved. So each handler that draws
from it first seeds it from the gateway, whose randomness follows from the rule and the event.
"""

import os
import random
from typing import Any


class _Generator(random.Random):
    """Seeds itself when it is stale, since seeding costs more than most handlers do."""

    stale = True

    def seed(self, a: Any = None, version: int = 2) -> None:
        self.stale = False
        super().seed(os.urandom(32) if a is None else a, version)

    def random(self) -> float:
        if self.stale:
            self.seed()
        return super().random()

    def getrandbits(self, k: int, /) -> int:
        if self.stale:
            self.seed()
        return super().getrandbits(k)

    def gauss(self, mu: float = 0.0, sigma: float = 1.0) -> float:
        # It makes two numbers at a time, and seeding drops the spare one.
        if self.stale:
            self.seed()
        return super().gauss(mu, sigma)


generator = _Generator()


def install() -> None:
    """Puts the generator behind the module's functions. Call it before importing the plugin."""
    for name in random.__all__:
        if isinstance(getattr(getattr(random, name), "__self__", None), random.Random):
            setattr(random, name, getattr(generator, name))
