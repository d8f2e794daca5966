"""The keys of a plugin with their states and deadlines, in the order of their latest event."""

import heapq
from collections import OrderedDict
from typing import Any, TypeAlias

from .shape import Shape

Deadline: TypeAlias = tuple[int, int, bytes]
"""Its time, how many were set before it, and its key."""


class Table:
    """All that a plugin keeps."""

    def __init__(self, shape: Shape, limit: int) -> None:
        self.shape = shape
        self.states: OrderedDict[bytes, Any] = OrderedDict()
        self.deadlines: dict[bytes, Deadline] = {}
        self.sequence = 0
        self._limit = limit
        # It also holds deadlines that have been replaced, until they come first or are too many.
        self._heap: list[Deadline] = []

    def enter(self, key: bytes) -> Any:
        """The state of a key at which an event has come, which makes it the newest."""
        states = self.states
        if key in states:
            states.move_to_end(key)
            return states[key]
        state = states[key] = self.shape.new()
        return state

    def leave(self, key: bytes) -> int:
        """Lets the key go if it holds nothing, and says how many others went to make room."""
        states = self.states
        if key not in self.deadlines and self.shape.is_blank(states[key]):
            del states[key]
        evicted = 0
        while len(states) > self._limit:
            self.deadlines.pop(states.popitem(last=False)[0], None)
            evicted += 1
        return evicted

    def schedule(self, key: bytes, time: int | None) -> None:
        """Sets a key's deadline, or takes it away."""
        if time is None:
            self.deadlines.pop(key, None)
            return
        self.sequence += 1
        deadline = self.deadlines[key] = (time, self.sequence, key)
        heapq.heappush(self._heap, deadline)
        if len(self._heap) > 2 * len(self.deadlines) + 64:
            self.rebuild()

    def first(self) -> Deadline | None:
        """The deadline that falls due next."""
        heap = self._heap
        while heap:
            if self.deadlines.get(heap[0][2]) is heap[0]:
                return heap[0]
            heapq.heappop(heap)
        return None

    def rebuild(self) -> None:
        """Makes the heap anew from `deadlines`."""
        self._heap = list(self.deadlines.values())
        heapq.heapify(self._heap)
