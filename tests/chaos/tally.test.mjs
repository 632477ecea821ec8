import assert from "node:assert/strict";
import { test } from "node:test";
import { tally, untested } from "./tally.mjs";

const series = [{ label: "good", fails: false }, { label: "bad", fails: true }];

test("a feature that was asked for and did nothing fails the run", () => {
  const counts = tally(
    { connections: [{ received: [] }], closings: [] },
    { series, starts: [{ label: "good", scheduled: 0 }], commits: [] },
    { archives: [{ contents: { log: ["created"] } }], labs: [{ shown: { plan: "" } }] },
  );
  assert.deepEqual(untested(counts), Object.keys(counts).map((what) => `The run had no ${what}`));
});

test("one of each is enough", () => {
  const counts = tally(
    { connections: [{ id: "id", received: [[], "news"] }], closings: [{}] },
    { series, starts: [{ label: "bad", scheduled: 0 }], commits: [{ label: "good", scheduled: 0 }] },
    { archives: [{ contents: { log: ["adopted"] } }], labs: [] },
  );
  assert.deepEqual([new Set(Object.values(counts)), untested(counts)], [new Set([1]), []]);
});
