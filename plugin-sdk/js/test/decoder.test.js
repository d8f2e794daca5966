import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import test from "node:test";
import { Bytes, save, start } from "./rig.js";
import { decoder, Rejection, Time } from "../weir/index.js";
import { unpack } from "../weir/unpack.js";

const words = decoder({
  state: () => ({ count: 0 }),
  decode({ topic, text, received }, cx) {
    if (text === "") throw new Rejection("it is empty");
    if (text === "bug") return undefined;
    if (text.endsWith("?")) {
      cx.problem("it asks");
      cx.publish(`${topic}/answer`, "é");
    }
    return text.split(" ").map((type) => ({ type, time: received, count: ++cx.state.count }));
  },
});

function decode(running, ...payloads) {
  const bytes = new Bytes();
  const messages = payloads.map((payload) => ({
    received: 5n,
    topic: bytes.add(Buffer.from("in")),
    payload: bytes.add(Buffer.from(payload)),
  }));
  return running.decode(messages, bytes.all(), []);
}

test("each message gives its events or is rejected, and the state survives a restart", () => {
  const first = start(words);
  const [good, empty, binary] = decode(first, "\ufeffa b", "", [0xff]);
  assert.deepEqual(good.val.events.map(unpack), [
    { type: "a", time: new Time(5), count: 1 },
    { type: "b", time: new Time(5), count: 2 },
  ]);
  assert.deepEqual(empty, { tag: "err", val: "it is empty" });
  assert.deepEqual(binary, { tag: "err", val: "it is not UTF-8 text" });
  const [later] = decode(start(words, { saved: save(first) }), "c");
  assert.equal(unpack(later.val.events[0]).count, 3);
});

test("problems and requests belong to their own message", () => {
  const [asks, plain] = decode(start(words), "a?", "b").map(({ val }) => val);
  assert.deepEqual(asks.problems, ["it asks"]);
  assert.deepEqual(asks.requests, [{ topic: "in/answer", payload: Uint8Array.of(0xc3, 0xa9) }]);
  assert.deepEqual([plain.problems, plain.requests], [[], []]);
});

test("the author's fault is no rejection", () => {
  assert.throws(() => decode(start(words), "bug"), /must return an event or a list/);
});
