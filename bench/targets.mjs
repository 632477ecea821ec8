import { OURS } from "./entries.mjs";

/** @typedef {(workload: string, figure: string, entry?: string) => number} Lookup A median, by default ours. */

/**
 * @typedef {object} Target
 * @property {string} title
 * @property {(get: Lookup) => number} value
 * @property {number} atMost
 * @property {boolean} [exact] it is a count, so the short version checks it
 */

/** @param {string} workload @param {string} figure @param {string} peer @returns {Target["value"]} */
const against = (workload, figure, peer) => (get) => get(workload, figure, OURS) / get(workload, figure, peer);

/** @param {string} title @param {string} workload @param {number} atMost @returns {Target} */
const rows = (title, workload, atMost) => ({
  title: `Rows written: ${title}`,
  value: (get) => get(workload, "written"),
  atMost,
  exact: true,
});

const DRAINS = ["drain", "drain-keyed"];

/** @type {Target[]} */
export const targets = [
  { title: "Batches: time ÷ floor's", value: against("batches", "ms", "floor"), atMost: 0.5 },
  { title: "Single operations: time ÷ floor's", value: against("singles", "ms", "floor"), atMost: 1 },
  { title: "Latency ÷ floor's", value: against("latency", "ms", "floor"), atMost: 1.25 },
  { title: "Timers that fired early", value: (get) => get("timers", "early"), atMost: 0, exact: true },
  {
    title: "Timers: p99 lateness − floor's, ms",
    value: (get) => get("timers", "p99") - get("timers", "p99", "floor"),
    atMost: 10,
  },
  { title: "Chain: time ÷ agents'", value: against("chain", "ms", "agents"), atMost: 0.8 },
  { title: "First call to a new actor: time ÷ agents'", value: against("first-call", "actor", "agents"), atMost: 0.5 },
  { title: "Bundle ÷ agents'", value: against("bundle", "kb", "agents"), atMost: 1 },
  rows("in a batch", "rows-batch", 0.1),
  rows("sent alone", "rows-single", 1),
  rows("awaits I/O", "rows-io", 5),
  rows("a step of a chain", "rows-chain", 5),
  { title: "Rows read, one of 1,000,000 timers", value: (get) => get("wake-1m", "read"), atMost: 50, exact: true },
  {
    title: "Rows read: the difference to one of 100,000",
    value: (get) => Math.abs(get("wake-1m", "read") - get("wake-100k", "read")),
    atMost: 0,
    exact: true,
  },
  {
    title: "Draining one name: time per message, 100,000 ÷ 10,000",
    value: (get) => get("drain", "manyUs") / get("drain", "fewUs"),
    atMost: 1.3,
  },
  {
    title: "Draining a name each: time per message, 100,000 ÷ 10,000",
    value: (get) => get("drain-keyed", "manyUs") / get("drain-keyed", "fewUs"),
    atMost: 1.3,
  },
  {
    title: "Draining: most Wasm memory, MB",
    value: (get) => Math.max(...DRAINS.flatMap((workload) => [get(workload, "fewWasm"), get(workload, "manyWasm")])),
    atMost: 32,
    exact: true,
  },
];
