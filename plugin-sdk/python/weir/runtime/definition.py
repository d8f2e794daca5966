"""A plugin's class, checked in the build so that its faults show there and not in a gateway."""

import hashlib
from types import NoneType
from typing import Generic, get_args, get_origin

from wit_world.imports import types

from .. import settings
from ..base import Plugin
from .shape import Shape


class Definition:
    """What follows from the class alone."""

    def __init__(self, plugin: type[Plugin]) -> None:
        self.plugin = plugin
        self.settings = settings.declared(plugin)
        _check_members(plugin, self.settings)
        self.shape = Shape(_state_type(plugin))
        described = f"{plugin._state_version}\n{self.shape.description}"
        self.fingerprint = hashlib.sha256(described.encode()).digest()[:16]

    def describe(self) -> types.Description:
        """What the plugin says of itself."""
        summary = (self.plugin.__doc__ or "").strip().partition("\n")[0]
        known = [types.Setting(it.key, it.help, []) for it in self.settings]
        return types.Description(str(self.plugin._version), summary, known, [])


def _check_members(plugin: type[Plugin], declared: list[settings.Setting]) -> None:
    name = plugin.__name__
    if missing := getattr(plugin, "__abstractmethods__", None):
        raise TypeError(f"{name} needs the method {', '.join(missing)}")
    if plugin.__init__ is not Plugin.__init__:
        raise TypeError(f"{name} cannot have an __init__ or be a dataclass; see `check`")
    base = next(it for it in plugin.__mro__ if it.__module__.startswith("weir."))
    for it in declared:
        if hasattr(base, it.attribute):
            raise TypeError(f"{name}.{it.attribute} is taken; call the setting `{it.attribute}_`")


def _state_type(plugin: type[Plugin]) -> type:
    if Generic not in plugin.__mro__:
        return NoneType
    for ancestor in plugin.__mro__:
        for base in vars(ancestor).get("__orig_bases__", ()):
            origin = get_origin(base)
            if origin and issubclass(origin, Plugin) and isinstance(get_args(base)[0], type):
                state: type = get_args(base)[0]
                return state
    raise TypeError(f"{plugin.__name__} must name its state's dataclass, as in weir.Pattern[State]")
