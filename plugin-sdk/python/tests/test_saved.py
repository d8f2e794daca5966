import re
from collections import Counter, defaultdict, deque
from dataclasses import dataclass, field, make_dataclass
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from enum import Enum, Flag
from fractions import Fraction
from types import new_class
from typing import Any, NamedTuple

import pytest
from componentize_py_types import Err
from wit_world.imports import types

import weir
from rig import batch, event, save, start
from weir.values import pack


class Mode(Enum):
    ON = 1


class Sides(Flag):
    UP = 1
    DOWN = 2


class Point(NamedTuple):
    x: float


@dataclass(frozen=True, slots=True)
class Link:
    next: "Link | None"


@dataclass
class Box:
    anything: Any = None
    named: tuple[Mode, Sides, Point, Link] | None = None
    value: weir.Value = None
    events: deque[weir.Event] = field(default_factory=lambda: deque(maxlen=2))


class Keeper(weir.Filter[Box]):
    def judge(self, state, event):
        state.events.append(event)
        return weir.PASS


def holding(value):
    keeper = start(Keeper)
    keeper.table.enter(pack("a")).anything = value
    return keeper


def unreadable(plugin, saved):
    try:
        start(plugin, saved=saved)
    except Err as error:
        return error.value == types.StartError_UnreadableState()
    return False


@pytest.mark.parametrize(
    "value",
    [
        [-0.0, float("nan"), 2**200, True, "\udc80", b"\xff", bytearray(b"a"), (1,), 1j],
        [{1, 2}, frozenset({3}), {(1, 2): 3}, deque([1], maxlen=3)],
        [Counter("aab"), defaultdict(list, a=[1])],
        [datetime(2026, 1, 5, 0, 0, 0, 1, UTC), date(2026, 1, 5), timedelta(microseconds=1)],
        [Decimal("1.10"), Fraction(1, 3)],
        [Mode.ON, Sides.UP | Sides.DOWN, Point(1.5), Link(Link(None))],
    ],
)
def test_state_comes_back_as_it_was(value):
    [state] = start(Keeper, saved=save(holding(value))).table.states.values()
    assert repr(state.anything) == repr(value)


def test_held_events_come_back_with_their_bytes_and_one_list_stays_one():
    shared = []
    keeper = holding([shared, shared])
    keeper.judge(batch([event(n, values=[n]) for n in range(3)]))
    [state] = start(Keeper, saved=save(keeper)).table.states.values()
    assert state == keeper.table.states[pack("a")]
    assert [(it.time.second, it.values) for it in state.events] == [(1, [1]), (2, [2])]
    assert state.anything[0] is state.anything[1]


@pytest.mark.parametrize("value", [re.compile("a"), iter([]), defaultdict(lambda: 0), Keeper])
def test_what_cannot_be_saved_is_named_with_its_field_and_key(value):
    with pytest.raises(TypeError, match=r"Box\.anything of the key 'a' cannot be saved: \w+ is"):
        save(holding([value]))


def test_many_keys_take_several_chunks_and_all_must_be_there_in_order():
    keeper = start(Keeper)
    keeper.judge(batch([event(0, str(n), pad=bytes(1000)) for n in range(700)]))
    keeper.save(0)
    first, second, third = save(keeper)
    assert start(Keeper, saved=[first, second, third]).table.states == keeper.table.states
    for chunks in [], [first, second], [second, third], [first, third, second], [first, first]:
        assert unreadable(Keeper, chunks)


def test_any_damage_makes_state_unreadable():
    [chunk] = save(holding("text"))
    for at in range(len(chunk)):
        assert unreadable(Keeper, [chunk[:at]])
        assert unreadable(Keeper, [chunk[:at] + bytes([chunk[at] ^ 1]) + chunk[at + 1 :]])


def built(fields, **options):
    """A plugin whose state has these fields, as a build of this module would have it."""
    globals()["State"] = state = make_dataclass("State", fields)
    state.__module__ = __name__
    judge = {"judge": lambda self, state, event: weir.PASS}
    return new_class("Built", (weir.Filter[state],), options, lambda body: body.update(judge))


def test_state_is_read_by_a_rebuilt_plugin_only_if_its_classes_are_the_same():
    def fields(name="count", kind=int, default=0, inner="x", members="A B"):
        nested = make_dataclass("Inner", [(inner, Enum("Kind", members))])
        return [(name, kind, default), ("inner", list[nested] | None, None)]

    old = start(built(fields()))
    old.table.enter(pack("a")).count = 7
    saved = save(old)
    new = start(built(fields(default=1), version="2"), saved=list(saved))
    assert new.table.enter(pack("a")).count == 7
    for changed in [
        fields(name="total"),
        fields(kind=float),
        fields(inner="y"),
        fields(members="B A"),
        fields()[:1],
        [*fields(), ("more", int, 0)],
    ]:
        assert unreadable(built(changed), list(saved))
    assert unreadable(built(fields(), state_version=2), saved)


def test_a_state_that_could_not_be_saved_stops_the_build():
    @dataclass
    class Loose:
        count = 0

    for fields, message in [
        ([("rx", list[re.Pattern[str]] | None, None)], "State.rx cannot be saved: Pattern is not"),
        ([("count", int)], "each field of State needs a default"),
        ([("loose", Loose | None, None)], "Loose.count needs a type"),
    ]:
        with pytest.raises(TypeError, match=message):
            start(built(fields))
