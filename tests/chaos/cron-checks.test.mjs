// The chaos run's checker of cron series, on forged records.
import assert from "node:assert/strict";
import { test } from "node:test";
import { MINUTE, cronViolations } from "./cron-checks.mjs";

/**
 * What is found in a series for the odd minutes, which is declared at 1.1, can run from 6 on, and is ended at 10.
 * Times are in minutes. Its jitter has shifted it by 0.5, so its run for 3.5 is late, and stands for that of 5.5 too.
 */
function found({ runs = [3.5, 7.5, 9.5], next = 11.5, lateUntil = 6, ...changes } = {}) {
  const label = "series";
  const series = { label, period: 2 * MINUTE, phase: MINUTE, jitter: MINUTE, fails: false, ...changes };
  const starts = runs.map((time) => ({ label, scheduled: time * MINUTE, at: Math.max(time, lateUntil) * MINUTE }));
  const violations = cronViolations({
    series: [series],
    times: { declared: 1.1 * MINUTE, resumed: 6 * MINUTE, ended: 10 * MINUTE, listed: 10 * MINUTE },
    next: new Map(next ? [[label, next * MINUTE]] : []),
    starts,
    commits: series.fails ? [] : starts,
  });
  return [...violations].join("\n");
}

test("a run that is lost is found, unless one that was late stands for it", () => {
  assert.equal(found(), "");
  assert.match(found({ runs: [3.5, 9.5] }), /^A7 series lost its runs for \S+00:07:30.000Z$/);
  assert.equal(found({ runs: [3.5, 9.5], lateUntil: 8 }), "");
  assert.match(found({ runs: [7.5, 9.5] }), /^A7 series lost its runs/);
  assert.match(found({ runs: [3.5, 7.5], next: 9.5 }), /^A7 series lost its runs/);
});

test("missed runs that are made one by one are found", () => {
  assert.match(found({ runs: [3.5, 5.5, 7.5, 9.5] }), /^A7 series did not collapse/);
});

test("a run that commits twice, off the schedule or before the declaration is found", () => {
  assert.match(found({ runs: [3.5, 7.5, 7.5, 9.5] }), /^A7 series repeated its run/);
  assert.match(found({ runs: [3.5, 7.5, 8.5, 9.5] }), /^A7 series made a run for \S+00:08:30/);
  assert.match(found({ runs: [1.5, 7.5, 9.5] }), /^A7 series made a run for \S+00:01:30/);
});

test("a wrong zone, a jitter that was not asked for and a next run that skips one are found", () => {
  for (const change of [{ phase: 0 }, { jitter: 0 }, { next: 13.5 }]) assert.match(found(change), /^A7 series is next due at/);
});

test("a series has to outlive its failed runs, each of which may start again", () => {
  assert.equal(found({ fails: true, runs: [3.5, 7.5, 7.5, 9.5] }), "");
  assert.match(found({ fails: true, runs: [3.5] }), /^A7 series lost its runs/);
  assert.match(found({ fails: true, runs: [3.5], next: null }), /^A7 series ended by itself$/);
});
