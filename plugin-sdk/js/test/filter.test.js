import assert from "node:assert/strict";
import test from "node:test";
import { batch, named, save, start } from "./rig.js";
import { filter } from "../weir/index.js";

const once = filter({
  judge(state) {
    const verdict = state.seen ? "drop" : "pass";
    state.seen = true;
    return verdict;
  },
});

const judge = (running, ...events) =>
  running.judge(
    batch(
      events.map((it) => ({ time: 1, ...it })),
      1,
    ),
  );
const tags = ({ each }) => each.map(({ tag }) => tag).join(" ");

test("each key has its state, which survives a restart until it is the longest idle", () => {
  const first = start(once, { keys: 2 });
  const before = judge(first, { kind: "site" }, { key: "a" }, { key: "b" }, { key: "a" });
  assert.equal(tags(before), "pass pass pass drop");
  const second = start(once, { keys: 2, saved: save(first) });
  const after = judge(second, { key: "c" }, { key: "a" }, { key: "b" });
  assert.deepEqual([tags(after), after.evicted], ["pass drop pass", 2]);
});

test("an object rewrites the event", () => {
  const plugin = filter({ judge: (_, event) => ({ set: { from: event.source }, remove: ["a"] }) });
  const [{ tag, val }] = judge(start(plugin), { key: "probe" }).each;
  assert.deepEqual([tag, named(val.set), val.remove], ["rewrite", { from: "probe" }, ["a"]]);
});

test("what is no verdict is refused", () => {
  for (const verdict of [undefined, true, { value: 1 }]) {
    const running = start(filter({ judge: () => verdict }));
    assert.throws(() => judge(running, {}), /must return "pass"|unknown part of a rewrite/);
  }
});
