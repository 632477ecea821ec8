// Turns results into Markdown tables.
import { ENTRIES, OURS } from "./entries.mjs";
import { median, rounded } from "./statistics.mjs";
import { targets } from "./targets.mjs";
import { workloads } from "./workloads/index.mjs";

/** @typedef {{ runs: import("./workloads/index.mjs").Figures[], error?: string }} Outcome */
/** @typedef {Record<string, Record<string, Outcome>>} Results By workload, then by entry. */

/** Gives NaN for what was not run or did not finish. @param {Results} results @returns {import("./targets.mjs").Lookup} */
export const lookupIn = (results) => (workload, figure, entry = OURS) => {
  const outcome = results[workload]?.[entry];
  return outcome && !outcome.error ? median(outcome.runs.map((run) => run[figure])) : NaN;
};

/** A target whose workloads were not run has NaN for its result, and is not met. @param {Results} results */
export function verdicts(results) {
  const judged = targets.map((target) => ({ ...target, result: target.value(lookupIn(results)) }));
  return judged.map((each) => ({ ...each, met: each.result <= each.atMost }));
}

/** @param {ReturnType<typeof verdicts>} judged */
export const targetsTable = (judged) =>
  table(
    ["Target", "At most", "Measured", ""],
    judged.map(({ title, atMost, result, met }) => [title, String(atMost), rounded(result), met ? "met" : "**missed**"]),
  );

/** @param {Results} results */
export function figuresTable(results) {
  const rows = Object.entries(workloads)
    .filter(([name]) => results[name])
    .flatMap(([name, { figures }]) =>
      Object.entries(figures).map(([figure, title]) => [title, ...ENTRIES.map((entry) => cell(results[name][entry], figure))]));
  return table(["Median (least to most)", ...ENTRIES], rows);
}

/** Cloudflare's list prices, in dollars per million. */
const PRICES = { written: 1, requests: 0.15, read: 0.001 };
const BILLED = {
  "rows-batch": "In batches of 100",
  "rows-single": "Sent alone",
  "rows-id": "Sent alone, with an id",
  "rows-io": "Sent alone to an idle actor, awaiting I/O",
  "rows-chain": "Steps of a chain",
};

/** @param {Results} results */
export function billTable(results) {
  const get = lookupIn(results);
  const rows = Object.entries(BILLED).map(([workload, title]) => {
    const bills = ENTRIES.map((entry) =>
      Object.entries(PRICES).reduce((sum, [figure, price]) => sum + price * get(workload, figure, entry), 0));
    return [title, ...bills.map((dollars) => (Number.isNaN(dollars) ? "" : `$${dollars.toFixed(2)}`))];
  });
  return table(["A million jobs", ...ENTRIES], rows);
}

/** @param {Outcome | undefined} outcome @param {string} figure */
function cell(outcome, figure) {
  if (!outcome) return "";
  if (outcome.error) return "did not finish";
  const values = outcome.runs.map((run) => run[figure]);
  const [least, most] = [Math.min(...values), Math.max(...values)];
  return rounded(median(values)) + (least === most ? "" : ` (${rounded(least)} to ${rounded(most)})`);
}

/** @param {string[]} heads @param {string[][]} rows */
const table = (heads, rows) => [heads, heads.map(() => "---"), ...rows].map((row) => `| ${row.join(" | ")} |`).join("\n");
