// The chaos run's checker of viewers, on forged records.
import assert from "node:assert/strict";
import { test } from "node:test";
import { viewerViolations } from "./viewer-checks.mjs";

const VIEWER = { label: "v", id: "id", received: [["a"], "b", "v.0", "v.1"], said: ["v.0", "v.1"], leftWith: 4_000, closedWith: 4_000 };
const [OPENING, CLOSING] = [{ connection: "id" }, { connection: "id", code: 4_000, data: "v" }];
const GOOD = {
  published: [{ label: "a", fails: false }, { label: "b", fails: false }, { label: "refused", fails: true }],
  seen: ["a", "b", "v.0", "v.1"],
  openings: [OPENING],
  closings: [CLOSING],
};

/** The guarantees that are broken after these changes to the viewer, and to the rest of the record. */
function brokenBy(viewer, rest = {}) {
  const violations = viewerViolations({ ...GOOD, connections: [{ ...VIEWER, ...viewer }], ...rest });
  return [...violations].map((line) => line.split(" ")[0]);
}

test("a kill may cut a viewer off at any point", () => {
  assert.deepEqual(brokenBy({}), []);
  assert.deepEqual(brokenBy({ received: [["a"], "b"], closedWith: 1006 }, { seen: ["a", "b", "v.0"], closings: [] }), []);
  assert.deepEqual(brokenBy({ id: undefined, received: [], said: [] }, { openings: [], closings: [] }), []);
});

test("a gap, a repeat, a wrong order and a missing snapshot are found", () => {
  assert.deepEqual(brokenBy({ received: [["a"], "v.0"] }), ["V2"]);
  assert.deepEqual(brokenBy({ received: [["a", "b"], "b"] }), ["V2"]);
  assert.deepEqual(brokenBy({ received: [[], "b", "a"] }), ["V2"]);
  assert.deepEqual(brokenBy({ received: ["a", ["a"]] }), ["V2"]);
  assert.deepEqual(brokenBy({ received: [] }), ["V2"]);
});

test("a broadcast of what was rolled back, or of what a kill then erased, is found", () => {
  assert.deepEqual(brokenBy({ received: [["a"], "refused"] }), ["V2"]);
  assert.deepEqual(brokenBy({}, { seen: ["a", "b", "v.0"] }), ["V2"]);
});

test("news that is lost, repeated or committed though it failed is found", () => {
  for (const seen of [["a"], ["a", "b", "b"], ["a", "b", "refused"]]) assert.deepEqual(brokenBy({ received: [["a"]] }, { seen }), ["M2"]);
});

test("a viewer's messages commit once and in order, and only the code 1013 excuses a gap", () => {
  const committed = (closedWith, ...labels) => brokenBy({ received: [["a"]], closedWith }, { seen: ["a", "b", ...labels] });
  assert.deepEqual(committed(1006, "v.1"), ["V1"]);
  assert.deepEqual(committed(1013, "v.1"), []);
  for (const code of [1006, 1013]) {
    assert.deepEqual(committed(code, "v.1", "v.0"), ["V1"]);
    assert.deepEqual(committed(code, "v.0", "v.0"), ["V1"]);
  }
});

test("an opening that is missing or repeated, and a closing that is repeated or wrong, are found", () => {
  assert.deepEqual(brokenBy({}, { openings: [] }), ["V1"]);
  assert.deepEqual(brokenBy({}, { openings: [OPENING, OPENING] }), ["V1"]);
  assert.deepEqual(brokenBy({}, { closings: [CLOSING, CLOSING] }), ["V1"]);
  assert.deepEqual(brokenBy({}, { closings: [{ ...CLOSING, code: 1006 }] }), ["V1"]);
  assert.deepEqual(brokenBy({}, { closings: [{ ...CLOSING, data: null }] }), ["V1"]);
});
