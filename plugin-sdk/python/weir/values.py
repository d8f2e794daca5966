"""The values that events hold, and the CBOR in which they cross to and from the gateway."""

import struct
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any, TypeAlias

from .times import TICK, from_duration, from_time, to_time

_Plain: TypeAlias = bool | int | float | str | bytes | datetime | timedelta | None

if TYPE_CHECKING:
    Value: TypeAlias = _Plain | Sequence["Value"] | Mapping[str, "Value"]
else:
    # A state's annotations are read in the author's module, where "Value" would mean nothing.
    Value = _Plain | Sequence[Any] | Mapping[str, Any]

_UNSIGNED, _NEGATIVE, _BYTES, _TEXT, _LIST, _MAP, _TAG, _SIMPLE = range(0, 256, 32)
_TIME, _DURATION = 1001, 1002
_SECONDS, _MICROS = 1, -6
_FLOATS = {0xF9: struct.Struct(">e"), 0xFA: struct.Struct(">f"), 0xFB: struct.Struct(">d")}
_CONSTANTS = {0xF4: False, 0xF5: True, 0xF6: None, 0xF7: None}
_MAX_NESTING = 256


def number(value: Value) -> float | None:
    """The value as a float if it is a number, which true and false are not."""
    if isinstance(value, (float, int)) and not isinstance(value, bool):
        return float(value)
    return None


def same(left: Value, right: Value) -> bool:
    """Whether two values are equal as the gateway sees it. Unlike with `==`, true is not 1."""
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(same(left[name], right[name]) for name in left)
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(same, left, right))
    return left == right and isinstance(left, bool) == isinstance(right, bool)


def read(data: bytes, at: int = 0) -> tuple[Any, int]:
    """The value that starts at `at`, and where it ends. The bytes are the gateway's, so sound."""
    head = data[at]
    at += 1
    if head >= _SIMPLE:
        if head in _CONSTANTS:
            return _CONSTANTS[head], at
        form = _FLOATS[head]
        return form.unpack_from(data, at)[0], at + form.size
    major, count = head & 0xE0, head & 0x1F
    if count >= 24:
        start, at = at, at + (1 << (count - 24))
        count = int.from_bytes(data[start:at])
    if major == _TEXT:
        return data[at : at + count].decode(), at + count
    if major == _UNSIGNED:
        return count, at
    if major == _MAP:
        entries = {}
        for _ in range(count):
            name, at = read(data, at)
            entries[name], at = read(data, at)
        return entries, at
    if major == _NEGATIVE:
        return -1 - count, at
    if major == _BYTES:
        return data[at : at + count], at + count
    if major == _LIST:
        items = []
        for _ in range(count):
            item, at = read(data, at)
            items.append(item)
        return items, at
    tagged, at = read(data, at)
    if count not in (_TIME, _DURATION):
        return tagged, at
    micros = tagged.get(_SECONDS, 0) * 1_000_000 + tagged.get(_MICROS, 0)
    return to_time(micros) if count == _TIME else TICK * micros, at


def read_entry(data: bytes, wanted: str) -> Any:
    """The value under a name in a packed map, or None. What follows it stays packed."""
    count = data[0] & 0x1F
    at = 1 if count < 24 else 1 + (1 << (count - 24))
    while at < len(data):
        name, at = read(data, at)
        value, at = read(data, at)
        if name == wanted:
            return value
    return None


def pack(value: Value) -> bytes:
    """A value as the gateway takes it."""
    out = bytearray()
    _write(value, out, 0)
    return bytes(out)


def pack_named(values: Mapping[str, Value]) -> list[tuple[str, bytes]]:
    """Values by name, as the gateway takes them."""
    return [(_name(name), pack(value)) for name, value in values.items()]


def _name(name: object) -> str:
    if not isinstance(name, str):
        raise TypeError(f"the gateway takes only text as a name, not {name!r}")
    return name


def _head(major: int, count: int, out: bytearray) -> None:
    if count < 24:
        out.append(major | count)
    else:
        power = (count > 0xFF) + (count > 0xFFFF) + (count > 0xFFFF_FFFF)
        out.append(major | (24 + power))
        out += count.to_bytes(1 << power)


def _write(value: object, out: bytearray, depth: int) -> None:
    if depth > _MAX_NESTING:
        raise ValueError(f"a value holds itself, or is nested more than {_MAX_NESTING} deep")
    if isinstance(value, str):
        text = value.encode()
        _head(_TEXT, len(text), out)
        out += text
    elif isinstance(value, float):
        out += struct.pack(">Bd", 0xFB, value)
    elif value is None or isinstance(value, bool):
        out.append(0xF6 if value is None else 0xF4 + value)
    elif isinstance(value, int):
        if 0 <= value < 2**64:
            _head(_UNSIGNED, value, out)
        elif -(2**63) <= value < 0:
            _head(_NEGATIVE, -1 - value, out)
        else:
            # As in a message: a tag's long number must keep every digit.
            _write(f"{value:d}", out, depth)
    elif isinstance(value, (dict, Mapping)):
        _head(_MAP, len(value), out)
        for name, item in value.items():
            _write(_name(name), out, depth)
            _write(item, out, depth + 1)
    elif isinstance(value, (bytes, bytearray, memoryview)):
        raw = bytes(value)
        _head(_BYTES, len(raw), out)
        out += raw
    elif isinstance(value, datetime):
        _write_micros(_TIME, from_time(value), out)
    elif isinstance(value, timedelta):
        _write_micros(_DURATION, from_duration(value), out)
    elif isinstance(value, Sequence):
        _head(_LIST, len(value), out)
        for item in value:
            _write(item, out, depth + 1)
    else:
        raise TypeError(
            f"the gateway cannot take a value of type {type(value).__name__}; it takes None, "
            "bool, int, float, str, bytes, datetime, timedelta, and lists and dicts of those"
        )


def _write_micros(tag: int, micros: int, out: bytearray) -> None:
    _head(_TAG, tag, out)
    _head(_MAP, 2, out)
    for part in (_SECONDS, micros // 1_000_000, _MICROS, micros % 1_000_000):
        _write(part, out, 0)
