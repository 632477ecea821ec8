// Billed rows written per message, counted from outside. They include index entries and every `setAlarm`.
import { ENTRIES, OURS } from "../entries.mjs";
import { Trial } from "../trial.mjs";

/** @typedef {import("./index.mjs").Workload} Workload */
/** @typedef {import("../jobs.mjs").Job} Job */

/**
 * Counts from an idle actor until it is idle again, so that no alarm is left out.
 * @param {string[]} entries
 * @param {string} work
 * @param {{ count: number, script?: import("../jobs.mjs").Script, actors?: string[] }} what
 * @param {(trial: Trial, jobs: Job[]) => Promise<unknown>} send
 * @returns {Workload}
 */
const perMessage = (entries, work, { count, script, actors = ["a"] }, send) => ({
  entries,
  figures: { written: `Rows written: ${work}` },
  exact: true,
  overlaps: true,
  async run(entry) {
    await using trial = await Trial.start(entry, { counted: true });
    const idle = () => Promise.all(actors.map((actor) => trial.object(actor).idle()));
    const [jobs] = await Promise.all(actors.map((actor) => trial.begin(count, { script: script && (() => script), actor })));
    await idle();
    const work = async () => {
      await send(trial, jobs);
      await trial.done({ actors });
      await idle();
    };
    const { written, read, wakes } = await trial.count(work, actors);
    return { written: written / count, read: read / count, wakes: wakes / count };
  },
});

/** @param {string} verb @returns {(trial: Trial, jobs: Job[]) => Promise<unknown>} */
const by = (verb) => (trial, jobs) => trial.sendAll(jobs, { verb });

/** @type {Record<string, Workload>} */
export const rows = {
  "rows-batch": perMessage(ENTRIES, "an operation in a batch of 100", { count: 100 }, by("send")),
  "rows-single": perMessage(ENTRIES, "an operation sent alone", { count: 1 }, by("send")),
  "rows-io": perMessage(ENTRIES, "one that awaits I/O", { count: 1, script: { sleep: 5 } }, by("send")),
  "rows-chain": perMessage([OURS, "floor", "agents"], "a step of a chain", { count: 100 }, (trial, [first]) =>
    trial.call("timers", [{ ...first, script: { chain: 100 } }])),
  "rows-id": perMessage([OURS], "an operation with an id, sent alone", { count: 1 }, by("send-with-ids")),
  "rows-forward": perMessage(
    [OURS],
    "one that sends to a second actor, in a batch of 100, on both sides",
    { count: 100, script: { forward: "b" }, actors: ["a", "b"] },
    by("send"),
  ),
};
