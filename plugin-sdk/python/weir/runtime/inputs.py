"""Reads the inputs of a batch."""

from wit_world.imports import types

from ..event import Event

EVENT = types.InputKind.EVENT
_LATE = types.Marks.LATE


def part(data: bytes, span: types.Span) -> bytes:
    """The bytes that a span names."""
    return data[span.start : span.start + span.len]


def event_of(raw: types.Input, data: bytes) -> Event:
    """The event of an input, which keeps none of the rest of the batch alive."""
    return Event(part(data, raw.event), raw.time, part(data, raw.values), _LATE in raw.marks)
