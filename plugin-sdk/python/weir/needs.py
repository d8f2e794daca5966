"""What a pattern or a filter wants of the gateway, and what the gateway may expect of it."""

from dataclasses import dataclass, field
from datetime import timedelta
from typing import Literal, TypeAlias

DefaultKey: TypeAlias = Literal["all", "thing", "source", "subject", "type_and_thing", "zone"]


@dataclass(frozen=True, kw_only=True)
class FilterNeeds:
    """The needs of a filter, which gets the events that meet its `on`."""

    values: list[str] = field(default_factory=list)
    """Expressions for the gateway to evaluate on each event, as `event.values`."""
    key: DefaultKey = "type_and_thing"
    """The key that events have when the configuration has no `by`."""
    accepts_late: bool = False
    """Whether it takes late events, unless the configuration says."""
    remembers: timedelta | None = None
    """How far back its state reaches. None if there is no bound."""


@dataclass(frozen=True, kw_only=True)
class Needs(FilterNeeds):
    """The needs of a pattern."""

    key: DefaultKey = "thing"
    ends: bool = False
    """Whether it reports begins and ends."""
    emits: list[str] = field(default_factory=list)
    """The types of the events that its reports make."""
    reads_contexts: list[str] = field(default_factory=list)
    """The contexts that it reads with `cx.context`."""
    sets_contexts: list[str] = field(default_factory=list)
    """The contexts that its reports set."""
