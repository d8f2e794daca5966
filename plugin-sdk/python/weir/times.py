"""The gateway's microseconds as `datetime` and `timedelta`, with no float in between."""

import math
import re
from datetime import UTC, datetime, timedelta

TICK = timedelta(microseconds=1)
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_LIMIT = 2**63
_UNITS = {
    "d": 86_400_000_000,
    "h": 3_600_000_000,
    "m": 60_000_000,
    "s": 1_000_000,
    "ms": 1_000,
    "us": 1,
    "µs": 1,
}
_PART = re.compile(r"([0-9]+(?:\.[0-9]*)?|\.[0-9]+)\s*(ms|us|µs|[dhms])\s*")


def saturated(micros: int) -> int:
    """The nearest number of microseconds that the gateway can hold."""
    return micros if -_LIMIT <= micros < _LIMIT else -_LIMIT if micros < 0 else _LIMIT - 1


def to_time(micros: int) -> datetime:
    """The time in UTC, held to the years 1 to 9999."""
    try:
        return _EPOCH + TICK * micros
    except OverflowError:
        return datetime.min.replace(tzinfo=UTC) if micros < 0 else datetime.max.replace(tzinfo=UTC)


def from_time(time: datetime) -> int:
    """Microseconds since 1970."""
    if time.utcoffset() is None:
        raise ValueError(f"{time} has no time zone; give it one, such as tzinfo=datetime.UTC")
    return (time - _EPOCH) // TICK


def from_duration(duration: timedelta) -> int:
    """Its length in microseconds."""
    return saturated(duration // TICK)


def parse_duration(text: str) -> timedelta:
    """Reads `500ms`, `1h30m`, `1.5s` or `-30s`, as the gateway does."""
    trimmed = text.strip()
    at, total = int(trimmed.startswith(("-", "+"))), 0
    while part := _PART.match(trimmed, at):
        micros = min(float(part[1]) * _UNITS[part[2]], _LIMIT)
        total += math.floor(micros) + (micros % 1 >= 0.5)
        if total >= _LIMIT:
            raise ValueError(f'"{text}" is too long a duration')
        at = part.end()
        if at == len(trimmed):
            return TICK * (-total if trimmed.startswith("-") else total)
    raise ValueError(f'"{text}" is not a duration; write one like 500ms, 5s, 2m, 1h30m or 7d')
