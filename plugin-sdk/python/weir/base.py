"""What the three kinds of plugin share."""

from typing import TypeVar

from .site import Site

State = TypeVar("State")


class Plugin:
    """An instance holds the settings of one rule, filter or decoder, and never changes.

    The first line of a subclass's docstring is its summary. Beside its bases it can give `version`,
    and `state_version`, which is to be raised when the state keeps its types but not its meaning.
    """

    _version = ""
    _state_version = 1

    def __init_subclass__(cls, *, version: str = "", state_version: int = 1) -> None:
        super().__init_subclass__()
        cls._version, cls._state_version = version, state_version

    def __init__(self, settings: dict[str, object], site: Site) -> None:
        vars(self).update(settings, _site=site)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(
            f"self.{name} would be lost at a restart; keep what changes in the state, "
            "and use functools.cached_property for what follows from the settings"
        )

    @property
    def site(self) -> Site:
        """The site model."""
        site: Site = vars(self)["_site"]
        return site

    def check(self) -> None:
        """Raises `SettingError` for settings that have the right types and still will not do."""
