import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { startLab, timer } from "./lab/driver.mjs";

const ROUND = 1000;
const WAKES = Number(process.env.WAKES ?? 10_000);

describe("memory", { concurrency: 2 }, () => {
  const lives = {
    "on a live actor": async (lab, wakes) => {
      await lab.send(timer("", "count", { repeat: wakes - 1 }));
      await lab.object.idle();
    },
    "with an eviction after each": async (lab, wakes) => {
      for (let wake = 0; wake < wakes; wake++) {
        await lab.ask(timer("", "count"));
        await lab.object.evict();
      }
    },
  };
  for (const [life, run] of Object.entries(lives)) {
    test(`C1 scenario 25: memory is level over ${WAKES} wakes ${life}`, async (t) => {
      const lab = await startLab(t, {}, { inspect: true });
      await run(lab, ROUND);
      const before = await lab.server.memory();
      for (let done = ROUND; done < WAKES; done += ROUND) await run(lab, ROUND);
      const after = await lab.server.memory();
      t.diagnostic(JSON.stringify({ before, after }));
      assert.equal((await lab.read()).count, WAKES);
      for (const heap of ["wasm", "javascript"]) assert.ok(after[heap] - before[heap] < 500_000, heap);
    });
  }
});
