"""What a plugin can ask about the site."""

from datetime import datetime
from typing import Literal, Protocol, TypeAlias

from .values import Value

Section: TypeAlias = Literal["zones", "devices", "subjects"]


class Site(Protocol):
    """The site model, as of now."""

    def names(self, section: Section) -> list[str]:
        """The names in a section, in order."""

    def attribute(self, section: Section, name: str, attribute: str) -> Value:
        """An attribute of a zone, device or subject, or None."""

    def distance_to_zone(self, position: Value, zone: str) -> float | None:
        """Metres to the edge of a zone, and 0 inside it. None if it has no comparable shape."""

    def local(self, time: datetime) -> datetime:
        """The same moment on the site's wall clock."""
