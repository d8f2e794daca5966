import random
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

import pytest
from wit_world.imports import host

import weir
from rig import SECOND, batch, event, run, save, start
from weir.values import pack


@dataclass
class Seen:
    events: list[weir.Event] = field(default_factory=list)


class Alarm(weir.Pattern[Seen]):
    """Does as each event's data says."""

    def on_event(self, state, event, cx):
        data = event.data
        if data.get("hold"):
            state.events.append(event)
        if "wait" in data:
            cx.wake_after(timedelta(seconds=data["wait"]))
        if "at" in data:
            cx.wake_at(data["at"])
        if data.get("tell"):
            cx.moment(*state.events, None, event)

    def on_deadline(self, state, cx):
        cx.moment(*state.events, due=True)
        cx.forget()


def order(reports):
    return [(time, key) for _, time, key, *_ in reports]


def test_deadlines_follow_the_events_of_their_time_in_the_order_in_which_they_were_set():
    events = [event(0, "c", wait=5), event(1, "a", wait=4), event(2, "b", wait=3)]
    events += [event(3, "c", wait=2), event(4, "b"), event(5, "d", tell=True)]
    assert order(run(start(Alarm), events, 5)) == [(5, "d"), (5, "a"), (5, "b"), (5, "c")]


def test_the_next_deadline_is_never_one_that_was_replaced_or_taken_away():
    rule = start(Alarm)
    events = [event(0, "a", wait=1), event(0, "b", wait=2), event(0, "a", wait=9)]
    assert rule.advance(batch(events)).deadline == 2 * SECOND
    assert rule.advance(batch([event(1, "b", at=None)], 1)).deadline == 9 * SECOND


def test_a_deadline_in_the_past_is_now_and_one_beyond_the_end_of_time_is_its_end():
    events = [event(7, at=datetime(1970, 1, 1, tzinfo=UTC)), event(8, "b", wait=-3)]
    assert order(run(start(Alarm), events, 9)) == [(7, "a"), (8, "b")]
    assert start(Alarm).advance(batch([event(0, wait=1e13)])).deadline == 2**63 - 1


def test_a_late_event_comes_after_what_the_stream_has_reached_and_a_gap_before_its_deadlines():
    rule = start(Alarm)
    run(rule, [event(0, "a", wait=5), event(0, "b", wait=20)], 0)
    late = event(1, "c", marks=["LATE"], tell=True)
    assert order(run(rule, [late], 10)) == [(5, "a"), (1, "c")]
    since = datetime.fromtimestamp(15, UTC)
    gap = event(30, kind="GAP", marks=["EARLY"], values=[since])
    assert order(run(rule, [gap, event(18, "d", tell=True)], 30)) == [(18, "d"), (20, "b")]


def test_a_batch_is_broken_off_at_512_reports_and_loses_none():
    events = [event(0, str(n), wait=1, tell=True) for n in range(600)]
    progress = start(Alarm).advance(batch(events, 1))
    assert (len(progress.reports), progress.stopped_after) == (512, 512)
    assert len(run(start(Alarm), events, 1)) == 1200


def test_a_batch_is_broken_off_among_many_silent_deadlines():
    class Silent(Alarm):
        def on_deadline(self, state, cx):
            pass

    rule = start(Silent)
    run(rule, [event(0, str(n), wait=1) for n in range(3000)], 0)
    assert [rule.advance(batch([], 1)).stopped_after for _ in range(2)] == [0, None]
    assert not rule.table.states


def test_the_longest_idle_key_is_evicted_with_its_deadline_and_a_blank_one_takes_no_room():
    rule = start(Alarm, keys=2)
    events = [event(0, "a", wait=9), event(1, "b", wait=9), event(2, "a"), event(2, "blank")]
    assert rule.advance(batch(events, 2)).evicted == 0
    assert rule.advance(batch([event(3, "c", wait=9)], 3)).evicted == 1
    assert order(run(rule, [], 99)) == [(9, "a"), (12, "c")]


def test_replaced_deadlines_do_not_pile_up():
    rule = start(Alarm)
    run(rule, [event(0, "first", wait=5)] + [event(1, wait=9) for _ in range(2000)], 1)
    assert len(rule.table._heap) < 100


def test_of_many_causes_the_first_and_last_32_are_given_once_each():
    events = [event(n, hold=True, tell=n == 69) for n in range(70)]
    [(*_, causes, _)] = run(start(Alarm), events, 70)
    assert causes == [f"a{n}" for n in [*range(32), *range(38, 70)]]
    assert start(Alarm).advance(batch(events, 70)).reports[0].causes_omitted == 6


def test_neither_cuts_nor_restarts_change_the_reports():
    for seed in range(20):
        dice = random.Random(seed)
        events = [
            event(n // 3, dice.choice("abcdef"), n=n, hold=True, wait=dice.randrange(4))
            for n in range(60)
        ]
        whole = run(start(Alarm, keys=4), events, 99)
        rule, reports = start(Alarm, keys=4), []
        for n, it in enumerate(events):
            reports += run(rule, [it], n // 3 - 0.5)
            if dice.random() < 0.3:
                rule = start(Alarm, keys=4, saved=save(rule))
        assert whole and reports + run(rule, [], 99) == whole


class Maker(weir.Pattern[None]):
    def needs(self):
        return weir.Needs(emits=["made"], reads_contexts=["mode"], sets_contexts=["busy"])

    def on_event(self, state, event, cx):
        if event.data.get("begin"):
            cx.begin()
        report = cx.moment(event).about(zone="lab").set_context("busy", True, cx.key)
        report.emit(event.data["type"], {"mode": cx.context("mode")}, subject=None)


def test_a_report_makes_events_and_sets_contexts(monkeypatch):
    monkeypatch.setattr(host, "context", lambda name, key, at: pack(f"{name} at {at.value}"))
    events = [event(0, kind="START"), event(0, type="made")]
    [report] = start(Maker).advance(batch(events)).reports
    [made], [busy] = report.own_events, report.own_contexts
    assert (report.input, report.fields) == (1, [("zone", pack("lab"))])
    assert (made.fields, made.data) == ([("subject", pack(None))], [("mode", pack("mode at 1"))])
    assert (busy.name, busy.key, busy.value) == ("busy", pack("a"), pack(True))
    for data, message in [({"type": "other"}, "`emits`"), ({"begin": True}, "ends=True")]:
        with pytest.raises(ValueError, match=message):
            start(Maker).advance(batch([event(0, **data)]))


def test_an_event_reads_its_fields_and_cannot_be_changed_through_them():
    rule = start(Alarm)
    run(rule, [event(1.000001, hold=True, values=[1, "b"], marks=["LATE"])], 2)
    [it] = rule.table.states[pack("a")].events
    it.data.clear()
    assert (it.type, it.source, it.zone, it.data, it.late) == ("t", "a", None, {"hold": True}, True)
    assert (it.time, it.values) == (datetime(1970, 1, 1, 0, 0, 1, 1, UTC), [1, "b"])
