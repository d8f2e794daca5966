"""Declares a plugin's settings, and checks those of a configuration against them."""

import difflib
import inspect
import json
from collections.abc import Callable
from dataclasses import MISSING, dataclass
from datetime import timedelta
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints, overload

from .times import parse_duration
from .values import number

_T = TypeVar("_T")

# A misspelling of one of these reaches the plugin, which is then the one to give the hint.
_GATEWAY_KEYS = (
    *("plugin", "on", "by", "emit", "emit_end", "data", "context", "alert", "publish", "during"),
    *("detection", "late", "enabled", "shadow", "description", "limits", "subject", "zone"),
    "order",
)


class SettingError(Exception):
    """Refuses a setting. The gateway shows the message with the line of `key`."""

    def __init__(self, key: str, message: str) -> None:
        super().__init__(message)
        self.key = key


@dataclass(frozen=True)
class _Declared:
    help: str
    default: object


@overload
def setting(help: str) -> Any: ...
@overload
def setting(help: str, *, default: _T) -> _T: ...
def setting(help: str, *, default: object = MISSING) -> Any:
    """Declares a setting, of the type that its annotation gives. With no default it is required."""
    return _Declared(help, default)


@dataclass(frozen=True)
class Setting:
    """One setting of a plugin. `key` is `attribute` less a final `_`, which allows `for_`."""

    key: str
    attribute: str
    help: str
    default: object
    read: Callable[[Any], object]


def declared(plugin: type) -> list[Setting]:
    """The settings of a plugin's class."""
    hints = get_type_hints(plugin)
    found = dict(inspect.getmembers(plugin, lambda member: isinstance(member, _Declared)))
    for name in found.keys() - hints.keys():
        raise TypeError(f"{plugin.__name__}.{name} needs a type, as in `{name}: float = ...`")
    settings = []
    for name, hint in hints.items():
        if name in found:
            key, it = name.removesuffix("_"), found[name]
            settings.append(Setting(key, name, it.help, it.default, _reader(key, hint)))
        elif not hasattr(plugin, name):
            raise TypeError(f'{plugin.__name__}.{name} needs `= weir.setting("what it is for")`')
    return settings


def checked(settings: list[Setting], text: str) -> dict[str, object]:
    """The value of each setting by its attribute, from the JSON that the gateway gives."""
    given = json.loads(text)
    known = [it.key for it in settings]
    for key in given:
        if key not in known:
            raise SettingError(key, f"unknown key {_shown(key)}{_hint(key, known)}")
    values = {}
    for it in settings:
        if it.key not in given and it.default is MISSING:
            raise SettingError("", f"`{it.key}` is missing")
        values[it.attribute] = it.read(given[it.key]) if it.key in given else it.default
    return values


def _shown(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _hint(key: str, known: list[str]) -> str:
    candidates = known + [other for other in _GATEWAY_KEYS if other != key]
    if near := difflib.get_close_matches(key.lower(), candidates, n=1, cutoff=0.75):
        return f" (did you mean {_shown(near[0])}?)"
    return f" (known: {', '.join(known)})" if known else ""


def _reader(key: str, hint: object) -> Callable[[Any], object]:
    origin, arguments = get_origin(hint), get_args(hint)
    if origin in (Union, UnionType) and arguments[1:] == (NoneType,):
        return _reader(key, arguments[0])
    if origin is list:
        item = _reader(key, arguments[0])
        return lambda value: [item(it) for it in (value if isinstance(value, list) else [value])]

    def wrong(wanted: str, value: object) -> SettingError:
        return SettingError(key, f"`{key}` must be {wanted}, not {_shown(value)}")

    def plain(
        wanted: str, fits: Callable[[Any], bool], convert: Callable[[Any], object]
    ) -> Callable[[Any], object]:
        def read(value: object) -> object:
            if not fits(value):
                raise wrong(wanted, value)
            return convert(value)

        return read

    def duration(text: str) -> timedelta:
        try:
            length = parse_duration(text)
        except ValueError as error:
            raise SettingError(key, str(error)) from None
        if length < timedelta(0):
            raise wrong("0s or longer", text)
        return length

    if hint is float:
        return plain("a number", lambda it: number(it) is not None, float)
    if hint is int:
        return plain("a whole number", lambda it: number(it) is not None and it % 1 == 0, int)
    if hint is bool:
        return plain("true or false", lambda it: isinstance(it, bool), bool)
    if hint is str:
        return plain("text", lambda it: isinstance(it, str), str)
    if hint is timedelta:
        return plain('a duration such as "30s"', lambda it: isinstance(it, str), duration)
    if origin is Literal and all(isinstance(word, str) for word in arguments):
        return plain(" or ".join(map(_shown, arguments)), lambda it: it in arguments, str)
    raise TypeError(
        f"the setting `{key}` cannot be a {hint}; use float, int, bool, str, timedelta, "
        "a Literal of words, or a list of one of those"
    )
