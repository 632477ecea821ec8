import { until } from "../../tests/harness/until.mjs";
import { clock, confirm, heading, progress, say } from "./report.mjs";

/** @typedef {import("./wrangler.mjs").WranglerDev} WranglerDev */

const ALL_STEPS = Array.from({ length: 12 }, (_, index) => index + 1).join();

/** @param {{ steps: { number: number }[], complete: boolean }} run */
const hasEachStepOnce = (run) => run.complete && run.steps.map((step) => step.number).join() === ALL_STEPS;

/**
 * Watches the explorer as its page does, printing what happens, until `isEnough` or the connection ends.
 * Returns the run as it is then.
 * @param {WranglerDev} dev
 * @param {(run: any) => boolean} isEnough
 */
async function watch(dev, isEnough) {
  /** @type {any} */
  let run;
  let isDone = false;
  const socket = new WebSocket(`${dev.url}/explorer/live`);
  socket.onmessage = (message) => {
    if (isDone) return;
    const { type, data } = JSON.parse(message.data);
    if (type === "run") run = data;
    if (type === "complete") run.complete = true;
    if (type === "step") progress(run.steps.push(data), data.query);
    if (type === "setback") {
      const next = data.retry_at ? `Next try at ${clock(data.retry_at)}` : "Giving up";
      say(`  ! step ${data.step}, attempt ${data.attempt}: ${data.error}. ${next}`);
    }
    isDone = isEnough(run);
  };
  socket.onclose = () => (isDone = true);
  await until(() => isDone, { every: 5 });
  socket.close();
  return run;
}

/**
 * @param {WranglerDev} dev
 * @param {string} topic
 */
const explore = (dev, topic) => dev.json("/explorer/run", { method: "POST", body: JSON.stringify({ topic }) });

/** @param {WranglerDev} dev */
export async function showCrash(dev) {
  heading("2. Kill the runtime half way through a 12-step run (search and model are a stand-in)");
  await explore(dev, "Lighthouses");
  /** @type {Promise<void> | undefined} */
  let killed;
  const before = await watch(dev, (run) => {
    if (run.steps.length >= 6) killed ??= dev.kill();
    return false;
  });
  await killed;
  confirm(killed !== undefined && !before.complete, `SIGKILL after step ${before.steps.length}`);

  await dev.start();
  say("  started again, and nothing is sent again");
  const resumed = await dev.json("/explorer/run");
  confirm(resumed.steps.length >= before.steps.length, "every step that was shown is still there");
  await watch(dev, (run) => run.complete);
  confirm(hasEachStepOnce(await dev.json("/explorer/run")), "the run finished, with each of the 12 steps stored once");
}

/** @param {WranglerDev} dev */
export async function showOutage(dev) {
  /** @param {boolean} failing */
  const setFailing = (failing) => dev.json("/explorer/apis", { method: "PUT", body: JSON.stringify({ failing }) });

  heading("3. Heal after an outage, with no operator");
  const topic = "Coral reefs";
  await explore(dev, topic);
  await watch(dev, (run) => run.topic === topic && run.steps.length >= 2);
  await setFailing(true);
  say("  the API goes down");

  const fresh = await watch(dev, (run) => run.topic !== topic);
  await setFailing(false);
  confirm(fresh.abandoned?.setbacks.length === 3, "one step failed three times");
  confirm(fresh.steps.length === 0, `the actor reset itself: “${topic}” is wiped, and “${fresh.topic}” begins`);
  say("  the API is back");
  await watch(dev, (run) => run.complete);
  confirm(hasEachStepOnce(await dev.json("/explorer/run")), "the new run finished, with each of the 12 steps stored once");
}
