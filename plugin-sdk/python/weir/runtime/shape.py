"""Works out from a state's annotations what it can hold, and refuses what could not be saved."""

import dataclasses
import inspect
from enum import Enum
from operator import attrgetter
from types import NoneType, UnionType
from typing import Any, ClassVar, Literal, Union, get_args, get_origin, get_type_hints, is_typeddict

# The types that come back as they were. They go by name, so that none need be imported.
_EXACT = {
    "builtins": "NoneType bool int float complex str bytes bytearray list tuple dict set frozenset",
    "collections": "deque Counter OrderedDict defaultdict",
    "datetime": "datetime date time timedelta timezone",
    "decimal": "Decimal",
    "fractions": "Fraction",
    "weir.event": "Event",
}
_EXACT_NAMES = {(module, name) for module, names in _EXACT.items() for name in names.split()}
_ABSTRACT = {"Sequence", "Mapping", "MutableSequence", "MutableMapping", "Set", "MutableSet"}


class Shape:
    """The class of a key's state, with all that its annotations name."""

    def __init__(self, state: type) -> None:
        self._own: dict[type, str] = {}
        self.new = state
        if state is not NoneType and not dataclasses.is_dataclass(state):
            raise TypeError(f"the state must be a dataclass or None, not {state}")
        if getattr(getattr(state, "__dataclass_params__", None), "frozen", False):
            raise TypeError(f"{state.__name__} cannot be frozen, since handlers change it in place")
        root = self._describe(state, state.__name__)
        self.description = "\n".join([root, *self._own.values()])
        """It differs if the name, fields, types or members of any of the classes do."""
        try:
            blank = self.new()
        except TypeError as error:
            raise TypeError(f"each field of {state.__name__} needs a default: {error}") from None
        fields = dataclasses.fields(blank) if dataclasses.is_dataclass(blank) else ()
        self._fields = attrgetter("__class__", *(field.name for field in fields))
        self._blank = self._fields(blank)

    def is_blank(self, state: object) -> bool:
        """Whether a state is as a new one is."""
        return bool(self._fields(state) == self._blank)

    def allows(self, kind: type) -> bool:
        """Whether an object of this very type can be saved."""
        return kind in self._own or (kind.__module__, kind.__qualname__) in _EXACT_NAMES

    def _describe(self, hint: Any, place: str, aliases: tuple[object, ...] = ()) -> str:
        if type(hint).__name__ == "TypeAliasType" and hint not in aliases:
            return self._describe(hint.__value__, place, (*aliases, hint))
        if hasattr(hint, "__supertype__"):
            return self._describe(hint.__supertype__, place, aliases)
        origin = get_origin(hint)
        if origin is Literal:
            return repr(get_args(hint))
        if origin is not None:
            union = origin in (Union, UnionType)
            outer = "Union" if union else self._describe(origin, place, aliases)
            inner = [self._describe(it, place, aliases) for it in get_args(hint)]
            return f"{outer}[{', '.join(sorted(inner) if union else inner)}]"
        if hint in (Any, object) or not inspect.isclass(hint):
            return str(getattr(hint, "__forward_arg__", hint))
        abstract = hint.__module__ == "collections.abc" and hint.__name__ in _ABSTRACT
        if not abstract and not self.allows(hint):
            self._add(hint, place)
        return f"{hint.__module__}.{hint.__qualname__}"

    def _add(self, own: type, place: str) -> None:
        self._own[own] = ""
        if issubclass(own, Enum):
            parts = [f"{name} = {it.value!r}" for name, it in own.__members__.items()]
        elif dataclasses.is_dataclass(own) or is_typeddict(own) or hasattr(own, "_fields"):
            hints = get_type_hints(own)
            _refuse_unannotated(own, hints)
            parts = [
                f"{name}: {self._describe(hint, f'{own.__name__}.{name}')}"
                for name, hint in hints.items()
                if ClassVar not in (hint, get_origin(hint))
            ]
        else:
            raise TypeError(f"{place} cannot be saved: {unsavable(own)}")
        self._own[own] = f"{own.__qualname__}({', '.join(parts)})"


def unsavable(kind: type) -> str:
    """Says what to use in place of a type."""
    return (
        f"{kind.__qualname__} is not a plain value, a collection or an Event, nor a dataclass, "
        "NamedTuple or Enum that the state's annotations name"
    )


def _refuse_unannotated(own: type, hints: dict[str, Any]) -> None:
    """`count = 0` makes no field, so a state that differs only in that would count as blank."""
    for name, value in vars(own).items():
        plain = not callable(value) and not hasattr(value, "__get__")
        if plain and name not in hints and not name.startswith("_"):
            raise TypeError(f"{own.__name__}.{name} needs a type, as in `{name}: int = 0`")
