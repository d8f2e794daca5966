import assert from "node:assert/strict";
import test from "node:test";
import { fromHex } from "./rig.js";
import { Console } from "../weir/console.js";
import { Duration, same, Time } from "../weir/index.js";
import { pack } from "../weir/pack.js";
import { unpack, unpackEntry } from "../weir/unpack.js";

const FORMS = [
  [0, "00"],
  [23, "17"],
  [24, "1818"],
  [256, "190100"],
  [65536, "1a00010000"],
  [2 ** 32, "1b0000000100000000"],
  [2 ** 53 - 1, "1b001fffffffffffff"],
  [2n ** 53n + 1n, "1b0020000000000001"],
  [2n ** 64n - 1n, "1bffffffffffffffff"],
  [-1, "20"],
  [-(2 ** 53 - 1), "3b001ffffffffffffe"],
  [-(2n ** 63n), "3b7fffffffffffffff"],
  [1.5, "fb3ff8000000000000"],
  [true, "f5"],
  [false, "f4"],
  [null, "f6"],
  ["%é😀", "67 25 c3a9 f09f9880"],
  ["é".repeat(100), `78c8 ${"c3a9".repeat(100)}`],
  [Uint8Array.of(1, 2), "420102"],
  [[1, [2]], "82 01 8102"],
  [{ a: { b: 1 } }, "a1 6161 a1 6162 01"],
  [new Time(1_767_571_200_000_001), "d903e9 a2 01 1a695aff00 25 01"],
  [new Duration(-1), "d903ea a2 01 20 25 1a000f423f"],
];

test("values are packed and unpacked as the gateway does it", () => {
  for (const [value, hex] of FORMS) {
    assert.deepEqual(pack(value), fromHex(hex));
    assert.deepEqual(unpack(fromHex(hex)), value);
  }
});

test("an entry is found after a value of any kind", () => {
  for (const [value] of FORMS) {
    assert.equal(unpackEntry(pack({ tip: value, top: 7 }), "top"), 7);
    assert.equal(unpackEntry(pack({ tip: value }), "top"), undefined);
  }
});

test("a key named __proto__ is a key like any other", () => {
  const value = unpack(pack(JSON.parse('{"__proto__":{"value":1}}')));
  assert.deepEqual(Object.keys(value), ["__proto__"]);
  assert.equal(value.value, undefined);
});

test("other values of the language take the nearest form", () => {
  const value = [
    new Map([["a", new Set([1])]]),
    new Date(1),
    { gone: undefined },
    "a\ud83d",
    2n ** 64n,
  ];
  assert.deepEqual(unpack(pack(value)), [{ a: [1] }, new Time(1000), {}, "a\ufffd", 2 ** 64]);
});

test("what the gateway could not read is not packed", () => {
  const loop = [];
  loop.push(loop);
  assert.throws(() => pack(loop), /nests more than 256 deep/);
  assert.throws(() => pack({ a: () => 1 }), /no such value: a function/);
});

test("values are the same if they are equal in depth", () => {
  for (const [i, [, left]] of FORMS.entries()) {
    for (const [j, [right]] of FORMS.entries()) {
      assert.equal(same(unpack(fromHex(left)), right), i === j);
    }
  }
  assert.ok(same({ a: 1, b: [2] }, { b: [2], a: 1 }) && same(undefined, null));
  assert.ok(!same({ a: 1 }, { a: 1, b: 2 }) && !same(new Time(1), new Duration(1)));
});

test("the console writes any value, and keeps what came before the start", () => {
  const lines = [];
  const console = new Console();
  console.log("early");
  console.open({ log: (level, line) => lines.push(`${level} ${line}`) });
  const loop = { big: 1n, map: new Map([["a", NaN]]) };
  console.warn("got", loop);
  loop.loop = loop;
  console.error(loop);
  assert.deepEqual(lines.slice(0, 2), ["info early", 'warn got {big: 1n, map: Map [["a", NaN]]}']);
  assert.match(lines[2], /^error .*loop: …/);
});
