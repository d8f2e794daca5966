"""The site model, from the gateway."""

from datetime import datetime, timezone

from wit_world.imports import host

from ..site import Section
from ..times import TICK, from_time
from ..values import Value, pack, read


class HostSite:
    """A `Site`."""

    def names(self, section: Section) -> list[str]:
        return host.names(host.Section[section.upper()])

    def attribute(self, section: Section, name: str, attribute: str) -> Value:
        value: Value = read(host.attribute(host.Section[section.upper()], _text(name), attribute))[
            0
        ]
        return value

    def distance_to_zone(self, position: Value, zone: str) -> float | None:
        return host.distance_to_zone(pack(position), _text(zone))

    def local(self, time: datetime) -> datetime:
        return time.astimezone(timezone(TICK * host.utc_offset(from_time(time))))


def _text(name: object) -> str:
    """The bindings would trap with no traceback on the None of an event that has no zone."""
    if not isinstance(name, str):
        raise TypeError(f"a name in the site model is text, not {name!r}")
    return name
