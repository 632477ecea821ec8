// The chaos run's checker, on forged logs.
import assert from "node:assert/strict";
import { test } from "node:test";
import { findViolations } from "./checks.mjs";
import { familyViolations } from "./family-checks.mjs";
import { pacingViolations } from "./pacing.mjs";
import { stream } from "./random.mjs";
import { runs } from "./runs.mjs";

const LOGGED = {
  start: { event: "start", actor: "a", label: "job" },
  panic: { event: "panic", actor: "b" },
  restart: { event: "started", actor: "a", reason: "restarted" },
};

/** The violations of S4 where the hook of "job" on the actor "a" is skipped after these steps. */
function skippedAfter(...steps) {
  const [events, killMarks, aborts] = [[], [], []];
  for (const step of steps) {
    if (step === "kill") killMarks.push(events.length);
    if (step.abort) aborts.push({ actor: step.abort, from: events.length, until: events.length });
    events.push(LOGGED[step] ?? { event: "other" });
  }
  const skippedHooks = [{ actor: "a", label: "job", mark: events.length }];
  const run = { jobs: [], stored: {}, outsideCalls: [], events, killMarks, aborts, skippedHooks };
  return findViolations(run).filter((violation) => violation.startsWith("S4")).length;
}

const times = (count, step) => Array(count).fill(step);

test("three crashes of its actor excuse a skipped hook, and fewer do not", () => {
  assert.equal(skippedAfter("start", "kill", "kill", "kill"), 0);
  assert.equal(skippedAfter("start", "kill", { abort: "a" }, "kill"), 0);
  assert.equal(skippedAfter("start", "kill"), 1);
  assert.equal(skippedAfter("start", "kill", { abort: "b" }, "kill"), 1);
});

test("crashes before the attempt that failed excuse nothing", () => {
  assert.equal(skippedAfter("start", "kill", { abort: "a" }, "start", "kill", "kill"), 1);
});

test("restarts and panics count only once the tries that they give back are used up", () => {
  assert.equal(skippedAfter("start", "kill", ...times(26, "restart"), ...times(25, "panic")), 1);
  assert.equal(skippedAfter("start", "kill", ...times(26, "restart"), ...times(26, "panic")), 0);
});

/** The guarantees that a run with these notes breaks, given the labels of its rows and calls, and its reply. */
function brokenBy(notes, { rows = [], calls = [], reply }) {
  const violations = runs({
    jobs: [{ actor: "a", label: "run", message: { kind: "Job" }, ...notes }],
    stored: { a: { rows: rows.map((label) => ({ label })) } },
    outsideCalls: calls.map((label) => ({ label })),
    commits: (_, label) => rows.filter((row) => row === label).length,
    statusOf: () => ({ detail: reply }),
  });
  return [...violations].map((violation) => violation.split(" ")[0]);
}

test("a step commits once, and does not call out after the next has", () => {
  const [notes, rows] = [{ inTurn: ["x", "y"] }, ["x", "y"]];
  assert.deepEqual(brokenBy(notes, { rows, calls: ["x", "x", "y"] }), []);
  assert.deepEqual(brokenBy(notes, { rows, calls: ["x", "y", "x"] }), ["W1"]);
  assert.deepEqual(brokenBy({ sideBySide: ["x"] }, { rows: ["x", "x"] }), ["W1"]);
  assert.deepEqual(brokenBy({ reply: ["x", "y"] }, { reply: ["y", "x"] }), ["W2"]);
});

test("only the winner of a race commits", () => {
  const notes = { rivals: ["x", "y"] };
  assert.deepEqual(brokenBy(notes, { rows: ["y"], reply: ["y"] }), []);
  assert.deepEqual(brokenBy(notes, { rows: ["y"], reply: ["x"] }), ["W3"]);
  assert.deepEqual(brokenBy(notes, { rows: ["y", "x"], reply: ["y"] }), ["W3"]);
});

