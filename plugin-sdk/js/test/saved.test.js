import assert from "node:assert/strict";
import test from "node:test";
import { feed, save, start } from "./rig.js";
import { Duration, Event, pattern, Time } from "../weir/index.js";
import { restoreState, saveState } from "../weir/state.js";

const odd = () => ({
  numbers: [0.1, -0, NaN, Infinity, -Infinity, 5e-324, 1e21, 2n ** 70n],
  texts: ["", "hole", 'a\n"\\\0é€😀\ud83d'],
  lists: [["hole"], ["ref", 0], new Array(2), [undefined, null, true], [{ 0: "hole" }]],
  map: new Map([
    [{ a: 1 }, [1, 2]],
    [2, new Set(["b", NaN])],
  ]),
  arrays: [Uint8Array.of(1, 2, 3).subarray(1), Float64Array.of(NaN, 1), new BigInt64Array(0)],
  times: [new Date(5), new Time(6), new Duration(-7)],
  bare: Object.assign(Object.create(null), { ключ: undefined }),
  sly: JSON.parse('{"__proto__":[1]}'),
});

test("a state comes back exactly, through a rule's saved bytes", () => {
  let seen;
  const plugin = pattern({
    onEvent(state, event) {
      seen = { ...state };
      Object.assign(state, { odd: odd(), held: event });
    },
  });
  const rule = start(plugin);
  feed(rule, [{ time: 1, id: "e1", data: { raw: Uint8Array.of(0, 255) } }], 1);
  feed(start(plugin, { saved: save(rule) }), [{ time: 2 }], 2);
  assert.deepEqual(seen.odd, odd());
  assert.ok(seen.held instanceof Event);
  assert.deepEqual([seen.held.time, seen.held.data], [1, { raw: Uint8Array.of(0, 255) }]);
});

test("an object that is in a state twice is one object afterwards", () => {
  const shared = [];
  const state = { before: odd(), shared, again: new Map([[shared, shared]]) };
  shared.push(state);
  const back = restoreState(saveState(state));
  assert.equal(back.again.get(back.shared), back.shared);
  assert.equal(back.shared[0], back);
});

test("what cannot be saved is named at the first event", () => {
  class Ring {}
  let deep = {};
  for (let i = 0; i < 400; i++) deep = { deep };
  for (const [value, message] of [
    [[1, () => 1], /state\.it\[1\] cannot be saved: it is a function/],
    [new Map([["a", new Ring()]]), /state\.it\[a\] cannot be saved: it is of the class Ring/],
    [deep, /nests more than 300 deep/],
  ]) {
    const rule = start(pattern({ onEvent: (state) => (state.it = value) }));
    assert.throws(() => feed(rule, [{ time: 1 }], 1), message);
  }
});

const holder = (more) => pattern({ onEvent: (state, event) => (state.held = event), ...more });
const unreadable = (saved, plugin = holder()) =>
  assert.throws(() => start(plugin, { saved }), { tag: "unreadable-state" });

test("a state of another version, or with any damaged byte, is unreadable", () => {
  const rule = start(holder());
  feed(rule, [{ time: 1 }], 1);
  const [chunk] = save(rule);
  start(holder(), { saved: [chunk] });
  unreadable([chunk], holder({ stateVersion: 2 }));
  for (let i = 0; i < chunk.length; i++) {
    unreadable([chunk.with(i, chunk[i] ^ (1 << (i % 8)))]);
    unreadable([chunk.subarray(0, i)]);
  }
});

test("a large state comes in chunks, of which none may be missing or out of place", () => {
  const rule = start(holder(), { keys: 5000 });
  feed(
    rule,
    Array.from({ length: 5000 }, (_, key) => ({ time: 1, key })),
    1,
  );
  const chunks = save(rule);
  assert.ok(chunks.length > 2);
  assert.deepEqual(save(start(holder(), { saved: chunks })), chunks);
  for (const wrong of [[], chunks.slice(1), chunks.slice(0, -1), chunks.toReversed()]) {
    unreadable(wrong);
  }
});
