"""Plays the gateway, through the bindings that componentize-py generates."""

import importlib.util
import json
import sys
from pathlib import Path

from wit_world.imports import types

import weir
from weir.runtime.decoder import Decoder
from weir.runtime.definition import Definition
from weir.runtime.filter import Filter
from weir.runtime.pattern import Rule
from weir.values import pack, read

SECOND = 1_000_000
ROOT = Path(__file__).parents[3]


def load(path):
    """The module of an author's file."""
    name = path.replace("/", "_")
    spec = importlib.util.spec_from_file_location(name, ROOT / path / "plugin.py")
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def start(plugin, settings=None, *, keys=100_000, saved=None, aggregates=()):
    kinds = {weir.Pattern: Rule, weir.Filter: Filter}
    base = next((it for kind, it in kinds.items() if issubclass(plugin, kind)), Decoder)
    resource = type(base.__name__, (base,), {"definition": Definition(plugin)})
    limits = types.Limits(keys, 1_000_000, 10_000)
    text = json.dumps(settings or {})
    return resource.start(
        types.Setup("it", text, limits, list(aggregates), None, 0, False, saved, [])
    )


def save(resource):
    chunks, cursor = [], 0
    while cursor is not None:
        chunk = resource.save(cursor)
        chunks.append(chunk.bytes)
        cursor = chunk.next
    return chunks


def event(secs, key="a", *, kind="EVENT", marks=(), values=(), **data):
    """An input, whose id is its key and time."""
    time = round(secs * SECOND)
    whole = {"data": data, "time": time, "type": "t", "source": key, "id": f"{key}{secs}"}
    flags = types.Marks(sum(types.Marks[mark].value for mark in marks))
    packed = (pack(key), pack(key), b"".join(map(pack, values)), pack(whole))
    return types.InputKind[kind], flags, time, packed


def batch(events, through=0):
    data, inputs = bytearray(), []
    for kind, marks, time, parts in events:
        spans = []
        for part in parts:
            spans.append(types.Span(len(data), len(part)))
            data += part
        inputs.append(types.Input(kind, marks, time, 1, *spans))
    return types.Batch(inputs, bytes(data), round(through * SECOND), [])


def run(rule, events, through):
    """All the reports of a batch as (kind, seconds, key, causes, values)."""
    reports = []
    while True:
        progress = rule.advance(batch(events, through))
        reports += [
            (
                it.kind.name.lower(),
                it.time / SECOND,
                read(it.key)[0],
                [read(cause)[0]["id"] for cause in it.causes],
                {name: read(value)[0] for name, value in it.values},
            )
            for it in progress.reports
        ]
        if progress.stopped_after is None:
            return reports
        events = events[progress.stopped_after :]
