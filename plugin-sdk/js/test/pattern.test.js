import assert from "node:assert/strict";
import test from "node:test";
import { batch, feed, named, save, start } from "./rig.js";
import { pattern, Time } from "../weir/index.js";
import { pack } from "../weir/pack.js";
import { Random } from "../weir/random.js";
import { unpack } from "../weir/unpack.js";

/** Reports a key `wait` after its last event, with how many it had. With no `wait` it only counts. */
const timer = pattern({
  state: () => ({ count: 0, last: null }),
  onEvent(state, event, cx) {
    state.count++;
    state.last = event;
    if (event.data.wait === undefined) cx.cancelDeadline();
    else cx.wakeAt(event.time + event.data.wait);
  },
  onDeadline({ count, last }, cx) {
    cx.report("moment", { causes: [last], values: { count } });
    cx.forget();
  },
});

const wait = (time, key, wait) => ({ time, key, id: `${key}@${time}`, data: { wait } });
const when = (reports) => reports.map(({ time, key }) => `${key}@${time}`);

/** What `timer` must report, worked out with lists alone. */
function naive(events, end, maxKeys) {
  let keys = [];
  const reports = [];
  const fallDue = (through) => {
    const due = keys.filter((it) => it.deadline <= through);
    for (const it of due.sort((a, b) => a.deadline - b.deadline || a.index - b.index)) {
      reports.push({ time: it.deadline, key: it.key, causes: [it.id], count: it.count });
    }
    keys = keys.filter((it) => !due.includes(it));
  };
  for (const [index, { time, key, id, data }] of events.entries()) {
    fallDue(time - 1);
    const count = (keys.find((it) => it.key === key)?.count ?? 0) + 1;
    const entry = { key, id, index, count, deadline: time + data.wait };
    keys = [...keys.filter((it) => it.key !== key), entry].slice(-maxKeys);
  }
  fallDue(end);
  return reports;
}

test("deadlines and evictions are those of a naive model, in any batches and through restarts", () => {
  for (let seed = 0; seed < 40; seed++) {
    const random = new Random(`${seed}`);
    const below = (limit) => Math.floor(random.next() * limit);
    let time = 1_767_571_200_000_000;
    const events = Array.from({ length: 200 }, () =>
      wait((time += below(2)), below(30), below(8) === 0 ? undefined : below(20)),
    );
    const keys = 3 + below(25);
    let rule = start(timer, { keys });
    const reports = [];
    for (const rest = [...events]; rest.length > 0;) {
      const some = rest.splice(0, 1 + below(20));
      reports.push(...feed(rule, some, rest.length > 0 ? rest[0].time - 1 : time + 100));
      if (below(2)) rule = start(timer, { keys, saved: save(rule) });
    }
    assert.deepEqual(reports, naive(events, time + 100, keys), `seed ${seed}`);
  }
});

test("evictions are counted, and a key with the state of a new one takes no room", () => {
  const plugin = pattern({
    state: () => ({ sum: 0 }),
    onEvent: (state, e) => (state.sum += e.data.wait),
  });
  const rule = start(plugin, { keys: 1 });
  assert.equal(rule.advance(batch([wait(1, "a", 1), wait(1, "b", 0)], 1)).evicted, 0);
  assert.equal(rule.advance(batch([wait(2, "b", 1), wait(2, "c", 1)], 2)).evicted, 2);
});

test("a batch is broken off at 512 reports, and nothing is lost", () => {
  const rule = start(timer);
  const events = Array.from({ length: 600 }, (_, key) => wait(0, key, 5));
  const { reports, stoppedAfter, deadline } = rule.advance(batch([...events, wait(9, "z", 1)], 20));
  assert.deepEqual([reports.length, stoppedAfter, deadline], [512, 600, 5n]);
  const rest = when(feed(rule, [wait(9, "z", 1)], 20));
  assert.deepEqual([rest.length, rest[0], rest.at(-1)], [89, "512@5", "z@10"]);
});

test("a late event moves no time on, and a deadline that it sets may fall due at once", () => {
  const rule = start(timer);
  feed(rule, [wait(10, "a", 5)], 12);
  assert.deepEqual(when(feed(rule, [{ ...wait(2, "b", 3), late: true }], 12)), ["b@5"]);
});

