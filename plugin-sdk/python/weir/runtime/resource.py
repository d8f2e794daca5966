"""Starting and saving, which are the same for a rule, a filter and a decoder."""

from collections.abc import Iterator
from typing import Any, ClassVar, Self

from componentize_py_types import Err
from wit_world.imports import types

from ..needs import FilterNeeds
from ..settings import SettingError, checked
from ..times import from_duration
from . import saved
from .console import utf8
from .definition import Definition
from .site import HostSite
from .table import Table


class Resource:
    """One use of the plugin in the configuration."""

    definition: ClassVar[Definition]

    def __init__(self, plugin: Any, table: Table) -> None:
        self.plugin = plugin
        self.table = table
        self._chunks: Iterator[tuple[bytes, bool]] = iter(())

    @classmethod
    def start(cls, setup: types.Setup) -> Self:
        definition = cls.definition
        table = Table(definition.shape, setup.limits.keys)
        try:
            plugin = definition.plugin(checked(definition.settings, setup.settings), HostSite())
            plugin.check()
            for aggregate in setup.aggregates:
                message = f"this plugin cannot work out an aggregate such as `{aggregate}`"
                raise SettingError("", message)
            started = cls(plugin, table)
        except SettingError as error:
            refusal = types.SettingError(error.key, utf8(str(error)), None)
            raise Err(types.StartError_Setting(refusal)) from None
        if setup.saved is None or saved.restore(table, definition.fingerprint, setup.saved):
            return started
        raise Err(types.StartError_UnreadableState())

    def save(self, cursor: int) -> types.Chunk:
        if cursor == 0:
            self._chunks = saved.chunks(self.table, self.definition.fingerprint)
        chunk, more = next(self._chunks)
        if not more:
            self._chunks = iter(())
        return types.Chunk(chunk, cursor + 1 if more else None)


def common_needs(needs: FilterNeeds) -> dict[str, Any]:
    """The fields that the needs of a pattern and of a filter share."""
    return {
        "values": needs.values,
        "key": types.DefaultKey[needs.key.upper()],
        "accepts_late": bool(needs.accepts_late),
        "remembers": None if needs.remembers is None else from_duration(needs.remembers),
        "extras": [],
    }
