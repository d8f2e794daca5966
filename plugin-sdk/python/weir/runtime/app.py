"""What componentize-py is given. It runs once, in the build, and the component is its snapshot."""

import gc
import importlib
import importlib.util
import inspect
import sys

from wit_world.imports import types

from ..base import Plugin
from ..filter import Filter
from ..pattern import Pattern
from . import chance, console
from .definition import Definition

# No module can be read once the build is over. Python itself loads these only when they are used.
_CODECS = ["ascii", "latin_1", "cp1252", "unicode_escape", "idna", "utf_8_sig"]
_CODECS += [f"utf_{bits}{order}" for bits in (16, 32) for order in ("", "_be", "_le")]
_LAZY = ["_strptime", *(f"encodings.{codec}" for codec in _CODECS)]


def _find_plugin() -> type[Plugin]:
    found = {
        it
        for it in vars(importlib.import_module("plugin")).values()
        if inspect.isclass(it) and issubclass(it, Plugin) and it.__module__ == "plugin"
    }
    found -= {base for it in found for base in it.__mro__[1:]}
    if len(found) != 1:
        raise TypeError(
            f"plugin.py must define one weir.Pattern, Filter or Decoder, and has {len(found)}"
        )
    return found.pop()


def _export(plugin: type[Plugin]) -> Definition:
    kinds = {Pattern: "pattern", Filter: "filter"}
    kind = next((name for base, name in kinds.items() if issubclass(plugin, base)), "decoder")
    if importlib.util.find_spec(f"wit_world.exports.{kind}") is None:
        raise TypeError(f"{plugin.__name__} is a {kind}: build it for the world {kind}-plugin")
    module = importlib.import_module(f"{__package__}.{kind}")
    definition = Definition(plugin)
    getattr(module, "Rule" if kind == "pattern" else kind.title()).definition = definition
    # componentize-py looks for a resource in the module that is named after its interface.
    sys.modules[kind] = module
    return definition


class About:
    """The interface `about`."""

    def describe(self) -> types.Description:
        """What the plugin says of itself."""
        return _definition.describe()


for _name in _LAZY:
    importlib.import_module(_name)
chance.install()
_definition = _export(_find_plugin())
console.install()
# What is here now stays for ever, so the collector need not visit it, nor copy its pages.
gc.collect()
gc.freeze()
