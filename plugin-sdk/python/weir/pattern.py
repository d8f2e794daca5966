"""Patterns, which turn events and the passing of time into reports."""

from abc import ABC, abstractmethod
from typing import Generic

from .base import Plugin, State
from .cx import Cx
from .event import Event
from .needs import Needs


class Pattern(Plugin, ABC, Generic[State]):
    """A pattern with a state and at most one deadline for each key.

    `State` is a dataclass whose fields have defaults, or None. A key whose state is the default,
    and that has no deadline, takes no memory.
    """

    def needs(self) -> Needs:
        """What it wants of the gateway."""
        return Needs()

    @abstractmethod
    def on_event(self, state: State, event: Event, cx: Cx) -> None:
        """An event of this key has come."""

    def on_deadline(self, state: State, cx: Cx) -> None:
        """This key's deadline has fallen due, and is no longer set."""
        raise NotImplementedError(f"{type(self).__name__} sets a deadline, and has no on_deadline")
