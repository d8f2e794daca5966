"""Events as a plugin gets and keeps them. They stay packed until they are read."""

from datetime import datetime
from typing import Generic, TypeVar, cast

from .times import to_time
from .values import Value, read, read_entry

_T = TypeVar("_T")


class _Field(Generic[_T]):
    """A field that is unpacked each time, so that nothing done to its value changes the event."""

    def __init__(self, absent: _T) -> None:
        self._absent = absent

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, event: "Event | None", owner: type) -> _T:
        value = None if event is None else read_entry(event.packed, self._name)
        return self._absent if value is None else cast("_T", value)


class Event:
    """An event from the gateway. Keep it in the state to give it as a cause later."""

    __slots__ = ("_micros", "_values", "late", "packed")

    id = _Field("")
    type = _Field("")
    source = _Field("")
    subject = _Field[str | None](None)
    zone = _Field[str | None](None)
    position = _Field[dict[str, float] | None](None)
    uncertain = _Field(False)

    def __init__(self, packed: bytes, micros: int, values: bytes, late: bool) -> None:
        self.packed = packed
        self._micros = micros
        self._values = values
        self.late = late

    @property
    def time(self) -> datetime:
        """When it happened, in UTC."""
        return to_time(self._micros)

    @property
    def data(self) -> dict[str, Value]:
        """A fresh copy of its data."""
        return read_entry(self.packed, "data") or {}

    @property
    def values(self) -> list[Value]:
        """What the gateway made of the expressions in the `values` of the plugin's needs."""
        values, at = [], 0
        while at < len(self._values):
            value, at = read(self._values, at)
            values.append(value)
        return values

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Event) and self.packed == other.packed

    def __hash__(self) -> int:
        return hash(self.packed)

    def __reduce__(self) -> tuple[object, ...]:
        return Event, (self.packed, self._micros, self._values, self.late)

    def __repr__(self) -> str:
        return f"<{self.type} from {self.source} at {self.time.isoformat()}: {self.data}>"
