// Billed rows written per message, counted from outside. They include index entries and every `setAlarm`.
import { ENTRIES, OURS } from "../entries.mjs";
import { Trial } from "../trial.mjs";

/** @typedef {import("./index.mjs").Workload} Workload */
/** @typedef {import("../jobs.mjs").Script} Script */
/** @typedef {{ count: number, script?: Script, verb?: string, actors?: string[] }} Work */

/**
 * Counts from an idle actor until it is idle again, so that no alarm is left out.
 * @param {string} entry
 * @param {Work} work
 */
async function totals(entry, { count, script, verb, actors = ["a"] }) {
  await using trial = await Trial.start(entry, { counted: true });
  const idle = () => Promise.all(actors.map((actor) => trial.object(actor).idle()));
  const [jobs] = await Promise.all(actors.map((actor) => trial.begin(count, { script, actor })));
  await idle();
  return await trial.count(async () => {
    // A chain's first job brings the others about.
    await trial.sendAll(script?.chain ? jobs.slice(0, 1) : jobs, { verb });
    await trial.done({ actors });
    await idle();
  }, actors);
}

/**
 * @param {string[]} entries
 * @param {string} title
 * @param {Work} work
 * @param {Work} [baseline] whose cost and messages are taken off
 * @returns {Workload}
 */
const perMessage = (entries, title, work, baseline) => ({
  entries,
  figures: { written: `Rows written: ${title}` },
  exact: true,
  overlaps: true,
  async run(entry) {
    const [all, base] = await Promise.all([totals(entry, work), baseline && totals(entry, baseline)]);
    const messages = work.count - (baseline?.count ?? 0);
    const each = (/** @type {keyof typeof all} */ key) => (all[key] - (base?.[key] ?? 0)) / messages;
    // Each run makes one call, which a baseline takes off again.
    return { written: each("written"), read: each("read"), requests: each("wakes") + (base ? 0 : 1 / messages) };
  },
});

/** @param {number} count @returns {Work} */
const chain = (count) => ({ count, script: { chain: count }, verb: "timers" });

/** @type {Record<string, Workload>} */
export const rows = {
  "rows-batch": perMessage(ENTRIES, "an operation in a batch of 100", { count: 100 }),
  "rows-single": perMessage(ENTRIES, "an operation sent alone", { count: 1 }),
  "rows-io": perMessage(ENTRIES, "one that awaits I/O", { count: 1, script: { sleep: 5 } }),
  "rows-chain": perMessage([OURS, "floor", "agents"], "one more step of a chain", chain(101), chain(1)),
  "rows-id": perMessage([OURS], "an operation with an id, sent alone", { count: 1, verb: "send-with-ids" }),
  "rows-forward": perMessage([OURS], "one of a batch that sends to a second actor, both sides", {
    count: 100,
    script: { forward: "b" },
    actors: ["a", "b"],
  }),
};
