import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { startLab, timer } from "./lab/driver.mjs";

const ROUND = 1000;
const WAKES = 10_000;
// Evictions are slow: EVICTIONS=10000 runs the scenario in full, in several minutes.
const EVICTIONS = Number(process.env.EVICTIONS ?? 2000);

async function wakeLive(lab) {
  await lab.send(timer("", "count", { repeat: ROUND - 1 }));
  await lab.object.idle();
}

async function wakeEvicted(lab) {
  for (let wake = 0; wake < ROUND; wake++) {
    await lab.ask(timer("", "count"));
    await lab.object.evict();
  }
}

describe("memory", { concurrency: 2 }, () => {
  for (const [wakes, life, runRound] of [
    [WAKES, "on a live actor", wakeLive],
    [EVICTIONS, "with an eviction after each", wakeEvicted],
  ]) {
    test(`C1 scenario 25: memory is level from the 1000th of ${wakes} wakes ${life}`, async (t) => {
      const lab = await startLab(t, {}, { inspect: true });
      await runRound(lab);
      const before = await lab.server.memory();
      for (let done = ROUND; done < wakes; done += ROUND) await runRound(lab);
      const after = await lab.server.memory();
      t.diagnostic(JSON.stringify({ before, after }));
      assert.equal((await lab.read()).count, wakes);
      for (const heap of ["wasm", "javascript"]) assert.ok(after[heap] - before[heap] < 250_000, heap);
    });
  }
});
