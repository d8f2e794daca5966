from datetime import timedelta
from typing import Literal

import pytest
from componentize_py_types import Err

import weir
from rig import batch, event, start
from weir.runtime.definition import Definition


class Tuned(weir.Filter[None], version="2.1"):
    """Has one of each.

    This is no part of the summary.
    """

    limit: float = weir.setting("a number")
    for_: timedelta = weir.setting("a duration", default=timedelta(hours=1))
    count: int | None = weir.setting("a count", default=None)
    loud: bool = weir.setting("a flag", default=False)
    side: Literal["up", "down"] = weir.setting("a word", default="up")
    zones: list[str] = weir.setting("some text", default=[])

    def check(self):
        if self.limit < 0:
            raise weir.SettingError("limit", "too low")

    def judge(self, state, event):
        self.limit += 1


def refusal(settings, **setup):
    with pytest.raises(Err) as raised:
        start(Tuned, settings, **setup)
    return raised.value.value.value.key, raised.value.value.value.message


def test_settings_get_their_types_or_their_defaults():
    it = start(Tuned, {"limit": 2, "for": "1m", "count": 3.0, "zones": "lab"}).plugin
    assert repr((it.limit, it.count, it.loud, it.zones)) == "(2.0, 3, False, ['lab'])"
    assert (it.for_, it.side) == (timedelta(minutes=1), "up")


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("limit", True, "`limit` must be a number, not true"),
        ("limit", -1, "too low"),
        ("for", 5, '`for` must be a duration such as "30s", not 5'),
        ("for", "-1s", '`for` must be 0s or longer, not "-1s"'),
        ("for", "5", '"5" is not a duration; write one like 500ms, 5s, 2m, 1h30m or 7d'),
        ("count", 1.5, "`count` must be a whole number, not 1.5"),
        ("loud", 1, "`loud` must be true or false, not 1"),
        ("side", "left", '`side` must be "up" or "down", not "left"'),
        ("zones", ["a", 1], "`zones` must be text, not 1"),
        ("cuont", 1, 'unknown key "cuont" (did you mean "count"?)'),
        ("alrt", 1, 'unknown key "alrt" (did you mean "alert"?)'),
        ("x", 1, 'unknown key "x" (known: limit, for, count, loud, side, zones)'),
    ],
)
def test_a_wrong_setting_is_refused_by_name(key, value, message):
    assert refusal({"limit": 1, key: value}) == (key, message)


def test_a_missing_setting_and_an_aggregate_are_refused():
    assert refusal({}) == ("", "`limit` is missing")
    assert "`avg(value)`" in refusal({"limit": 1}, aggregates=["avg(value)"])[1]


def test_a_plugin_describes_itself():
    about = Definition(Tuned).describe()
    assert (about.version, about.summary) == ("2.1", "Has one of each.")
    assert [(it.name, it.help) for it in about.settings[:2]] == [
        ("limit", "a number"),
        ("for", "a duration"),
    ]


def test_state_cannot_be_kept_on_the_plugin_where_it_would_not_be_saved():
    with pytest.raises(AttributeError, match=r"self\.limit would be lost"):
        start(Tuned, {"limit": 1}).judge(batch([event(0)]))


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"a": weir.setting("")}, "Bad.a needs a type"),
        ({"__annotations__": {"a": float}}, "Bad.a needs `= weir.setting"),
        ({"__annotations__": {"a": dict}, "a": weir.setting("")}, "`a` cannot be"),
        ({"__annotations__": {"site": str}, "site": weir.setting("")}, "setting `site_`"),
        ({"__init__": lambda self: None}, "cannot have an __init__"),
        ({"judge": weir.Filter.judge}, "needs the method judge"),
    ],
)
def test_a_fault_of_the_class_stops_the_build(members, message):
    with pytest.raises(TypeError, match=message):
        Definition(type("Bad", (Tuned,), members))
