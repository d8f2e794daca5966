"""Runs a `weir.Decoder` or a `weir.KeyedDecoder`."""

from collections.abc import Iterable, Mapping
from typing import Any

from componentize_py_types import Err, Ok, Result
from wit_world.exports import decoder as wit

from ..decoder import KeyedDecoder, Message, RejectedError
from ..values import pack
from .chance import generator
from .console import utf8
from .inputs import part
from .resource import Resource


class Decoder(Resource):
    """The resource `decoder`."""

    def decode(
        self, messages: list[wit.Message], data: bytes, extras: object
    ) -> list[Result[wit.Decoded, str]]:
        results: list[Result[wit.Decoded, str]] = []
        for raw in messages:
            topic = part(data, raw.topic).decode(errors="replace")
            message = Message(topic, part(data, raw.payload), raw.received, raw.retained)
            generator.stale = True
            try:
                events = self._events(message)
            except RejectedError as error:
                results.append(Err(utf8(str(error))))
            else:
                problems = [utf8(it) for it in message.problems]
                requests = [wit.Request(*it) for it in message.requests]
                results.append(Ok(wit.Decoded(events, problems, requests, [])))
        return results

    def _events(self, message: Message) -> list[bytes]:
        if not isinstance(self.plugin, KeyedDecoder):
            return _packed(self.plugin.decode(message))
        key = pack(self.plugin.key(message))
        try:
            return _packed(self.plugin.decode(self.table.enter(key), message))
        finally:
            self.table.leave(key)


def _packed(events: Iterable[Any] | None) -> list[bytes]:
    packed = []
    for event in events or ():
        if not isinstance(event, (dict, Mapping)):
            raise TypeError(
                f"decode must yield dicts, or return a list of them, and gave {event!r}"
            )
        packed.append(pack(event))
    return packed
