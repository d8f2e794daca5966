"""Filters and decoders, and the starters and the example as their authors get them."""

from dataclasses import dataclass

import pytest
from componentize_py_types import Err
from wit_world.exports import decoder, filter
from wit_world.imports import types

import weir
from rig import batch, event, load, run, save, start
from weir.values import pack, read

STARTERS = "plugin-sdk/starters/files/python"


def decode(it, topic, payload):
    spans = types.Span(0, len(topic)), types.Span(len(topic), len(payload))
    [result] = it.decode([decoder.Message(0, False, *spans)], topic.encode() + payload, [])
    return result


def test_the_pattern_starter_reports_a_value_that_stays():
    rule = start(load(f"{STARTERS}/pattern").Stuck, {"after": "5s"})
    events = [event(0, value=1), event(4, value=True), event(6, value=True)]
    assert run(rule, events, 60) == [("moment", 9, "a", ["a4"], {})]


def test_the_filter_starter_drops_both_sides_of_a_spike():
    it = start(load(f"{STARTERS}/filter").Spikes, {"max_step": 5})
    events = [event(0, value=value) for value in (20, 85, "error", 21, 26)]
    verdicts = it.judge(batch([event(0, kind="START"), *events])).each
    assert [n for n, it in enumerate(verdicts) if it != filter.Verdict_Pass()] == [2, 4]


def test_the_decoder_starter_takes_two_bytes():
    it = start(load(f"{STARTERS}/decoder").Hundredths)
    [packed] = decode(it, "probes/p1", b"\xff\x9b").value.events
    assert read(packed)[0] == {"type": "temperature", "source": "p1", "data": {"value": -1.01}}
    assert decode(it, "probes/p1", b"abc") == Err("it has 3 bytes, not 2")


def test_cusum_follows_a_drift_up_then_down_and_then_forgets():
    settings = {"target": 10, "slack": 1, "threshold": 3, "forget": "1m"}
    rule = start(load("plugins/examples/cusum").Cusum, settings)
    events = [event(n, values=[value]) for n, value in enumerate([10, 13, None, 13, 0])]
    assert run(rule, events, 99) == [
        ("begin", 3, "a", ["a1", "a3"], {"direction": "up", "sum": 4}),
        ("end", 4, "a", [], {}),
        ("begin", 4, "a", ["a4"], {"direction": "down", "sum": 6}),
        ("end", 64, "a", [], {}),
    ]
    assert not rule.table.states


def test_a_filter_can_rewrite_and_must_give_a_verdict():
    class Rename(weir.Filter[None]):
        def judge(self, state, event):
            if "t" in event.data:
                return weir.Rewrite({"value": event.data["t"]}, remove=["t"])
            return None

    [verdict] = start(Rename).judge(batch([event(0, t=4)])).each
    assert verdict.value == filter.Rewrite([("value", pack(4))], ["t"])
    with pytest.raises(TypeError, match=r"judge must return weir\.PASS"):
        start(Rename).judge(batch([event(0)]))


@dataclass
class Count:
    messages: int = 0


class Counting(weir.KeyedDecoder[Count]):
    def decode(self, state, message):
        state.messages += 1
        yield {"count": state.messages}
        if not message.payload:
            raise weir.RejectedError("empty")
        message.problem("odd")
        message.request("again", b"now")


def test_a_decoder_keeps_a_state_for_each_topic_through_a_rejection_and_a_restart():
    it = start(Counting, keys=2)
    for topic in "bac":
        assert decode(it, topic, b"") == Err("empty")
    it = start(Counting, keys=2, saved=save(it))
    requests = [decoder.Request("again", b"now")]
    for topic, count in ("a", 2), ("b", 1):
        wanted = decoder.Decoded([pack({"count": count})], ["odd"], requests, [])
        assert decode(it, topic, b"x").value == wanted