test("the news of a gap lets no deadline within it fall due", () => {
  const rule = start(timer);
  feed(rule, [wait(0, "a", 4), wait(0, "b", 8)], 0);
  const gap = { kind: "gap", time: 20, values: [new Time(5)] };
  const reports = feed(rule, [gap, wait(7, "b", 3)], 20);
  assert.deepEqual(when(reports), ["a@4", "b@10"]);
});

test("a deadline in the past is now, one too far off is the last time, and NaN is refused", () => {
  const rule = start(timer);
  assert.deepEqual(when(feed(rule, [wait(10, "a", -5)], 10)), ["a@10"]);
  assert.equal(rule.advance(batch([wait(11, "a", 1e30)], 11)).deadline, 2n ** 63n - 1024n);
  assert.throws(() => feed(rule, [wait(12, "a", NaN)], 12), /number of microseconds, not NaN/);
});

test("of many causes the first and last 32 are given, each once", () => {
  const plugin = pattern({
    state: () => ({ held: [] }),
    onEvent({ held }, event, cx) {
      if (held.push(event) === 70) cx.report("moment", { causes: [null, ...held, event] });
    },
  });
  const events = Array.from({ length: 70 }, (_, id) => ({ time: 1, id }));
  const [{ causes, causesOmitted, input }] = start(plugin).advance(batch(events, 1)).reports;
  const ids = events.map(({ id }) => id).toSpliced(32, 6);
  assert.deepEqual([causes.map((it) => unpack(it).id), causesOmitted, input], [ids, 6n, 69]);
});

test("a report carries values, events and contexts, which are read at its place", () => {
  const host = { context: (name, key, at) => pack([name, unpack(key), at.tag, at.val]) };
  const report = (cx) =>
    cx.report("begin", {
      values: { values: cx.values, shift: cx.context("shift", cx.key) },
      emit: [{ type: "made", zone: "lab", data: { at: cx.now } }],
      contexts: [{ name: "busy", value: true }],
    });
  const plugin = pattern({
    onEvent: (_, event, cx) => (report(cx), cx.wakeAt(event.time + 1)),
    onDeadline: (_, cx) => report(cx),
  });
  const inputs = batch(
    [
      { kind: "start", time: 3 },
      { time: 3, values: [1, "x"] },
    ],
    9,
  );
  const [first, second] = start(plugin, { host }).advance(inputs).reports;
  assert.deepEqual(named(first.values), { values: [1, "x"], shift: ["shift", "a", "input", 1] });
  assert.deepEqual(named(second.values), { values: [], shift: ["shift", "a", "deadline", 4] });
  const [{ type, fields, data }] = second.ownEvents;
  assert.deepEqual([type, named(fields), named(data)], ["made", { zone: "lab" }, { at: 4 }]);
  assert.deepEqual(first.ownContexts, [{ name: "busy", key: pack(null), value: pack(true) }]);
});

test("a wrong report is refused where it is made", () => {
  for (const [kind, details, message] of [
    ["start", {}, /unknown kind of report "start"/],
    ["moment", { cause: [] }, /did you mean "causes"/],
    ["moment", { causes: [{ id: "e1" }] }, /a cause must be an event/],
  ]) {
    const rule = start(pattern({ onEvent: (_, __, cx) => cx.report(kind, details) }));
    assert.throws(() => feed(rule, [{ time: 1 }], 1), message);
  }
});

test("random numbers go on after a restart as they would have, and differ between rules", () => {
  const dice = pattern({
    onEvent: (_, __, cx) => cx.report("moment", { values: { roll: Math.random() } }),
  });
  const roll = (rule) => feed(rule, [{ time: 1 }], 1)[0].roll;
  const rule = start(dice);
  const first = roll(rule);
  const restarted = start(dice, { saved: save(rule) });
  const second = roll(rule);
  assert.equal(roll(restarted), second);
  assert.equal(new Set([first, second, roll(start(dice, { name: "other" }))]).size, 3);
});

test("a change to a held event's data does not outlast the call", () => {
  const seen = [];
  const plugin = pattern({
    onEvent: (state, event) => seen.push((state.held ??= event).data.wait++),
  });
  feed(start(plugin), [wait(1, "a", 7), wait(2, "a", 0)], 2);
  assert.deepEqual(seen, [7, 7]);
});