test("undos commit once each, and in order", () => {
  const notes = { undos: ["x", "y"], undoneAt: "a" };
  assert.deepEqual(brokenBy(notes, { rows: ["x", "y", "run<"] }), []);
  assert.deepEqual(brokenBy(notes, { rows: ["y", "x", "run<"] }), ["W7"]);
  assert.deepEqual(brokenBy(notes, { rows: ["x", "y"] }), ["W7"]);
});

const guarantees = (violations) => [...violations].map((line) => line.split(" ")[0]);

test("under flow control, a lost message, a wrong order, a start in a pause and a start past the rate are found", () => {
  const work = (kind, label, deed) => ({ kind, group: label.split(" ")[0], task: { label, deed } });
  const good = {
    sent: [work("Line", "line 0"), work("Line", "line 1", "fail"), work("Line", "line 2"), work("Ring", "ring"), work("Call", "paused")],
    times: { throttled: 0, unpaused: 100 },
    starts: [{ label: "paused", at: 100 }, ...times(5, { label: "throttled", at: 0 }), { label: "throttled", at: 5_000 }],
    commits: [["line 0"], ["line 2"], ["ring"], ["paused"]],
    dead: new Map([["line 1", "error"]]),
    counts: { pending: 0 },
  };
  const found = (change) => guarantees(pacingViolations({ ...good, ...change }));
  assert.deepEqual(found({}), []);
  assert.deepEqual(found({ commits: [["line 2"], ["line 0"]] }), ["M1", "L8", "L7"]);
  assert.deepEqual(found({ dead: new Map([...good.dead, ["line 2", "error"]]) }), ["L8"]);
  assert.deepEqual(found({ starts: good.starts.map((start) => ({ ...start, at: 0 })) }), ["L3", "L1"]);
});

test("in a tree, a leftover child, a repeated event, a start that fails without cause, a lost round and a wrong directory are found", () => {
  const heard = [["f-failing", "gave up: no"], ["f-absent", "Destroyed"], ["f-middle", "Suspended"], ["f-middle", "Healthy"]];
  const good = { f: { heard }, "f-looping": { rounds: 12 }, "f-failing": {}, "f-middle": {}, "f-leaf": { notes: ["once"] } };
  const families = [{ parent: "f" }, { parent: "g", isDoomed: true }];
  const found = (change, actors = 5, cutStarts = []) =>
    guarantees(familyViolations({ families, actors: { ...good, ...change }, summary: { actors, troubled: 1, jobs: [] }, cutStarts }));
  assert.deepEqual(found({}), []);
  assert.deepEqual(found({ "g-leaf": {} }), ["T4"]);
  assert.deepEqual(found({ f: { heard: [...heard, heard[0], heard[3]] } }), ["T1", "T1"]);
  assert.deepEqual(found({ "f-looping": { rounds: 11 } }, 6), ["T7", "T8"]);

  const hearsAlso = (changes, cutStarts) => found({ f: { heard: [...heard, ...changes.map((change) => ["f-middle", change])] } }, 5, cutStarts);
  const once = ["FailingToStart", "Healthy"];
  assert.deepEqual(hearsAlso(once, ["f-middle"]), []);
  assert.deepEqual(hearsAlso(once, ["f-looping"]), ["T1"]);
  assert.deepEqual(hearsAlso([...once, ...once], ["f-middle"]), ["T1"]);
  assert.deepEqual(hearsAlso(["FailingToStart"], ["f-middle"]), ["T1"]);
  assert.deepEqual(hearsAlso(["Suspended", "Suspended", "Healthy"]), ["T1"]);
});

test("a seed repeats a chooser's choices, and another seed or chooser has others", () => {
  const choices = (random) => times(8, 1_000).map((limit) => random.below(limit));
  assert.deepEqual(choices(stream(7, "p0")), choices(stream(7, "p0")));
  assert.notDeepEqual(choices(stream(7, "p0")), choices(stream(8, "p0")));
  assert.notDeepEqual(choices(stream(7, "p0")), choices(stream(7, "p1")));
});
