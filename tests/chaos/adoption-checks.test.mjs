// The chaos run's checker of adoptions, on forged records.
import assert from "node:assert/strict";
import { test } from "node:test";
import { adoptionViolations } from "./adoption-checks.mjs";

const ALARM = 1_000;
const WORDS = ["word:10", "word:9"];
const CONTENTS = { log: ["adopted", ...WORDS, "created", ALARM], entries: 3, inOrder: 3 };
const ARCHIVE = {
  name: "a",
  words: WORDS.toReversed(),
  entries: 3,
  alarm: ALARM,
  storedBy: ALARM - 100,
  isDue: true,
  answers: [CONTENTS],
  tablesAtRest: ["_actor_head"],
  alarmAtRest: null,
  keysLeft: 5,
};
const SHOWN = { plan: "gold", seats: [["seat:al", 1], ["seat:bo", 2]] };
const LAB = { name: "l", plan: "gold", seats: { bo: 2, al: 1 }, isDestroyed: false, shown: SHOWN, keysLeft: 3 };

const guarantees = (record) => [...adoptionViolations({ archives: [], labs: [], ...record })].map((line) => line.split(" ")[0]);
const ofArchive = (change, contents) => guarantees({ archives: [{ ...ARCHIVE, contents: { ...CONTENTS, ...contents }, ...change }] });
const ofLog = (...log) => ofArchive({}, { log });
const ofLab = (change) => guarantees({ labs: [{ ...LAB, ...change }] });

test("an adoption that is missing, repeated or later than started is found", () => {
  assert.deepEqual(ofArchive(), []);
  assert.deepEqual(ofLog(...WORDS, "created", ALARM), ["D1"]);
  assert.deepEqual(ofLog("adopted", "adopted", ...WORDS, "created", ALARM), ["D1"]);
  assert.deepEqual(ofLog("created", "adopted", ...WORDS, ALARM), ["D1"]);
});

test("an old alarm that is lost, repeated or moved is found, and so is one that adopted nothing", () => {
  for (const runs of [[], [ALARM, ALARM], [ALARM + 1]]) assert.deepEqual(ofLog("adopted", ...WORDS, "created", ...runs), ["D1"]);
  assert.deepEqual(ofArchive({ tablesAtRest: [] }), ["D1"]);
  const waiting = (alarmAtRest) => ofArchive({ isDue: false, alarmAtRest }, { log: ["adopted", ...WORDS, "created"] });
  assert.deepEqual([waiting(ALARM), waiting(ALARM + 1), waiting(null)], [[], ["D1"], ["D1"]]);
});

test("an alarm that was past when it was set may be as late as that moment, and no later", () => {
  const ranFor = (time) => ofArchive({ storedBy: ALARM + 50 }, { log: ["adopted", ...WORDS, "created", time] });
  assert.deepEqual([ranFor(ALARM - 1), ranFor(ALARM + 50), ranFor(ALARM + 51)], [["D1"], [], ["D1"]]);
});

test("a query that is answered before the adoption, or from half of it, is found", () => {
  assert.deepEqual(ofArchive({ answers: [{ ...CONTENTS, log: [] }] }), ["D1"]);
  assert.deepEqual(ofArchive({ answers: [{ ...CONTENTS, entries: 0 }] }), ["D1"]);
});

test("old values that are missing or out of order are found", () => {
  assert.deepEqual(ofLog("adopted", ...WORDS.toReversed(), "created", ALARM), ["D2"]);
  assert.deepEqual(ofArchive({ answers: [] }, { entries: 4 }), ["D2"]);
  assert.deepEqual(ofArchive({}, { inOrder: 1 }), ["D2"]);
  assert.deepEqual(ofLab({ shown: { ...SHOWN, plan: "" } }), ["D2"]);
  assert.deepEqual(ofLab({ shown: { ...SHOWN, seats: SHOWN.seats.toReversed() } }), ["D2"]);
});

test("the old keys have to stay until a destroy, and go with it", () => {
  assert.deepEqual([ofLab(), ofLab({ isDestroyed: true, keysLeft: 0 })], [[], []]);
  assert.deepEqual(ofArchive({ keysLeft: 4 }), ["D2"]);
  assert.deepEqual(ofLab({ keysLeft: 0 }), ["D2"]);
  assert.deepEqual(ofLab({ isDestroyed: true }), ["D2"]);
});
