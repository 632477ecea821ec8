// The chaos run's checker of trees, on forged records.
import assert from "node:assert/strict";
import { test } from "node:test";
import { ROUNDS, familyViolations } from "./family-checks.mjs";

/** What is found in one family whose parent has heard `changes` of its middle child. */
function found(changes, cutStarts = []) {
  const heard = [["f-failing", "gave up: no"], ["f-absent", "Destroyed"], ...changes.map((change) => ["f-middle", change])];
  const actors = { f: { heard }, "f-looping": { rounds: ROUNDS }, "f-failing": {}, "f-middle": {}, "f-leaf": { notes: ["once"] } };
  const summary = { actors: 5, troubled: 1, jobs: [] };
  return [...familyViolations({ families: [{ parent: "f", isDoomed: false }], actors, summary, cutStarts })].join("\n");
}

test("a change of condition that is lost or heard twice is found", () => {
  assert.equal(found(["Suspended", "Healthy"]), "");
  for (const changes of [["Suspended"], ["Healthy"], ["Suspended", "Suspended", "Healthy"], ["Suspended", "Healthy", "Healthy"]]) {
    assert.match(found(changes), /^T1 f heard/);
  }
});

test("a child may fail to start only as often as kills have caused that", () => {
  const once = ["FailingToStart", "Healthy"];
  assert.equal(found(["Suspended", "Healthy", ...once], ["f-middle"]), "");
  assert.match(found(once, ["f-looping"]), /^T1 f heard/);
  assert.match(found([...once, ...once], ["f-middle"]), /^T1 f heard/);
  assert.match(found(["FailingToStart"], ["f-middle"]), /^T1 f heard/);
});
