// What the cron series of the chaos run are owed. cron.mjs declares them.

export const MINUTE = 60_000;

/**
 * @typedef {object} Series Its expression matches `phase` after each multiple of `period`, which is in whole minutes.
 * @property {string} label
 * @property {number} period
 * @property {number} phase
 * @property {number} jitter a minute at most
 * @property {boolean} fails whether each of its runs is given up
 *
 * @typedef {object} CronRecord
 * @property {Series[]} series
 * @property {{ declared: number, resumed: number, ended: number, listed: number }} times nothing could run between the
 *   first two, and the series were listed between the last two
 * @property {Map<string, number>} next each series' next run, by that listing
 * @property {{ label: string, scheduled: number, at: number }[]} starts of attempts
 * @property {{ label: string, scheduled: number }[]} commits
 */

/**
 * The time of each run that was made. One that is given up commits nothing, so the log stands in.
 * @param {Series} series @param {CronRecord} record
 */
export function runsOf({ label, fails }, { starts, commits }) {
  const timesIn = (items) => items.filter((item) => item.label === label).map((item) => item.scheduled);
  return fails ? [...new Set(timesIn(starts))] : timesIn(commits);
}

/** Yields one line for each violation. @param {CronRecord} record */
export function* cronViolations(record) {
  const { times, starts } = record;
  const text = (time) => new Date(time).toISOString();
  for (const series of record.series) {
    const { label, period, phase, jitter } = series;
    const [next, runs] = [record.next.get(label), runsOf(series, record)];
    if (next === undefined) {
      yield `A7 ${label} ended by itself`;
      continue;
    }
    const offset = (next - phase) % period;
    if (offset >= Math.max(jitter, 1) || next > times.listed + period) {
      yield `A7 ${label} is next due at ${text(next)}, against its schedule`;
      continue;
    }
    // The first run is the first whose time without the jitter comes after the declaration.
    const owed = [];
    for (let time = next; time - offset > times.declared; time -= period) owed.unshift(time);
    for (const [index, time] of runs.entries()) {
      if (time < owed[0] || (next - time) % period !== 0) yield `A7 ${label} made a run for ${text(time)}`;
      else if (time <= runs[index - 1]) yield `A7 ${label} repeated its run for ${text(time)}`;
    }
    if (runs.filter((time) => time <= times.resumed).length > 1) yield `A7 ${label} did not collapse the runs that it missed`;
    const isCollapsed = (time) => starts.some((start) => start.label === label && start.scheduled < time && time <= start.at);
    const lost = owed.filter((time) => time <= times.ended && !runs.includes(time) && !isCollapsed(time));
    if (lost.length > 0) yield `A7 ${label} lost its runs for ${lost.map(text)}`;
  }
}
