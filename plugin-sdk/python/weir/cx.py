"""What a pattern can do while it works on one key."""

from collections.abc import Callable, Iterable, Mapping
from datetime import datetime, timedelta
from typing import Literal, Self, TypeAlias

from .event import Event
from .needs import Needs
from .times import TICK, from_time, saturated, to_time
from .values import Value, pack, pack_named, read

_Kind: TypeAlias = Literal["moment", "begin", "end"]
_Named: TypeAlias = list[tuple[str, bytes]]

# Of more causes than twice this, the gateway lists only so many from each end.
_CAUSES_AT_EACH_END = 32


def _declared(name: str, names: list[str], need: str) -> str:
    if name not in names:
        raise ValueError(f"{name!r} must be in the `{need}` of the plugin's needs")
    return name


class Report:
    """A report that has been made, to which more can be added until the handler returns."""

    def __init__(
        self, kind: _Kind, causes: Iterable[Event | None], values: Mapping[str, Value], needs: Needs
    ) -> None:
        packed: dict[bytes, None] = {}
        for cause in causes:
            if isinstance(cause, Event):
                packed[cause.packed] = None
            elif cause is not None:
                raise TypeError(f"a cause must be an Event, not a {type(cause).__name__}")
        self.kind = kind
        self.causes = list(packed)
        del self.causes[_CAUSES_AT_EACH_END:-_CAUSES_AT_EACH_END]
        self.causes_omitted = len(packed) - len(self.causes)
        self.values = pack_named(values)
        self.fields: _Named = []
        self.events: list[tuple[str, _Named, _Named]] = []
        self.contexts: list[tuple[str, bytes, bytes]] = []
        self.uncertain = False
        self._needs = needs

    def about(self, **fields: Value) -> Self:
        """Sets its `source`, `subject`, `zone` or `position`, in place of those of the causes."""
        self.fields += pack_named(fields)
        return self

    def emit(self, type: str, data: Mapping[str, Value] | None = None, **fields: Value) -> Self:
        """Makes an event of one of the types in `emits`. Its `fields` are as for `about`."""
        _declared(type, self._needs.emits, "emits")
        self.events.append((type, pack_named(fields), pack_named(data or {})))
        return self

    def set_context(self, name: str, value: Value, key: Value = None) -> Self:
        """Sets one of the contexts in `sets_contexts`."""
        _declared(name, self._needs.sets_contexts, "sets_contexts")
        self.contexts.append((name, pack(key), pack(value)))
        return self


class Cx:
    """One key at one event or deadline. Its attributes tell the runtime what the handler did."""

    __slots__ = ("_context", "_key", "_needs", "_now", "due", "forgotten", "reports", "rescheduled")

    def __init__(
        self,
        key: bytes,
        now: int,
        due: int | None,
        needs: Needs,
        context: Callable[[str, bytes], bytes],
    ) -> None:
        self._key = key
        self._now = now
        self._needs = needs
        self._context = context
        self.due = due
        self.rescheduled = False
        self.forgotten = False
        self.reports: list[Report] = []

    @property
    def key(self) -> Value:
        """The key."""
        key: Value = read(self._key)[0]
        return key

    @property
    def now(self) -> datetime:
        """The time of the event or deadline, in UTC."""
        return to_time(self._now)

    @property
    def deadline(self) -> datetime | None:
        """The key's deadline, if it has one."""
        return None if self.due is None else to_time(self.due)

    def wake_at(self, time: datetime | None) -> None:
        """Sets the key's one deadline, or takes it away. A time that is past counts as now."""
        self.due = None if time is None else max(from_time(time), self._now)
        self.rescheduled = True

    def wake_after(self, duration: timedelta) -> None:
        """Sets the key's one deadline to this long from now."""
        self.due = saturated(self._now + max(duration // TICK, 0))
        self.rescheduled = True

    def forget(self) -> None:
        """Takes the key's deadline away, and lets its state go when the handler returns."""
        self.due, self.rescheduled, self.forgotten = None, True, True

    def moment(self, /, *causes: Event | None, **values: Value) -> Report:
        """Reports that something happened.

        The causes go in stream order; None and repeats are left out. Templates read the values.
        """
        return self._report("moment", causes, values)

    def begin(self, /, *causes: Event | None, **values: Value) -> Report:
        """Reports that something began, which `end` will report as over."""
        return self._report("begin", causes, values)

    def end(self, /, *causes: Event | None, **values: Value) -> Report:
        """Reports that whatever began for this key is over."""
        return self._report("end", causes, values)

    def context(self, name: str, key: Value = None) -> Value:
        """The value of one of the contexts in `reads_contexts`, as of now."""
        _declared(name, self._needs.reads_contexts, "reads_contexts")
        value: Value = read(self._context(name, pack(key)))[0]
        return value

    def _report(
        self, kind: _Kind, causes: Iterable[Event | None], values: Mapping[str, Value]
    ) -> Report:
        if kind != "moment" and not self._needs.ends:
            raise ValueError(f"cx.{kind} needs `ends=True` in the plugin's needs")
        self.reports.append(Report(kind, causes, values, self._needs))
        return self.reports[-1]
