"""Runs a `weir.Pattern`: takes inputs and deadlines in turn to their keys."""

from typing import Any

from wit_world.exports import pattern as wit
from wit_world.imports import host, types

from ..cx import Cx, Report
from ..needs import Needs
from ..times import from_time
from ..values import read
from .chance import generator
from .inputs import EVENT, event_of, part
from .resource import Resource, common_needs
from .table import Table

# With so many reports in hand a batch is broken off, so that they need not all be in memory.
_REPORTS_A_CALL = 512

# Likewise after so many deadlines, since those of a full table would outlast one call's time.
_DEADLINES_A_CALL = 2048

_LATE, _EARLY = types.Marks.LATE, types.Marks.EARLY


class Rule(Resource):
    """The resource `rule`."""

    def __init__(self, plugin: Any, table: Table) -> None:
        super().__init__(plugin, table)
        self._needs: Needs = plugin.needs()
        self._deadlines_left = 0

    def needs(self) -> wit.Needs:
        return wit.Needs(
            selectors=[types.Selector(None, False)],
            names=[],
            reads_contexts=self._needs.reads_contexts,
            watches_contexts=False,
            sets_contexts=self._needs.sets_contexts,
            emits=self._needs.emits,
            ends=bool(self._needs.ends),
            only_selects=False,
            can_be_immediate=False,
            # componentize-py never frees a rule that is dropped, but an instance goes as a whole.
            shares_instance=False,
            **common_needs(self._needs),
        )

    def advance(self, batch: types.Batch) -> wit.Progress:
        progress = wit.Progress([], None, None, 0, [])
        self._deadlines_left = _DEADLINES_A_CALL
        progress.stopped_after = self._work(batch, progress)
        if first := self.table.first():
            progress.deadline = first[0]
        return progress

    def _work(self, batch: types.Batch, progress: wit.Progress) -> int | None:
        """Works through a batch. If it has to break off, it says how many inputs it took."""
        table, data = self.table, batch.bytes
        for index, raw in enumerate(batch.inputs):
            if not self._fall_due(_due_before(raw, batch), progress):
                return index
            if raw.kind is EVENT:
                key = part(data, raw.key)
                cx = self._open(key, raw.time, index)
                self.plugin.on_event(table.enter(key), event_of(raw, data), cx)
                self._close(cx, key, raw.time, index, progress)
        return None if self._fall_due(batch.through, progress) else len(batch.inputs)

    def _fall_due(self, through: int, progress: wit.Progress) -> bool:
        """Lets the deadlines up to `through` fall due, and says whether there is room for more."""
        table = self.table
        while len(progress.reports) < _REPORTS_A_CALL and self._deadlines_left:
            first = table.first()
            if first is None or first[0] > through:
                return True
            time, _, key = first
            table.schedule(key, None)
            cx = self._open(key, time, None)
            self.plugin.on_deadline(table.states[key], cx)
            self._close(cx, key, time, None, progress)
            # One that is set again for the same time may never move on. The time limit ends that.
            self._deadlines_left -= cx.due != time
        return False

    def _open(self, key: bytes, now: int, index: int | None) -> Cx:
        def context(name: str, of: bytes) -> bytes:
            place = host.Place_Deadline(now) if index is None else host.Place_Input(index)
            return host.context(name, of, place)

        generator.stale = True
        deadline = self.table.deadlines.get(key)
        return Cx(key, now, deadline[0] if deadline else None, self._needs, context)

    def _close(
        self, cx: Cx, key: bytes, now: int, index: int | None, progress: wit.Progress
    ) -> None:
        table = self.table
        if cx.rescheduled:
            table.schedule(key, cx.due)
        if cx.forgotten:
            table.states[key] = table.shape.new()
        for report in cx.reports:
            progress.reports.append(_lowered(report, key, now, index))
        progress.evicted += table.leave(key)


def _due_before(raw: types.Input, batch: types.Batch) -> int:
    """The time up to which deadlines fall due ahead of an input."""
    if raw.kind is types.InputKind.GAP:
        # A deadline within a gap waits for the news of it.
        since = from_time(read(batch.bytes, raw.values.start)[0])
        if since < raw.time:
            return since
    return batch.through if _LATE in raw.marks or _EARLY in raw.marks else raw.time - 1


def _lowered(report: Report, key: bytes, time: int, index: int | None) -> wit.Report:
    return wit.Report(
        kind=wit.ReportKind[report.kind.upper()],
        time=time,
        key=key,
        input=index,
        causes=report.causes,
        causes_omitted=report.causes_omitted,
        current=None,
        events=[],
        values=report.values,
        fields=report.fields,
        own_events=[wit.OwnEvent(*it) for it in report.events],
        own_contexts=[wit.OwnContext(*it) for it in report.contexts],
        uncertain=bool(report.uncertain),
        extras=[],
    )
