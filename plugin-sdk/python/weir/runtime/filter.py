"""Runs a `weir.Filter`: takes each event to its key."""

from wit_world.exports import filter as wit
from wit_world.imports import types

from ..filter import DROP, PASS, Rewrite
from .chance import generator
from .inputs import EVENT, event_of, part
from .resource import Resource, common_needs

_PASS, _DROP = wit.Verdict_Pass(), wit.Verdict_Drop()


class Filter(Resource):
    """The resource `filter`."""

    def needs(self) -> wit.Needs:
        return wit.Needs(**common_needs(self.plugin.needs()))

    def judge(self, batch: types.Batch) -> wit.Verdicts:
        verdicts = wit.Verdicts([], 0, [])
        for raw in batch.inputs:
            if raw.kind is not EVENT:
                verdicts.each.append(_PASS)
                continue
            key = part(batch.bytes, raw.key)
            generator.stale = True
            verdict = self.plugin.judge(self.table.enter(key), event_of(raw, batch.bytes))
            verdicts.each.append(_lowered(verdict))
            verdicts.evicted += self.table.leave(key)
        return verdicts


def _lowered(verdict: object) -> wit.Verdict:
    if verdict is PASS:
        return _PASS
    if verdict is DROP:
        return _DROP
    if isinstance(verdict, Rewrite):
        return wit.Verdict_Rewrite(wit.Rewrite(verdict.set, verdict.remove))
    raise TypeError(f"judge must return weir.PASS, weir.DROP or a weir.Rewrite, not {verdict!r}")
