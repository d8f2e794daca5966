import assert from "node:assert/strict";
import test from "node:test";
import { start } from "./rig.js";
import { exportsOf } from "../weir/exports.js";
import { pattern, SettingError } from "../weir/index.js";
import { parseDuration } from "../weir/time.js";

const settings = {
  after: { type: "duration", help: "how long" },
  limit: { type: "number", default: 3, help: "" },
  label: { type: "text", default: null, help: "" },
  strict: { type: "bool", default: false, help: "" },
};
const plugin = (more) => pattern({ settings, onEvent() {}, ...more });

function refusal(setup, more) {
  try {
    start(plugin(more), setup);
  } catch ({ tag, val }) {
    assert.equal(tag, "setting");
    return `${val.key}: ${val.message}`;
  }
}

test("settings come with their defaults, and durations in microseconds", () => {
  let read;
  start(plugin({ check: (it) => (read = it) }), { settings: { after: "1m", strict: true } });
  assert.deepEqual(read, { after: 60_000_000, limit: 3, label: null, strict: true });
});

test("a wrong setting is refused by name", () => {
  for (const [given, wanted] of [
    [{}, ": `after` is missing"],
    [{ atfer: "1s" }, 'atfer: unknown key "atfer" (did you mean "after"?)'],
    [{ alret: 1 }, 'alret: unknown key "alret" (did you mean "alert"?)'],
    [{ toString: 1 }, 'toString: unknown key "toString" (known: after, limit, label, strict)'],
    [{ after: 5 }, 'after: `after` must be a duration such as "30s", not 5'],
    [{ after: "-1s" }, 'after: `after` must be 0s or longer, not "-1s"'],
    [{ after: "1s", limit: "3" }, 'limit: `limit` must be a number, not "3"'],
    [{ after: "1s", label: ["a"] }, 'label: `label` must be text, not ["a"]'],
    [{ after: "1s", strict: 1 }, "strict: `strict` must be true or false, not 1"],
  ]) {
    assert.equal(refusal({ settings: given }), wanted);
  }
});

test("the author can refuse a setting, and a rule with an aggregate is refused", () => {
  const given = { settings: { after: "1s" } };
  const check = () => {
    throw new SettingError("limit", "too low");
  };
  assert.equal(refusal(given, { check }), "limit: too low");
  assert.match(refusal({ ...given, aggregates: ["avg(x.value)"] }), /such as `avg\(x.value\)`/);
});

test("any other exception at the start is one at which the bindings trap", () => {
  const withPayload = Object.assign(new Error("oops"), { payload: 1 });
  for (const thrown of ["oops", { tag: "oops" }, withPayload, new TypeError("oops")]) {
    const check = () => {
      throw thrown;
    };
    assert.throws(
      () => start(plugin({ check }), { settings: { after: "1s" } }),
      (error) => error instanceof Error && !("payload" in error) && /oops/.test(error.message),
    );
  }
});

test("durations read as people write them", () => {
  const good = {
    "500ms": 5e5,
    "1h30m": 54e8,
    "1.5s": 15e5,
    " +1m 5 s ": 65e6,
    "-.5µs": -1,
    "-0d": 0,
  };
  for (const [text, micros] of Object.entries(good)) assert.equal(parseDuration(text), micros);
  for (const text of [
    "",
    "-",
    "5",
    "s",
    ".s",
    "5 parsecs",
    "1h30",
    "1..2s",
    "- 1s",
    "1e3s",
    "1S",
  ]) {
    assert.throws(() => parseDuration(text), /is not a duration/, text);
  }
  assert.throws(() => parseDuration("106751991d 5h"), /too long/);
});

test("a plugin says what it is", () => {
  const { version, summary, settings } = exportsOf(
    plugin({ version: "2", summary: "s" }),
  ).about.describe();
  assert.deepEqual([version, summary], ["2", "s"]);
  assert.deepEqual(settings[0], { name: "after", help: "how long", extras: [] });
});

test("a definition that cannot work fails the build", () => {
  for (const [more, message] of [
    [{ onDeadLine() {} }, /did you mean "onDeadline"/],
    [{ onEvent: undefined }, /onEvent\(\) is missing/],
    [{ async onEvent() {} }, /onEvent\(\) cannot be async/],
    [{ settings: { a: { type: "string" } } }, /unknown type "string"/],
    [{ settings: { a: { type: "duration", default: 5 } } }, /`a` must be a duration/],
  ]) {
    assert.throws(() => exportsOf(plugin(more)), message);
  }
});
