"""Filters, which pass, drop or rewrite events before any rule sees them."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from enum import Enum
from typing import Final, Generic, TypeAlias

from .base import Plugin, State
from .event import Event
from .needs import FilterNeeds
from .values import Value, pack_named


class _Plain(Enum):
    PASS = "pass"
    DROP = "drop"


PASS: Final = _Plain.PASS
DROP: Final = _Plain.DROP


class Rewrite:
    """Sets these fields or keys of `data`, and then removes those. The time cannot change."""

    def __init__(
        self, set: Mapping[str, Value] | None = None, *, remove: list[str] | None = None
    ) -> None:
        self.set = pack_named(set or {})
        self.remove = [remove] if isinstance(remove, str) else list(remove or ())


Verdict: TypeAlias = _Plain | Rewrite


class Filter(Plugin, ABC, Generic[State]):
    """A filter with a state for each key: a dataclass whose fields have defaults, or None."""

    def needs(self) -> FilterNeeds:
        """What it wants of the gateway."""
        return FilterNeeds()

    @abstractmethod
    def judge(self, state: State, event: Event) -> Verdict:
        """Gives `PASS`, `DROP` or a `Rewrite` for an event of this key."""
