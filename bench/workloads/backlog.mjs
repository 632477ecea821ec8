// Whether cost grows with what is stored.
import path from "node:path";
import { ENTRIES, OURS, output } from "../entries.mjs";
import { job, range } from "../jobs.mjs";
import { timed } from "../statistics.mjs";
import { Trial } from "../trial.mjs";

/** @typedef {import("./index.mjs").Workload} Workload */

const IN_A_MONTH = Date.now() + 30 * 86_400_000;

/**
 * Rows read by a process that has just started, to take one timer in, wake for it and handle it.
 * @param {string[]} entries
 * @param {number} stored timers, this one included: a million is all that a mailbox takes by default
 * @returns {Workload}
 */
const wakeBeside = (entries, stored) => ({
  entries,
  figures: { read: `Rows read to wake and handle one of ${stored.toLocaleString("en")} timers` },
  exact: true,
  async run(entry, size) {
    const store = path.join(output, "stores", entry);
    {
      await using loader = await Trial.start(entry);
      const timers = range(size(stored) - 1).map((id) => job(id, 0, { at: IN_A_MONTH + id * 1_000 }));
      await loader.sendAll(timers, { verb: "timers", perCall: 1_000 });
      await loader.saveStore(store);
    }
    await using trial = await Trial.start(entry, { counted: true, store });
    // Far enough ahead that even a loaded machine has taken it in by then, which makes the count exact.
    const timer = job(stored, 1, { at: Date.now() + 5_000 });
    const { read } = await trial.count(() => trial.call("timers", [timer]).then(() => trial.done({ goal: 1 })));
    return { read };
  },
});

/**
 * Fills a suspended actor, then times it from its resumption until it is empty.
 * @param {string} verb
 * @param {number} count
 * @param {string} names
 * @returns {Workload}
 */
function drain(verb, count, names) {
  const title = `Draining ${count.toLocaleString("en")} under ${names}`;
  const store = path.join(output, "stores", `${verb}-${count}`);
  /** @type {Promise<number> | undefined} */
  let wasmBytes;

  /** Makes the store for all runs, and drains it once under the meter. @param {string} entry @param {number} count */
  async function prepare(entry, count) {
    {
      await using loader = await Trial.start(entry);
      await loader.call("suspend");
      await loader.sendAll(range(count).map((id) => job(id, count)), { verb, perCall: 1_000 });
      await loader.saveStore(store);
    }
    await using trial = await Trial.start(entry, { counted: true, store });
    await trial.call("resume");
    await trial.done({ goal: count });
    // Wasm's memory never shrinks, so this is its peak.
    return (await trial.server.memory()).wasm;
  }

  return {
    entries: [OURS],
    figures: { us: `${title}: µs per message`, wasm: `${title}: Wasm memory, MB` },
    async run(entry, size) {
      const wasm = (await (wasmBytes ??= prepare(entry, size(count)))) / 1e6;
      await using trial = await Trial.start(entry, { store });
      await trial.call("count");
      const ms = await timed(() => trial.call("resume").then(() => trial.done({ goal: size(count) })));
      return { us: (1_000 * ms) / size(count), wasm };
    },
  };
}

/**
 * Both sizes take turns, since the machine's speed drifts by more than they differ.
 * @param {string} verb
 * @param {string} names
 * @returns {Workload}
 */
function drainBothSizes(verb, names) {
  const [few, many] = [drain(verb, 10_000, names), drain(verb, 100_000, names)];
  return {
    entries: [OURS],
    figures: { fewUs: few.figures.us, fewWasm: few.figures.wasm, manyUs: many.figures.us, manyWasm: many.figures.wasm },
    async run(entry, size) {
      const [ofFew, ofMany] = [await few.run(entry, size), await many.run(entry, size)];
      return { fewUs: ofFew.us, fewWasm: ofFew.wasm, manyUs: ofMany.us, manyWasm: ofMany.wasm };
    },
  };
}

/** @type {Record<string, Workload>} */
export const backlog = {
  "wake-2k": wakeBeside(ENTRIES, 2_000),
  "wake-100k": wakeBeside([OURS, "floor"], 100_000),
  "wake-1m": wakeBeside([OURS], 1_000_000),
  drain: drainBothSizes("send", "one name"),
  "drain-keyed": drainBothSizes("send-keyed", "a name each"),
};
