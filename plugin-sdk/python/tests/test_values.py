from datetime import UTC, datetime, timedelta, timezone

import pytest

import weir
from weir.times import from_time, parse_duration, to_time
from weir.values import pack, read

PACKED = [
    (None, "f6"),
    (True, "f5"),
    (23, "17"),
    (24, "1818"),
    (256, "190100"),
    (65_536, "1a00010000"),
    (2**64 - 1, "1bffffffffffffffff"),
    (-(2**63), "3b7fffffffffffffff"),
    (1.5, "fb3ff8000000000000"),
    ("é", "62c3a9"),
    (b"\xff", "41ff"),
    ({"__class__": [1, {}]}, "a1695f5f636c6173735f5f8201a0"),
    (datetime(1970, 1, 1, 0, 0, 2, 5, UTC), "d903e9a201022505"),
    (timedelta(microseconds=-1), "d903eaa20120251a000f423f"),
]


@pytest.mark.parametrize(("value", "cbor"), PACKED)
def test_a_value_is_packed_as_the_gateway_packs_it(value, cbor):
    assert pack(value).hex() == cbor
    assert repr(read(bytes.fromhex(cbor))) == repr((value, len(cbor) // 2))


def test_short_floats_and_the_deepest_nesting_are_read():
    assert read(bytes.fromhex("82f93e00fa3fc00000"))[0] == [1.5, 1.5]
    deep = b"\x81" * 256 + b"\x00"
    assert pack(read(deep)[0]) == deep


def test_an_integer_beyond_64_bits_keeps_every_digit_as_text():
    assert read(pack(2**64))[0] == "18446744073709551616"


def test_what_the_gateway_cannot_take_is_named():
    loop = []
    loop.append(loop)
    naive = datetime.fromisoformat("2026-01-05")
    for value, message in [({1}, "type set"), ({1: 2}, "name"), (loop, "itself"), (naive, "zone")]:
        with pytest.raises((TypeError, ValueError), match=message):
            pack(value)


def test_true_is_no_number():
    assert [weir.number(it) for it in (1, 1.5, True, "1", None)] == [1.0, 1.5, None, None, None]
    assert weir.same({"a": [1], "b": 2}, {"b": 2.0, "a": [1]})
    assert not weir.same({"a": [1]}, {"a": [True]})


def test_a_time_loses_no_microsecond_and_is_held_to_the_calendar():
    for micros in (-1, 1_767_571_205_000_001, 253_402_300_799_999_999):
        assert from_time(to_time(micros).astimezone(timezone(timedelta(hours=-5)))) == micros
    assert (to_time(-(2**63)).year, to_time(2**63 - 1).year) == (1, 9999)


def test_durations_read_as_in_the_gateway():
    for text, micros in [
        ("500ms", 500_000),
        (" 1h30m ", 5_400_000_000),
        ("-.5s", -500_000),
        ("+1m 5 s", 65_000_000),
        ("2.5µs", 3),
        ("1.d", 86_400_000_000),
    ]:
        assert parse_duration(text) == timedelta(microseconds=micros), text
    for text in ["", "-", "5", "s", "5 parsecs", "1h30", "1..2s", "1min", "- 1s", "1e3s"]:
        with pytest.raises(ValueError, match="not a duration"):
            parse_duration(text)
    for text in ["106751991d 5h", "9" * 400 + "d"]:
        with pytest.raises(ValueError, match="too long"):
            parse_duration(text)
