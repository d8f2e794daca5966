"""Saved state: chunks of pickled keys, oldest first, each with a header and a checksum.

Pickle is written in C, which lets a full table be restored within one call's time. It is held to
the types of the state's `Shape`, and the header ties the bytes to that shape.
"""

import binascii
import gc
import io
import pickle
import struct
from collections.abc import Iterator
from enum import Enum
from itertools import islice
from typing import Any

from ..values import read
from .shape import Shape, unsavable
from .table import Table

_LAYOUT = 1

# The layout, the shape's fingerprint, the table's sequence, and the keys before it and in all.
_HEADER = struct.Struct(">B16sQII")
_CHECKSUM = 4

# A chunk ends with the group of keys that takes it past this size.
_CHUNK_BYTES = 256 * 1024
_GROUP = 16


class _Pickler(pickle.Pickler):
    def __init__(self, out: io.BytesIO, shape: Shape) -> None:
        super().__init__(out, protocol=5)
        self._shape = shape
        self._plain: set[type] = set()

    def reducer_override(self, obj: Any) -> Any:
        """Pickle asks about all that is not one of the simplest built-in types."""
        kind = type(obj)
        if kind in self._plain:
            return NotImplemented
        named = obj if isinstance(obj, type) else kind
        if not self._shape.allows(named):
            raise TypeError(unsavable(named))
        if isinstance(obj, Enum):
            return kind, (obj.value,)
        if named is kind:
            self._plain.add(kind)
        return NotImplemented


def chunks(table: Table, fingerprint: bytes) -> Iterator[tuple[bytes, bool]]:
    """Each chunk, and whether another follows."""
    entries = ((key, state, table.deadlines.get(key)) for key, state in table.states.items())
    done, total = 0, len(table.states)
    while True:
        out = io.BytesIO()
        out.write(_HEADER.pack(_LAYOUT, fingerprint, table.sequence, done, total))
        pickler = _Pickler(out, table.shape)
        while done < total and out.tell() < _CHUNK_BYTES:
            group = list(islice(entries, _GROUP))
            try:
                pickler.dump(group)
            except (TypeError, RecursionError, pickle.PicklingError):
                _blame(group, table.shape)
                raise
            done += len(group)
        out.write(binascii.crc32(out.getbuffer()).to_bytes(_CHECKSUM))
        yield out.getvalue(), done < total
        if done == total:
            return


def _blame(group: list[Any], shape: Shape) -> None:
    """Raises an error that names the key and the field that cannot be saved."""
    for key, state, _ in group:
        for name in getattr(state, "__dict__", None) or getattr(state, "__slots__", ()):
            try:
                _Pickler(io.BytesIO(), shape).dump(getattr(state, name))
            except (TypeError, RecursionError, pickle.PicklingError) as error:
                place = f"{type(state).__name__}.{name} of the key {read(key)[0]!r}"
                raise TypeError(f"{place} cannot be saved: {error}") from None


def restore(table: Table, fingerprint: bytes, saved: list[bytes]) -> bool:
    """Moves the chunks into an empty table, unless they are damaged or of another shape."""
    # Nothing that is made here is garbage, and looking for it would double the time.
    gc.disable()
    try:
        total = None
        while saved:
            total = _restore_chunk(table, fingerprint, saved.pop(0))
        table.rebuild()
        return len(table.states) == total
    except MemoryError:
        raise
    except Exception:
        return False
    finally:
        gc.enable()


def _restore_chunk(table: Table, fingerprint: bytes, chunk: bytes) -> int:
    body = chunk[:-_CHECKSUM]
    layout, shape, table.sequence, before, total = _HEADER.unpack_from(body)
    sound = binascii.crc32(body).to_bytes(_CHECKSUM) == chunk[-_CHECKSUM:]
    if not sound or (layout, shape, before) != (_LAYOUT, fingerprint, len(table.states)):
        raise ValueError("not the next chunk of this plugin's state")
    source = io.BytesIO(body)
    source.seek(_HEADER.size)
    unpickler, states, deadlines = pickle.Unpickler(source), table.states, table.deadlines
    while source.tell() < len(body):
        for key, state, deadline in unpickler.load():
            states[key] = state
            if deadline:
                deadlines[key] = deadline
    return int(total)
