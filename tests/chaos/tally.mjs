// How much the viewers, the cron series and the adoptions did. Their checks would pass a run in which they did nothing.
import { runsOf } from "./cron-checks.mjs";

/**
 * Counts by what the actors did, and not by what they were asked. Even the shortest run is owed one of each.
 * @param {import("./viewer-checks.mjs").ViewerRecord} viewers
 * @param {import("./cron-checks.mjs").CronRecord} cron
 * @param {import("./adoption-checks.mjs").AdoptionRecord} adoptions
 * @returns {Record<string, number>}
 */
export function tally(viewers, cron, { archives, labs }) {
  const opened = viewers.connections.filter(({ id }) => id);
  const runs = (fails) => cron.series.filter((series) => series.fails === fails).flatMap((series) => runsOf(series, cron));
  const adopted = [...archives.filter(({ contents }) => contents.log?.includes("adopted")), ...labs.filter(({ shown }) => shown.plan)];
  return {
    viewers: opened.length,
    "broadcasts received": opened.flatMap(({ received }) => received.slice(1)).length,
    "closings heard": viewers.closings.length,
    "cron runs completed": runs(false).length,
    "cron runs that failed": runs(true).length,
    adoptions: adopted.length,
  };
}

/** Returns one line for each count that is zero. @param {Record<string, number>} counts */
export function untested(counts) {
  return Object.keys(counts).filter((what) => counts[what] === 0).map((what) => `The run had no ${what}`);
}
